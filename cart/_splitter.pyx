"""The scan over sorted rows, and the choice of a node's split among its columns.

Every search strategy ends here. `scan` sweeps a run of sorted rows from each end, noting the
score of each side as it grows, and offers every cut between two different values to the
contest. Where rows lack the column it sweeps twice more, with those rows added first.
"""

from libc.math cimport INFINITY, NAN, ldexp, sqrt
from libc.string cimport memcpy, memset

from cart._columns cimport read_rows
from cart._common cimport rarely
from cart._contest cimport offer, open_contest, reopen
from cart._impurity cimport CLASSES, COUNT, Side, add_row, open_side, score
from cart._problem cimport (
    ENTROPY,
    GINI,
    SQUARED_ERROR,
    Criterion,
    deviation,
    scramble,
    weight_of,
)
from cart._sorting cimport index_of, rank_of
from cart._summary cimport sort_indices


cdef inline void sweep_as(
    Criterion criterion, Splitter splitter, const Summary* summary, const Run* run,
    const entry_t* entries, bint from_right, bint with_missing, double* scores,
) noexcept nogil:
    # scores[k] is for the cut that has k of the run's rows below it: minus infinity where
    # this side would be too small for a leaf.
    cdef Summary node = summary[0]  # A copy can stay in registers.
    cdef const Problem* problem = splitter.problem
    cdef const double* record = run.after[with_missing] if from_right else run.before[with_missing]
    cdef const double* targets = run.targets
    cdef const double* weights = run.weights
    cdef double* class_weights = splitter.class_weights
    cdef double min_weight = problem.min_leaf_weight
    cdef intp count = run.n_present, step = -1 if from_right else 1
    cdef intp end = count + with_missing * run.n_missing
    cdef intp rows_lacking = problem.min_leaf_rows - (end - count), i, row
    cdef Side side = Side(0, 0, 0, 0)

    if record != NULL:
        side = open_side(criterion, &node, record, problem.n_classes)
        memcpy(class_weights, record + CLASSES, problem.n_classes * sizeof(double))
        rows_lacking -= <intp> record[COUNT]
    for i in range(count, end):
        row = index_of(entries[i])
        add_row(criterion, &node, &side, class_weights, targets[row], weight_of(weights, row))

    cdef const entry_t* entry = entries + (count - 1 if from_right else 0)
    scores += count if from_right else 0
    for i in range(count + 1):
        if i >= rows_lacking and side.weight >= min_weight:
            scores[i * step] = score(criterion, &node, side)
        else:
            scores[i * step] = -INFINITY
        if i < count:
            row = index_of(entry[i * step])
            add_row(criterion, &node, &side, class_weights, targets[row], weight_of(weights, row))

    if record == NULL and 4 * end < problem.n_classes:
        for i in range(end):
            class_weights[<intp> targets[index_of(entries[i])]] = 0
    elif criterion != SQUARED_ERROR:
        memset(class_weights, 0, problem.n_classes * sizeof(double))


cdef void sweep(
    Splitter splitter, const Summary* node, const Run* run, const entry_t* entries,
    bint from_right, bint with_missing, double* scores,
) noexcept nogil:
    # A constant criterion gives each its own loop.
    cdef Criterion criterion = splitter.problem.criterion
    if criterion == SQUARED_ERROR:
        sweep_as(SQUARED_ERROR, splitter, node, run, entries, from_right, with_missing, scores)
    elif criterion == GINI:
        sweep_as(GINI, splitter, node, run, entries, from_right, with_missing, scores)
    else:
        sweep_as(ENTROPY, splitter, node, run, entries, from_right, with_missing, scores)


cdef int scan(
    Splitter splitter, const Summary* node, const Run* run, const entry_t* entries,
    Contest* contest,
) except -1 nogil:
    # Returns whether a cut in the run took the lead.
    cdef intp size = run.n_present + 1, k
    cdef bint leads = False, saw_missing = run.saw_missing
    if size > splitter.score_capacity:
        splitter.reserve(&splitter.scores, 4 * size * sizeof(double))
        splitter.score_capacity = size
    cdef double* left = splitter.scores
    cdef double* right_with_missing = left + size
    cdef double* left_with_missing = left + 2 * size
    cdef double* right = left + 3 * size
    cdef double gain, node_score = node.score

    sweep(splitter, node, run, entries, False, False, left)
    sweep(splitter, node, run, entries, True, True, right_with_missing)
    if saw_missing:
        sweep(splitter, node, run, entries, False, True, left_with_missing)
        sweep(splitter, node, run, entries, True, False, right)
    # The cut after the last value parts the missing rows from the rest.
    for k in range(1, run.n_present + (run.n_missing > 0)):
        gain = left[k] + right_with_missing[k] - node_score
        if rarely(gain > contest.top) and rank_of(entries[k - 1]) != rank_of(entries[k]):
            leads |= offer(contest, gain, k, False)
        if saw_missing:
            gain = left_with_missing[k] + right[k] - node_score
            if rarely(gain > contest.top) and rank_of(entries[k - 1]) != rank_of(entries[k]):
                leads |= offer(contest, gain, k, True)
    return leads


