# Which side of a split some values go to.

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint8_t, uint32_t

from cart._input.table cimport Column, Cut, cut_between, make_cut, read_rows
from cart._utils.common cimport intp, larger, smaller
from cart._engine.search.contest cimport Split
from cart._engine.criteria.problem cimport Problem

cdef enum:
    SIDES_AT_ONCE = 1024

# The highest value seen to go left, and the lowest seen to go right.
cdef struct Neighbours:
    double low
    double high


cdef inline void find_sides(
    const Column* column, const Split* split, const uint8_t* level_sides, uint8_t missing_side,
    const uint32_t* ids, intp count, uint8_t* sides, Neighbours* neighbours,
) noexcept nogil:
    cdef double values[SIDES_AT_ONCE]
    cdef double limit = split.limit, low = neighbours.low, high = neighbours.high, value
    cdef intp size, i
    while count > 0:
        size = min(count, <intp> SIDES_AT_ONCE)
        read_rows(column, ids, size, values)
        if split.n_categories:
            for i in range(size):
                sides[i] = level_sides[<intp> larger(values[i], 0.0)]
                sides[i] = sides[i] if values[i] == values[i] else missing_side
        else:
            for i in range(size):
                value = values[i]
                sides[i] = (value > limit) + (value != value) * missing_side
            for i in range(size):
                value = values[i]
                low = larger(value if value <= limit else -INFINITY, low)
                high = smaller(value if value > limit else INFINITY, high)
        ids += size
        sides += size
        count -= size
    neighbours[0] = Neighbours(low, high)


cdef inline Cut cut_of(
    const Problem* problem, const Split* split, Neighbours neighbours
) noexcept nogil:
    cdef const Column* column = &problem.columns[split.column]
    if split.n_categories:
        return make_cut(NAN, 0, 0)
    if split.missing_alone:
        return make_cut(INFINITY, 0, 0)
    if problem.cuts_at_random and column.ranked_values == NULL:
        return make_cut(
            split.limit, 0,
            larger(smaller(split.limit - neighbours.low, neighbours.high - split.limit), 0.0),
        )
    return cut_between(column, neighbours.low, neighbours.high)
