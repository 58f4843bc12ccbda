from libc.stdint cimport uint8_t

from cart._engine.data.binning cimport N_CODES, Bins
from cart._engine.node.context cimport FitWorker, Rows
from cart._engine.search.best_split cimport Neighbours, Split
from cart._tree cimport Rule
from cart._utils.common cimport intp

cdef enum:
    MAX_BLOCKS = 64

# The rows of one task.
cdef struct RowBlock:
    intp first
    intp end
    intp n_right
    Neighbours neighbours
    intp left_start
    intp right_start


cdef class Partitioner(FitWorker):
    cdef Bins bins
    # The partition in progress.
    cdef bint is_marking
    cdef Rows rows, destination
    cdef intp column
    cdef Rule rule
    cdef const uint8_t* sides
    cdef bint uses_codes
    cdef uint8_t code_sides[N_CODES]
    cdef RowBlock blocks[MAX_BLOCKS]

    cdef intp partition(
        self, const Split* split, Rule rule, const uint8_t* sides, Rows rows, Rows destination,
        Neighbours* neighbours,
    ) except -1 nogil
