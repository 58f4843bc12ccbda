# Squared error: the impurity is the variance of the targets.

from cart._engine.criteria.bounds cimport squares_of, variance_bound
from cart._engine.criteria.criterion cimport (
    Bracket,
    Criterion,
    NodeStatistics,
    Sweep,
    deviation,
    new_regression_criterion,
)
from cart._engine.criteria.sweep cimport Side, start_side, sweep_sides
from cart._utils.common cimport intp


cdef inline void add_row(
    const NodeStatistics* node, Side* side, double target, double weight
) noexcept nogil:
    side.weight += weight
    side.total += weight * deviation(node.scaling, target)


cdef inline double score_side(const NodeStatistics* node, Side side) noexcept nogil:
    # The sum of squares is left out, because it is the same for every split and would cancel.
    return side.total * (side.total / side.weight)


cdef inline double score(const NodeStatistics* node, const double* record, intp _) noexcept nogil:
    return score_side(node, start_side(node, record, 0))


cdef inline void sweep(const NodeStatistics* node, const Sweep* rows) noexcept nogil:
    sweep_sides(node, rows, start_side, add_row, score_side)


cdef inline double upper_bound(
    const NodeStatistics* node, const Bracket* bracket, intp _, double cutoff
) noexcept nogil:
    return variance_bound(score, node, bracket, 0, squares_of(node, bracket.inside), cutoff)


cdef inline double row_loss(double prediction, double residual, double weight) noexcept nogil:
    return weight * residual * residual


cdef inline Criterion describe() noexcept:
    cdef Criterion criterion = new_regression_criterion(row_loss, 2)
    criterion.score, criterion.sweep, criterion.upper_bound = score, sweep, upper_bound
    criterion.is_concave = criterion.is_variance = True
    return criterion
