from libc.stdint cimport uint32_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.node.context cimport FitWorker, Rows
from cart._engine.node.statistics cimport StatisticsCalculator
from cart._engine.search.best_split cimport BestSplit
from cart._engine.search.categorical.search cimport CategoricalSearch
from cart._engine.search.scan cimport Scanner
from cart._utils.common cimport intp


cdef class ColumnSearch(FitWorker):
    # All the searches of one thread use the same three tools.
    cdef StatisticsCalculator calculator
    cdef Scanner scanner
    cdef CategoricalSearch categorical  # None if no split can need it.
    cdef readonly intp n_searches
    # The node to search, which the splitter sets.
    cdef const NodeStatistics* node
    cdef Rows rows
    cdef const uint32_t* columns
    cdef BestSplit* part_results

    cdef int start_node(self) except -1 nogil
    cdef int search(self, const uint32_t* columns, intp n_columns, BestSplit* best) except -1 nogil
    cdef int load_categories(self, intp column) except -1 nogil
    cdef int search_parts(self, intp n_parts, double work, BestSplit* best) except -1 nogil
    cdef int search_part(self, ColumnSearch owner, intp part, BestSplit* best) except -1 nogil
