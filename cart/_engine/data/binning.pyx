"""Encodes every value of X as one byte, the index of its bin, which keeps the order of its column.

The edges of the bins come from a sample. They decide how fast the search is, never what it finds.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport uint16_t, uint32_t

from cart._engine.data.grid cimport (
    ENCODED_AT_ONCE,
    Grid,
    count_points,
    encode_values,
    make_grid,
    snap_edges,
)
from cart._engine.data.sorting cimport Sorter, index_of, rank_of
from cart._input.table cimport Column, read_range, read_rows
from cart._utils.common cimport ceil_divide, hash_bits, smaller
from cart._utils.thread_pool cimport ThreadPool, ThreadWorker, poll

cnp.import_array()

cdef enum:
    MIN_SAMPLE = 1024
    MAX_SAMPLE = 8192
    NARROWING = 16  # Bins get narrower in the sixteenth of the rows at each end of a column.
    TASK_VALUES = 1 << 18


cdef class Bins:
    """A table, with a `layout` from `choose_bins` and its `codes` from `encode`."""

    def __cinit__(self, Table table not None, cnp.ndarray layout, cnp.ndarray codes):
        self.table, self.layout, self.matrix, self.stride = table, layout, codes, table.n_columns
        self.columns = <ColumnBins*> cnp.PyArray_DATA(layout)
        self.codes = <uint8_t*> cnp.PyArray_DATA(codes)
        for column in range(table.n_columns):
            self.n_codes += self.columns[column].n_bins + 1


def edges_of(cnp.ndarray layout not None, intp column):
    """Return the upper edge of each of a column's bins, and whether it holds only that value."""
    cdef ColumnBins* bins = <ColumnBins*> cnp.PyArray_DATA(layout) + column
    return (
        np.array(<double[:bins.n_bins]> &bins.edges[0]),
        np.array(<uint8_t[:bins.n_bins]> &bins.is_single[0], bool),
    )


