# Pearson's chi-square statistic, scaled so that a perfect split gains the node's Gini loss.
#
# A side's `total` is the sum over classes of its squared weight divided by the node's weight.
# A node with two classes is searched by Gini instead, which picks the same split.

from cart._engine.criteria.bounds cimport variance_bound
from cart._engine.criteria.criterion cimport (
    CLASSES,
    Bracket,
    Criterion,
    NodeStatistics,
    Sweep,
    new_criterion,
)
from cart._engine.criteria.sweep cimport Side, start_side, sweep_sides
from cart._utils.common cimport intp


cdef inline Side start(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    cdef Side side = start_side(node, record, n_classes)
    cdef intp label
    for label in range(n_classes):
        side.total += record[CLASSES + label] * (
            record[CLASSES + label] * node.inverse_class_weights[label]
        )
    return side


cdef inline void add_row(
    const NodeStatistics* node, Side* side, double target, double weight
) noexcept nogil:
    cdef double* own = side.record + CLASSES + <intp> target
    side.total += weight * ((2 * own[0] + weight) * node.inverse_class_weights[<intp> target])
    side.weight += weight
    own[0] += weight


cdef inline double score_side(const NodeStatistics* node, Side side) noexcept nogil:
    return side.total / side.weight * node.score


cdef inline double score(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    return score_side(node, start(node, record, n_classes))


cdef inline void sweep(const NodeStatistics* node, const Sweep* rows) noexcept nogil:
    sweep_sides(node, rows, start, add_row, score_side)


cdef inline double upper_bound(
    const NodeStatistics* node, const Bracket* bracket, intp n_classes, double cutoff
) noexcept nogil:
    cdef double best_score = 0
    cdef intp label
    for label in range(n_classes):
        best_score += (
            bracket.inside[CLASSES + label] * node.inverse_class_weights[label] * node.score
        )
    return variance_bound(score, node, bracket, n_classes, best_score, cutoff)


cdef inline Criterion describe() noexcept:
    cdef Criterion criterion = new_criterion(score)
    criterion.sweep, criterion.upper_bound = sweep, upper_bound
    criterion.is_concave = criterion.weighs_classes = True
    return criterion
