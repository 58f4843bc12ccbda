"""The scan of every threshold among some sorted rows, in which each search of numbers ends.

It sweeps the rows from each end, storing the score of each side as the side grows, and then offers
the split between each two different values. If some values are missing it sweeps twice more, with
those rows on the other side. A constraint that relates the two sides takes further sweeps.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint64_t
from libc.string cimport memset

from cart._engine.criteria.criterion cimport CLASSES, COUNT, WEIGHT, Criterion, index_at, weight_of
from cart._engine.criteria.sweep cimport Side, add_to_side_record, start_side, sweep_sides
from cart._engine.data.sorting cimport index_of, rank_of
from cart._engine.node.constraints cimport base_without_missing, is_monotonic, mean_of
from cart._engine.node.context cimport LEARN
from cart._engine.node.records cimport criterion_of
from cart._engine.search.best_split cimport offer, set_split
from cart._input.table cimport read_rows
from cart._utils.common cimport rarely
from cart._utils.thread_pool cimport poll


cdef class Scanner(FitWorker):
    def __cinit__(self, context):
        cdef const Config* config = self.config
        self.sorter = Sorter(self.pool)
        self.medians = Medians(context) if config.criterion.uses_medians else None
        self.sweep.n_classes, self.sweep.width = config.n_classes, config.output_width
        self.sweep.n_outputs, self.sweep.outputs = config.n_outputs, config.outputs
        self.sweep.min_rows, self.sweep.min_weight = config.min_samples_leaf, config.min_weight_leaf
        self.reserve_zeroed(&self.sweep.record, config.output_width * sizeof(double))

    cdef int scan(
        self, const NodeStatistics* node, const Run* run, BestSplit* best
    ) except -1 nogil:
        # Returns whether it found a new best split, whose threshold the caller must then set.
        cdef intp n_present = run.rows.n_present, size = n_present + 1, k
        cdef bint found = False, tries_missing = run.saw_missing and self.config.missing == LEARN
        cdef double base = run.constraints.base, missing_weight = 0, gain
        self.node, self.run, self.sweep.rows = node, run, &run.rows
        if size > self.score_capacity:
            self.reserve(&self.scores, 7 * size * sizeof(double))
            self.score_capacity = size
        # The first block is scratch for several outputs, and the last two are for constraints.
        cdef double* scores = self.scores + size
        cdef double* scores_missing_left = scores + 2 * size

        sweep_both_sides(self, node.criterion, False, scores)
        if tries_missing:
            sweep_both_sides(self, node.criterion, True, scores_missing_left)
        elif run.rows.n_missing:
            for k in range(n_present, n_present + run.rows.n_missing):
                missing_weight += weight_of(run.rows.weights, index_at(&run.rows, k))
            base = base_without_missing(self.config, node, scores[size], missing_weight)
            if base == -INFINITY:
                return False
        if rarely(run.constraints.min_primary_gain or run.constraints.direction):
            apply_constraints(self, False, scores, scores + 4 * size)
            if tries_missing:
                apply_constraints(self, True, scores_missing_left, scores + 4 * size)

        # The split after the last value separates the missing rows from the rest.
        for k in range(1, size if run.rows.n_missing and tries_missing else n_present):
            gain = scores[k] + scores[size + k] - base
            if rarely(gain > best.highest) and are_distinct(&run.rows, k):
                found |= offer(best, gain, k, False)
            if tries_missing:
                gain = scores_missing_left[k] + scores_missing_left[size + k] - base
                if rarely(gain > best.highest) and are_distinct(&run.rows, k):
                    found |= offer(best, gain, k, True)
        if found:
            set_split(
                &best.split, run.column, NAN, run.saw_missing, best.split.position == n_present
            )
        return found

    cdef int sort_and_scan(
        self, const NodeStatistics* node, Rows rows, Run* run, BestSplit* best
    ) except -1 nogil:
        # Sorts `rows` to make the run. Returns whether it found a new best split.
        cdef intp i
        self.reserve(&self.values, rows.count * sizeof(double))
        read_rows(&self.config.columns[run.column], rows.ids, rows.count, self.values)
        poll(self, 16 * rows.count)
        cdef intp n_present = self.sorter.sort(self.values, rows.count)
        cdef const uint64_t* entries = self.sorter.entries
        if rank_of(entries[0]) == rank_of(entries[rows.count - 1]):
            return False
        if rows.weights != NULL:
            self.reserve(&self.weights, rows.count * sizeof(double))
            for i in range(rows.count):
                self.weights[i] = rows.weights[rows.ids[i]]
            run.rows.weights = self.weights
        run.rows.entries, run.rows.targets = entries, rows.targets
        run.rows.n_present, run.rows.n_missing = n_present, rows.count - n_present
        run.saw_missing |= n_present < rows.count
        if not self.scan(node, run, best):
            return False
        best.split.threshold = self.values[index_of(entries[best.split.position - 1])]
        return True


cdef inline bint are_distinct(const SortedRows* rows, intp k) noexcept nogil:
    if rows.entries != NULL:
        return rank_of(rows.entries[k - 1]) != rank_of(rows.entries[k])
    return rank_of(rows.short_entries[k - 1]) != rank_of(rows.short_entries[k])


cdef inline double score_side_record(const NodeStatistics* node, Side side) noexcept nogil:
    return node.criterion.score(node, side.record, side.n_classes)


cdef inline double mean_of_side(const NodeStatistics* node, Side side) noexcept nogil:
    return mean_of(side.record, side.n_classes)


cdef int sweep_output(
    Scanner self, const Criterion* criterion, const NodeStatistics* node
) except -1 nogil:
    # With no criterion, the score of a side is its mean or median.
    cdef const Sweep* sweep = &self.sweep
    cdef const SortedRows* rows = sweep.rows
    cdef intp count = rows.n_present + rows.n_missing, i
    cdef NodeStatistics rescored
    if self.medians is not None:
        return self.medians.sweep(sweep, criterion == NULL)
    if criterion == NULL:
        sweep_sides(node, sweep, start_side, add_to_side_record, mean_of_side)
    elif criterion.sweep != NULL:
        criterion.sweep(node, sweep)
    else:
        rescored = node[0]
        rescored.criterion = criterion
        sweep_sides(&rescored, sweep, start_side, add_to_side_record, score_side_record)

    # The scratch record goes back to zeros, in time that depends on the rows if they are few.
    if 4 * count < sweep.n_classes and (
        sweep.start == NULL and sweep.outputs == NULL and rows.zeros_index < 0
    ):
        sweep.record[COUNT] = sweep.record[WEIGHT] = 0
        for i in range(count):
            sweep.record[CLASSES + <intp> rows.targets[index_at(rows, i)]] = 0
    else:
        memset(sweep.record, 0, sweep.width * sizeof(double))
    return poll(self, count)


cdef int sweep_one_side(
    Scanner self, const Criterion* criterion, bint from_right, bint with_missing, double* scores
) except -1 nogil:
    cdef intp size = self.run.rows.n_present + 1, output, k
    cdef const NodeStatistics* own
    self.sweep.from_right, self.sweep.with_missing = from_right, with_missing
    self.sweep.start = self.run.after[with_missing] if from_right else self.run.before[with_missing]
    if self.config.outputs == NULL:
        self.sweep.scores = scores
        return sweep_output(self, criterion, self.node)
    self.sweep.scores = self.scores
    memset(scores, 0, size * sizeof(double))
    for output in range(self.config.n_outputs):
        own, self.sweep.output = &self.node.outputs[output], output
        if own.output_factor:
            sweep_output(self, criterion_of(criterion, self.node, output), own)
            for k in range(size):
                scores[k] += own.output_factor * self.scores[k]
    return 0


cdef inline int sweep_both_sides(
    Scanner self, const Criterion* criterion, bint missing_left, double* scores
) except -1 nogil:
    # The scores of the right sides follow those of the left.
    cdef bint missing_right = (
        self.run.saw_missing and self.config.missing == LEARN and not missing_left
    )
    sweep_one_side(self, criterion, False, missing_left, scores)
    return sweep_one_side(
        self, criterion, True, missing_right, scores + self.run.rows.n_present + 1
    )


cdef int apply_constraints(
    Scanner self, bint missing_left, double* scores, double* spare
) except -1 nogil:
    # Gives a score of minus infinity to each split that is not allowed.
    cdef const Constraints* constraints = &self.run.constraints
    cdef intp size = self.run.rows.n_present + 1, k
    cdef double primary_base = constraints.primary_base
    if constraints.min_primary_gain:
        sweep_both_sides(self, self.config.criterion, missing_left, spare)
        if self.run.rows.n_missing and self.config.missing != LEARN:
            primary_base = spare[size]
        for k in range(size):
            if spare[k] + spare[size + k] < primary_base + constraints.min_primary_gain:
                scores[k] = -INFINITY
    if constraints.direction:
        sweep_both_sides(self, NULL, missing_left, spare)
        for k in range(size):
            if not is_monotonic(constraints, spare[k], spare[size + k]):
                scores[k] = -INFINITY
    return 0
