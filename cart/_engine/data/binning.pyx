"""Encodes every cell as a byte that keeps the order of its column.

The edges come from a sample. They decide how fast the search is, never what it finds.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport uint16_t
from libc.string cimport memset

from cart._input.table cimport Column, read_range, read_rows
from cart._utils.common cimport member, parts_of, smaller
from cart._engine.data.grid cimport ENCODED_AT_ONCE, encode, lay_grid, points_for, snap_edges
from cart._engine.criteria.problem cimport scramble
from cart._engine.data.sorting cimport Sorter, index_of, rank_of
from cart._utils.buffers cimport Workspace

cnp.import_array()

cdef enum:
    MIN_SAMPLE = 1024
    MAX_SAMPLE = 8192
    NARROWING = 16  # Bins narrow within one part in this many of an end.
    TASK_CELLS = 1 << 18


cdef class Desk(Workspace):
    """A worker's room for one column's sample, which is too large for the stack."""

    cdef Sorter sorter
    cdef double* values
    cdef double* distinct
    cdef uint16_t* ends

    def __cinit__(self, intp n_sampled):
        self.sorter = Sorter()
        self.reserve(&self.values, n_sampled * sizeof(double))
        self.reserve(&self.distinct, n_sampled * sizeof(double))
        self.reserve(&self.ends, n_sampled * sizeof(uint16_t))


cdef class Bins:
    """The codes of `table`, in at most `max_bins` bins a column and one for missing cells.

    `layout` and `matrix` may be those of earlier bins: the first of like columns, and the
    second of this very table.
    """

    def __cinit__(
        self, Table table not None, Team team not None, int max_bins, layout=None, matrix=None
    ):
        if not 1 <= max_bins < N_CODES:
            raise ValueError("bins must fit in a byte")
        cdef intp n_rows = table.n_rows, i
        self.table, self.team, self.max_bins, self.stride = table, team, max_bins, table.n_columns
        # NumPy asks for huge pages, which makes the codes cheaper to fill and to reach.
        self.matrix = np.empty((n_rows, self.stride), np.uint8) if matrix is None else matrix
        self.codes = <uint8_t*> cnp.PyArray_DATA(self.matrix)
        self.layout = np.zeros((self.stride, sizeof(ColumnBins) // 8))
        self.columns = <ColumnBins*> cnp.PyArray_DATA(self.layout)
        if layout is None:
            lay_out(self)
        else:
            self.layout[:] = layout
        if matrix is None:
            encode_table(self)
        for i in range(table.n_columns):
            self.n_codes += self.columns[i].n_bins + 1

    def edges_of(self, intp column):
        """Return the upper edge of each of a column's bins, and whether it holds only that."""
        cdef ColumnBins* bins = &self.columns[column]
        return (
            np.array(<double[:bins.n_bins]> &bins.edges[0]),
            np.array(<uint8_t[:bins.n_bins]> &bins.is_single[0], bool),
        )


