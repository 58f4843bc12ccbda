from libc.stdint cimport uint32_t

from cart._utils.common cimport intp
from cart._engine.search.medians cimport Mass, Medians
from cart._utils.buffers cimport Workspace


cdef class LevelMedians(Workspace):
    cdef Medians medians
    cdef intp output, n_items
    cdef uint32_t* item_at  # Of each rank. Rows that are left out have n_items.
    cdef uint32_t* members  # The ranks of each item in turn.
    cdef uint32_t* starts
    cdef Mass* checkpoints

    cdef int group(
        self, intp output, const uint32_t* items, const uint32_t* ids, intp n_items
    ) except -1 nogil
    cdef void open_side(self) noexcept nogil
    cdef void add(self, intp item) noexcept nogil
    cdef void remove(self, intp item) noexcept nogil
    cdef double median_of(self, intp item, double weight) noexcept nogil
    cdef int score_subsets(self, double share, double* scores) except -1 nogil
