from libc.stdint cimport uint8_t, uint32_t

from cart._engine.grow.best_first cimport Floor
from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Place, Problem, Rows, Summary
from cart._splitter cimport Splitter
from cart._utils.thread_pool cimport Team
from cart._tree cimport NodeStore
from cart._utils.buffers cimport Workspace

cdef enum:
    MAX_PRESORTED_ROWS = 65535

cdef struct Branch:
    Place place  # Its start counts from the subtree's first row.
    Summary summary
    intp parent  # For a right child, the parent's index in the fragment. Else -1.


cdef class Presorter(Workspace):
    cdef const Problem* problem
    cdef Splitter splitter
    cdef NodeStore store
    cdef Floor floor
    cdef Team team
    cdef int worker
    # The subtree's rows as they came. Inside it, a row's id is its index among these.
    cdef Rows source
    cdef double* weights
    cdef double* values
    cdef uint8_t* goes_right
    # Each holds two halves: nodes at even depths use one, and their children the other.
    cdef uint32_t* lists
    cdef uint32_t* ids
    cdef double* targets
    cdef Branch* stack
    cdef intp stack_capacity
    cdef Branch branch  # The node in hand.

    cdef int grow(self, Rows rows, const Summary* summary, Place place) except -1 nogil
