# The loop that scores one side of every split of some sorted rows, as the side grows row by row.
#
# A criterion gets its own copy of the loop by calling `sweep_sides` with three functions, which the
# compiler inlines. A side is only ever added to. Subtracting it from the node's total would cancel
# when weights differ by many orders of magnitude.

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from cart._engine.criteria.criterion cimport (
    CLASSES,
    COUNT,
    SUM,
    WEIGHT,
    NodeStatistics,
    Sweep,
    add_records,
    add_target,
    weight_of,
)
from cart._engine.data.sorting cimport entry_t, index_of
from cart._utils.common cimport inlined_void, intp, rarely, select

# The rows on one side of a split, with running totals from which a score takes constant time.
cdef struct Side:
    double* record
    intp n_classes
    double weight
    double total  # For regression, the sum of deviations. For classes, the criterion defines it.
    # The weight of the node's majority class is kept apart, since it could swamp the others.
    double majority
    double minority

ctypedef Side (*StartSide)(const NodeStatistics*, const double*, intp) noexcept nogil
ctypedef void (*AddRow)(const NodeStatistics*, Side*, double, double) noexcept nogil
ctypedef double (*ScoreSide)(const NodeStatistics*, Side) noexcept nogil


cdef inline Side start_side(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    if n_classes:
        return Side(
            <double*> record, n_classes, record[WEIGHT], 0, record[CLASSES + node.majority], 0
        )
    return Side(<double*> record, 0, record[WEIGHT], record[SUM], 0, 0)


cdef inline void add_to_side_record(
    const NodeStatistics* node, Side* side, double target, double weight
) noexcept nogil:
    # The AddRow of a criterion that scores `side.record` itself.
    add_target(node, side.record, side.n_classes, target, weight)
    side.weight, side.total = side.weight + weight, side.record[SUM]


cdef inline double is_minority(const NodeStatistics* node, double target) noexcept nogil:
    return select(<intp> target == node.majority, 0, 1)


cdef inline void add_weight(
    const NodeStatistics* node, Side* side, double target, double weight
) noexcept nogil:
    # Multiplying by 0 or 1 avoids a branch that would often be mispredicted.
    cdef double minority_weight = weight * is_minority(node, target)
    side.weight += weight
    side.minority += minority_weight
    side.majority += weight - minority_weight


cdef inline inlined_void sweep_entries(
    const NodeStatistics* statistics, const Sweep* sweep, const entry_t* entries, StartSide start,
    AddRow add_row, ScoreSide score,
) noexcept nogil:
    # A score is minus infinity where the side would be too small for a leaf.
    cdef NodeStatistics node = statistics[0]  # Copies can stay in registers.
    cdef const double* outputs = sweep.outputs
    cdef const double* targets = sweep.rows.targets
    cdef const double* weights = sweep.rows.weights
    cdef double min_weight = sweep.min_weight, target
    cdef intp count = sweep.rows.n_present, zeros_index = sweep.rows.zeros_index, i, row
    cdef intp n_missing = sweep.rows.n_missing if sweep.with_missing else 0
    cdef intp step = -1 if sweep.from_right else 1, rows_needed = sweep.min_rows - n_missing
    cdef intp offset = sweep.output * sweep.width
    cdef double* scores = sweep.scores + (count if sweep.from_right else 0)
    cdef const entry_t* entry = entries + (count - 1 if sweep.from_right else 0)
    cdef Side side = Side(sweep.record, sweep.n_classes, 0, 0, 0, 0)
    if sweep.start != NULL:
        memcpy(side.record, sweep.start + offset, sweep.width * sizeof(double))
        side = start(&node, side.record, side.n_classes)
        rows_needed -= <intp> sweep.start[COUNT]

    for i in range(-n_missing, count + 1):
        if i < 0:
            row = index_of(entries[count - 1 - i])
        else:
            if i < rows_needed or side.weight < min_weight:
                scores[i * step] = -INFINITY
            else:
                scores[i * step] = score(&node, side)
            if i == count:
                break
            row = index_of(entry[i * step])

        if entry_t is uint64_t and rarely(row == zeros_index):
            side.record[WEIGHT] = side.weight
            if not side.n_classes:
                side.record[SUM] = side.total
            add_records(side.record, side.record, sweep.rows.zeros_record + offset, sweep.width)
            side = start(&node, side.record, side.n_classes)
            rows_needed -= <intp> sweep.rows.zeros_record[COUNT] - 1
        else:
            target = targets[row]
            if outputs != NULL:
                target = outputs[<intp> target * sweep.n_outputs + sweep.output]
            add_row(&node, &side, target, weight_of(weights, row))


cdef inline inlined_void sweep_sides(
    const NodeStatistics* node, const Sweep* sweep, StartSide start, AddRow add_row, ScoreSide score
) noexcept nogil:
    if sweep.rows.entries != NULL:
        sweep_entries(node, sweep, sweep.rows.entries, start, add_row, score)
    else:
        sweep_entries(node, sweep, sweep.rows.short_entries, start, add_row, score)
