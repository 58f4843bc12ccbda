"""Partitions the rows of a large node in parallel, keeping their order.

One pass marks each row's side in the top bit of its id, and a second moves the rows. After a
histogram search the codes decide most rows, and X is read only in the bins beside the threshold.
"""

from libc.math cimport NAN
from libc.stdint cimport uint32_t
from libc.string cimport memchr

from cart._engine.data.binning cimport ColumnBins
from cart._engine.search.best_split cimport SIDES_AT_ONCE, find_sides
from cart._tree cimport UNDECIDED, side_of
from cart._utils.common cimport larger, prefetch, select, smaller
from cart._utils.thread_pool cimport ThreadWorker, poll

cdef enum:
    SIDE_BIT = 31
    MIN_BLOCK_ROWS = 1 << 15
    ROWS_AHEAD = 160


cdef class Partitioner(FitWorker):
    def __cinit__(self, context, Bins bins):
        self.bins = bins

    cdef intp partition(
        self, const Split* split, Rule rule, const uint8_t* sides, Rows rows, Rows destination,
        Neighbours* neighbours,
    ) except -1 nogil:
        # See NodeStep.partition. The ids in `rows` cannot be used afterwards.
        cdef intp n_blocks = max(1, min(MAX_BLOCKS, rows.count // MIN_BLOCK_ROWS)), index
        cdef intp n_left = rows.count, n_right_before = 0
        cdef RowBlock* block
        self.rows, self.destination, self.sides = rows, destination, sides
        self.column, self.rule = split.column, rule
        self.uses_codes = sides == NULL and split.low_bin >= 0
        if self.uses_codes:
            find_code_sides(self, split, neighbours)
        for index in range(n_blocks):
            self.blocks[index] = RowBlock(
                rows.count * index // n_blocks, rows.count * (index + 1) // n_blocks, 0,
                neighbours[0], 0, 0,
            )
        self.is_marking = True
        self.run_tasks(n_blocks, 2.0 * rows.count)

        for index in range(n_blocks):
            n_left -= self.blocks[index].n_right
        for index in range(n_blocks):
            block = &self.blocks[index]
            block.left_start = block.first - n_right_before
            block.right_start = n_left + n_right_before
            n_right_before += block.n_right
            neighbours.low = larger(neighbours.low, block.neighbours.low)
            neighbours.high = smaller(neighbours.high, block.neighbours.high)
        self.is_marking = False
        self.run_tasks(n_blocks, 2.0 * rows.count)
        return n_left

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        cdef RowBlock* block = &(<Partitioner> owner).blocks[task]
        if (<Partitioner> owner).is_marking:
            block[0] = mark_rows(<Partitioner> owner, block[0])
        else:
            move_rows((<Partitioner> owner).rows, (<Partitioner> owner).destination, block[0])
        return poll(self, block.end - block.first)


cdef void find_code_sides(
    Partitioner self, const Split* split, Neighbours* neighbours
) noexcept nogil:
    cdef const ColumnBins* bins = &self.bins.columns[split.column]
    cdef int code
    for code in range(bins.n_bins):
        self.code_sides[code] = side_of(self.rule, bins.edges[code])
    self.code_sides[bins.n_bins] = side_of(self.rule, NAN)
    if split.missing_alone:
        return
    # The bins that hold the neighbours have to be read, unless they can hold only one value.
    if bins.is_single[split.low_bin]:
        neighbours.low = bins.edges[split.low_bin]
    else:
        self.code_sides[split.low_bin] = UNDECIDED
    if bins.is_single[split.high_bin]:
        neighbours.high = bins.edges[split.high_bin]
    else:
        self.code_sides[split.high_bin] = UNDECIDED


cdef inline intp mark_ids(uint32_t* ids, const uint8_t* sides, intp count) noexcept nogil:
    # Returns how many go right.
    cdef int n_right = 0
    cdef intp i
    for i in range(count):
        ids[i] |= <uint32_t> sides[i] << SIDE_BIT
        n_right += sides[i]
    return n_right


cdef RowBlock mark_rows(Partitioner self, RowBlock block) noexcept nogil:
    cdef uint8_t sides[SIDES_AT_ONCE]
    cdef uint32_t* ids
    cdef intp first = block.first, count
    if self.sides != NULL:
        block.n_right = mark_ids(
            self.rows.ids + block.first, self.sides + block.first, block.end - block.first
        )
        return block
    while first < block.end:
        ids, count = self.rows.ids + first, min(<intp> SIDES_AT_ONCE, block.end - first)
        if self.uses_codes:
            find_sides_by_code(
                self, ids, count, min(block.end - first - count, <intp> ROWS_AHEAD), sides,
                &block.neighbours,
            )
        else:
            find_sides(
                &self.config.columns[self.column], self.rule, ids, count, sides, &block.neighbours
            )
        block.n_right += mark_ids(ids, sides, count)
        first += count
    return block


cdef inline void find_sides_by_code(
    Partitioner self, const uint32_t* ids, intp count, intp ahead, uint8_t* sides,
    Neighbours* neighbours,
) noexcept nogil:
    cdef const uint8_t* codes = self.bins.codes + self.column
    cdef intp stride = self.bins.stride, n_undecided = 0, i
    cdef uint32_t undecided[SIDES_AT_ONCE]
    cdef uint32_t undecided_ids[SIDES_AT_ONCE]
    cdef uint8_t undecided_sides[SIDES_AT_ONCE]
    for i in range(count):
        prefetch(codes + ids[i + ahead] * stride)
        sides[i] = self.code_sides[codes[ids[i] * stride]]
    cdef const uint8_t* found = <const uint8_t*> memchr(sides, UNDECIDED, count)
    while found != NULL:
        undecided[n_undecided], undecided_ids[n_undecided] = found - sides, ids[found - sides]
        n_undecided += 1
        found = <const uint8_t*> memchr(found + 1, UNDECIDED, sides + count - found - 1)
    find_sides(
        &self.config.columns[self.column], self.rule, undecided_ids, n_undecided, undecided_sides,
        neighbours,
    )
    for i in range(n_undecided):
        sides[undecided[i]] = undecided_sides[i]


cdef void move_rows(Rows rows, Rows destination, RowBlock block) noexcept nogil:
    cdef intp left = block.left_start, right = block.right_start, side, slot, i
    for i in range(block.first, block.end):
        side = rows.ids[i] >> SIDE_BIT
        slot = select(side, right, left)
        destination.ids[slot] = rows.ids[i] & ~(1U << SIDE_BIT)
        destination.targets[slot] = rows.targets[i]
        left, right = left + 1 - side, right + side
