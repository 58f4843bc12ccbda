"""Parts a large node's rows by its split, keeping their order, and finds the exact cut.

One pass marks each row's side in the top bit of its id, and a second moves the rows. Codes
settle most rows. Values are read only in the bins next to the cut, which hold its neighbours.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memchr

from cart._engine.data.binning cimport ColumnBins
from cart._input.table cimport Column
from cart._utils.common cimport either, larger, prefetch, smaller
from cart._engine.data.grid cimport N_CODES
from cart._engine.search.categorical.levels cimport RIGHT, UNSETTLED
from cart._engine.grow.sides cimport SIDES_AT_ONCE, Neighbours, cut_of, find_sides

cdef enum:
    MIN_SLAB_ROWS = 1 << 15
    MAX_SLABS = 64
    ROWS_AHEAD = 160

cdef struct Slab:
    intp first
    intp end
    intp n_right
    Neighbours neighbours
    intp left_start
    intp right_start

cdef struct Job:
    void* team
    const Column* column
    const Split* split  # NULL if the rows are marked already.
    const uint8_t* level_sides
    Rows rows
    Rows destination
    const uint8_t* codes  # NULL to read every value.
    intp stride
    uint8_t sides[N_CODES]
    Slab slabs[MAX_SLABS]


cdef inline int mark_ids(uint32_t* ids, const uint8_t* sides, intp count) noexcept nogil:
    # Returns how many go right.
    cdef int n_right = 0
    cdef intp i
    for i in range(count):
        ids[i] |= <uint32_t> sides[i] << SIDE_BIT
        n_right += sides[i] & RIGHT
    return n_right


cdef inline intp mark_by_code(
    const Job* job, Slab* slab, intp first, intp end, uint32_t* unsettled
) noexcept nogil:
    cdef uint32_t* ids = job.rows.ids + first
    cdef const uint8_t* codes = job.codes
    cdef intp stride = job.stride, count = end - first, n_unsettled = 0, i
    cdef intp ahead = min(slab.end - end, <intp> ROWS_AHEAD)
    cdef uint8_t sides[SIDES_AT_ONCE]
    cdef const uint8_t* found = sides
    if codes == NULL:
        for i in range(count):
            unsettled[i] = first + i
        return count
    for i in range(count):
        prefetch(codes + ids[i + ahead] * stride)
        sides[i] = job.sides[codes[ids[i] * stride]]
    slab.n_right += mark_ids(ids, sides, count)
    while True:
        found = <const uint8_t*> memchr(found, UNSETTLED, sides + count - found)
        if found == NULL:
            return n_unsettled
        unsettled[n_unsettled] = first + (found - sides)
        n_unsettled, found = n_unsettled + 1, found + 1


cdef inline void mark_by_value(
    const Job* job, Slab* slab, const uint32_t* unsettled, intp count
) noexcept nogil:
    cdef uint32_t ids[SIDES_AT_ONCE]
    cdef uint8_t sides[SIDES_AT_ONCE]
    cdef intp n_right = 0, i
    for i in range(count):
        ids[i] = job.rows.ids[unsettled[i]]
    find_sides(
        job.column, job.split, job.level_sides, not job.split.missing_left, ids, count, sides,
        &slab.neighbours,
    )
    for i in range(count):
        job.rows.ids[unsettled[i]] |= <uint32_t> sides[i] << SIDE_BIT
        n_right += sides[i]
    slab.n_right += n_right


cdef int mark(void* context, intp index, int worker) except -1 nogil:
    cdef Job* job = <Job*> context
    cdef Slab slab = job.slabs[index]
    cdef uint32_t unsettled[SIDES_AT_ONCE]
    cdef intp first = slab.first, count
    while first < slab.end and job.split == NULL:
        slab.n_right += job.rows.ids[first] >> SIDE_BIT
        first += 1
    while first < slab.end:
        count = mark_by_code(job, &slab, first, min(first + SIDES_AT_ONCE, slab.end), unsettled)
        mark_by_value(job, &slab, unsettled, count)
        first += SIDES_AT_ONCE
    job.slabs[index] = slab
    return (<Team> job.team).checkpoint(worker, slab.end - slab.first)


cdef int move(void* context, intp index, int worker) except -1 nogil:
    cdef Job* job = <Job*> context
    cdef Slab slab = job.slabs[index]
    cdef Rows rows = job.rows, destination = job.destination
    cdef intp left = slab.left_start, right = slab.right_start, side, slot, i
    for i in range(slab.first, slab.end):
        side = rows.ids[i] >> SIDE_BIT
        slot = either(side, left, right)
        destination.ids[slot] = rows.ids[i] & ~(1U << SIDE_BIT)
        destination.targets[slot] = rows.targets[i]
        left += 1 - side
        right += side
    return (<Team> job.team).checkpoint(worker, slab.end - slab.first)


cdef void settle_codes(Job* job, const ColumnBins* bins, double* low, double* high) noexcept nogil:
    cdef const Split* split = job.split
    cdef int code
    for code in range(bins.n_bins):
        job.sides[code] = code > split.low_bin
    job.sides[bins.n_bins] = not split.missing_left
    if split.missing_alone:
        return
    if bins.is_single[split.low_bin]:
        low[0] = bins.edges[split.low_bin]
    else:
        job.sides[split.low_bin] = UNSETTLED
    if bins.is_single[split.high_bin]:
        high[0] = bins.edges[split.high_bin]
    else:
        job.sides[split.high_bin] = UNSETTLED


cdef intp partition(
    const Problem* problem, Bins bins, Team team, int worker, const Split* split,
    const uint8_t* level_sides, Rows rows, Rows destination, Cut* cut,
) except -1 nogil:
    # Returns how many rows go left. The ids in `rows` are spoiled. With no split, they are
    # marked already.
    cdef intp n_slabs = max(1, min(MAX_SLABS, rows.count // MIN_SLAB_ROWS)), index
    cdef intp n_left = rows.count, right_so_far = 0
    cdef Neighbours near = Neighbours(-INFINITY, INFINITY)
    cdef Slab* slab
    cdef Job job
    job.team, job.split, job.level_sides = <void*> team, split, level_sides
    job.rows, job.destination, job.codes, job.stride = rows, destination, NULL, 0
    if split != NULL:
        job.column = &problem.columns[split.column]
        if split.low_bin >= 0 and not split.n_categories:
            job.codes, job.stride = bins.codes + split.column, bins.stride
            settle_codes(&job, &bins.columns[split.column], &near.low, &near.high)
    for index in range(n_slabs):
        slab = &job.slabs[index]
        slab.first, slab.end = rows.count * index // n_slabs, rows.count * (index + 1) // n_slabs
        slab.n_right, slab.neighbours = 0, near

    team.run(mark, &job, n_slabs, worker, 2.0 * rows.count)
    for index in range(n_slabs):
        n_left -= job.slabs[index].n_right
    for index in range(n_slabs):
        slab = &job.slabs[index]
        slab.left_start, slab.right_start = slab.first - right_so_far, n_left + right_so_far
        right_so_far += slab.n_right
        near.low = larger(near.low, slab.neighbours.low)
        near.high = smaller(near.high, slab.neighbours.high)
    team.run(move, &job, n_slabs, worker, 2.0 * rows.count)
    if split != NULL:
        cut[0] = cut_of(problem, split, near)
    return n_left
