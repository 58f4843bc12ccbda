from libc.stdint cimport uint32_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.node.context cimport FitWorker, Rows
from cart._engine.search.best_split cimport BestSplit
from cart._engine.search.column_search cimport ColumnSearch


cdef class Splitter(FitWorker):
    cdef BestSplit best
    cdef uint32_t* shuffled_columns  # They are back in order after each node.

    cdef int reset_columns(self) except -1
    cdef int choose(self, ColumnSearch search, NodeStatistics* node, Rows rows) except -1 nogil
