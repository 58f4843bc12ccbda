from cpython.pythread cimport PyThread_type_lock
from libc.time cimport clock_t

from cart._utils.common cimport intp

ctypedef int (*Task)(void* context, intp index, int worker) except -1 nogil


cdef class Team:
    cdef readonly int size
    cdef readonly double min_shared_cells
    cdef public object on_poll
    cdef list errors
    cdef PyThread_type_lock mutex, alarm
    cdef Task task
    cdef void* context
    cdef intp n_tasks
    # Threads watch these without the mutex, by `peek`, so they change only by `post`.
    cdef intp n_untaken, n_unfinished, n_helpers, is_dismissed, has_failed
    cdef bint busy
    cdef clock_t last_poll
    cdef intp cells_since_poll

    cdef bint would_share(self, intp n_tasks, double cells) noexcept nogil
    cdef int run(
        self, Task task, void* context, intp n_tasks, int worker, double cells
    ) except -1 nogil
    cdef int checkpoint(self, int worker, intp cells) except -1 nogil
    cdef int pause(self, int worker) except -1 nogil
    cdef void lock(self) noexcept nogil
    cdef void unlock(self) noexcept nogil