def choose_bins(Table table not None, int max_bins, ThreadPool pool not None):
    """Return the layout of at most `max_bins` bins for each column."""
    if not 1 <= max_bins < N_CODES:
        raise ValueError("the codes must fit in a byte")
    cdef intp n_rows = table.n_rows, first, end, i
    cdef intp n_sampled = min(n_rows, max(MIN_SAMPLE, min(MAX_SAMPLE, n_rows // 32)))
    cdef uint32_t[::1] sample = np.empty(n_sampled + 1, np.uint32)
    for i in range(n_sampled):  # A fixed step could coincide with a period in the data.
        first, end = i * n_rows // n_sampled, (i + 1) * n_rows // n_sampled
        sample[i] = first + hash_bits(i) % (end - first)
    layout = np.zeros((table.n_columns, sizeof(ColumnBins) // 8))
    cdef EdgeChooser chooser, owner = None
    for _ in range(pool.size):
        chooser = EdgeChooser()
        chooser.attach(pool, owner)
        chooser.table, chooser.max_bins, chooser.sorter = table, max_bins, Sorter(pool)
        chooser.columns = <ColumnBins*> cnp.PyArray_DATA(layout)
        chooser.sample, chooser.n_sampled = &sample[0], n_sampled
        owner = owner or chooser
    with nogil:
        owner.run_tasks(table.n_columns, <double> n_rows * table.n_columns)
    return layout


cdef class EdgeChooser(ThreadWorker):
    """Each task chooses the bins of one column."""

    cdef Table table
    cdef Sorter sorter
    cdef ColumnBins* columns
    cdef const uint32_t* sample
    cdef intp n_sampled, max_bins
    cdef double* values
    # The column's distinct values, and how many of the sampled values are at most each.
    cdef double* distinct
    cdef uint16_t* ends
    cdef intp n_distinct

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        cdef const Column* column = &self.table.columns[task]
        cdef ColumnBins* bins = &self.columns[task]
        cdef int n_edges = 0, code
        if not column.n_categories:
            self.find_distinct(column)
            n_edges = self.choose_edges(column, bins.edges)
        elif column.n_categories <= self.max_bins:  # With more, the search reads the rows instead.
            n_edges = column.n_categories - 1
            for code in range(n_edges):
                bins.edges[code] = code
        bins.n_bins = n_edges + 1
        for code in range(n_edges, N_CODES):
            bins.edges[code] = INFINITY
        bins.is_single[0] = bins.edges[0] == -INFINITY
        for code in range(1, bins.n_bins):
            bins.is_single[code] = bins.edges[code - 1] >= value_below(column, bins.edges[code])
        return poll(self, 8 * self.n_sampled)

    cdef int find_distinct(self, const Column* column) except -1 nogil:
        self.reserve(&self.values, self.n_sampled * sizeof(double))
        self.reserve(&self.distinct, self.n_sampled * sizeof(double))
        self.reserve(&self.ends, self.n_sampled * sizeof(uint16_t))
        read_rows(column, self.sample, self.n_sampled, self.values)
        cdef intp n_present = self.sorter.sort(self.values, self.n_sampled), count = 0, i
        for i in range(1, n_present + 1):
            self.ends[count] = i
            self.distinct[count] = self.values[index_of(self.sorter.entries[i - 1])]
            count += i == n_present or (
                rank_of(self.sorter.entries[i]) != rank_of(self.sorter.entries[i - 1])
            )
        self.n_distinct = count
        return 0

    cdef intp choose_edges(self, const Column* column, double* edges) noexcept nogil:
        cdef double bin_rows = 1
        cdef intp n_edges, i
        if self.n_distinct == 0 or self.max_bins == 1:
            return 0
        if self.n_distinct >= self.max_bins:
            bin_rows += self.n_distinct / <double> self.max_bins
        n_edges = self.place_edges(column, bin_rows, edges)
        while n_edges >= self.max_bins:
            bin_rows *= 0.02 + n_edges / <double> self.max_bins
            n_edges = self.place_edges(column, bin_rows, edges)
        for i in range(self.n_distinct):
            if self.ends[i] - (self.ends[i - 1] if i else 0) >= bin_rows:
                return n_edges  # This value has its own bin, which snapping would widen.
        return snap_edges(edges, n_edges, count_points(self.table.n_rows)) if n_edges else 0

    cdef intp place_edges(
        self, const Column* column, double bin_rows, double* edges
    ) noexcept nogil:
        # Closes a bin after every `bin_rows` sampled values, and gives a value that is as common
        # as that its own bin. A bin's upper bound is looser the fewer rows lie beyond it, so bins
        # get narrower towards the ends. Returns the number of edges, even if they do not all fit.
        cdef intp count = self.ends[self.n_distinct - 1], first = 0, bin_start = 0, n_edges = 0
        cdef double narrowing = NARROWING * bin_rows * bin_rows / count, last = -INFINITY
        cdef double value, below
        cdef intp end, size, i
        for i in range(self.n_distinct):
            value, end = self.distinct[i], self.ends[i]
            if end - first >= bin_rows:
                below = value_below(column, value)
                if below < value and (n_edges == 0 or last < below):
                    edges[n_edges % N_CODES] = below
                    n_edges += 1
            size = end - bin_start
            if value < INFINITY and (
                size >= bin_rows or size * size >= narrowing * min(end, count - end)
            ):
                edges[n_edges % N_CODES] = last = value
                n_edges, bin_start = n_edges + 1, end
            first = end
        return n_edges


cdef inline double value_below(const Column* column, double value) noexcept nogil:
    cdef double below = nextafter(value, -INFINITY)
    return smaller(value - 1, below) if column.holds_integers else below


def encode(Table table not None, cnp.ndarray layout not None, ThreadPool pool not None):
    """Return the matrix of a table's codes."""
    cdef intp n_points = count_points(table.n_rows), n_columns = table.n_columns, i
    # NumPy asks for huge pages, which make the codes cheaper to fill and to read.
    codes = np.empty((table.n_rows, n_columns), np.uint8)
    cdef uint8_t[:, ::1] first_bins = np.empty((n_columns, n_points), np.uint8)
    cdef Encoder encoder = Encoder()
    encoder.attach(pool, None)
    encoder.bins = Bins(table, layout, codes)
    encoder.task_rows = ENCODED_AT_ONCE * ceil_divide(TASK_VALUES, ENCODED_AT_ONCE * n_columns)
    encoder.reserve(&encoder.grids, n_columns * sizeof(Grid))
    with nogil:
        for i in range(n_columns):
            encoder.grids[i].first_bins = &first_bins[i, 0]
            make_grid(
                &encoder.grids[i], encoder.bins.columns[i].edges,
                encoder.bins.columns[i].n_bins - 1, n_points, table.columns[i].holds_integers,
            )
            poll(encoder, n_points)
        encoder.run_tasks(
            ceil_divide(table.n_rows, encoder.task_rows), <double> table.n_rows * n_columns
        )
    return codes


cdef class Encoder(ThreadWorker):
    """Each task encodes a range of rows."""

    cdef Bins bins
    cdef Grid* grids
    cdef intp task_rows

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        cdef double values[ENCODED_AT_ONCE]
        cdef intp first = task * self.task_rows, stride = self.bins.stride, count, column
        cdef intp end = min(first + self.task_rows, self.bins.table.n_rows)
        while first < end:
            count = min(ENCODED_AT_ONCE, end - first)
            for column in range(stride):
                read_range(&self.bins.table.columns[column], first, count, values)
                encode_values(
                    &self.grids[column], self.bins.columns[column].edges, values, count,
                    <uint8_t*> self.bins.codes + first * stride + column, stride,
                )
                if column % 1024 == 1023:
                    self.pool.check_interrupts()
            first += count
        return self.pool.check_interrupts()
