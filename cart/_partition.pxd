from cart._binning cimport Bins
from cart._columns cimport Exact
from cart._common cimport intp
from cart._contest cimport Split
from cart._problem cimport Problem, Rows
from cart._team cimport Team


cdef intp partition(
    const Problem* problem, Bins bins, Team team, int worker, const Split* split, Rows rows,
    Rows destination, Exact* cut,
) except -1 nogil
