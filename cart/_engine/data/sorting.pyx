"""Ranks a column's values without comparing them in pairs.

Values are placed on a fine grid and sorted by two counting passes. The few that fall on the
same grid point are sorted again on a grid of their own.
"""

import numpy as np

from libc.math cimport INFINITY, isfinite
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from cart._utils.common cimport larger, rarely, smaller
from cart._utils.thread_pool cimport ThreadPool, poll

cdef enum:
    MAX_PAIRWISE = 12


cdef inline uint64_t make_entry(uint64_t upper, uint64_t entry) noexcept nogil:
    return upper << 32 | <uint32_t> entry


cdef inline uint64_t ordered_bits(double value) noexcept nogil:
    cdef uint64_t bits
    value += 0.0  # Minus zero is zero.
    memcpy(&bits, &value, sizeof(bits))
    return ~bits if bits >> 63 else bits | 1ULL << 63


cdef void rank_pairwise(
    const double* values, uint64_t* entries, intp count, intp rank
) noexcept nogil:
    # Counting the smaller values has no branch to mispredict.
    cdef double few[MAX_PAIRWISE]
    cdef uint64_t unsorted[MAX_PAIRWISE]
    cdef char taken[MAX_PAIRWISE]
    cdef intp i, j, below
    for i in range(count):
        unsorted[i], few[i], taken[i] = entries[i], values[index_of(entries[i])], 0
    for i in range(count):
        below = 0
        for j in range(count):
            below += few[j] < few[i]
        entries[below + taken[below]] = make_entry(rank + below, unsorted[i])
        taken[below] += 1


cdef int sort_on_grid(
    Sorter sorter, const double* values, uint64_t* entries, intp count,
    double low, double high, bint by_bits,
) except -1 nogil:
    cdef int bits = 4, shift = 0
    while bits < MAX_DIGIT_BITS and 1 << bits < count // 2:
        bits += 1
    cdef uint32_t* low_starts = sorter.starts[0]
    cdef uint32_t* high_starts = sorter.starts[1]
    cdef uint64_t* spare = sorter.spare
    cdef uint64_t digit = (1 << bits) - 1, last_point = (1 << 2 * bits) - 1, point, entry
    cdef uint64_t origin = ordered_bits(low)
    cdef double scale = last_point / (high - low), value
    cdef uint32_t low_total = 0, high_total = 0
    cdef intp i

    by_bits = by_bits or not (isfinite(scale) and scale > 0)
    while by_bits and (ordered_bits(high) - origin) >> shift > last_point:
        shift += 1
    memset(low_starts, 0, sizeof(uint32_t) << bits)
    memset(high_starts, 0, sizeof(uint32_t) << bits)
    for i in range(count):
        value = values[index_of(entries[i])]
        if by_bits:
            point = (ordered_bits(value) - origin) >> shift
        else:
            point = <intp> ((value - low) * scale)
        entries[i] = make_entry(point, entries[i])
        low_starts[point & digit] += 1
        high_starts[point >> bits] += 1
    poll(sorter, count)
    for i in range(1 << bits):
        low_starts[i], low_total = low_total, low_total + low_starts[i]
        high_starts[i], high_total = high_total, high_total + high_starts[i]
    for i in range(count):
        entry = entries[i]
        point = (entry >> 32) & digit
        spare[low_starts[point]] = entry
        low_starts[point] += 1
    poll(sorter, count)
    for i in range(count):
        entry = spare[i]
        point = entry >> (32 + bits)
        entries[high_starts[point]] = entry
        high_starts[point] += 1
    return poll(sorter, count)


cdef int rank_range(
    Sorter sorter, const double* values, uint64_t* entries, intp count, intp rank, bint by_bits
) except -1 nogil:
    cdef double low = INFINITY, high = -INFINITY
    cdef intp i, end
    if count <= MAX_PAIRWISE:
        rank_pairwise(values, entries, count, rank)
        return 0
    for i in range(count):
        low = smaller(low, values[index_of(entries[i])])
        high = larger(high, values[index_of(entries[i])])
    if low == high:
        for i in range(count):
            entries[i] = make_entry(rank, entries[i])
        return 0

    sort_on_grid(sorter, values, entries, count, low, high, by_bits)
    i = 0
    while i < count:
        end = i + 1
        if rarely(end < count and rank_of(entries[end]) == rank_of(entries[i])):
            while end < count and rank_of(entries[end]) == rank_of(entries[i]):
                end += 1
            # Where a linear grid failed to halve the rows, a grid on the bits of the floats
            # takes over. It cannot fail for long, which bounds the recursion.
            rank_range(sorter, values, entries + i, end - i, rank + i, 2 * (end - i) > count)
        else:
            entries[i] = make_entry(rank + i, entries[i])
        poll(sorter, end - i)
        i = end
    return 0


cdef int compare_indices(const void* first, const void* second) noexcept nogil:
    cdef uint32_t a = (<const uint32_t*> first)[0], b = (<const uint32_t*> second)[0]
    return (a > b) - (a < b)


cdef void sort_indices(uint32_t* indices, intp count) noexcept nogil:
    cdef intp i, slot
    cdef uint32_t index
    if count > 32:
        qsort(indices, count, sizeof(uint32_t), compare_indices)
        return
    for i in range(1, count):
        index, slot = indices[i], i
        while slot > 0 and indices[slot - 1] > index:
            indices[slot] = indices[slot - 1]
            slot -= 1
        indices[slot] = index


cdef class Sorter(ThreadWorker):
    def __cinit__(self, ThreadPool pool not None):
        self.pool = pool

    cdef intp sort(self, const double* values, intp count) except -1 nogil:
        # Fills `entries` and returns how many of the values are not missing.
        cdef intp present = 0, i
        if count > self.capacity:
            self.reserve(&self.entries, count * sizeof(uint64_t))
            self.reserve(&self.spare, count * sizeof(uint64_t))
            self.capacity = count
        cdef uint64_t* entries = self.entries
        cdef uint64_t* missing = self.spare
        for i in range(count):
            entries[present] = missing[i - present] = i
            present += values[i] == values[i]
        for i in range(count - present):
            entries[present + i] = make_entry(<uint32_t> -1, missing[i])
        rank_range(self, values, entries, present, 0, False)
        return present


def argsort(const double[::1] values):
    """Return the indices of a stable sort. Unlike NumPy's, this one stops on Ctrl-C."""
    cdef Sorter sorter = Sorter(ThreadPool())
    cdef uint32_t[::1] order = np.empty(len(values), np.uint32)
    cdef intp i
    with nogil:
        sorter.sort(&values[0], len(values))
        for i in range(len(values)):
            order[i] = index_of(sorter.entries[i])
    return order.base
