from libc.stdint cimport int32_t, uint8_t, uint32_t

from cart._engine.data.sorting cimport Sorter
from cart._engine.node.constraints cimport Constraints
from cart._engine.search.best_split cimport BestSplit, Split
from cart._engine.search.categorical.medians cimport CategoryMedians
from cart._engine.search.categorical.statistics cimport CategoryStatistics
from cart._utils.common cimport intp

cdef struct Placement:
    int32_t category
    int32_t side


cdef class CategoricalSearch(CategoryStatistics):
    cdef Sorter sorter
    cdef CategoryMedians medians  # None unless the criterion uses medians.
    cdef Constraints constraints
    cdef BestSplit best
    cdef uint8_t* group_sides  # The sides of the best split.
    cdef double blocked_gain  # The highest gain of a split that was tried but is not allowed.
    cdef double penalty, primary_penalty
    cdef double* sums
    cdef uint32_t* order
    cdef double* keys
    cdef double* profiles
    # The categories of the splits that have been kept since `forget_splits`.
    cdef Placement* placements
    cdef intp n_placements
    # The table of the last rule, which is UNDECIDED for categories that its split did not see.
    cdef uint8_t* category_sides
    cdef intp table_first, table_end

    cdef double search(self, double cutoff) except? -1 nogil
    cdef int offer_threshold(self, const Split* split, BestSplit* best) except -1 nogil
    cdef int keep_best(self, Split* split) except -1 nogil
    cdef int keep_sides(self, Split* split, int flip) except -1 nogil
    cdef const uint8_t* table_of(self, const Split* split) noexcept nogil
    cdef void forget_splits(self) noexcept nogil
