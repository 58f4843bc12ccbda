from libc.stdint cimport uint8_t, uint32_t

from cart._engine.grow.best_first cimport PriorityCutoff
from cart._engine.grow.node_store cimport NodeStore
from cart._engine.grow.open_node cimport OpenNode
from cart._engine.grow.significance cimport SignificanceTest
from cart._engine.grow.surrogates cimport SurrogateSearch
from cart._engine.node.context cimport FitWorker, Rows
from cart._engine.node.statistics cimport StatisticsCalculator
from cart._engine.search.best_split cimport Neighbours, Split
from cart._engine.search.categorical.search cimport CategoricalSearch
from cart._engine.search.column_search cimport ColumnSearch
from cart._splitter cimport Splitter
from cart._tree cimport Rule
from cart._utils.common cimport intp

# Nodes at even depths keep their rows in one pair of arrays, and their children in the other.
cdef struct RowBuffers:
    uint32_t* ids[2]
    double* targets[2]
    const double* weights


cdef class NodeStep(FitWorker):
    cdef ColumnSearch sorted_search
    cdef StatisticsCalculator calculator
    cdef CategoricalSearch categorical
    cdef Splitter splitter
    cdef NodeStore store
    # Each of these is None unless the parameters call for it.
    cdef PriorityCutoff cutoff
    cdef SignificanceTest significance
    cdef SurrogateSearch surrogates
    cdef RowBuffers buffers
    cdef uint8_t* sides

    cdef int expand(self, OpenNode* node, intp index, OpenNode* children) except -1 nogil

    cdef int choose_split(self, OpenNode* node) except -1 nogil
    cdef intp partition(
        self, const OpenNode* node, const Split* split, Rule rule, const uint8_t* sides,
        Neighbours* neighbours,
    ) except -1 nogil
    cdef int compute_children(self, OpenNode* node, OpenNode* children) except -1 nogil
    cdef int use_table_ids(self, Rows* rows) except -1 nogil


cdef inline Rows rows_at(NodeStep step, intp start, intp depth, intp count) noexcept nogil:
    return Rows(
        count, step.buffers.ids[depth & 1] + start, step.buffers.targets[depth & 1] + start,
        step.buffers.weights,
    )


cdef inline Rows rows_of(NodeStep step, const OpenNode* node) noexcept nogil:
    return rows_at(step, node.path.start, node.path.depth, node.statistics.count)


cdef inline Rows rows_of_children(NodeStep step, const OpenNode* node) noexcept nogil:
    return rows_at(step, node.path.start, node.path.depth + 1, node.statistics.count)
