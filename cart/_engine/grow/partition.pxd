from libc.stdint cimport uint8_t

from cart._engine.data.binning cimport Bins
from cart._input.table cimport Cut
from cart._utils.common cimport intp
from cart._engine.search.contest cimport Split
from cart._engine.criteria.problem cimport Problem, Rows
from cart._utils.thread_pool cimport Team

cdef enum:
    SIDE_BIT = 31  # Of a row's id, while it is marked as going right.


cdef intp partition(
    const Problem* problem, Bins bins, Team team, int worker, const Split* split,
    const uint8_t* level_sides, Rows rows, Rows destination, Cut* cut,
) except -1 nogil
