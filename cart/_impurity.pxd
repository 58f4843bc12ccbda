# The arithmetic of every criterion.
#
# side    The rows on one side of a cut. Sides are only ever added to: taking one from the
#         node's total would cancel when weights differ by many orders of magnitude.
# score   Minus a side's loss, give or take a sum over its rows that no cut changes. So the
#         gain of a cut is score(left) + score(right) - score(node).
# record  Additive statistics of some rows: COUNT, WEIGHT, then SUM and SQUARES of the
#         deviations, or the weight of each class.
#
# A criterion needs a branch in open_side, add_row and score. One in ceiling makes it faster.

from libc.float cimport DBL_MIN
from libc.math cimport log, log1p, sqrt

from cart._common cimport intp, larger, smaller
from cart._problem cimport (
    ENTROPY,
    GINI,
    SQUARED_ERROR,
    Criterion,
    Problem,
    Summary,
    deviation,
    tie_width,
)

cdef enum:
    COUNT = 0
    WEIGHT = 1
    SUM = 2
    SQUARES = 3
    CLASSES = 2

cdef struct Side:
    double weight
    # Squared error: the sum of deviations. Gini: the weight of the pairs of rows that differ
    # in class. Entropy: the sum of w log w over the classes other than the node's majority.
    double total
    # The node's majority class is kept apart from the rest, which it could swamp.
    double majority
    double minority


cdef inline double entropy_term(const Summary* node, double weight) noexcept nogil:
    if node.count_terms != NULL:
        return node.count_terms[<intp> weight]
    return weight * log(larger(weight * node.per_weight, DBL_MIN))


cdef inline Side open_side(
    Criterion criterion, const Summary* node, const double* record, intp n_classes
) noexcept nogil:
    cdef Side side = Side(record[WEIGHT], 0, 0, 0)
    cdef double weight
    cdef intp label
    if criterion == SQUARED_ERROR:
        side.total = record[SUM]
        return side
    side.majority = record[CLASSES + node.majority]
    for label in range(n_classes):
        weight = 0.0 if label == node.majority else record[CLASSES + label]
        if criterion == GINI:
            side.total += weight * node.per_weight * (side.majority + side.minority)
        elif weight > 0:
            side.total += entropy_term(node, weight)
        side.minority += weight
    return side


cdef inline void add_row(
    Criterion criterion, const Summary* node, Side* side, double* class_weights,
    double target, double weight,
) noexcept nogil:
    side.weight += weight
    if criterion == SQUARED_ERROR:
        side.total += weight * deviation(node.frame, target)
        return
    cdef intp label = <intp> target
    cdef double before = class_weights[label]
    cdef double is_minority = label != node.majority
    if criterion == GINI:
        side.total += weight * node.per_weight * (side.minority + (side.majority - before))
    elif node.count_terms != NULL or is_minority:
        side.total += is_minority * (
            entropy_term(node, before + weight) - entropy_term(node, before)
        )
    class_weights[label] = before + weight
    side.minority += weight * is_minority
    side.majority += weight - weight * is_minority


cdef inline double score(Criterion criterion, const Summary* node, Side side) noexcept nogil:
    # Of a side that holds a row.
    if criterion == SQUARED_ERROR:
        # The sum of squares is left out: it is the same for every cut, and would cancel.
        return side.total * (side.total / side.weight)
    if criterion == GINI:
        return -2 * side.total / larger(side.weight * node.per_weight, DBL_MIN)
    if node.count_terms != NULL or side.minority > side.majority:
        return side.total - (entropy_term(node, side.weight) - entropy_term(node, side.majority))
    # The same, rearranged so that a small minority keeps its digits.
    return side.total - (
        side.majority * log1p(side.minority / side.majority)
        + side.minority * log(larger(side.weight * node.per_weight, DBL_MIN))
    )


cdef inline double score_record(
    const Problem* problem, const Summary* node, const double* record
) noexcept nogil:
    if record[COUNT] == 0:
        return 0
    if problem.criterion == GINI and problem.n_classes == 2:  # Constants remove the loop.
        return score(GINI, node, open_side(GINI, node, record, 2))
    cdef Side side = open_side(problem.criterion, node, record, problem.n_classes)
    return score(problem.criterion, node, side)


cdef inline double impurity_unit(Criterion criterion) noexcept nogil:
    # Entropy is summed in nats and reported in bits.
    return log(2.0) if criterion == ENTROPY else 1.0


cdef inline void add_to_record(
    intp n_classes, const Summary* node, double* record, double target, double weight
) noexcept nogil:
    record[COUNT] += 1
    record[WEIGHT] += weight
    if n_classes:
        record[CLASSES + <intp> target] += weight
    else:
        target = deviation(node.frame, target)
        record[SUM] += weight * target
        record[SQUARES] += weight * target * target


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


cdef inline double squares_error() noexcept nogil:
    # SQUARES serves only ceilings, so histograms may get it wrong by this share of the loss.
    return 1.0 / (1 << 14)


cdef inline double ceiling(
    const Problem* problem, const Summary* node,
    const double* before, const double* inside, const double* after,
    double outer_gain, double end_gain, double bar,
) noexcept nogil:
    # A gain that no cut among the rows `inside` exceeds; docs/architecture.md has the proofs.
    # `end_gain` is the larger gain at their two ends. `outer_gain` is score(before) +
    # score(after) - score(node). Any ceiling under `bar` is as good as another.
    cdef double slack = 16 * tie_width() * node.loss
    cdef double own_loss, reach, share, weight
    cdef intp label
    cdef double squares = 0
    if problem.criterion == SQUARED_ERROR:
        squares = inside[SQUARES] + squares_error() * node.loss
    outer_gain += squares
    outer_gain += slack  # At best, the rows inside lose nothing.
    if outer_gain < bar:
        return outer_gain

    if problem.criterion == ENTROPY:
        # Each row inside loses at least -log of the largest share its class can reach.
        for label in range(CLASSES, CLASSES + problem.n_classes):
            weight = inside[label]
            if weight > 0:
                share = larger(
                    (before[label] + weight) / (before[WEIGHT] + weight),
                    (after[label] + weight) / (after[WEIGHT] + weight),
                )
                outer_gain += weight * log(smaller(share + 1e-15, 1.0))
        return outer_gain

    # Squared error, and Gini, which is squared error on one-hot targets.
    own_loss = slack + squares - score_record(problem, node, inside)
    reach = smaller((inside[WEIGHT] / before[WEIGHT] + inside[WEIGHT] / after[WEIGHT]) / 4, 1.0)
    reach = sqrt(larger(end_gain, 0.0) + slack) + sqrt(larger(own_loss, 0.0) * reach)
    return smaller(reach * reach, outer_gain)
