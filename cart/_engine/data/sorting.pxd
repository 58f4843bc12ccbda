from libc.stdint cimport uint32_t, uint64_t

from cart._utils.common cimport intp
from cart._utils.thread_pool cimport ThreadWorker

# An entry is a sorted row, with its rank in the upper half of the bits and its index in the lower.
# Equal values have the same rank. Missing values come last, with every bit of the rank set.
ctypedef fused entry_t:
    uint32_t
    uint64_t

cdef enum:
    MAX_DIGIT_BITS = 11


cdef class Sorter(ThreadWorker):
    cdef intp capacity
    cdef uint64_t* entries
    cdef uint64_t* spare
    cdef uint32_t starts[2][1 << MAX_DIGIT_BITS]

    cdef intp sort(self, const double* values, intp count) except -1 nogil


cdef void sort_indices(uint32_t* indices, intp count) noexcept nogil


cdef inline intp index_of(entry_t entry) noexcept nogil:
    return entry & (<entry_t> -1 >> 4 * sizeof(entry_t))


cdef inline entry_t rank_of(entry_t entry) noexcept nogil:
    return entry >> 4 * sizeof(entry_t)
