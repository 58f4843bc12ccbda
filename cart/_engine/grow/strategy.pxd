# Which search is cheapest for a node of each size. They all find the same split.

from cart._engine.node.context cimport Config, Context
from cart._utils.common cimport intp

cdef enum:
    MAX_PRESORTED_ROWS = 65535  # A row's rank and index each take 16 bits.
    MAX_PRESORTED_VALUES = 1 << 21
    MAX_COLUMNS_PER_DRAWN = 12  # Presorting keeps every column in order, drawn or not.
    EVERY_NODE = 1 << 30

cdef enum Strategy:
    PRESORT, SORT, HISTOGRAM

# The node sizes at which the cheapest search changes.
cdef struct Plan:
    intp max_depth
    intp sort_rows  # Up to here, sorting a column costs less than its histogram.
    intp presort_rows  # Up to here, scanning and partitioning its presorted list does.


cdef inline Plan make_plan(Context context, double mean_codes, str forced, intp small_rows):
    # A forced strategy takes the nodes of over `small_rows` rows, and presorting takes the rest.
    cdef const Config* config = &context.config
    cdef intp most_presorted = min(MAX_PRESORTED_VALUES // config.n_columns, MAX_PRESORTED_ROWS)
    cdef Plan plan = Plan(config.max_depth, EVERY_NODE, most_presorted)
    if forced == "histogram":
        plan.sort_rows = plan.presort_rows = small_rows
    elif forced == "sort":
        plan.presort_rows = small_rows
    elif forced is None and config.criterion.upper_bound != NULL:
        compare_costs(&plan, config, context.weights != NULL, mean_codes)
    if forced is None and config.n_columns > MAX_COLUMNS_PER_DRAWN * config.max_features:
        plan.presort_rows = 0
    if context.table.is_csc or config.random_splits:
        plan.sort_rows, plan.presort_rows = EVERY_NODE, 0
    if config.criterion.uses_medians:
        plan.sort_rows = EVERY_NODE
    return plan


cdef inline void compare_costs(
    Plan* plan, const Config* config, bint is_weighted, double mean_codes
) noexcept:
    # These are rough costs for one column, in nanoseconds.
    cdef double histogram_cost = 100 + mean_codes * (3 + 0.6 * config.record_width)
    cdef double presorted_row_cost = 4.0 * config.n_outputs
    if not is_weighted and config.outputs == NULL:  # The unweighted scan may apply.
        if config.criterion.is_variance:
            presorted_row_cost = 0.45 if config.n_classes <= 2 else 0.9
        elif config.criterion.weighs_classes and config.n_classes == 2:
            presorted_row_cost = 0.45
    plan.sort_rows = <intp> (histogram_cost / (8 + presorted_row_cost))
    plan.presort_rows = min(<intp> (histogram_cost / presorted_row_cost), plan.presort_rows)


cdef inline Strategy strategy_for(const Plan* plan, intp n_rows, intp depth) noexcept nogil:
    # Presorting pays only if the subtree is deep enough to reach nodes that would sort anyway.
    cdef intp depth_below = min(plan.max_depth - depth - 1, 30)
    if n_rows <= plan.presort_rows and n_rows >> depth_below <= plan.sort_rows:
        return PRESORT
    return SORT if n_rows <= plan.sort_rows else HISTOGRAM
