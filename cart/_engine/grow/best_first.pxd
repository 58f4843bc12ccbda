from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Place
from cart._utils.thread_pool cimport Team


cdef class Floor:
    cdef Team team
    cdef object array
    cdef double* sureties  # A heap of the highest so far, with the lowest of them on top.
    cdef intp n_splits
    cdef int exponent  # The root's, in whose units promises are.

    cdef bint reaches(self, const Place* place) noexcept nogil
    cdef bint admits(self, Place* place, double gain, double loss, int exponent) noexcept nogil
