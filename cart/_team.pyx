"""Threads for one call, and the polling that lets Ctrl-C stop them.

Threads start for each `run` and end with it: a pool that outlived the call would hang after
fork. Worker 0 is the calling thread.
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

cdef enum:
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
        self.task, self.context, self.n_tasks, self.next_task = task, context, n_tasks, 0
        return run_on_threads(self)

    cdef int checkpoint(self, int worker, intp cells) except -1 nogil:
        # Call after each piece of work. Raises once the call is interrupted or has failed.
        if self.stopped:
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


cdef int take_tasks(Team team, int worker) except -1 nogil:
    cdef intp index
    while True:
        team.lock()
        index = team.next_task
        team.next_task += 1
        team.unlock()
        if index >= team.n_tasks:
            return 0
        team.task(team.context, index, worker)


cdef int fail(Team team, error) except -1:
    team.stopped = True
    team.errors.append(error)
    return 0


cdef int count_helpers(Team team, int change) noexcept nogil:
    team.lock()
    team.helpers_running += change
    cdef int running = team.helpers_running
    team.unlock()
    return running


def help_out(Team team, int worker):
    try:
        with nogil:
            take_tasks(team, worker)
    except BaseException as error:
        fail(team, error)
    finally:
        count_helpers(team, -1)


cdef int run_on_threads(Team team) except -1 with gil:
    cdef int worker
    team.busy = True
    try:
        for worker in range(1, min(team.size, team.n_tasks)):
            start_new_thread(help_out, (team, worker))
            count_helpers(team, 1)
        with nogil:
            take_tasks(team, 0)
            while count_helpers(team, 0) > 0:
                team.pause(0)
    except BaseException as error:
        fail(team, error)
    finally:
        # Helpers read the caller's stack, so even a second Ctrl-C must wait for them.
        if count_helpers(team, 0) > 0:
            with nogil:
                while count_helpers(team, 0) > 0:
                    PyThread_acquire_lock_timed(team.alarm, PAUSE_MICROSECONDS, False)
        team.busy = False
    if team.errors:
        errors, team.errors = team.errors, []
        del errors[1:]
        # Popped, so that no cycle through the traceback keeps the fit's memory alive.
        raise errors.pop()
    return 0
