# Ceilings on the cuts among the rows `inside` a bin, given the records of those `before` and
# `after` it. docs/architecture.md has the proofs.

from libc.math cimport INFINITY, log, sqrt

from cart._utils.common cimport intp, larger, smaller
from cart._engine.criteria.impurity cimport (
    CLASSES,
    COUNT,
    SQUARES,
    SUM,
    WEIGHT,
    add_records,
    part_criterion,
    poisson_score,
    score_part,
)
from cart._engine.criteria.problem cimport (
    CHI_SQUARE,
    ENTROPY,
    ERROR_RATE,
    GINI,
    POISSON,
    SQUARED_ERROR,
    Criterion,
    Problem,
    Summary,
    tie_width,
)
from cart._engine.criteria.terms cimport Terms, may_keep_order

# The records around a bin, for one output.
cdef struct Bracket:
    const double* before
    const double* inside
    const double* after
    # The base of its gains, the gain with the rows inside left out, and the larger of the gains
    # at its two ends.
    double base
    double outer_gain
    double end_gain


cdef inline double squares_of(const Summary* node, const double* record) noexcept nogil:
    # SQUARES serves only ceilings, so histograms may get it wrong by this share of the node's.
    return record[SQUARES] + node.squares / (1 << 14)


cdef inline double stray(const Summary* node, const double* inside) noexcept nogil:
    # How far the sum of some of the rows can be from their share of the whole.
    cdef double own_loss = squares_of(node, inside) - inside[SUM] * (inside[SUM] / inside[WEIGHT])
    return sqrt(larger(own_loss, 0.0)) * sqrt(inside[WEIGHT]) / 2


cdef inline double poisson_ceiling(const Summary* node, Bracket b) noexcept nogil:
    # The gain is convex in the left side's weight and sum, so it peaks at a corner of their range.
    cdef double reach = stray(node, b.inside), highest = -INFINITY, moved
    cdef double left_weight, right_weight, left, right
    cdef int corner
    for corner in range(4):
        moved = reach if corner & 1 else -reach
        left_weight = b.before[WEIGHT] + (corner >> 1) * b.inside[WEIGHT]
        right_weight = b.after[WEIGHT] + (1 - (corner >> 1)) * b.inside[WEIGHT]
        left = b.before[SUM] + (corner >> 1) * b.inside[SUM] + moved
        right = b.after[SUM] + (1 - (corner >> 1)) * b.inside[SUM] - moved
        if not smaller(left + left_weight * node.frame.centre, left_weight) > 0:
            return INFINITY
        if not smaller(right + right_weight * node.frame.centre, right_weight) > 0:
            return INFINITY
        highest = larger(
            poisson_score(node, left_weight, left) + poisson_score(node, right_weight, right),
            highest,
        )
    return highest - b.base


cdef inline double error_ceiling(Bracket b, intp n_classes) noexcept nogil:
    # Sides that predict different classes at best get all of the bin's rows of those. Sides that
    # predict the same gain nothing.
    cdef double left[2]  # The best two classes for each side.
    cdef double right[2]
    cdef double weight, best_right
    cdef intp label, left_label = -1, right_label = -1
    left[0] = left[1] = right[0] = right[1] = 0
    for label in range(CLASSES, CLASSES + n_classes):
        weight = b.before[label] + b.inside[label]
        left[1] = larger(smaller(weight, left[0]), left[1])
        left_label, left[0] = label if weight > left[0] else left_label, larger(weight, left[0])
        weight = b.after[label] + b.inside[label]
        right[1] = larger(smaller(weight, right[0]), right[1])
        right_label, right[0] = (
            label if weight > right[0] else right_label, larger(weight, right[0])
        )
    best_right = left[0] + right[0]
    if left_label == right_label:
        best_right = larger(left[0] + right[1], left[1] + right[0])
    weight = b.before[WEIGHT] + b.inside[WEIGHT] + b.after[WEIGHT]
    return larger(best_right - weight * (1 - tie_width()) - b.base, 0.0)


cdef inline double corner_score(
    Criterion criterion, const Summary* node, const double* outside, const double* inside,
    intp label,
) noexcept nogil:
    # Of a side that takes just one of two classes from inside.
    cdef double record[CLASSES + 2]
    record[CLASSES + label] = outside[CLASSES + label] + inside[CLASSES + label]
    record[CLASSES + 1 - label] = outside[CLASSES + 1 - label]
    record[COUNT] = record[WEIGHT] = record[CLASSES] + record[CLASSES + 1]
    return score_part(criterion, node, record, 2)


cdef inline double corner_ceiling(
    Criterion criterion, const Summary* node, Bracket b
) noexcept nogil:
    # The gain is convex in the left side's weight of each class, so it peaks at a corner.
    cdef double highest = b.end_gain + b.base
    cdef intp label
    for label in range(2):
        highest = larger(
            corner_score(criterion, node, b.before, b.inside, label)
            + corner_score(criterion, node, b.after, b.inside, 1 - label),
            highest,
        )
    return highest - b.base


