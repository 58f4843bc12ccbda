# The arithmetic of every criterion but absolute error, which is not additive: see _medians.pyx.
#
# side    The rows on one side of a cut. Sides are only ever added to: taking one from the
#         node's total would cancel when weights differ by many orders of magnitude.
# score   Minus a side's loss, give or take a sum over its rows that no cut changes. So the
#         gain of a cut is score(left) + score(right) - score(node).
# record  Additive statistics of some rows: COUNT, WEIGHT, then SUM and SQUARES of the
#         deviations, or the weight of each class. Each of several outputs has a part like that.
#
# A criterion needs a branch in open_side, add_row and score. One in _ceiling.pxd makes it faster.

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs, log, log1p

from cart._utils.common cimport either, intp, larger, smaller
from cart._engine.criteria.problem cimport (
    CHI_SQUARE,
    ENTROPY,
    ERROR_RATE,
    GINI,
    GINI_OF_TWO,
    MEAN,
    POISSON,
    SQUARED_ERROR,
    Criterion,
    Problem,
    Summary,
    deviation,
    output_of,
)

cdef enum:
    COUNT = 0
    WEIGHT = 1
    SUM = 2
    SQUARES = 3
    POSITIVES = 4  # Poisson only: how many targets are above zero.
    CLASSES = 2

cdef struct Side:
    double weight
    # Numbers: the sum of deviations. Gini: the weight of the pairs of rows that differ in
    # class. Chi-square: the sum of w * w over the node's w for each class. Over the classes other
    # than the node's majority: for entropy the sum of w log w, for the error rate the highest w.
    double total
    # The node's majority class is kept apart from the rest, which it could swamp.
    double majority
    double minority  # Poisson keeps POSITIVES here.


cdef inline intp part_width_for(Criterion criterion, intp n_classes) noexcept nogil:
    return CLASSES + n_classes if n_classes else SQUARES + 1 + (criterion == POISSON)


cdef inline double entropy_term(const Summary* node, double weight) noexcept nogil:
    if node.count_terms != NULL:
        return node.count_terms[<intp> weight]
    return weight * log(larger(weight * node.per_weight, DBL_MIN))


cdef inline double pairs_of(const Summary* node, double first, double second) noexcept nogil:
    # In this order, so that a very light weight does not vanish.
    return larger(first, second) * node.per_weight * smaller(first, second)


cdef inline double half_deviance(double excess) noexcept nogil:
    # Of a target that is 1 + excess times its prediction, for each unit of prediction.
    cdef double series = 0
    cdef int power
    if fabs(excess) > 0.03:
        return (1 + excess) * log1p(excess) - excess if excess > -1 else 1
    for power in range(11, 1, -1):
        series = 1.0 / (power * (power - 1)) - excess * series
    return excess * excess * series


cdef inline Side open_side(
    Criterion criterion, const Summary* node, const double* record, intp n_classes
) noexcept nogil:
    cdef Side side = Side(record[WEIGHT], 0, 0, 0)
    cdef double weight
    cdef intp label
    if criterion == MEAN:
        side.total = record[CLASSES + 1] if n_classes else record[SUM]
        return side
    if criterion == SQUARED_ERROR or criterion == POISSON:
        side.total = record[SUM]
        side.minority = record[POSITIVES] if criterion == POISSON else 0
        return side
    if criterion == CHI_SQUARE:
        for label in range(n_classes):
            weight = record[CLASSES + label]
            side.total += weight * (weight * node.per_class[label])
        return side
    side.majority = record[CLASSES + node.majority]
    for label in range(n_classes):
        weight = 0.0 if label == node.majority else record[CLASSES + label]
        if criterion == GINI:
            side.total += pairs_of(node, weight, side.majority + side.minority)
        elif criterion == ERROR_RATE:
            side.total = larger(weight, side.total)
        elif criterion == ENTROPY and weight > 0:
            side.total += entropy_term(node, weight)
        side.minority += weight
    return side


cdef inline void add_row(
    Criterion criterion, const Summary* node, Side* side, double* class_weights,
    double target, double weight,
) noexcept nogil:
    side.weight += weight
    if criterion == SQUARED_ERROR or criterion == POISSON or criterion == MEAN:
        # Classes have the frame that changes nothing, and a mean only where there are two.
        side.total += weight * deviation(node.frame, target)
        side.minority += criterion == POISSON and target > 0
        return
    cdef intp label = <intp> target
    cdef double is_minority = either(label == node.majority, 1, 0)
    if criterion == GINI_OF_TWO:
        side.minority += weight * is_minority
        side.majority += weight - weight * is_minority
        return
    cdef double before = class_weights[label]
    if criterion == GINI:
        side.total += pairs_of(node, weight, side.minority + (side.majority - before))
    elif criterion == CHI_SQUARE:
        side.total += weight * ((2 * before + weight) * node.per_class[label])
    elif criterion == ERROR_RATE:
        side.total = larger(is_minority * (before + weight), side.total)
    elif node.count_terms != NULL or is_minority:
        side.total += is_minority * (
            entropy_term(node, before + weight) - entropy_term(node, before)
        )
    class_weights[label] = before + weight
    side.minority += weight * is_minority
    side.majority += weight - weight * is_minority


