# Upper bounds on the gain of the splits inside a bin, from which criteria make their own.
# docs/architecture.md has the proofs.

from libc.math cimport sqrt

from cart._engine.criteria.criterion cimport (
    CLASSES,
    COUNT,
    SQUARES,
    SUM,
    WEIGHT,
    Bracket,
    NodeStatistics,
    ScoreFunction,
)
from cart._utils.common cimport TIE_TOLERANCE, intp, larger, smaller


cdef inline double rounding_margin(const NodeStatistics* node) noexcept nogil:
    # Each bound is raised by this, which is more than rounding can take from it.
    return 16 * TIE_TOLERANCE * node.loss


cdef inline double squares_of(const NodeStatistics* node, const double* record) noexcept nogil:
    # Only bounds use SQUARES, so a histogram may be wrong by this fraction of the node's squares.
    return record[SQUARES] + node.squares / (1 << 14)


cdef inline double max_excess_sum(const NodeStatistics* node, const double* inside) noexcept nogil:
    # How far the sum of some of a bin's rows can be from their weight times the bin's mean.
    cdef double own_loss = squares_of(node, inside) - inside[SUM] * (inside[SUM] / inside[WEIGHT])
    return sqrt(larger(own_loss, 0.0)) * sqrt(inside[WEIGHT]) / 2


cdef inline double concave_bound(
    const NodeStatistics* node, const Bracket* bracket, double best_inside_score
) noexcept nogil:
    # For any concave impurity, since adding rows to a side never lowers its loss.
    # `best_inside_score` is what the bin's rows would score if they had no loss.
    return bracket.outer_gain + best_inside_score + rounding_margin(node)


cdef inline double corner_score(
    ScoreFunction score, const NodeStatistics* node, const double* outside, const double* inside,
    intp label,
) noexcept nogil:
    # The score of a side that takes only one of the two classes from the bin.
    cdef double record[CLASSES + 2]
    record[CLASSES + label] = outside[CLASSES + label] + inside[CLASSES + label]
    record[CLASSES + 1 - label] = outside[CLASSES + 1 - label]
    record[COUNT] = record[WEIGHT] = record[CLASSES] + record[CLASSES + 1]
    return score(node, record, 2) if record[COUNT] else 0


cdef inline double two_class_bound(
    ScoreFunction score, const NodeStatistics* node, const Bracket* bracket
) noexcept nogil:
    # For a concave impurity of two classes. The gain is convex in the left side's weight of each
    # class, so it is highest at a corner of their range.
    cdef double highest = bracket.end_gain + bracket.base
    cdef intp label
    for label in range(2):
        highest = larger(
            corner_score(score, node, bracket.before, bracket.inside, label)
            + corner_score(score, node, bracket.after, bracket.inside, 1 - label),
            highest,
        )
    return highest - bracket.base + rounding_margin(node)


cdef inline double variance_bound(
    ScoreFunction score, const NodeStatistics* node, const Bracket* bracket, intp n_classes,
    double best_inside_score, double cutoff,
) noexcept nogil:
    # For the variance of numeric or one-hot targets.
    cdef double bound = concave_bound(node, bracket, best_inside_score)
    if bound < cutoff:
        return bound
    if n_classes == 2:
        return two_class_bound(score, node, bracket)
    cdef double margin = rounding_margin(node), weight = bracket.inside[WEIGHT]
    cdef double own_loss = margin + best_inside_score - score(node, bracket.inside, n_classes)
    cdef double factor = smaller(
        (weight / bracket.before[WEIGHT] + weight / bracket.after[WEIGHT]) / 4, 1.0
    )
    cdef double root = (
        sqrt(larger(bracket.end_gain, 0.0) + margin) + sqrt(larger(own_loss, 0.0) * factor)
    )
    return smaller(root * root, bound)
