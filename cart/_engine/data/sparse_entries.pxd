from libc.stdint cimport uint32_t, uint64_t

from cart._utils.buffers cimport Buffers
from cart._utils.common cimport intp


cdef class SparseEntries(Buffers):
    cdef intp n_rows, count
    cdef uint64_t* entries  # An entry's index is its row, and ranks continue from column to column.
    # The value and the column of each rank.
    cdef double* values
    cdef uint32_t* columns
    # For each column: its first rank, its first above zero, and its first that is missing.
    cdef uint32_t* starts
    cdef uint32_t* positive_starts
    cdef uint32_t* missing_starts