cdef inline double poisson_score(const Summary* node, double weight, double total) noexcept nogil:
    return weight * node.frame.centre * half_deviance(total / weight / node.frame.centre)


cdef inline double score(Criterion criterion, const Summary* node, Side side) noexcept nogil:
    # Of a side that holds a row.
    if criterion == SQUARED_ERROR:
        # The sum of squares is left out: it is the same for every cut, and would cancel.
        return side.total * (side.total / side.weight)
    if criterion == GINI_OF_TWO or (criterion == GINI and node.n_classes_present == 2):
        return -2 * smaller(side.majority, side.minority) * (
            larger(side.majority, side.minority) / side.weight
        )
    if criterion == GINI:
        return -2 * side.total / larger(side.weight * node.per_weight, DBL_MIN)
    if criterion == MEAN:
        return side.total / side.weight
    if criterion == POISSON:
        # A leaf may not predict zero, at which any other target has infinite deviance.
        return poisson_score(node, side.weight, side.total) if side.minority else -INFINITY
    if criterion == CHI_SQUARE:
        return side.total / side.weight * node.score
    if criterion == ERROR_RATE:
        return -smaller(side.minority, side.majority + (side.minority - side.total))
    if node.count_terms != NULL or side.minority > side.majority:
        return side.total - (entropy_term(node, side.weight) - entropy_term(node, side.majority))
    # The same, rearranged so that a small minority keeps its digits.
    return side.total - (
        side.majority * log1p(side.minority / side.majority)
        + side.minority * log(larger(side.weight * node.per_weight, DBL_MIN))
    )


cdef inline double score_part(
    Criterion criterion, const Summary* node, const double* record, intp n_classes
) noexcept nogil:
    if record[COUNT] == 0:
        return 0
    # Constants remove the branches and the loop from the commonest cases.
    if criterion == SQUARED_ERROR:
        return score(SQUARED_ERROR, node, open_side(SQUARED_ERROR, node, record, 0))
    if criterion == GINI and n_classes == 2:
        return score(GINI_OF_TWO, node, open_side(GINI_OF_TWO, node, record, 2))
    if criterion == ERROR_RATE and n_classes == 2:
        return -smaller(record[CLASSES], record[CLASSES + 1])
    return score(criterion, node, open_side(criterion, node, record, n_classes))


cdef inline Criterion part_criterion(
    Criterion criterion, const Summary* node, const Summary* part
) noexcept nogil:
    # Under chi-square, an output with two classes present is scored as Gini.
    return part.criterion if criterion == node.criterion else criterion


cdef inline double score_record(
    Criterion criterion, const Problem* problem, const Summary* node, const double* record
) noexcept nogil:
    cdef double total = 0
    cdef const Summary* part
    cdef intp output
    if problem.outputs == NULL:
        return score_part(criterion, node, record, problem.n_classes)
    for output in range(problem.n_outputs):
        part = &node.parts[output]
        if part.share:
            total += part.share * score_part(
                part_criterion(criterion, node, part), part, record + output * problem.part_width,
                problem.n_classes,
            )
    return total


cdef inline double impurity_unit(Criterion criterion) noexcept nogil:
    # Entropy is summed in nats and reported in bits.
    return log(2.0) if criterion == ENTROPY else 1.0


cdef inline void add_to_part(
    intp n_classes, const Summary* node, double* record, double target, double weight
) noexcept nogil:
    record[COUNT] += 1
    record[WEIGHT] += weight
    if n_classes:
        record[CLASSES + <intp> target] += weight
        return
    if node.criterion == POISSON:
        record[POSITIVES] += target > 0
    target = deviation(node.frame, target)
    record[SUM] += weight * target
    record[SQUARES] += weight * target * target


cdef inline void add_to_record(
    const Problem* problem, const Summary* node, double* record, double target, double weight
) noexcept nogil:
    cdef intp output
    if problem.outputs == NULL:
        add_to_part(problem.n_classes, node, record, target, weight)
        return
    for output in range(problem.n_outputs):
        add_to_part(
            problem.n_classes, &node.parts[output], record + output * problem.part_width,
            output_of(problem, target, output), weight,
        )


cdef inline void add_records(
    double* total, const double* first, const double* second, intp width
) noexcept nogil:
    cdef intp i
    if width == 4:  # One number, or two classes.
        total[0], total[1], total[2], total[3] = (
            first[0] + second[0], first[1] + second[1], first[2] + second[2], first[3] + second[3]
        )
        return
    for i in range(width):
        total[i] = first[i] + second[i]
