# Entropy, which is summed in nats and reported in bits.
#
# A side's `total` is the sum of w log w over the classes other than the node's majority.

from libc.float cimport DBL_MIN
from libc.math cimport log, log1p

from cart._engine.criteria.bounds cimport concave_bound, two_class_bound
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
from cart._utils.common cimport intp, larger, smaller


cdef inline double w_log_w(const NodeStatistics* node, double weight) noexcept nogil:
    if node.x_log_x != NULL:
        return node.x_log_x[<intp> weight]
    return weight * log(larger(weight * node.inverse_weight, DBL_MIN))


cdef inline Side start(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    cdef Side side = start_side(node, record, n_classes)
    cdef intp label
    for label in range(n_classes):
        if label != node.majority and record[CLASSES + label] > 0:
            side.total += w_log_w(node, record[CLASSES + label])
            side.minority += record[CLASSES + label]
    return side


cdef inline void add_row(
    const NodeStatistics* node, Side* side, double target, double weight
) noexcept nogil:
    cdef double* own = side.record + CLASSES + <intp> target
    cdef double counts = is_minority(node, target)
    if node.x_log_x != NULL or counts:  # Two lookups cost less than a mispredicted branch.
        side.total += counts * (w_log_w(node, own[0] + weight) - w_log_w(node, own[0]))
    own[0] += weight
    add_weight(node, side, target, weight)


cdef inline double score_side(const NodeStatistics* node, Side side) noexcept nogil:
    if node.x_log_x != NULL or side.minority > side.majority:
        return side.total - (w_log_w(node, side.weight) - w_log_w(node, side.majority))
    # This is the same, rearranged so that a small minority keeps its digits.
    return side.total - (
        side.majority * log1p(side.minority / side.majority)
        + side.minority * log(larger(side.weight * node.inverse_weight, DBL_MIN))
    )


cdef inline double score(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    return score_side(node, start(node, record, n_classes))


cdef inline void sweep(const NodeStatistics* node, const Sweep* rows) noexcept nogil:
    sweep_sides(node, rows, start, add_row, score_side)


cdef inline double upper_bound(
    const NodeStatistics* node, const Bracket* bracket, intp n_classes, double cutoff
) noexcept nogil:
    cdef double bound = concave_bound(node, bracket, 0), weight, proportion
    cdef intp label
    if bound < cutoff:
        return bound
    if n_classes == 2:
        return two_class_bound(score, node, bracket)
    # Each row in the bin loses at least -log of the largest proportion that its class can reach.
    for label in range(CLASSES, CLASSES + n_classes):
        weight = bracket.inside[label]
        if weight > 0:
            proportion = larger(
                (bracket.before[label] + weight) / (bracket.before[WEIGHT] + weight),
                (bracket.after[label] + weight) / (bracket.after[WEIGHT] + weight),
            )
            bound += weight * log(smaller(proportion + 1e-15, 1.0))
    return bound


cdef inline double chance_gain(const NodeStatistics* node) noexcept nogil:
    return 0.5  # The likelihood-ratio statistic is twice the gain, and averages 1 by chance.


cdef inline Criterion describe() noexcept:
    cdef Criterion criterion = new_criterion(score)
    criterion.sweep, criterion.upper_bound, criterion.chance_gain = sweep, upper_bound, chance_gain
    criterion.is_concave = criterion.uses_x_log_x = True
    criterion.unit = log(2.0)
    return criterion
