from cart._engine.grow.open_node cimport NodePath
from cart._utils.common cimport intp
from cart._utils.thread_pool cimport ThreadWorker


cdef class PriorityCutoff(ThreadWorker):
    cdef double* heap  # The highest values of min_priority so far, with the lowest of them on top.
    cdef intp n_splits
    cdef int exponent  # The root's. Priorities are in its units.

    cdef bint is_reached(self, const NodePath* path) noexcept nogil
    cdef bint admit(self, NodePath* path, double gain, double loss, int exponent) noexcept nogil
