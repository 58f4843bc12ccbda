from libc.stdint cimport uint32_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.node.context cimport Kernel, Rows
from cart._engine.search.best_split cimport BestSplit
from cart._engine.search.column_search cimport ColumnSearch


cdef class Splitter(Kernel):
    cdef BestSplit best
    cdef uint32_t* all_columns
    cdef uint32_t* shuffled_columns  # They are back in order after each node.

    cdef int choose(self, ColumnSearch search, NodeStatistics* node, Rows rows) except -1 nogil
