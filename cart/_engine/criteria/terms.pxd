# The terms on which one column's cuts compete: what a gain is measured from, and which cuts
# are allowed.

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt

from cart._utils.common cimport intp, larger, smaller
from cart._engine.criteria.impurity cimport COUNT, WEIGHT, score_record
from cart._engine.criteria.problem cimport (
    ABSOLUTE_ERROR,
    ERROR_RATE,
    FORFEIT,
    MEAN,
    Place,
    Problem,
    Summary,
    deviation,
    tie_width,
)

cdef struct Terms:
    double base  # The score of the rows before the cut.
    # While Gini breaks the error rate's ties, the least gain in that, and its base. Else 0.
    double min_error_gain
    double error_base
    # A monotonic constraint, or 0. The sides' means must be within the limits, but for rounding.
    int direction
    double lowest
    double highest
    double slack


cdef inline Terms terms_for(
    const Problem* problem, const Summary* node, intp column
) noexcept nogil:
    cdef Terms terms = Terms(node.score, node.min_error_gain, node.error_score, 0, 0, 0, 0)
    if problem.directions != NULL and problem.directions[column]:
        terms.direction, terms.slack = problem.directions[column], tie_width()
        if node.criterion == ABSOLUTE_ERROR:
            terms.slack *= node.loss / node.weight
        elif not problem.n_classes:
            terms.slack *= sqrt(node.squares / node.weight)
        terms.slack += 4 * DBL_EPSILON * fabs(node.frame.centre)
        terms.lowest = deviation(node.frame, node.place.lowest) - terms.slack
        terms.highest = deviation(node.frame, node.place.highest) + terms.slack
    return terms


cdef inline void leave_out(
    Terms* terms, const Problem* problem, const Summary* node, double present_score,
    double present_error_score, double missing_weight,
) noexcept nogil:
    # For a column whose missing rows go to neither side.
    terms.base = node.score + missing_weight if problem.gaps == FORFEIT else present_score
    terms.error_base = present_error_score


cdef inline void leave_out_records(
    Terms* terms, const Problem* problem, const Summary* node, const double* present,
    const double* missing,
) noexcept nogil:
    leave_out(
        terms, problem, node, score_record(node.criterion, problem, node, present),
        score_record(ERROR_RATE, problem, node, present) if terms.min_error_gain else 0,
        missing[WEIGHT],
    )


cdef inline bint are_leaves(
    const Problem* problem, const double* left, const double* right
) noexcept nogil:
    return (
        min(left[COUNT], right[COUNT]) >= problem.min_leaf_rows
        and min(left[WEIGHT], right[WEIGHT]) >= problem.min_leaf_weight
    )


cdef inline bint may_keep_order(
    const Terms* terms, double left_low, double left_high, double right_low, double right_high
) noexcept nogil:
    # Whether means in these ranges could meet the monotonic constraint.
    if smaller(left_high, right_high) < terms.lowest or larger(left_low, right_low) > terms.highest:
        return False
    cdef double excess = left_low - right_high if terms.direction > 0 else right_low - left_high
    return not excess > terms.slack


cdef inline bint keeps_order(const Terms* terms, double left, double right) noexcept nogil:
    return may_keep_order(terms, left, left, right, right)


cdef inline bint is_allowed(
    const Terms* terms, const Problem* problem, const Summary* node, const double* left,
    const double* right,
) noexcept nogil:
    if not are_leaves(problem, left, right):
        return False
    if terms.min_error_gain and terms.error_base + terms.min_error_gain > (
        score_record(ERROR_RATE, problem, node, left)
        + score_record(ERROR_RATE, problem, node, right)
    ):
        return False
    return not terms.direction or keeps_order(
        terms, score_record(MEAN, problem, node, left), score_record(MEAN, problem, node, right)
    )


cdef inline void share_out_limits(
    const Problem* problem, intp column, Place* left, Place* right, double left_mean,
    double right_mean,
) noexcept nogil:
    # Below a constrained cut, neither child's predictions may pass the middle of the two.
    if problem.directions == NULL or not problem.directions[column]:
        return
    cdef double middle = smaller(larger(left_mean / 2 + right_mean / 2, left.lowest), left.highest)
    if problem.directions[column] > 0:
        left.highest = right.lowest = middle
    else:
        left.lowest = right.highest = middle
