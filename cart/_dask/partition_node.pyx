"""Answers the driver's requests about a node with the engine's kernels, from one partition's rows.

A scaling is the exponent and centre of a TargetScaling. `work.MERGE` combines the answers.
"""

import numpy as np

from cart._engine.data.binning import edges_of

from libc.math cimport INFINITY, NAN, fabs, ldexp
from libc.stdint cimport uint8_t, uint32_t

from cart._engine.criteria.criterion cimport (
    CLASSES,
    NodeStatistics,
    TargetScaling,
    deviation,
    weight_of,
)
from cart._engine.data.binning cimport N_CODES, Bins
from cart._engine.grow.significance cimport SignificanceTest
from cart._engine.node.context cimport Context, FitWorker, Rows
from cart._engine.node.records cimport add_row
from cart._engine.node.statistics cimport StatisticsCalculator, TargetSums
from cart._engine.search.best_split cimport Neighbours, find_sides
from cart._engine.search.histogram.build cimport HistogramBuilder
from cart._input.table cimport read_rows
from cart._tree cimport Rule
from cart._utils.common cimport intp, larger, prefetch, select, smaller

cdef enum:
    BLOCK_ROWS = 1024
    ROWS_AHEAD = 32


cdef TargetScaling as_scaling(scaling) except *:
    return TargetScaling(ldexp(1, -scaling[0]), scaling[1], scaling[0])


cdef Rule as_rule(threshold, bytes category_sides, missing_side) except *:
    if category_sides is None:
        return Rule(threshold, NULL, missing_side)
    return Rule(NAN, category_sides, missing_side)


