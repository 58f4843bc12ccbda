"""The scan over sorted rows, in which every strategy for numbers ends.

`scan` sweeps a run of sorted rows from each end, noting the score of each side as it grows, and
offers every cut between two different values to the contest. Where rows lack the column it
sweeps twice more, with those rows added first. Limits that tie the two sides together take
further sweeps, which score the sides by their mean or their errors.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from cart._utils.common cimport rarely
from cart._engine.search.contest cimport offer
from cart._engine.criteria.impurity cimport (
    CLASSES,
    COUNT,
    POSITIVES,
    SUM,
    WEIGHT,
    Side,
    add_records,
    add_row,
    open_side,
    part_criterion,
    score,
)
from cart._engine.criteria.problem cimport (
    ABSOLUTE_ERROR,
    CHI_SQUARE,
    ENTROPY,
    ERROR_RATE,
    GINI,
    GINI_OF_TWO,
    MEAN,
    POISSON,
    SQUARED_ERROR,
    Criterion,
    weight_of,
)
from cart._engine.data.sorting cimport index_of, rank_of
from cart._engine.criteria.terms cimport keeps_order, leave_out

cdef struct Sweep:
    int criterion
    bint from_right
    bint with_missing
    intp output
    double* scores  # For each cut, by how many of the run's entries are below it.


cdef Side add_zeros(
    Criterion criterion, const Problem* problem, const Summary* node, Side side, double* record,
    const double* zeros,
) noexcept nogil:
    record[WEIGHT] = side.weight
    if criterion == MEAN and problem.n_classes:
        record[CLASSES + 1] = side.total
    elif not problem.n_classes:
        record[SUM], record[POSITIVES] = side.total, side.minority
    add_records(record, record, zeros, problem.part_width)
    return open_side(criterion, node, record, problem.n_classes)


cdef inline void sweep_as(
    Criterion criterion, Scanner scanner, const Summary* summary, const Run* run,
    const entry_t* entries, Sweep sweep,
) noexcept nogil:
    # A score is minus infinity where the side would be too small for a leaf.
    cdef Summary node = summary[0]  # A copy can stay in registers.
    cdef const Problem* problem = scanner.problem
    cdef const double* record = (
        run.after[sweep.with_missing] if sweep.from_right else run.before[sweep.with_missing]
    )
    cdef const double* outputs = problem.outputs
    cdef const double* targets = run.targets
    cdef const double* weights = run.weights
    cdef double* class_weights = scanner.record + CLASSES
    cdef double* scores = sweep.scores
    cdef double min_weight = problem.min_leaf_weight, target
    cdef intp count = run.n_present, n_missing = sweep.with_missing * run.n_missing
    cdef intp step = -1 if sweep.from_right else 1, zeros_index = run.zeros_index
    cdef intp part = sweep.output * problem.part_width, i, row
    cdef intp rows_lacking = problem.min_leaf_rows - n_missing
    cdef const entry_t* entry = entries + (count - 1 if sweep.from_right else 0)
    cdef Side side = Side(0, 0, 0, 0)

    if criterion == ABSOLUTE_ERROR:
        scanner.medians.open_side(sweep.output)
    elif record != NULL:
        side = open_side(criterion, &node, record + part, problem.n_classes)
        memcpy(class_weights, record + part + CLASSES, problem.n_classes * sizeof(double))
        rows_lacking -= <intp> record[COUNT]
    scores += count if sweep.from_right else 0
    for i in range(-n_missing, count + 1):
        if i < 0:
            row = index_of(entries[count - 1 - i])
        else:
            if i < rows_lacking or side.weight < min_weight:
                scores[i * step] = -INFINITY
            elif criterion != ABSOLUTE_ERROR:
                scores[i * step] = score(criterion, &node, side)
            elif sweep.criterion == MEAN:
                scores[i * step] = scanner.medians.median()
            else:
                scores[i * step] = scanner.medians.score()
            if i == count:
                break
            row = index_of(entry[i * step])

        if criterion == ABSOLUTE_ERROR:
            scanner.medians.add(scanner.medians.ranks[row])
            side.weight += weight_of(weights, row)
        elif entry_t is uint64_t and rarely(row == zeros_index):
            side = add_zeros(criterion, problem, summary, side, scanner.record, run.zeros + part)
            rows_lacking -= <intp> run.zeros[COUNT] - 1
        else:
            target = targets[row]
            if outputs != NULL:
                target = outputs[<intp> target * problem.n_outputs + sweep.output]
            add_row(criterion, &node, &side, class_weights, target, weight_of(weights, row))

    if record == NULL and outputs == NULL and zeros_index < 0 and (
        4 * (count + n_missing) < problem.n_classes
    ):
        for i in range(count + n_missing):
            class_weights[<intp> targets[index_of(entries[i])]] = 0
    elif problem.n_classes or zeros_index >= 0:
        memset(scanner.record, 0, problem.part_width * sizeof(double))


cdef void sweep_part(
    Scanner scanner, const Summary* node, const Run* run, const entry_t* entries, Sweep sweep
) noexcept nogil:
    # A constant criterion gives each its own loop.
    if node.criterion == ABSOLUTE_ERROR:
        sweep_as(ABSOLUTE_ERROR, scanner, node, run, entries, sweep)
    elif sweep.criterion == SQUARED_ERROR:
        sweep_as(SQUARED_ERROR, scanner, node, run, entries, sweep)
    elif sweep.criterion == GINI and node.n_classes_present == 2 and run.zeros_index < 0:
        sweep_as(GINI_OF_TWO, scanner, node, run, entries, sweep)
    elif sweep.criterion == GINI:
        sweep_as(GINI, scanner, node, run, entries, sweep)
    elif sweep.criterion == ENTROPY:
        sweep_as(ENTROPY, scanner, node, run, entries, sweep)
    elif sweep.criterion == CHI_SQUARE:
        sweep_as(CHI_SQUARE, scanner, node, run, entries, sweep)
    elif sweep.criterion == ERROR_RATE:
        sweep_as(ERROR_RATE, scanner, node, run, entries, sweep)
    elif sweep.criterion == POISSON:
        sweep_as(POISSON, scanner, node, run, entries, sweep)
    else:
        sweep_as(MEAN, scanner, node, run, entries, sweep)


cdef inline void sweep_outputs(
    Scanner scanner, const Summary* node, const Run* run, const entry_t* entries, Sweep sweep
) noexcept nogil:
    cdef Sweep own = sweep
    cdef const Summary* part
    cdef intp output, k
    if scanner.problem.outputs == NULL:
        sweep_part(scanner, node, run, entries, sweep)
        return
    own.scores = scanner.scores
    memset(sweep.scores, 0, (run.n_present + 1) * sizeof(double))
    for output in range(scanner.problem.n_outputs):
        part = &node.parts[output]
        if part.share:
            own.criterion, own.output = (
                part_criterion(<Criterion> sweep.criterion, node, part), output
            )
            sweep_part(scanner, part, run, entries, own)
            for k in range(run.n_present + 1):
                sweep.scores[k] += part.share * own.scores[k]


cdef inline void sweep_both(
    Criterion criterion, Scanner scanner, const Summary* node, const Run* run,
    const entry_t* entries, bint missing_left, double* left,
) noexcept nogil:
    # The right sides' scores follow the left sides'.
    cdef bint missing_right = run.tries_missing and not missing_left
    cdef double* right = left + run.n_present + 1
    sweep_outputs(scanner, node, run, entries, Sweep(<int> criterion, False, missing_left, 0, left))
    sweep_outputs(
        scanner, node, run, entries, Sweep(<int> criterion, True, missing_right, 0, right)
    )


cdef void forbid(
    Scanner scanner, const Summary* node, const Run* run, const entry_t* entries,
    bint missing_left, double* scores, double* spare,
) noexcept nogil:
    cdef intp size = run.n_present + 1, k
    cdef double error_base = run.terms.error_base
    if run.terms.min_error_gain:
        sweep_both(ERROR_RATE, scanner, node, run, entries, missing_left, spare)
        if run.n_missing and not run.tries_missing:
            error_base = spare[size]
        for k in range(size):
            if spare[k] + spare[size + k] < error_base + run.terms.min_error_gain:
                scores[k] = -INFINITY
    if run.terms.direction:
        sweep_both(MEAN, scanner, node, run, entries, missing_left, spare)
        for k in range(size):
            if not keeps_order(&run.terms, spare[k], spare[size + k]):
                scores[k] = -INFINITY


cdef int scan(
    Scanner scanner, const Summary* node, const Run* run, const entry_t* entries, Contest* contest
) except -1 nogil:
    # Returns whether a cut in the run took the lead.
    cdef intp size = run.n_present + 1, k
    cdef bint leads = False, tries_missing = run.tries_missing
    cdef Terms terms = run.terms
    cdef double gain, missing_weight = 0
    if size > scanner.score_capacity:
        scanner.reserve(&scanner.scores, 7 * size * sizeof(double))
        scanner.score_capacity = size
    cdef double* scores = scanner.scores + size
    cdef double* missing_left = scores + 2 * size

    sweep_both(node.criterion, scanner, node, run, entries, False, scores)
    if tries_missing:
        sweep_both(node.criterion, scanner, node, run, entries, True, missing_left)
    elif run.n_missing:
        for k in range(run.n_present, run.n_present + run.n_missing):
            missing_weight += weight_of(run.weights, index_of(entries[k]))
        leave_out(&terms, scanner.problem, node, scores[size], 0, missing_weight)
        if terms.base == -INFINITY:
            return False
    if rarely(terms.min_error_gain or terms.direction):
        for k in range(1 + tries_missing):
            forbid(scanner, node, run, entries, k, scores + 2 * k * size, scores + 4 * size)

    # The cut after the last value parts the missing rows from the rest.
    for k in range(1, run.n_present + (run.n_missing > 0 and tries_missing)):
        gain = scores[k] + scores[size + k] - terms.base
        if rarely(gain > contest.top) and rank_of(entries[k - 1]) != rank_of(entries[k]):
            leads |= offer(contest, gain, k, False)
        if tries_missing:
            gain = missing_left[k] + missing_left[size + k] - terms.base
            if rarely(gain > contest.top) and rank_of(entries[k - 1]) != rank_of(entries[k]):
                leads |= offer(contest, gain, k, True)
    return leads


cdef class Scanner(Workspace):
    cdef int attach(self, const Problem* problem, Medians medians) except -1:
        self.problem, self.medians = problem, medians
        return self.reserve_zeroed(&self.record, (problem.part_width + 1) * sizeof(double))
