from libc.stdint cimport uint8_t

from cart._binning cimport Bins
from cart._columns cimport Cut
from cart._common cimport intp
from cart._contest cimport Split
from cart._problem cimport Problem, Rows
from cart._team cimport Team

cdef enum:
    SIDE_BIT = 31  # Of a row's id, while it is marked as going right.


cdef intp partition(
    const Problem* problem, Bins bins, Team team, int worker, const Split* split,
    const uint8_t* level_sides, Rows rows, Rows destination, Cut* cut,
) except -1 nogil
