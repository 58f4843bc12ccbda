from libc.stdint cimport uint8_t, uint32_t

from cart._columns cimport Table
from cart._common cimport intp
from cart._team cimport Team

cdef enum:
    N_CODES = 256
    GRID_POINTS = 1024

cdef struct ColumnBins:
    int n_bins  # Bins of values. The code of a missing cell is n_bins.
    double edges[N_CODES]  # Bin b holds the values above edges[b - 1] and up to edges[b].
    uint8_t is_single[N_CODES]  # Whether edges[b] is the only value that bin b can hold.
    # A value's point on a linear grid gives the bin from which to search n_steps further.
    double origin
    double scale
    double first_point  # As constants, these two would keep the clamp from vectorising well.
    double last_point
    int n_steps
    uint8_t first_bin[GRID_POINTS]


cdef class Bins:
    cdef readonly Table table
    cdef Team team
    cdef int max_bins
    cdef ColumnBins* columns
    cdef intp n_codes  # Of all columns together.
    cdef uint8_t* codes  # One row after another.
    cdef intp stride
    cdef readonly object layout, matrix  # The arrays of `columns` and `codes`.
    cdef list sorters
    cdef uint32_t* sample
    cdef intp n_sampled
