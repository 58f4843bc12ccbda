from libc.stdint cimport uint8_t, uint32_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.grow.node_store cimport NodeStore
from cart._engine.node.context cimport Context, FitWorker, Rows
from cart._engine.search.best_split cimport Split
from cart._engine.search.column_search cimport ColumnSearch
from cart._engine.search.histogram.search cimport HistogramSearch
from cart._utils.common cimport intp


cdef class SurrogateSearch(FitWorker):
    cdef NodeStore store
    cdef ColumnSearch sorted_search
    cdef HistogramSearch histogram_search  # None if the table has no bins.
    cdef intp sort_rows
    # The rows that the split can place, with their sides as their targets.
    cdef Rows placed
    cdef NodeStatistics node
    cdef uint32_t* waiting  # The positions of the rows that have no side yet.
    cdef intp n_waiting
    cdef uint8_t* surrogate_sides
    cdef Split* best  # A surrogate's gain is the weight that it gets right, less the majority's.
    cdef intp n_best

    cdef int place_missing_rows(
        self, Split* split, intp index, Rows rows, uint8_t* sides, Rows scratch
    ) except -1 nogil


cdef Context surrogate_context(Context context)
