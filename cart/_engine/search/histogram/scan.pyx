"""Scans a histogram: scores each split between two bins, and bounds the splits inside each bin.

A range is a block of bins, one bin, or one sub-bin. The bins of a block are scanned only if its own
upper bound reaches the cutoff.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from cart._engine.criteria.criterion cimport COUNT, Bracket, add_records
from cart._engine.node.constraints cimport (
    are_large_enough,
    constraints_for,
    is_allowed,
    leave_out_missing,
    may_be_allowed,
)
from cart._engine.node.context cimport LEARN, Config
from cart._engine.node.records cimport bound_gain, score_record
from cart._engine.search.best_split cimport offer, offer_categorical, set_split
from cart._utils.common cimport ceil_divide, larger
from cart._utils.thread_pool cimport poll

cdef enum:
    BLOCK_BINS = 8
    MAX_RANGES = 32  # How many blocks or bins are scanned at once.
    SUB_BIN = 0  # The length in bins that marks a range as a sub-bin.

# The records of the rows below and above some ranges, for each side that the missing rows can take.
cdef struct Outside:
    const double* before[2]
    const double* after[2]


cdef class HistogramScanner(FitWorker):
    cdef void start_node(self, const NodeStatistics* node, const BestSplit* best) noexcept nogil:
        self.node, self.n_candidates = node, 0
        self.highest, self.tolerance = best.highest, best.tolerance

    cdef int scan_column(self, ColumnHistogram histogram, const uint8_t* is_single) except -1 nogil:
        cdef intp width = self.config.record_width, n_bins = histogram.n_bins, code
        self.reserve(&self.candidates, (self.n_candidates + 3 * n_bins) * sizeof(Candidate))
        self.reserve(&self.sums, count_scratch_records(n_bins) * width * sizeof(double))
        cdef const double* missing = histogram.records + n_bins * width
        cdef double* empty = self.sums
        cdef double* present = empty + width
        cdef Outside outside
        outside.before[MISSING_RIGHT], outside.after[MISSING_RIGHT] = empty, missing
        outside.before[MISSING_LEFT], outside.after[MISSING_LEFT] = missing, empty
        self.histogram, self.is_single = histogram, is_single
        self.n_missing_sides = 2 if missing[COUNT] else 1
        self.constraints = constraints_for(self.config, self.node, histogram.column)
        if missing[COUNT] and self.config.missing != LEARN:
            memset(present, 0, width * sizeof(double))
            for code in range(n_bins):
                add_records(present, present, histogram.records + code * width, width)
            leave_out_missing(&self.constraints, self.config, self.node, present, missing)
            outside.after[MISSING_RIGHT], self.n_missing_sides = empty, 1
            if self.constraints.base == -INFINITY:
                return 0
        memset(empty, 0, width * sizeof(double))
        scan_bins(self, 0, n_bins, &outside, empty + width)
        return poll(self, n_bins * width)

    cdef int add_categorical(self, int column, double gain) except -1 nogil:
        self.reserve(&self.candidates, (self.n_candidates + 1) * sizeof(Candidate))
        self.histogram.column, self.highest = column, larger(gain, self.highest)
        add_candidate(self, gain, 0, CATEGORICAL)
        return 0

    cdef double bound_by_sub_bins(
        self, const double* records, intp n_sub_bins, const Run* run
    ) noexcept nogil:
        # Returns a tighter upper bound for a scanned bin, which `run` describes.
        cdef bint tries_missing = run.saw_missing and self.config.missing == LEARN
        cdef Outside outside
        outside.before[MISSING_RIGHT] = run.before[False]
        outside.after[MISSING_RIGHT] = run.after[tries_missing]
        outside.before[MISSING_LEFT] = run.before[True]
        outside.after[MISSING_LEFT] = run.after[False]
        self.constraints, self.n_missing_sides = run.constraints, 1 + tries_missing
        return scan_ranges(self, records, n_sub_bins, 0, SUB_BIN, &outside, self.sums)


cdef void offer_candidate(const Candidate* candidate, intp width, BestSplit* best) noexcept nogil:
    # This takes any kind but INSIDE_BIN.
    cdef const ColumnHistogram* histogram = &candidate.histogram
    cdef int above = candidate.bin + 1
    if candidate.kind == CATEGORICAL:
        offer_categorical(best, histogram.column, candidate.gain)
    elif offer(best, candidate.gain, 0, candidate.kind == MISSING_LEFT):
        while above < histogram.n_bins and histogram.records[above * width + COUNT] == 0:
            above += 1
        set_split(
            &best.split, histogram.column, histogram.edges[candidate.bin],
            histogram.records[histogram.n_bins * width + COUNT] > 0, above == histogram.n_bins,
        )
        best.split.low_bin, best.split.high_bin = candidate.bin, above


cdef void sum_both_sides(
    const double* records, intp count, intp width, const double* before, const double* after,
    double* below, double* above,
) noexcept nogil:
    # Writes the records of the two sides of each boundary, including the outer two boundaries.
    cdef intp k
    memcpy(below, before, width * sizeof(double))
    memcpy(above + count * width, after, width * sizeof(double))
    for k in range(count):
        add_records(below + (k + 1) * width, below + k * width, records + k * width, width)
    for k in range(count - 1, -1, -1):
        add_records(above + k * width, above + (k + 1) * width, records + k * width, width)


cdef intp count_scratch_records(intp n_bins) noexcept nogil:
    # An empty record and a spare one. Then, at each depth of blocks within blocks, the ranges and
    # both sides of their boundaries, for each side that the missing rows can take.
    cdef intp depth = 2
    while n_bins > BLOCK_BINS * MAX_RANGES:
        n_bins, depth = ceil_divide(n_bins, BLOCK_BINS), depth + 1
    return 2 + max(depth * 5 * (MAX_RANGES + 1), 4 * (MAX_SUB_BINS + 1))


cdef inline void add_candidate(
    HistogramScanner self, double gain, int code, int kind
) noexcept nogil:
    if gain >= cutoff_of(self) and gain > -INFINITY:
        self.candidates[self.n_candidates] = Candidate(gain, self.histogram, code, kind, 0)
        self.n_candidates += 1


cdef void scan_bins(
    HistogramScanner self, intp first, intp count, const Outside* outside, double* sums
) noexcept nogil:
    cdef intp width = self.config.record_width, length = BLOCK_BINS, block, code
    cdef const double* records = self.histogram.records + first * width
    if count <= 2 * BLOCK_BINS:
        scan_ranges(self, records, count, first, 1, outside, sums)
        return
    while length * MAX_RANGES < count:
        length *= BLOCK_BINS
    cdef intp n_blocks = ceil_divide(count, length)
    memset(sums, 0, n_blocks * width * sizeof(double))
    for block in range(n_blocks):
        for code in range(block * length, min((block + 1) * length, count)):
            add_records(sums + block * width, sums + block * width, records + code * width, width)
    scan_ranges(self, sums, n_blocks, first, length, outside, sums + n_blocks * width)


cdef double scan_ranges(
    HistogramScanner self, const double* records, intp count, intp first_bin, intp length,
    const Outside* outside, double* sums,
) noexcept nogil:
    # Each range has `length` bins. For sub-bins, this returns a bound on every split among them.
    cdef const Config* config = self.config
    cdef const NodeStatistics* node = self.node
    cdef const Constraints* constraints = &self.constraints
    cdef intp width = config.record_width, k, code
    # These are indexed by the side of the missing rows, and then by the boundary.
    cdef double left[2][MAX_SUB_BINS + 1]
    cdef double right[2][MAX_SUB_BINS + 1]
    cdef double gains[2][MAX_SUB_BINS + 1]
    cdef double* below[2]
    cdef double* above[2]
    cdef const double* record
    cdef Outside around
    cdef Bracket bracket
    cdef double own, bound, cutoff, overall = -INFINITY
    cdef int m

    for m in range(self.n_missing_sides):
        below[m], above[m] = sums, sums + (count + 1) * width
        sum_both_sides(records, count, width, outside.before[m], outside.after[m], sums, above[m])
        sums += 2 * (count + 1) * width
        for k in range(count + 1):
            left[m][k] = score_record(node.criterion, config, node, below[m] + k * width)
            right[m][k] = score_record(node.criterion, config, node, above[m] + k * width)
            right[m][k] -= constraints.base
            gains[m][k] = -INFINITY
            if m == MISSING_LEFT and below[MISSING_RIGHT][k * width + COUNT] == 0:
                continue  # When the missing rows are alone, they always go right.
            if is_allowed(constraints, config, node, below[m] + k * width, above[m] + k * width):
                gains[m][k] = left[m][k] + right[m][k]
                overall = larger(gains[m][k], overall)
    # A split between sub-bins is summed again from its rows before it is offered. It may be lower.
    self.highest = larger(overall - self.tolerance if length == SUB_BIN else overall, self.highest)
    overall += self.tolerance

    for k in range(count):
        record, code, bound = records + k * width, first_bin + k * length, -INFINITY
        if record[COUNT] == 0:
            continue
        if length != 1 or (record[COUNT] > 1 and not self.is_single[code]):
            for m in range(self.n_missing_sides):
                around.before[m], around.after[m] = below[m] + k * width, above[m] + (k + 1) * width
                if not are_large_enough(config, around.before[m] + width, around.after[m] - width):
                    continue
                bracket = Bracket(
                    around.before[m], record, around.after[m], constraints.base,
                    left[m][k] + right[m][k + 1],
                    larger(left[m][k] + right[m][k], left[m][k + 1] + right[m][k + 1]),
                )
                cutoff = cutoff_of(self)
                own = bound_gain(node.criterion, config, node, &bracket, cutoff, sums)
                if own < cutoff or may_be_allowed(constraints, config, node, bracket, sums):
                    bound = larger(bound, own)
        if length == SUB_BIN:
            overall = larger(bound, overall)
        elif length == 1:
            add_candidate(self, bound, code, INSIDE_BIN)
            for m in range(self.n_missing_sides):
                add_candidate(self, gains[m][k + 1], code, m)
        elif bound >= cutoff_of(self) and bound > -INFINITY:
            scan_bins(self, code, min(length, self.histogram.n_bins - code), &around, sums)
    return overall
