"""Which search is cheapest for a node. They all find the same split."""

from cart._engine.grow.presorted cimport MAX_PRESORTED_ROWS
from cart._engine.criteria.problem cimport ABSOLUTE_ERROR, CHI_SQUARE, GINI, LEARN, SQUARED_ERROR

cdef enum:
    MAX_PRESORTED_CELLS = 1 << 21
    # Presorting keeps every column in order, drawn or not.
    MAX_COLUMNS_PER_DRAWN = 12
    EVERY_NODE = 1 << 30


cdef Plan make_plan(
    const Problem* problem, bint is_weighted, double mean_codes, Strategy forced, intp small_rows
) noexcept:
    cdef intp most_presorted = min(MAX_PRESORTED_CELLS // problem.n_columns, MAX_PRESORTED_ROWS)
    cdef Plan plan = Plan(problem.max_depth, EVERY_NODE, most_presorted)
    # A forced strategy takes nodes of over `small_rows` rows, and presorting the rest.
    if forced == HISTOGRAM:
        plan.sort_rows = plan.presort_rows = small_rows
    elif forced == SORT:
        plan.presort_rows = small_rows
    elif forced == AUTOMATIC and problem.criterion != ABSOLUTE_ERROR:
        weigh_costs(&plan, problem, is_weighted, mean_codes)

    cdef bint is_sparse = problem.columns.stored_rows != NULL
    if is_sparse or problem.cuts_at_random or problem.criterion == ABSOLUTE_ERROR:
        plan.sort_rows = EVERY_NODE
    if is_sparse or problem.cuts_at_random or problem.gaps != LEARN or problem.max_p_value:
        plan.presort_rows = 0
    return plan


cdef void weigh_costs(
    Plan* plan, const Problem* problem, bint is_weighted, double mean_codes
) noexcept:
    # Rough costs for one column, in nanoseconds.
    cdef double histogram_cost = 100 + mean_codes * (3 + 0.6 * problem.record_width)
    cdef double level_cost_a_row = 4.0 * problem.n_outputs
    if not is_weighted and problem.outputs == NULL:  # See _even_scan.pyx.
        if problem.criterion == SQUARED_ERROR or (
            problem.criterion in (GINI, CHI_SQUARE) and problem.n_classes == 2
        ):
            level_cost_a_row = 0.45
        elif problem.criterion == GINI:
            level_cost_a_row = 0.9
    cdef double sort_cost_a_row = 8 + level_cost_a_row
    plan.sort_rows = <intp> (histogram_cost / sort_cost_a_row)
    plan.presort_rows = min(<intp> (histogram_cost / level_cost_a_row), plan.presort_rows)
    if problem.n_columns > MAX_COLUMNS_PER_DRAWN * problem.max_features:
        plan.presort_rows = 0
