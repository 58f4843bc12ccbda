# Which splits of one column are allowed, and what their gains are measured from.

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt

from cart._engine.criteria.bounds cimport max_excess_sum
from cart._engine.criteria.criterion cimport (
    CLASSES,
    COUNT,
    SUM,
    WEIGHT,
    Bracket,
    NodeStatistics,
    deviation,
)
from cart._engine.node.context cimport COUNT_AS_ERRORS, Config
from cart._engine.node.records cimport bound_gain, score_record
from cart._utils.common cimport TIE_TOLERANCE, intp, larger, smaller

cdef struct Constraints:
    double base  # The score of the rows before they are split.
    # While Gini breaks ties: the gain needed in the fit's own criterion, and its base. Otherwise 0.
    double min_primary_gain
    double primary_base
    # A monotonic constraint, or 0. Both means must be within the bounds, up to the tolerance.
    int direction
    double lowest
    double highest
    double tolerance


cdef inline double target_spread(const NodeStatistics* node) noexcept nogil:
    # The scale against which differences of means or medians count as ties.
    if node.criterion.uses_medians:
        return node.loss / node.weight
    return sqrt(node.squares / node.weight)


cdef inline Constraints constraints_for(
    const Config* config, const NodeStatistics* node, intp column
) noexcept nogil:
    cdef Constraints own = Constraints(
        node.score, node.min_primary_gain, node.primary_score, 0, 0, 0, 0
    )
    if config.monotonic_cst != NULL and config.monotonic_cst[column]:
        own.direction = config.monotonic_cst[column]
        own.tolerance = TIE_TOLERANCE * (1 if config.n_classes else target_spread(node))
        own.tolerance += 4 * DBL_EPSILON * fabs(node.scaling.centre)
        own.lowest = deviation(node.scaling, node.lowest_mean) - own.tolerance
        own.highest = deviation(node.scaling, node.highest_mean) + own.tolerance
    return own


cdef inline double base_without_missing(
    const Config* config, const NodeStatistics* node, double present_score, double missing_weight
) noexcept nogil:
    # The base of a column whose missing rows go to neither side.
    return node.score + missing_weight if config.missing == COUNT_AS_ERRORS else present_score


cdef inline void leave_out_missing(
    Constraints* own, const Config* config, const NodeStatistics* node, const double* present,
    const double* missing,
) noexcept nogil:
    own.base = base_without_missing(
        config, node, score_record(node.criterion, config, node, present), missing[WEIGHT]
    )
    if own.min_primary_gain:
        own.primary_base = score_record(config.criterion, config, node, present)


cdef inline bint are_large_enough(
    const Config* config, const double* left, const double* right
) noexcept nogil:
    return (
        min(left[COUNT], right[COUNT]) >= config.min_samples_leaf
        and min(left[WEIGHT], right[WEIGHT]) >= config.min_weight_leaf
    )


cdef inline double mean_of(const double* record, intp n_classes) noexcept nogil:
    # The mean deviation, or the proportion of the second of two classes.
    return record[CLASSES + 1 if n_classes else SUM] / record[WEIGHT]


cdef inline bint may_be_monotonic(
    const Constraints* own, double left_low, double left_high, double right_low, double right_high
) noexcept nogil:
    # Whether means in these ranges could meet the monotonic constraint.
    if smaller(left_high, right_high) < own.lowest or larger(left_low, right_low) > own.highest:
        return False
    cdef double excess = left_low - right_high if own.direction > 0 else right_low - left_high
    return not excess > own.tolerance


cdef inline bint is_monotonic(const Constraints* own, double left, double right) noexcept nogil:
    return may_be_monotonic(own, left, left, right, right)


cdef inline bint is_allowed(
    const Constraints* own, const Config* config, const NodeStatistics* node, const double* left,
    const double* right,
) noexcept nogil:
    if not are_large_enough(config, left, right):
        return False
    if own.min_primary_gain and own.primary_base + own.min_primary_gain > (
        score_record(config.criterion, config, node, left)
        + score_record(config.criterion, config, node, right)
    ):
        return False
    return not own.direction or is_monotonic(
        own, mean_of(left, config.n_classes), mean_of(right, config.n_classes)
    )


cdef inline (double, double) mean_range(
    const NodeStatistics* node, intp n_classes, const double* outside, const double* inside
) noexcept nogil:
    # The lowest and highest mean of a side that has the rows `outside` and some of those `inside`.
    cdef double weight = outside[WEIGHT], margin, first, last
    if weight == 0:
        return -INFINITY, INFINITY
    if n_classes:
        first = outside[CLASSES + 1] / (weight + inside[CLASSES])
        last = (outside[CLASSES + 1] + inside[CLASSES + 1]) / (weight + inside[CLASSES + 1])
        margin = TIE_TOLERANCE
    else:
        first = outside[SUM] / weight
        last = (outside[SUM] + inside[SUM]) / (weight + inside[WEIGHT])
        margin = max_excess_sum(node, inside) / weight
    return smaller(first, last) - margin, larger(first, last) + margin


cdef inline bint may_be_allowed(
    const Constraints* own, const Config* config, const NodeStatistics* node, Bracket bracket,
    double* spare,
) noexcept nogil:
    # Whether some split inside a bin could be allowed.
    if own.min_primary_gain:
        bracket.base, bracket.outer_gain, bracket.end_gain = own.primary_base, INFINITY, INFINITY
        if bound_gain(config.criterion, config, node, &bracket, -INFINITY, spare) < (
            own.min_primary_gain
        ):
            return False
    if not own.direction:
        return True
    cdef (double, double) left = mean_range(node, config.n_classes, bracket.before, bracket.inside)
    cdef (double, double) right = mean_range(node, config.n_classes, bracket.after, bracket.inside)
    return may_be_monotonic(own, left[0], left[1], right[0], right[1])
