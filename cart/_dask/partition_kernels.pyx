"""The kernels at work on one partition's share of a node that is spread over many."""

import numpy as np

from libc.math cimport INFINITY, ldexp
from libc.stdint cimport int32_t, uint8_t, uint32_t

from cart._engine.data.binning cimport Bins, ColumnBins
from cart._input.table cimport read_rows
from cart._utils.common cimport either, intp, larger, prefetch, smaller
from cart._engine.search.contest cimport Split
from cart._engine.data.grid cimport N_CODES
from cart._engine.search.histogram.histogram cimport Histograms
from cart._engine.criteria.impurity cimport add_to_record, half_deviance
from cart._engine.criteria.problem cimport Frame, Problem, Rows, Summary, weight_of
from cart._engine.grow.sides cimport Neighbours, find_sides
from cart._engine.criteria.statement cimport Statement
from cart._utils.buffers cimport Workspace

cdef enum:
    BLOCK_ROWS = 1024
    ROWS_AHEAD = 32


def half_deviances(const double[::1] excesses):
    """Return Poisson's loss, for each unit of prediction, of targets 1 + excess times as large."""
    cdef double[::1] losses = np.empty(len(excesses))
    cdef intp i
    with nogil:
        for i in range(len(excesses)):
            losses[i] = half_deviance(excesses[i])
    return np.asarray(losses)


def sides_of(
    Bins bins, const uint32_t[::1] ids, intp column, double limit, level_sides, missing_left
):
    """Return whether each row goes right, and the nearest values on either side of the limit."""
    cdef uint8_t[::1] sides = np.empty(len(ids), np.uint8)
    cdef const uint8_t[::1] levels = np.zeros(1, np.uint8) if level_sides is None else level_sides
    cdef Neighbours neighbours = Neighbours(-INFINITY, INFINITY)
    cdef uint8_t missing_side = not missing_left
    cdef Split split
    split.limit, split.n_categories = limit, level_sides is not None
    with nogil:
        find_sides(
            &bins.table.columns[column], &split, &levels[0], missing_side, &ids[0], len(ids),
            &sides[0], &neighbours,
        )
    return np.asarray(sides).view(bool), neighbours.low, neighbours.high


cdef class Shard(Workspace):
    """At least one row. `frames` has the exponent and centre of each output of their node."""

    cdef Statement statement
    cdef const Problem* problem
    cdef Bins bins
    cdef tuple arrays
    cdef Rows rows
    cdef Summary node
    cdef Summary* parts

    def __cinit__(
        self, Statement statement, Bins bins, const uint32_t[::1] ids, const double[::1] targets,
        frames,
    ):
        self.statement, self.problem, self.bins = statement, &statement.problem, bins
        self.arrays = ids, targets
        self.rows = Rows(len(ids), <uint32_t*> &ids[0], <double*> &targets[0], statement.weights)
        self.reserve_zeroed(&self.parts, self.problem.n_outputs * sizeof(Summary))
        for output, (exponent, centre) in enumerate(frames):
            self.parts[output].frame = Frame(ldexp(1, -exponent), centre, exponent)
            self.parts[output].criterion = self.problem.criterion
        self.node = self.parts[0]
        self.node.parts = self.parts

    def histogram(self):
        """Return the records of every code of every column."""
        cdef Histograms histograms = Histograms()
        histograms.attach(self.problem, self.bins, self.bins.team, 0, 1)
        cdef const uint32_t[::1] columns = np.arange(self.problem.n_columns, dtype=np.uint32)
        cdef double[:, ::1] records = np.empty((self.bins.n_codes, self.problem.record_width))
        with nogil:
            histograms.build(&self.node, self.rows, &columns[0], len(columns), &records[0, 0], 0)
        return np.asarray(records)

    def pick(self, intp column, const double[::1] lows, const double[::1] highs):
        """Return the positions, ranges and values of the rows in some sorted, closed ranges."""
        cdef const ColumnBins* bins = &self.bins.columns[column]
        cdef const uint8_t* codes = self.bins.codes + column
        cdef const uint32_t* ids = self.rows.ids
        cdef intp count = self.rows.count, stride = self.bins.stride, n_kept = 0
        cdef uint32_t[::1] positions = np.empty(count + 1, np.uint32)
        cdef int32_t[::1] ranges = np.empty(count + 1, np.int32)
        cdef double[::1] values = np.empty(count + 1)
        # The ranges that each code's values could be in.
        edges = self.bins.edges_of(column)[0]
        cdef intp[::1] firsts = np.zeros(N_CODES, np.intp), sizes = np.zeros(N_CODES, np.intp)
        np.asarray(firsts)[1:bins.n_bins] = np.searchsorted(highs, edges[:len(edges) - 1], "right")
        np.asarray(sizes)[:bins.n_bins] = (
            np.searchsorted(lows, edges, "right") - firsts[:bins.n_bins]
        )
        cdef uint32_t found[BLOCK_ROWS + 1]
        cdef uint32_t found_ids[BLOCK_ROWS]
        cdef double block[BLOCK_ROWS]
        cdef intp start = 0, n_found, i, code, index, size, half
        with nogil:
            while start < count:
                n_found = 0
                for i in range(start, min(start + BLOCK_ROWS, count)):
                    prefetch(codes + ids[min(i + ROWS_AHEAD, count - 1)] * stride)
                    found[n_found] = i
                    n_found += sizes[codes[ids[i] * stride]] > 0
                for i in range(n_found):
                    found_ids[i] = ids[found[i]]
                if n_found:
                    read_rows(&self.problem.columns[column], found_ids, n_found, block)
                for i in range(n_found):
                    code = codes[found_ids[i] * stride]
                    index, size = firsts[code], sizes[code]
                    while size > 1:
                        half = size // 2
                        index = either(lows[index + half] <= block[i], index, index + half)
                        size -= half
                    positions[n_kept], ranges[n_kept], values[n_kept] = found[i], index, block[i]
                    n_kept += (lows[index] <= block[i]) & (block[i] <= highs[index])
                start += BLOCK_ROWS
        return positions.base[:n_kept], ranges.base[:n_kept], values.base[:n_kept]

    def tally(
        self, const uint32_t[::1] positions, const int32_t[::1] cells, const double[::1] values,
        intp n_cells,
    ):
        """Return each cell's lowest and highest value, and its record."""
        cdef double[::1] lows = np.full(n_cells, INFINITY), highs = np.full(n_cells, -INFINITY)
        cdef double[:, ::1] records = np.zeros((n_cells, self.problem.record_width))
        cdef intp i, cell, row
        with nogil:
            for i in range(len(cells)):
                cell, row = cells[i], positions[i]
                lows[cell] = smaller(values[i], lows[cell])
                highs[cell] = larger(values[i], highs[cell])
                add_to_record(
                    self.problem, &self.node, &records[cell, 0], self.rows.targets[row],
                    weight_of(self.rows.weights, self.rows.ids[row]),
                )
        return np.asarray(lows), np.asarray(highs), np.asarray(records)
