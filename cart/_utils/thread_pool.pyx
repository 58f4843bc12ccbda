"""The thread pool that runs all parallel work, and the polling that lets Ctrl-C stop it.

Thread 0 is the caller. The others start when they are first needed, sleep when they are idle, and
end with the pool's `with` block, because threads that outlived the call would be lost in a fork.
Work is measured in values of X read, or in steps of about that cost.
"""

# Unlike Thread.start, this does not wait for ever if the new thread runs out of memory.
from _thread import start_joinable_thread
from contextvars import ContextVar, copy_context
from functools import partial

from cart._utils.threads import count_cores

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from cpython.time cimport monotonic


cdef extern from "Python.h":
    unsigned long PyThread_get_thread_ident() noexcept nogil
    bint PyThread_acquire_lock_timed(PyThread_type_lock, long long microseconds, int) noexcept nogil
    void* PyList_GET_ITEM(list items, intp index) noexcept nogil  # A borrowed item needs no GIL.
    intp PyList_GET_SIZE(list items) noexcept nogil

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define cart_atomic_load(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
    #define cart_atomic_store(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
    #else
    #define cart_atomic_load(address) (*(volatile Py_ssize_t*) (address))
    #define cart_atomic_store(address, value) (*(volatile Py_ssize_t*) (address) = (value))
    #endif
    """
    intp atomic_load "cart_atomic_load"(intp* address) noexcept nogil
    void atomic_store "cart_atomic_store"(intp* address, intp value) noexcept nogil

cdef enum:
    SPINS_BEFORE_SLEEP = 200000  # This takes about as long as waking a sleeping thread does.
    POLL_MICROSECONDS = 20000

MAPPING_POOL = ContextVar("MAPPING_POOL", default=None)  # The pool whose `map` called this code.


class Cancelled(Exception):
    """Unwinds a thread after another has failed."""


def check_cancelled():
    """Raise if this is inside `ThreadPool.map`, and another of its calls has failed."""
    cdef ThreadPool pool = MAPPING_POOL.get()
    if pool is not None:
        pool.check_interrupts()


cdef class ThreadPool:
    """Up to `size` threads. Work smaller than `min_parallel_work` stays on the calling thread."""

    def __cinit__(self, int size=1, double min_parallel_work=0):
        self.size, self.min_parallel_work, self.threads = size, min_parallel_work, []
        self.n_cores = min(size, count_cores()) if size > 1 else 1
        self.caller, self.enclosing = PyThread_get_thread_ident(), MAPPING_POOL.get()
        self.mutex = PyThread_allocate_lock()
        self.states = <ThreadState*> PyMem_RawCalloc(size, sizeof(ThreadState))
        if self.mutex == NULL or self.states == NULL:
            raise MemoryError("could not allocate a lock")

    def __dealloc__(self):
        if self.mutex != NULL:
            PyThread_free_lock(self.mutex)
        if self.states != NULL:
            for thread in range(self.size):
                if self.states[thread].wakeup != NULL:
                    PyThread_free_lock(self.states[thread].wakeup)
        PyMem_RawFree(self.states)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.threads:
            with nogil:
                self.lock()
                self.is_closed = True
                self.notify(self.size)
                self.unlock()
            for thread in self.threads:
                thread.join()

    def map(self, function, items):
        """Return the result of `function` for each item, calling it on all the threads."""
        cdef FunctionCalls calls = FunctionCalls()
        calls.attach(self, None)
        calls.function, calls.items, calls.results = function, items, [None] * len(items)
        calls.run_tasks(len(items), self.min_parallel_work)
        return calls.results

    cdef bint is_parallel(self, intp n_tasks, double work) noexcept nogil:
        if self.owner is not None:
            return False
        return self.size > 1 and n_tasks > 1 and work >= self.min_parallel_work

    cdef int check_interrupts(self) except -1 nogil:
        if atomic_load(&self.has_failed):
            with gil:
                raise Cancelled
        if self.enclosing is not None:
            self.enclosing.check_interrupts()
        # Taking the GIL can mean waiting for another Python thread, so it is done rarely.
        if PyThread_get_thread_ident() == self.caller and (
            monotonic() - self.last_poll_time >= POLL_MICROSECONDS / 1e6
        ):
            self.last_poll_time = monotonic()
            run_signal_handlers(self)
        return 0

    cdef void lock(self) noexcept nogil:
        PyThread_acquire_lock(self.mutex, WAIT_LOCK)

    cdef void unlock(self) noexcept nogil:
        PyThread_release_lock(self.mutex)

    cdef void notify(self, intp n_threads) noexcept nogil:
        # Call this with the lock held. It announces a change, and wakes up to `n_threads` threads.
        cdef int thread = 0
        atomic_store(&self.version, self.version + 1)
        while n_threads > 0 and thread < self.size:
            if self.states[thread].is_asleep:
                self.states[thread].is_asleep = False
                PyThread_release_lock(self.states[thread].wakeup)
                n_threads -= 1
            thread += 1

    cdef void sleep(self, int thread, intp version) noexcept nogil:
        # Waits for a change after `version`, which was read under the lock. Thread 0 also returns
        # when it is time to poll.
        cdef ThreadState* state = &self.states[thread]
        if self.size <= self.n_cores:  # Otherwise spinning would take a core from a busy thread.
            for _ in range(SPINS_BEFORE_SLEEP):
                if atomic_load(&self.version) != version:
                    return
        self.lock()
        cdef bint must_wait = self.version == version
        state.is_asleep = must_wait
        self.unlock()
        if must_wait and not PyThread_acquire_lock_timed(
            state.wakeup, -1 if thread else POLL_MICROSECONDS, False
        ):
            self.lock()
            if not state.is_asleep:  # It was woken just after the wait timed out.
                PyThread_acquire_lock(state.wakeup, WAIT_LOCK)
            state.is_asleep = False
            self.unlock()


cdef class ThreadWorker(Buffers):
    """An object that belongs to one thread, and can divide its work into tasks for the pool.

    If tasks need scratch buffers, each thread has its own instance of the subclass. A task then
    runs on the instance of the thread that takes it, and reads its inputs from `owner`.
    """

    cdef int attach(self, ThreadPool pool, ThreadWorker first) except -1:
        # `first` is thread 0's instance, if this is the next thread's.
        self.pool, self.helpers = pool, []
        if first is not None:
            first.helpers.append(self)
            self.thread = len(first.helpers)
        return 0

    cdef int run_tasks(self, intp n_tasks, double work) except -1 nogil:
        # Inside another task, or for little work, the tasks run in order on this thread.
        cdef intp task
        if self.pool.is_parallel(n_tasks, work):
            return run_in_parallel(self.pool, self, n_tasks)
        for task in range(n_tasks):
            self.run_task(self, task)
        return 0

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        with gil:
            raise NotImplementedError


cdef class FunctionCalls(ThreadWorker):
    cdef object function, items
    cdef list results

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        with gil:
            with MAPPING_POOL.set(self.pool):
                self.results[task] = self.function(self.items[task])
        return 0


cdef int run_signal_handlers(ThreadPool pool) except -1 with gil:
    PyErr_CheckSignals()
    if pool.on_poll is not None:
        pool.on_poll()
    return 0


cdef int run_own_instance(ThreadWorker owner, int thread, intp task) except -1 nogil:
    if 0 < thread <= PyList_GET_SIZE(owner.helpers):
        return (<ThreadWorker> PyList_GET_ITEM(owner.helpers, thread - 1)).run_task(owner, task)
    return owner.run_task(owner, task)


cdef int take_tasks(ThreadPool pool, int thread) except -1 nogil:
    # Thread 0 returns when every task has finished, and the others when the pool closes.
    cdef ThreadState* state = &pool.states[thread]
    cdef intp task, version
    cdef bint is_done
    while True:
        pool.lock()
        if state.has_task:
            pool.n_unfinished -= 1
            if pool.n_unfinished == 0:
                pool.notify(1 if pool.states[0].is_asleep else 0)  # Only thread 0 waits for this.
        task, version = pool.next_task, pool.version
        state.has_task = task < pool.n_tasks
        if state.has_task:
            pool.next_task += 1
        is_done = pool.is_closed if thread else pool.n_unfinished == 0
        pool.unlock()
        if state.has_task:
            if not atomic_load(&pool.has_failed):
                run_own_instance(pool.owner, thread, task)
        elif is_done:
            return 0
        else:
            pool.sleep(thread, version)
            if thread == 0:
                pool.check_interrupts()


def serve(ThreadPool pool, int thread):
    # An error does not end the loop, since thread 0 must not return while others use its data.
    cdef bint is_first_error
    while True:
        try:
            with nogil:
                take_tasks(pool, thread)
            return
        except BaseException as error:
            with nogil:
                pool.lock()
                is_first_error = not pool.has_failed
                atomic_store(&pool.has_failed, True)
                pool.notify(pool.size if is_first_error else 0)
                pool.unlock()
            if is_first_error:
                pool.error = error


cdef int start_threads(ThreadPool pool, int count) except -1:
    cdef int thread
    for thread in range(count):
        if pool.states[thread].wakeup != NULL:
            continue
        pool.states[thread].wakeup = PyThread_allocate_lock()
        if pool.states[thread].wakeup == NULL:
            raise MemoryError("could not allocate a lock")
        PyThread_acquire_lock(pool.states[thread].wakeup, WAIT_LOCK)
        if thread > 0:
            main = partial(copy_context().run, serve, pool, thread)
            try:
                pool.threads.append(start_joinable_thread(main))
            except RuntimeError as error:
                raise MemoryError("There is no room for another thread. Lower n_jobs.") from error
    return 0


cdef int run_in_parallel(ThreadPool pool, ThreadWorker owner, intp n_tasks) except -1 with gil:
    start_threads(pool, min(pool.size, n_tasks))
    pool.owner = owner
    with nogil:
        pool.lock()
        pool.n_tasks, pool.next_task, pool.n_unfinished = n_tasks, 0, n_tasks
        pool.notify(n_tasks - 1)
        pool.unlock()
    serve(pool, 0)
    pool.owner = None
    if pool.has_failed:
        try:
            raise pool.error
        finally:
            pool.error = None  # A cycle through the traceback would keep the fit's memory alive.
    return 0
