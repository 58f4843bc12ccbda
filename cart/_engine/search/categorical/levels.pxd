from libc.stdint cimport int32_t, uint8_t

from cart._utils.common cimport intp
from cart._engine.search.contest cimport Contest, Split
from cart._engine.search.categorical.items cimport Draw, Items
from cart._engine.search.categorical.level_medians cimport LevelMedians
from cart._engine.search.categorical.level_order cimport LevelOrder
from cart._engine.search.medians cimport Medians
from cart._engine.criteria.problem cimport Problem
from cart._engine.data.sorting cimport Sorter
from cart._engine.criteria.summary cimport Summariser
from cart._engine.criteria.terms cimport Terms

cdef enum:
    LEFT, RIGHT, UNSETTLED

cdef struct Placement:
    int32_t level
    int32_t side


cdef class LevelSearch(Items):
    cdef LevelOrder order
    cdef LevelMedians level_medians
    cdef Terms terms
    cdef Contest contest
    cdef double blocked_gain  # The highest of the splits tried whose leaves were too small.
    cdef double penalty, error_penalty
    cdef double* sums
    cdef double* median_scores
    cdef uint8_t* item_sides  # Of the best split.
    # The levels of the splits that have won and are not yet made.
    cdef Placement* placements
    cdef intp n_placements
    cdef uint8_t* level_sides  # For each level. All UNSETTLED between uses.

    cdef int attach(
        self, const Problem* problem, Sorter sorter, Summariser summariser, Medians medians
    ) except -1
    cdef double search(self, double bar) except? -1 nogil
    cdef int offer_draw(self, Draw draw, Contest* contest) except -1 nogil
    cdef int keep_split(self, Split* split) except -1 nogil
    cdef int list_sides(self, Split* split, int flip) except -1 nogil
    cdef void spread(self, const Split* split, bint is_wanted) noexcept nogil
    cdef void release(self, const Split* split) noexcept nogil