cdef inline bint offer_even(
    Contest* contest, const uint32_t* entries, intp position, double gain, bint missing_left
) noexcept nogil:
    return rank_of(entries[position - 1]) != rank_of(entries[position]) and offer(
        contest, gain, position, missing_left
    )


cdef inline bint scan_even_as(
    bint has_missing, Splitter splitter, const uint32_t* entries, intp n_present, intp count,
    Contest* contest,
) noexcept nogil:
    cdef const int64_t* steps = splitter.steps
    cdef const double* gain_per_square = splitter.gain_per_square
    cdef intp n_missing = count - n_present, k
    cdef int64_t total = 0, missing_total = 0
    cdef double top = contest.top, gain
    cdef bint leads = False
    for k in range(n_present, count):
        missing_total += steps[index_of(entries[k])]
    for k in range(1, n_present + has_missing):
        total += steps[index_of(entries[k - 1])]
        gain = <double> total
        gain = gain * gain * gain_per_square[k]
        if rarely(gain > top):
            leads |= offer_even(contest, entries, k, gain, False)
            top = contest.top
        if has_missing:
            gain = <double> (total + missing_total)
            gain = gain * gain * gain_per_square[k + n_missing]
            if rarely(gain > top):
                leads |= offer_even(contest, entries, k, gain, True)
                top = contest.top
    return leads


cdef bint scan_even(
    Splitter splitter, const uint32_t* entries, intp n_present, intp count, Contest* contest
) noexcept nogil:
    # `scan` of a whole node, where `prepare_even_scan` allows it. The steps sum to zero, so
    # the right sum is minus the left, and a gain is its square times a factor of the position.
    if n_present < count:
        return scan_even_as(True, splitter, entries, n_present, count, contest)
    return scan_even_as(False, splitter, entries, count, count, contest)


cdef inline void draw_column(
    uint32_t* columns, intp n_columns, uint64_t seed, intp draw
) noexcept nogil:
    # One step of a shuffle. Doing it again undoes it.
    cdef intp other = draw + (((scramble(seed + draw) >> 32) * (n_columns - draw)) >> 32)
    columns[draw], columns[other] = columns[other], columns[draw]


