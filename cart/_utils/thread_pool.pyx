"""Threads for one call, and the polling that lets Ctrl-C stop them.

Threads start with the first `run` that needs them, and end with the team's `with` block: a pool
that outlived the call would hang after fork. Worker 0 is the calling thread.
"""

from _thread import start_new_thread

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from libc.time cimport CLOCKS_PER_SEC, clock


cdef extern from "pythread.h":
    int PyThread_acquire_lock_timed(
        PyThread_type_lock lock, long long microseconds, int interruptible
    ) noexcept nogil

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define cart_peek(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
    #define cart_post(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
    #else
    #define cart_peek(address) (*(volatile Py_ssize_t*) (address))
    #define cart_post(address, value) (*(volatile Py_ssize_t*) (address) = (value))
    #endif
    """
    intp peek "cart_peek"(intp* address) noexcept nogil
    void post "cart_post"(intp* address, intp value) noexcept nogil

cdef enum:
    SPINS = 200000  # A wait looks this many times, for about as long as a sleep, and then sleeps.
    CELLS_BETWEEN_POLLS = 100000
    POLLS_A_SECOND = 50
    PAUSE_MICROSECONDS = 30


class Stopped(Exception):
    """Unwinds a worker after another has failed."""


cdef class Team:
    """Up to `size` threads. Work on fewer than `min_shared_cells` cells starts none."""

    def __cinit__(self, int size, double min_shared_cells):
        self.size = size
        self.min_shared_cells = min_shared_cells
        self.errors = []
        self.mutex = PyThread_allocate_lock()
        self.alarm = PyThread_allocate_lock()
        if self.mutex == NULL or self.alarm == NULL:
            raise MemoryError("could not allocate a lock")
        # Held for good, so that a timed wait for it is a portable sleep.
        PyThread_acquire_lock(self.alarm, WAIT_LOCK)

    def __dealloc__(self):
        if self.mutex != NULL:
            PyThread_free_lock(self.mutex)
        if self.alarm != NULL:
            PyThread_free_lock(self.alarm)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        cdef intp n_waits = 0
        post(&self.is_dismissed, True)
        if peek(&self.n_helpers):
            with nogil:
                while peek(&self.n_helpers):
                    wait(self, &n_waits)

    cdef bint would_share(self, intp n_tasks, double cells) noexcept nogil:
        return self.size > 1 and not self.busy and n_tasks > 1 and cells >= self.min_shared_cells

    cdef int run(
        self, Task task, void* context, intp n_tasks, int worker, double cells
    ) except -1 nogil:
        # Calls task(context, index, worker) for each index. From inside another task it
        # runs them in order on that task's worker.
        cdef intp index
        if not self.would_share(n_tasks, cells):
            for index in range(n_tasks):
                task(context, index, worker)
            return 0
        if peek(&self.n_helpers) + 1 < min(self.size, n_tasks):
            start_helpers(self, min(self.size, n_tasks) - 1)
        self.lock()
        self.task, self.context, self.n_tasks, self.busy = task, context, n_tasks, True
        post(&self.n_unfinished, n_tasks)
        post(&self.n_untaken, n_tasks)
        self.unlock()
        return lead(self)

    cdef int checkpoint(self, int worker, intp cells) except -1 nogil:
        # Call after each piece of work. Raises once the call is interrupted or has failed.
        if peek(&self.has_failed):
            raise_stopped()
        if worker == 0:
            self.cells_since_poll += cells
            if self.cells_since_poll >= CELLS_BETWEEN_POLLS:
                poll_if_due(self)
        return 0

    cdef int pause(self, int worker) except -1 nogil:
        PyThread_acquire_lock_timed(self.alarm, PAUSE_MICROSECONDS, False)
        return self.checkpoint(worker, CELLS_BETWEEN_POLLS)

    cdef void lock(self) noexcept nogil:
        PyThread_acquire_lock(self.mutex, WAIT_LOCK)

    cdef void unlock(self) noexcept nogil:
        PyThread_release_lock(self.mutex)


cdef int raise_stopped() except -1 with gil:
    raise Stopped


cdef int poll_if_due(Team team) except -1 nogil:
    # Rationed by time: taking the GIL can mean waiting for another Python thread.
    cdef clock_t now = clock()
    team.cells_since_poll = 0
    if now - team.last_poll >= CLOCKS_PER_SEC // POLLS_A_SECOND or now < team.last_poll:
        team.last_poll = now
        poll(team)
    return 0


cdef int poll(Team team) except -1 with gil:
    PyErr_CheckSignals()
    if team.on_poll is not None:
        team.on_poll()
    return 0


cdef inline bint wait(Team team, intp* n_waits) noexcept nogil:
    # One turn of a loop that watches for something. Returns whether it slept.
    n_waits[0] += 1
    if n_waits[0] > SPINS:
        PyThread_acquire_lock_timed(team.alarm, PAUSE_MICROSECONDS, False)
    return n_waits[0] > SPINS


cdef void finish_task(Team team) noexcept nogil:
    team.lock()
    post(&team.n_unfinished, team.n_unfinished - 1)
    team.unlock()


cdef int take_tasks(Team team, int worker) except -1 nogil:
    # If one raises, the caller must finish it.
    cdef intp n_untaken
    while peek(&team.n_untaken):
        team.lock()
        n_untaken = team.n_untaken
        post(&team.n_untaken, max(n_untaken - 1, 0))
        team.unlock()
        if n_untaken:
            if not peek(&team.has_failed):
                team.task(team.context, team.n_tasks - n_untaken, worker)
            finish_task(team)
    return 0


cdef int fail(Team team, error) except -1:
    post(&team.has_failed, True)
    team.errors.append(error)
    return 0


def help_out(Team team, int worker):
    cdef intp n_waits = 0
    try:
        with nogil:
            while not peek(&team.is_dismissed):
                if peek(&team.n_untaken):
                    n_waits = take_tasks(team, worker)
                wait(team, &n_waits)
    except BaseException as error:
        try:
            fail(team, error)
        finally:
            finish_task(team)
    finally:
        post(&team.n_helpers, team.n_helpers - 1)  # The GIL guards this count.


cdef int start_helpers(Team team, int count) except -1 with gil:
    while team.n_helpers < count:
        try:
            start_new_thread(help_out, (team, team.n_helpers + 1))
        except RuntimeError as error:
            raise MemoryError("There is no room for another thread. Lower n_jobs.") from error
        post(&team.n_helpers, team.n_helpers + 1)
    return 0


cdef int lead(Team team) except -1 with gil:
    # Takes tasks until all are finished, and raises the first error of any worker.
    cdef intp n_waits = 0
    cdef bint has_task = True
    try:
        with nogil:
            take_tasks(team, 0)
            has_task = False
            while peek(&team.n_unfinished):
                if wait(team, &n_waits):
                    team.checkpoint(0, CELLS_BETWEEN_POLLS)
    except BaseException as error:
        fail(team, error)
    finally:
        if peek(&team.n_unfinished):
            # Helpers read the caller's stack, so even a second Ctrl-C must wait for them.
            with nogil:
                if has_task:
                    finish_task(team)
                take_tasks(team, 0)
                while peek(&team.n_unfinished):
                    wait(team, &n_waits)
        team.busy = False
    if team.errors:
        errors, team.errors = team.errors, []
        del errors[1:]
        # Popped, so that no cycle through the traceback keeps the fit's memory alive.
        raise errors.pop()
    return 0
