from libc.stdint cimport uint8_t, uint32_t

from cart._engine.grow.node_step cimport NodeStep
from cart._engine.grow.open_node cimport OpenNode
from cart._engine.node.context cimport Rows
from cart._engine.search.best_split cimport Neighbours
from cart._engine.search.presorted cimport PresortedSearch
from cart._utils.common cimport intp


cdef class PresortedNodeStep(NodeStep):
    cdef PresortedSearch search
    cdef Neighbours neighbours  # Those of the split that was just chosen.
    cdef double* weights
    cdef uint8_t* sides_by_id
    cdef uint32_t* table_ids
    cdef OpenNode* stack

    cdef int grow_subtree(self, const OpenNode* root, Rows rows) except -1 nogil