cdef inline double part_ceiling(
    Criterion criterion, const Summary* node, Bracket b, intp n_classes, double bar
) noexcept nogil:
    # Any ceiling under `bar` is as good as another.
    cdef double slack = 16 * tie_width() * node.loss
    cdef double own_loss, reach, share, weight
    cdef double perfect = 0  # The score of the rows inside if they lost nothing.
    cdef intp label
    if criterion == POISSON:
        return poisson_ceiling(node, b) + slack
    if criterion == ERROR_RATE:
        return error_ceiling(b, n_classes)
    if criterion == SQUARED_ERROR:
        perfect = squares_of(node, b.inside)
    elif criterion == CHI_SQUARE:
        for label in range(n_classes):
            perfect += b.inside[CLASSES + label] * node.per_class[label] * node.score
    cdef double highest = b.outer_gain + perfect + slack
    if highest < bar:
        return highest

    if n_classes == 2:
        return corner_ceiling(criterion, node, b) + slack
    if criterion == ENTROPY:
        # Each row inside loses at least -log of the largest share its class can reach.
        for label in range(CLASSES, CLASSES + n_classes):
            weight = b.inside[label]
            if weight > 0:
                share = larger(
                    (b.before[label] + weight) / (b.before[WEIGHT] + weight),
                    (b.after[label] + weight) / (b.after[WEIGHT] + weight),
                )
                highest += weight * log(smaller(share + 1e-15, 1.0))
    elif criterion == SQUARED_ERROR or criterion == GINI or criterion == CHI_SQUARE:
        # The last two are squared error on one-hot targets.
        own_loss = slack + perfect - score_part(criterion, node, b.inside, n_classes)
        weight = b.inside[WEIGHT]
        reach = smaller((weight / b.before[WEIGHT] + weight / b.after[WEIGHT]) / 4, 1.0)
        reach = sqrt(larger(b.end_gain, 0.0) + slack) + sqrt(larger(own_loss, 0.0) * reach)
        highest = smaller(reach * reach, highest)
    return highest


cdef inline double ceiling(
    Criterion criterion, const Problem* problem, const Summary* node, Bracket b, double bar,
    double* spare,
) noexcept nogil:
    # With several outputs, the sum of their own ceilings. `spare` has room for a record.
    if problem.outputs == NULL:
        return part_ceiling(criterion, node, b, problem.n_classes, bar)
    cdef intp width = problem.part_width, n_classes = problem.n_classes, output
    cdef double total = -b.base, before, after, left, right
    cdef const Summary* part
    cdef Criterion own
    for output in range(problem.n_outputs):
        part = &node.parts[output]
        if part.share:
            own = part_criterion(criterion, node, part)
            before = score_part(own, part, b.before, n_classes)
            after = score_part(own, part, b.after, n_classes)
            add_records(spare, b.inside, b.after, width)
            right = score_part(own, part, spare, n_classes)
            add_records(spare, b.before, b.inside, width)
            left = score_part(own, part, spare, n_classes)
            add_records(spare, spare, b.after, width)
            b.base = score_part(own, part, spare, n_classes)
            b.outer_gain = before + after - b.base
            b.end_gain = larger(before + right, left + after) - b.base
            total += part.share * (part_ceiling(own, part, b, n_classes, -INFINITY) + b.base)
        b.before += width
        b.inside += width
        b.after += width
    return total


cdef inline void mean_range(
    const Summary* node, intp n_classes, const double* outside, const double* inside, double* ends
) noexcept nogil:
    # Of a side that has the rows `outside` and some of those inside.
    cdef double weight = outside[WEIGHT], reach, first, last
    ends[0], ends[1] = -INFINITY, INFINITY
    if weight == 0:
        return
    if n_classes:
        ends[0] = outside[CLASSES + 1] / (weight + inside[CLASSES])
        ends[1] = (outside[CLASSES + 1] + inside[CLASSES + 1]) / (weight + inside[CLASSES + 1])
        reach = tie_width()
    else:
        first, last = (
            outside[SUM] / weight, (outside[SUM] + inside[SUM]) / (weight + inside[WEIGHT])
        )
        ends[0], ends[1] = smaller(first, last), larger(first, last)
        reach = stray(node, inside) / weight
    ends[0] -= reach
    ends[1] += reach


cdef inline bint may_be_allowed(
    const Terms* terms, const Problem* problem, const Summary* node, Bracket b, double* spare
) noexcept nogil:
    cdef double left[2]
    cdef double right[2]
    if terms.min_error_gain:
        b.base = terms.error_base
        if ceiling(ERROR_RATE, problem, node, b, -INFINITY, spare) < terms.min_error_gain:
            return False
    if not terms.direction:
        return True
    mean_range(node, problem.n_classes, b.before, b.inside, left)
    mean_range(node, problem.n_classes, b.after, b.inside, right)
    return may_keep_order(terms, left[0], left[1], right[0], right[1])