cdef class PartitionNode(FitWorker):
    cdef Bins bins
    cdef StatisticsCalculator calculator
    cdef SignificanceTest significance
    cdef HistogramBuilder builder
    cdef tuple arrays
    cdef Rows rows
    cdef NodeStatistics node  # Only the scalings and the criterion are set.

    def __cinit__(self, Context context, Bins bins not None):
        self.bins, self.rows.weights = bins, context.weights
        self.calculator = StatisticsCalculator(context)
        self.significance = SignificanceTest(context)
        self.builder = HistogramBuilder(context, bins)

    def load(self, const uint32_t[::1] ids, const double[::1] targets):
        """Take up a node that has at least one row here. `sides` needs no targets."""
        self.arrays, self.rows.count, self.rows.ids = (ids, targets), len(ids), <uint32_t*> &ids[0]
        self.rows.targets = NULL if targets is None else <double*> &targets[0]

    cdef Rows rows_for(self, intp output) except *:
        cdef Rows rows = self.rows
        self.calculator.select_output(&rows, output)
        return rows

    cdef int set_scalings(self, scalings) except -1:
        for output, scaling in enumerate(scalings):
            self.calculator.outputs[output].scaling = as_scaling(scaling)
            self.calculator.outputs[output].criterion = self.config.criterion
        self.node = self.calculator.outputs[0]
        self.node.outputs = self.calculator.outputs
        return 0

    def sum_classes(self, output):
        weights = np.zeros(self.config.n_classes)
        for i in range(self.calculator.sum_classes(self.rows_for(output))):
            weights[self.calculator.labels[i]] = self.calculator.record[CLASSES + i]
        return weights

    def largest_target(self, output):
        return self.calculator.largest_target(self.rows_for(output))

    def sum_targets(self, output, scaling):
        cdef TargetSums sums
        self.calculator.sum_targets(self.rows_for(output), as_scaling(scaling), &sums)
        return sums.weight, sums.total, sums.squares, sums.low, sums.high

    def nearest_target(self, output, scaling, double mean):
        target = self.calculator.nearest_target(self.rows_for(output), as_scaling(scaling), mean)
        return fabs(deviation(as_scaling(scaling), target) - mean), target

    def sum_losses(self, output, scaling):
        return self.calculator.sum_losses(self.rows_for(output), as_scaling(scaling))

    def typical_weight(self, output, total):
        return self.calculator.typical_weight(self.rows, total)

    def class_table(self, scale, column, threshold, category_sides, missing_side):
        rule = as_rule(threshold, category_sides, missing_side)
        self.significance.fill_table(self.rows, column, rule, scale)
        return np.array(<double[:2 * self.config.n_classes + 1]> self.significance.table)

    def distinct_values(self, column):
        return np.unique(self.find_rows(column, np.array([-np.inf]), np.array([np.inf]))[2])

    def sides(self, intp column, threshold, category_sides, missing_side):
        """Return whether each row goes right, and the nearest value on each side."""
        cdef uint8_t[::1] sides = np.empty(self.rows.count, np.uint8)
        cdef Neighbours neighbours = Neighbours(-INFINITY, INFINITY)
        cdef Rule rule = as_rule(threshold, category_sides, missing_side)
        with nogil:
            find_sides(
                &self.config.columns[column], rule, self.rows.ids, self.rows.count, &sides[0],
                &neighbours,
            )
        return sides.base.view(bool), neighbours.low, neighbours.high

    def histogram(self, scalings):
        cdef double[:, ::1] records = np.empty((self.bins.n_codes, self.config.record_width))
        self.set_scalings(scalings)
        with nogil:
            self.builder.build(
                &self.node, self.rows, self.config.all_columns, self.config.n_columns,
                &records[0, 0],
            )
        return records.base

    def refine(self, scalings, column, query):
        """Return the lowest value, the highest value and the record of each range in a `Query`."""
        found = self.find_rows(column, query.lows, query.highs)
        cdef const uint32_t[::1] positions = found[0]
        cdef const intp[::1] ranges = found[1]
        cdef const double[::1] values = found[2]
        cdef intp n_ranges = len(query.lows), i
        if query.by_value:
            distinct, ranges = np.unique(found[2], return_inverse=True)
            n_ranges = len(distinct)
        cdef double[::1] lows = np.full(n_ranges, INFINITY), highs = np.full(n_ranges, -INFINITY)
        cdef double[:, ::1] records = np.zeros((n_ranges, self.config.record_width))
        self.set_scalings(scalings)
        with nogil:
            for i in range(len(ranges)):
                lows[ranges[i]] = smaller(values[i], lows[ranges[i]])
                highs[ranges[i]] = larger(values[i], highs[ranges[i]])
                add_row(
                    self.config, &self.node, &records[ranges[i], 0],
                    self.rows.targets[positions[i]],
                    weight_of(self.rows.weights, self.rows.ids[positions[i]]),
                )
        return lows.base, highs.base, records.base, query.by_value

    cdef tuple find_rows(self, intp column, const double[::1] lows, const double[::1] highs):
        # Returns the position, range and value of each row that is in some sorted, closed ranges.
        cdef const uint8_t* codes = self.bins.codes + column
        cdef const uint32_t* ids = self.rows.ids
        cdef intp count = self.rows.count, stride = self.bins.stride, n_kept = 0
        cdef uint32_t[::1] positions = np.empty(count + 1, np.uint32)
        cdef intp[::1] ranges = np.empty(count + 1, np.intp)
        cdef double[::1] values = np.empty(count + 1)
        # For each code: the first range that its values could be in, and how many they could.
        edges, overlaps = edges_of(self.bins.layout, column)[0], np.zeros((2, N_CODES), np.intp)
        overlaps[0, 1:len(edges)] = np.searchsorted(highs, edges[:len(edges) - 1], "right")
        overlaps[1, :len(edges)] = np.searchsorted(lows, edges, "right") - overlaps[0, :len(edges)]
        cdef const intp[::1] firsts = overlaps[0], sizes = overlaps[1]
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
                read_rows(&self.config.columns[column], found_ids, n_found, block)
                for i in range(n_found):
                    code = codes[found_ids[i] * stride]
                    index, size = firsts[code], sizes[code]
                    while size > 1:
                        half = size // 2
                        index = select(lows[index + half] <= block[i], index + half, index)
                        size -= half
                    positions[n_kept], ranges[n_kept], values[n_kept] = found[i], index, block[i]
                    n_kept += (lows[index] <= block[i]) & (block[i] <= highs[index])
                start += BLOCK_ROWS
        return positions.base[:n_kept], ranges.base[:n_kept], values.base[:n_kept]