cdef inline int hold_contest(
    ColumnSearch search, void* context, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 nogil:
    search(context, columns, n_columns, contest)
    if reopen(contest):
        search(context, columns, n_columns, contest)
    return 0


cdef class Splitter(Workspace):
    cdef int attach(self, const Problem* problem) except -1:
        cdef intp column
        self.problem = problem
        self.sorter = Sorter()
        self.reserve_zeroed(&self.class_weights, (problem.n_classes + 1) * sizeof(double))
        self.reserve(&self.all_columns, problem.n_columns * sizeof(uint32_t))
        self.reserve(&self.shuffled_columns, problem.n_columns * sizeof(uint32_t))
        self.reserve(&self.drawn_columns, problem.n_columns * sizeof(uint32_t))
        for column in range(problem.n_columns):
            self.all_columns[column] = self.shuffled_columns[column] = column
        return 0

    cdef int choose(
        self, const Summary* node, uint64_t seed, ColumnSearch search, void* context,
        Contest* contest,
    ) except -1 nogil:
        # Returns whether the node has a split worth making, which is then contest.split.
        cdef const Problem* problem = self.problem
        cdef uint32_t* shuffled = self.shuffled_columns
        cdef intp n_drawn = problem.max_features, n_columns = problem.n_columns, draw
        open_contest(contest, node)
        if n_drawn == n_columns:
            hold_contest(search, context, self.all_columns, n_columns, contest)
        else:
            for draw in range(n_drawn):
                draw_column(shuffled, n_columns, seed, draw)
            memcpy(self.drawn_columns, shuffled, n_drawn * sizeof(uint32_t))
            sort_indices(self.drawn_columns, n_drawn)
            hold_contest(search, context, self.drawn_columns, n_drawn, contest)
            # An unlucky draw must not make a leaf: go on until some column can split.
            while contest.split.column < 0 and n_drawn < n_columns:
                draw_column(shuffled, n_columns, seed, n_drawn)
                hold_contest(search, context, shuffled + n_drawn, 1, contest)
                n_drawn += 1
            for draw in range(n_drawn - 1, -1, -1):
                draw_column(shuffled, n_columns, seed, draw)
        if contest.split.column < 0:
            return False
        return problem.min_gain == 0 or contest.split.gain + contest.tolerance >= ldexp(
            problem.min_gain, problem.min_gain_exponent - 2 * node.frame.exponent
        )

    cdef int sort_and_scan(
        self, const Summary* node, Rows rows, Run* run, Contest* contest
    ) except -1 nogil:
        # `rows` make up the run, of which the caller gives the column and the surroundings.
        # Returns whether a cut took the lead.
        cdef intp i
        self.reserve(&self.values, rows.count * sizeof(double))
        read_rows(&self.problem.columns[run.column], rows.ids, rows.count, self.values)
        run.n_present = self.sorter.sort(self.values, rows.count)
        run.n_missing = rows.count - run.n_present
        run.saw_missing |= run.n_missing > 0
        cdef const uint64_t* entries = self.sorter.entries
        if rank_of(entries[0]) == rank_of(entries[rows.count - 1]):
            return False

        run.targets, run.weights = rows.targets, NULL
        if rows.weights != NULL:
            self.reserve(&self.weights, rows.count * sizeof(double))
            for i in range(rows.count):
                self.weights[i] = rows.weights[rows.ids[i]]
            run.weights = self.weights
        if not scan(self, node, run, entries, contest):
            return False
        contest.split.column = run.column
        contest.split.saw_missing = run.saw_missing
        contest.split.missing_alone = contest.split.position == run.n_present
        contest.split.limit = self.values[index_of(entries[contest.split.position - 1])]
        contest.split.low_bin = contest.split.high_bin = -1
        return True

    cdef int prepare_even_scan(self, const Summary* node, Rows rows, intp n_ids) except -1 nogil:
        # Returns whether the node is squared error on one unweighted number. Gini on two
        # classes is twice that of a 0/1 target.
        cdef Criterion criterion = self.problem.criterion
        cdef intp count = rows.count, min_rows = self.problem.min_leaf_rows, i
        cdef double mean = 0, factor = 1
        if rows.weights != NULL or not (
            criterion == SQUARED_ERROR or (criterion == GINI and node.n_classes_present == 2)
        ):
            return False
        if n_ids >= self.n_reciprocals:
            self.reserve(&self.steps, n_ids * sizeof(int64_t))
            self.reserve(&self.gain_per_square, (n_ids + 1) * sizeof(double))
            self.reserve(&self.reciprocals, (n_ids + 1) * sizeof(double))
            for i in range(self.n_reciprocals, n_ids + 1):
                self.reciprocals[i] = 1.0 / i
            self.n_reciprocals = n_ids + 1

        # Integer steps add in one cycle, and have more digits than the floats they come from.
        cdef int64_t* steps = self.steps
        cdef int64_t n_majority = 0
        cdef double unit
        if criterion == SQUARED_ERROR:
            mean, unit = node.total / count, 4e18 / sqrt(node.loss * count)
            for i in range(count):
                steps[rows.ids[i]] = <int64_t> (
                    (deviation(node.frame, rows.targets[i]) - mean) * unit
                )
            factor = 1 / (unit * unit)
        else:
            for i in range(count):
                n_majority += rows.targets[i] == node.value
            for i in range(count):
                steps[rows.ids[i]] = count * (rows.targets[i] == node.value) - n_majority
            factor = 2.0 / (count * count)

        cdef double* gain_per_square = self.gain_per_square
        cdef const double* reciprocals = self.reciprocals
        for i in range(min_rows, count - min_rows + 1):
            gain_per_square[i] = factor * (reciprocals[i] + reciprocals[count - i])
        for i in range(min_rows):
            gain_per_square[i] = gain_per_square[count - i] = NAN  # Beats nothing.
        return True
