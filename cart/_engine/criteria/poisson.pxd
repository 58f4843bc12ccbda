# Poisson: the impurity is half the mean Poisson deviance. A node's centre is its mean.

from libc.math cimport INFINITY, fabs, log1p

from cart._engine.criteria.bounds cimport max_excess_sum, rounding_margin
from cart._engine.criteria.criterion cimport (
    POSITIVES,
    SUM,
    WEIGHT,
    Bracket,
    Criterion,
    NodeStatistics,
    Sweep,
    new_regression_criterion,
)
from cart._engine.criteria.sweep cimport Side, add_to_side_record, start_side, sweep_sides
from cart._utils.common cimport intp, larger, smaller


cdef inline double half_deviance(double excess) noexcept nogil:
    # For a prediction of 1 and a target of 1 + excess. Near zero, only the series keeps its digits.
    cdef double series = 0
    cdef int power
    if fabs(excess) > 0.03:
        return (1 + excess) * log1p(excess) - excess if excess > -1 else 1
    for power in range(11, 1, -1):
        series = 1.0 / (power * (power - 1)) - excess * series
    return excess * excess * series


cdef inline double row_loss(double prediction, double residual, double weight) noexcept nogil:
    return weight * prediction * half_deviance(residual / prediction)


cdef inline double score_sum(
    const NodeStatistics* node, double weight, double total
) noexcept nogil:
    # This is the loss that the rows save by predicting their own mean instead of the node's.
    return row_loss(node.scaling.centre, total / weight, weight)


cdef inline double score(const NodeStatistics* node, const double* record, intp _) noexcept nogil:
    # A leaf may not predict zero, because any other target would have infinite deviance.
    return score_sum(node, record[WEIGHT], record[SUM]) if record[POSITIVES] else -INFINITY


cdef inline double score_side(const NodeStatistics* node, Side side) noexcept nogil:
    return score(node, side.record, 0)


cdef inline void sweep(const NodeStatistics* node, const Sweep* rows) noexcept nogil:
    sweep_sides(node, rows, start_side, add_to_side_record, score_side)


cdef inline double upper_bound(
    const NodeStatistics* node, const Bracket* bracket, intp _, double cutoff
) noexcept nogil:
    # The gain is convex in the left side's weight and sum, so it is highest at a corner of their
    # range: the whole bin goes to one side, and the greatest possible excess goes to either.
    cdef const double* inside = bracket.inside
    cdef double excess = max_excess_sum(node, inside), highest = -INFINITY, moved
    cdef double left_weight, right_weight, left, right
    cdef int corner, to_left
    for corner in range(4):
        moved, to_left = excess if corner & 1 else -excess, corner >> 1
        left_weight = bracket.before[WEIGHT] + to_left * inside[WEIGHT]
        right_weight = bracket.after[WEIGHT] + (1 - to_left) * inside[WEIGHT]
        left = bracket.before[SUM] + to_left * inside[SUM] + moved
        right = bracket.after[SUM] + (1 - to_left) * inside[SUM] - moved
        if not smaller(left + left_weight * node.scaling.centre, left_weight) > 0:
            return INFINITY
        if not smaller(right + right_weight * node.scaling.centre, right_weight) > 0:
            return INFINITY
        highest = larger(
            score_sum(node, left_weight, left) + score_sum(node, right_weight, right), highest
        )
    return highest - bracket.base + rounding_margin(node)


cdef inline double chance_gain(const NodeStatistics* node) noexcept nogil:
    return node.squares / node.weight / (2 * node.scaling.centre)


cdef inline Criterion describe() noexcept:
    cdef Criterion criterion = new_regression_criterion(row_loss, 1)
    criterion.score, criterion.chance_gain = score, chance_gain
    criterion.sweep, criterion.upper_bound = sweep, upper_bound
    criterion.is_concave = criterion.needs_positive_mean = True
    return criterion
