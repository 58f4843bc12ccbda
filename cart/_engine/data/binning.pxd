from libc.stdint cimport uint8_t

from cart._input.table cimport Table
from cart._utils.common cimport intp

cdef enum:
    N_CODES = 256

cdef struct ColumnBins:
    int n_bins  # A value's code is the index of its bin, and a missing value's code is n_bins.
    double edges[N_CODES]  # Bin b holds the values above edges[b - 1] and up to edges[b].
    uint8_t is_single[N_CODES]  # Whether edges[b] is the only value that bin b can hold.


cdef class Bins:
    cdef readonly Table table
    cdef object layout, matrix  # The arrays behind `columns` and `codes`.
    cdef const ColumnBins* columns
    cdef intp n_codes  # The number in all columns together.
    cdef const uint8_t* codes  # In row-major order.
    cdef intp stride
