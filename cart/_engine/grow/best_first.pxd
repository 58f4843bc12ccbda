from cart._engine.grow.open_node cimport Position
from cart._utils.common cimport intp
from cart._utils.thread_pool cimport Worker


cdef class PriorityCutoff(Worker):
    cdef double* heap  # The highest values of min_priority so far, with the lowest of them on top.
    cdef intp n_splits
    cdef int exponent  # The root's. Priorities are in its units.

    cdef bint is_reached(self, const Position* position) noexcept nogil
    cdef bint admit(self, Position* position, double gain, double loss, int exponent) noexcept nogil