cdef int lay_out(Bins self) except -1:
    cdef intp n_rows = self.table.n_rows, i, first, end
    self.n_sampled = min(n_rows, max(MIN_SAMPLE, min(MAX_SAMPLE, n_rows // 32)))
    self.desks = [Desk(self.n_sampled) for _ in range(self.team.size)]
    cdef uint32_t[::1] sample = np.empty(self.n_sampled + 1, np.uint32)
    self.sample = &sample[0]
    with nogil:
        # One row from each stretch, at no fixed step that periodic data could share.
        for i in range(self.n_sampled):
            first, end = i * n_rows // self.n_sampled, (i + 1) * n_rows // self.n_sampled
            sample[i] = first + scramble(i) % (end - first)
        self.team.run(choose_bins, <void*> self, self.stride, 0, <double> n_rows * self.stride)
    self.sample = NULL
    return 0


cdef inline double value_below(const Column* column, double value) noexcept nogil:
    cdef double below = nextafter(value, -INFINITY)
    return smaller(value - 1, below) if column.holds_integers else below


cdef intp list_runs(Sorter sorter, intp count, uint16_t* ends) noexcept nogil:
    # Of equal values in the sorted sample. Returns how many there are.
    cdef intp n_runs = 0, i
    for i in range(1, count + 1):
        ends[n_runs] = i
        n_runs += i == count or rank_of(sorter.entries[i]) != rank_of(sorter.entries[i - 1])
    return n_runs


cdef intp place_edges(
    const Column* column, const double* values, const uint16_t* ends, intp n_runs, double bin_rows,
    double* edges,
) noexcept nogil:
    # Closes a bin every `bin_rows` sampled values; a value as common as that gets its own.
    # A bin's ceiling grows as its size over the root of the rows beyond it, so bins narrow
    # towards the ends. Returns the number of edges, and writes those that fit.
    cdef intp first = 0, bin_start = 0, n_edges = 0, count = ends[n_runs - 1], end, size, run
    cdef double narrowing = NARROWING * bin_rows * bin_rows / count, last = -INFINITY, below
    for run in range(n_runs):
        end = ends[run]
        if end - first >= bin_rows:
            below = value_below(column, values[run])
            if below < values[run] and (n_edges == 0 or last < below):
                edges[n_edges % N_CODES] = below
                n_edges += 1
        size = end - bin_start
        if (size >= bin_rows or size * size >= narrowing * min(end, count - end)) and (
            values[run] < INFINITY
        ):
            edges[n_edges % N_CODES] = last = values[run]
            n_edges, bin_start = n_edges + 1, end
        first = end
    return n_edges


cdef int sample_edges(Bins bins, const Column* column, int worker, double* edges) except -1 nogil:
    cdef void* desk = member(bins.desks, worker)
    cdef void* sorter = <void*> (<Desk> desk).sorter
    cdef double* values = (<Desk> desk).values
    cdef double* distinct = (<Desk> desk).distinct
    cdef uint16_t* ends = (<Desk> desk).ends
    read_rows(column, bins.sample, bins.n_sampled, values)
    cdef intp n_present = (<Sorter> sorter).sort(values, bins.n_sampled), n_edges = 0, run
    cdef intp n_runs = list_runs(<Sorter> sorter, n_present, ends)
    for run in range(n_runs):
        distinct[run] = values[index_of((<Sorter> sorter).entries[ends[run] - 1])]
    cdef double bin_rows = 1 if n_runs < bins.max_bins else 1 + n_runs / <double> bins.max_bins
    while n_runs and bins.max_bins > 1:
        n_edges = place_edges(column, distinct, ends, n_runs, bin_rows, edges)
        if n_edges < bins.max_bins:
            break
        bin_rows *= 0.02 + n_edges / <double> bins.max_bins
    for run in range(n_runs):
        if ends[run] - (ends[run - 1] if run else 0) >= bin_rows:
            return n_edges  # It has a bin of its own, which must stay so.
    return n_edges and snap_edges(edges, n_edges, points_for(bins.table.n_rows))


cdef int choose_bins(void* context, intp index, int worker) except -1 nogil:
    cdef const Column* column = &(<Bins> context).table.columns[index]
    cdef ColumnBins* bins = &(<Bins> context).columns[index]
    cdef int n_edges = 0, code
    if not column.n_categories:
        n_edges = sample_edges(<Bins> context, column, worker, bins.edges)
    elif column.n_categories <= (<Bins> context).max_bins:  # Else its levels are tallied from the rows.
        n_edges = column.n_categories - 1
        for code in range(n_edges):
            bins.edges[code] = code
    bins.n_bins = n_edges + 1
    for code in range(n_edges, N_CODES):
        bins.edges[code] = INFINITY
    memset(bins.is_single, 0, N_CODES)
    bins.is_single[0] = bins.edges[0] == -INFINITY
    for code in range(1, bins.n_bins):
        bins.is_single[code] = bins.edges[code - 1] >= value_below(column, bins.edges[code])
    return (<Bins> context).team.checkpoint(worker, 8 * (<Bins> context).n_sampled)


cdef inline intp task_rows(Bins bins) noexcept nogil:
    return ENCODED_AT_ONCE * parts_of(TASK_CELLS, ENCODED_AT_ONCE * bins.stride)


cdef int encode_range(Bins bins, intp first, intp end) noexcept nogil:
    cdef double values[ENCODED_AT_ONCE]
    cdef intp count, column
    while first < end:
        count = min(ENCODED_AT_ONCE, end - first)
        for column in range(bins.stride):
            read_range(&bins.table.columns[column], first, count, values)
            encode(
                &bins.grids[column], bins.columns[column].edges, values, count,
                bins.codes + first * bins.stride + column, bins.stride,
            )
        first += count
    return 0


cdef int encode_rows(void* context, intp index, int worker) except -1 nogil:
    cdef intp size = task_rows(<Bins> context), n_rows = (<Bins> context).table.n_rows
    encode_range(<Bins> context, index * size, min((index + 1) * size, n_rows))
    return (<Bins> context).team.checkpoint(worker, TASK_CELLS)


cdef int encode_table(Bins self) except -1:
    cdef intp n_rows = self.table.n_rows, n_points = points_for(n_rows), i
    cdef uint8_t[:, ::1] tables = np.empty((self.stride, n_points), np.uint8)
    cdef double[:, ::1] grids = np.empty((self.stride, sizeof(Grid) // sizeof(double) + 1))
    self.grids = <Grid*> &grids[0, 0]
    with nogil:
        for i in range(self.stride):
            self.grids[i].first_bins = &tables[i, 0]
            lay_grid(
                &self.grids[i], self.columns[i].edges, self.columns[i].n_bins - 1, n_points,
                self.table.columns[i].holds_integers,
            )
        self.team.run(
            encode_rows, <void*> self, parts_of(n_rows, task_rows(self)), 0,
            <double> n_rows * self.stride,
        )
    return 0
