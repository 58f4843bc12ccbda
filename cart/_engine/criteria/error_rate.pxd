# The error rate: the impurity is the proportion of the weight outside the heaviest class.
#
# A side's `total` is the weight of its heaviest class other than the node's majority.

from cart._engine.criteria.criterion cimport (
    CLASSES,
    WEIGHT,
    Bracket,
    Criterion,
    NodeStatistics,
    Sweep,
    new_criterion,
)
from cart._engine.criteria.sweep cimport Side, add_weight, is_minority, start_side, sweep_sides
from cart._utils.common cimport TIE_TOLERANCE, intp, larger, smaller

cdef struct TopTwo:
    intp label
    double first
    double second


cdef inline Side start(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    cdef Side side = start_side(node, record, n_classes)
    cdef double weight
    cdef intp label
    for label in range(n_classes):
        weight = 0.0 if label == node.majority else record[CLASSES + label]
        side.total = larger(weight, side.total)
        side.minority += weight
    return side


cdef inline void add_row(
    const NodeStatistics* node, Side* side, double target, double weight
) noexcept nogil:
    cdef double* own = side.record + CLASSES + <intp> target
    own[0] += weight
    side.total = larger(is_minority(node, target) * own[0], side.total)
    add_weight(node, side, target, weight)


cdef inline double score_side(const NodeStatistics* node, Side side) noexcept nogil:
    return -smaller(side.minority, side.majority + (side.minority - side.total))


cdef inline double score(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    if n_classes == 2:
        return -smaller(record[CLASSES], record[CLASSES + 1])
    return score_side(node, start(node, record, n_classes))


cdef inline void sweep(const NodeStatistics* node, const Sweep* rows) noexcept nogil:
    sweep_sides(node, rows, start, add_row, score_side)


cdef inline TopTwo heaviest_classes(
    const double* outside, const double* inside, intp n_classes
) noexcept nogil:
    cdef TopTwo top = TopTwo(-1, 0, 0)
    cdef double weight
    cdef intp label
    for label in range(CLASSES, CLASSES + n_classes):
        weight = outside[label] + inside[label]
        top.second = larger(smaller(weight, top.first), top.second)
        top.label, top.first = label if weight > top.first else top.label, larger(weight, top.first)
    return top


cdef inline double upper_bound(
    const NodeStatistics* node, const Bracket* bracket, intp n_classes, double cutoff
) noexcept nogil:
    # Sides that predict the same class gain nothing. Sides that predict different classes at best
    # get all of the bin's rows of those classes.
    cdef TopTwo left = heaviest_classes(bracket.before, bracket.inside, n_classes)
    cdef TopTwo right = heaviest_classes(bracket.after, bracket.inside, n_classes)
    cdef double weight = bracket.before[WEIGHT] + bracket.inside[WEIGHT] + bracket.after[WEIGHT]
    cdef double correct = left.first + right.first
    if left.label == right.label:
        correct = larger(left.first + right.second, left.second + right.first)
    return larger(correct - weight * (1 - TIE_TOLERANCE) - bracket.base, 0.0)


cdef inline Criterion describe() noexcept:
    cdef Criterion criterion = new_criterion(score)
    criterion.sweep, criterion.upper_bound = sweep, upper_bound
    criterion.is_concave = criterion.breaks_ties_by_gini = True
    return criterion
