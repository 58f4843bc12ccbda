from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Problem

cpdef enum Strategy:
    AUTOMATIC, HISTOGRAM, SORT, PRESORT

# Node sizes at which the cheapest search changes.
cdef struct Plan:
    intp max_depth
    intp sort_rows  # Up to here, sorting a column once costs less than its histogram.
    intp presort_rows  # Up to here, a level of presorted lists does.


cdef Plan make_plan(
    const Problem* problem, bint is_weighted, double mean_codes, Strategy forced, intp small_rows
) noexcept


cdef inline Strategy strategy_for(const Plan* plan, intp n_rows, intp depth) noexcept nogil:
    # Presorting pays only if the subtree would come to sort its rows anyway.
    cdef intp levels_below = min(plan.max_depth - depth - 1, 30)
    if n_rows <= plan.presort_rows and n_rows >> levels_below <= plan.sort_rows:
        return PRESORT
    return SORT if n_rows <= plan.sort_rows else HISTOGRAM
