from libc.stdint cimport uint32_t

from cart._engine.search.categorical.items cimport Items
from cart._engine.data.sorting cimport Sorter
from cart._utils.buffers cimport Workspace


cdef class LevelOrder(Workspace):
    cdef Sorter sorter
    cdef uint32_t* order
    cdef double* keys
    cdef double* profiles
    cdef double* axes

    cdef int arrange(self, Items items) except -1 nogil


cdef bint has_optimal_order(Items items) noexcept nogil
