from cart._engine.grow.node_step cimport NodeStep
from cart._engine.grow.open_node cimport OpenNode
from cart._engine.grow.partition cimport Partitioner
from cart._engine.grow.strategy cimport Plan
from cart._engine.search.histogram.search cimport HistogramSearch
from cart._engine.search.sparse cimport SparseSearch


cdef class GeneralNodeStep(NodeStep):
    cdef Plan plan
    cdef Partitioner partitioner
    cdef HistogramSearch histogram_search  # None if the table has no bins.
    cdef SparseSearch sparse_search  # None unless the table is sparse.
    cdef bint keeps_histograms
    # The node whose children's statistics are being computed, and those children.
    cdef const OpenNode* parent
    cdef OpenNode* children

    cdef int grow_node(self, OpenNode* node, OpenNode* children) except -1 nogil
