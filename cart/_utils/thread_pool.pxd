from cpython.pythread cimport PyThread_type_lock

from cart._utils.buffers cimport Buffers
from cart._utils.common cimport intp

cdef enum:
    WORK_BETWEEN_POLLS = 100000

cdef struct ThreadState:
    PyThread_type_lock wakeup  # A sleeping thread waits for another to release this lock.
    bint is_asleep
    bint has_task


cdef class ThreadWorker


cdef class ThreadPool:
    cdef readonly int size
    cdef readonly int n_cores  # How many of the threads can run at the same time.
    cdef public object on_poll
    cdef double min_parallel_work, last_poll_time
    cdef unsigned long caller
    cdef ThreadPool enclosing
    cdef list threads
    cdef object error
    cdef ThreadWorker owner  # The worker whose tasks are running, or None.
    # The mutex guards what follows. `version` and `has_failed` are also read atomically without it.
    cdef PyThread_type_lock mutex
    cdef ThreadState* states
    cdef intp n_tasks, next_task, n_unfinished, version, has_failed
    cdef bint is_closed

    cdef bint is_parallel(self, intp n_tasks, double work) noexcept nogil
    cdef int check_interrupts(self) except -1 nogil
    cdef void lock(self) noexcept nogil
    cdef void unlock(self) noexcept nogil
    cdef void notify(self, intp n_threads) noexcept nogil
    cdef void sleep(self, int thread, intp version) noexcept nogil


cdef class ThreadWorker(Buffers):
    cdef ThreadPool pool
    cdef int thread
    cdef list helpers
    cdef intp work_since_poll

    cdef int attach(self, ThreadPool pool, ThreadWorker first) except -1
    cdef int run_tasks(self, intp n_tasks, double work) except -1 nogil
    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil


cdef inline int poll(ThreadWorker worker, intp work) except -1 nogil:
    # Call this after each piece of work. It raises after Ctrl-C, or when another thread has failed.
    worker.work_since_poll += work
    if worker.work_since_poll >= WORK_BETWEEN_POLLS:
        worker.work_since_poll = 0
        worker.pool.check_interrupts()
    return 0
