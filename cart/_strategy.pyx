"""Which search is cheapest for a node. They all find the same split."""

from cart._presorted cimport MAX_PRESORTED_ROWS
from cart._problem cimport GINI, SQUARED_ERROR

cdef enum:
    MAX_PRESORTED_CELLS = 1 << 21
    # Presorting keeps every column in order, drawn or not.
    MAX_COLUMNS_PER_DRAWN = 12
    EVERY_NODE = 1 << 30


cdef Plan make_plan(
    const Problem* problem, bint is_weighted, double mean_codes, Strategy forced, intp small_rows
) noexcept:
    # A forced strategy takes nodes of over `small_rows` rows, and presorting the rest.
    if forced == HISTOGRAM:
        return Plan(problem.max_depth, small_rows, small_rows)
    if forced != AUTOMATIC:
        return Plan(
            problem.max_depth, EVERY_NODE, small_rows if forced == SORT else MAX_PRESORTED_ROWS
        )

    # Rough costs for one column, in nanoseconds.
    cdef bint is_even = not is_weighted and (
        problem.criterion == SQUARED_ERROR or (problem.criterion == GINI and problem.n_classes == 2)
    )
    cdef double histogram_cost = 100 + mean_codes * (3 + 0.6 * problem.record_width)
    cdef double level_cost_a_row = 0.45 if is_even else 4.0
    cdef double sort_cost_a_row = 8 + level_cost_a_row
    cdef Plan plan = Plan(
        problem.max_depth,
        <intp> (histogram_cost / sort_cost_a_row),
        min(
            <intp> (histogram_cost / level_cost_a_row),
            MAX_PRESORTED_CELLS // problem.n_columns,
            MAX_PRESORTED_ROWS,
        ),
    )
    if problem.n_columns > MAX_COLUMNS_PER_DRAWN * problem.max_features:
        plan.presort_rows = 0
    return plan
