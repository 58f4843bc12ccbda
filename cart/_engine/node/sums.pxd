# Compensated sums over a node's rows. They are so nearly exact that row order does not show.

from libc.math cimport INFINITY

from cart._engine.criteria.criterion cimport TargetScaling, deviation
from cart._engine.node.context cimport Rows
from cart._engine.node.statistics cimport Sum, TargetSums
from cart._utils.common cimport inlined_void, intp, larger, smaller, vectorised_void

cdef enum:
    LANES = 32  # Consecutive rows go to different sums, so that the loop vectorises.

cdef struct LaneSums:
    double rounded[LANES]
    double error[LANES]

cdef struct Lanes:
    LaneSums weight
    LaneSums total
    LaneSums squares
    double low[LANES]
    double high[LANES]


cdef inline void add(Sum* total, double term) noexcept nogil:
    cdef double rounded = total.rounded + term
    cdef double term_part = rounded - total.rounded
    total.error += (total.rounded - (rounded - term_part)) + (term - term_part)
    total.rounded = rounded


cdef inline double result(Sum total) noexcept nogil:
    return total.rounded + total.error


cdef inline void add_to_lane(LaneSums* sums, intp lane, double term) noexcept nogil:
    cdef Sum own = Sum(sums.rounded[lane], sums.error[lane])
    add(&own, term)
    sums.rounded[lane], sums.error[lane] = own.rounded, own.error


cdef inline double join_lanes(const LaneSums* sums, intp n_lanes) noexcept nogil:
    cdef Sum total = Sum(sums.rounded[0], sums.error[0])
    cdef intp lane
    for lane in range(1, n_lanes):
        add(&total, sums.rounded[lane])
        total.error += sums.error[lane]
    return result(total)


cdef inline void add_deviation(
    Lanes* lanes, intp lane, TargetScaling scaling, double target, bint is_weighted, double weight
) noexcept nogil:
    cdef double offset = deviation(scaling, target)
    lanes.low[lane] = smaller(lanes.low[lane], target)
    lanes.high[lane] = larger(lanes.high[lane], target)
    if is_weighted:
        add_to_lane(&lanes.weight, lane, weight)
    add_to_lane(&lanes.total, lane, offset * weight)
    add_to_lane(&lanes.squares, lane, offset * weight * offset)


cdef inline vectorised_void add_to_all_lanes(
    Lanes* lanes, Rows rows, TargetScaling scaling
) noexcept nogil:
    # This leaves out the rows after the last multiple of LANES.
    cdef Lanes own = lanes[0]  # The compiler knows that a copy cannot overlap the targets.
    cdef intp lane
    for _ in range(rows.count // LANES):
        if rows.weights == NULL:
            for lane in range(LANES):
                add_deviation(&own, lane, scaling, rows.targets[lane], False, 1)
        else:
            for lane in range(LANES):
                add_deviation(
                    &own, lane, scaling, rows.targets[lane], True, rows.weights[rows.ids[lane]]
                )
        rows.ids, rows.targets = rows.ids + LANES, rows.targets + LANES
    lanes[0] = own


cdef inline inlined_void sum_in_lanes(
    Rows rows, TargetScaling scaling, intp n_lanes, TargetSums* sums
) noexcept nogil:
    # `n_lanes` is 1 or LANES.
    cdef Lanes lanes
    cdef bint is_weighted = rows.weights != NULL
    cdef intp first = 0, lane, i
    for lane in range(n_lanes):
        lanes.weight.rounded[lane] = lanes.total.rounded[lane] = lanes.squares.rounded[lane] = 0
        lanes.weight.error[lane] = lanes.total.error[lane] = lanes.squares.error[lane] = 0
        lanes.low[lane], lanes.high[lane] = INFINITY, -INFINITY
    if n_lanes > 1:
        add_to_all_lanes(&lanes, rows, scaling)
        first = rows.count - rows.count % LANES
    if is_weighted:
        for i in range(first, rows.count):
            add_deviation(&lanes, 0, scaling, rows.targets[i], True, rows.weights[rows.ids[i]])
    else:
        for i in range(first, rows.count):
            add_deviation(&lanes, 0, scaling, rows.targets[i], False, 1)
    sums.weight = join_lanes(&lanes.weight, n_lanes) if is_weighted else rows.count
    sums.total = join_lanes(&lanes.total, n_lanes)
    sums.squares = join_lanes(&lanes.squares, n_lanes)
    sums.low, sums.high = INFINITY, -INFINITY
    for lane in range(n_lanes):
        sums.low = smaller(lanes.low[lane], sums.low)
        sums.high = larger(lanes.high[lane], sums.high)
