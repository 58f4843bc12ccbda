from libc.stdint cimport uint8_t, uint32_t

from cart._input.table cimport Table
from cart._utils.common cimport intp
from cart._engine.data.grid cimport N_CODES, Grid
from cart._utils.thread_pool cimport Team

cdef struct ColumnBins:
    int n_bins  # Bins of values. The code of a missing cell is n_bins.
    double edges[N_CODES]  # Bin b holds the values above edges[b - 1] and up to edges[b].
    uint8_t is_single[N_CODES]  # Whether edges[b] is the only value that bin b can hold.


cdef class Bins:
    cdef readonly Table table
    cdef Team team
    cdef int max_bins
    cdef ColumnBins* columns
    cdef intp n_codes  # Of all columns together.
    cdef uint8_t* codes  # One row after another.
    cdef intp stride
    cdef readonly object layout, matrix  # The arrays of `columns` and `codes`.
    # While they are made.
    cdef list desks
    cdef Grid* grids
    cdef uint32_t* sample
    cdef intp n_sampled
