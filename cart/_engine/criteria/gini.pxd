# Gini: the impurity is the probability that two rows drawn by weight differ in class.
#
# A side's `total` is the weight of its pairs of rows that differ. Summing those, instead of
# subtracting squared proportions from 1, keeps the digits of a rare class.

from libc.float cimport DBL_MIN

from cart._engine.criteria.bounds cimport variance_bound
from cart._engine.criteria.criterion cimport (
    CLASSES,
    WEIGHT,
    Bracket,
    Criterion,
    NodeStatistics,
    Sweep,
    new_criterion,
)
from cart._engine.criteria.sweep cimport Side, add_weight, start_side, sweep_sides
from cart._utils.common cimport intp, larger, smaller


cdef inline double pairs(const NodeStatistics* node, double first, double second) noexcept nogil:
    # In this order, a very light weight does not underflow.
    return larger(first, second) * node.inverse_weight * smaller(first, second)


cdef inline Side start(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    cdef Side side = start_side(node, record, n_classes)
    cdef double weight
    cdef intp label
    for label in range(n_classes):
        weight = 0.0 if label == node.majority else record[CLASSES + label]
        side.total += pairs(node, weight, side.majority + side.minority)
        side.minority += weight
    return side


cdef inline void add_row(
    const NodeStatistics* node, Side* side, double target, double weight
) noexcept nogil:
    cdef double* own = side.record + CLASSES + <intp> target
    side.total += pairs(node, weight, side.minority + (side.majority - own[0]))
    own[0] += weight
    add_weight(node, side, target, weight)


cdef inline double score_two_classes(const NodeStatistics* node, Side side) noexcept nogil:
    return -2 * smaller(side.majority, side.minority) * (
        larger(side.majority, side.minority) / side.weight
    )


cdef inline double score_side(const NodeStatistics* node, Side side) noexcept nogil:
    if node.n_classes_present == 2:
        return score_two_classes(node, side)
    return -2 * side.total / larger(side.weight * node.inverse_weight, DBL_MIN)


cdef inline double score(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    if n_classes == 2:
        return score_two_classes(
            node, Side(NULL, 2, record[WEIGHT], 0, record[CLASSES], record[CLASSES + 1])
        )
    return score_side(node, start(node, record, n_classes))


cdef inline void sweep(const NodeStatistics* node, const Sweep* rows) noexcept nogil:
    # Two classes need no record, unless the zeros of a sparse column must be added to it.
    if node.n_classes_present == 2 and rows.rows.zeros_index < 0:
        sweep_sides(node, rows, start, add_weight, score_two_classes)
    else:
        sweep_sides(node, rows, start, add_row, score_side)


cdef inline double upper_bound(
    const NodeStatistics* node, const Bracket* bracket, intp n_classes, double cutoff
) noexcept nogil:
    return variance_bound(score, node, bracket, n_classes, 0, cutoff)


cdef inline Criterion describe() noexcept:
    cdef Criterion criterion = new_criterion(score)
    criterion.sweep, criterion.upper_bound = sweep, upper_bound
    criterion.is_concave = criterion.is_variance = True
    return criterion
