"""Sends rows down a tree, many abreast and without branches.

One row's next step waits on its last, but the steps of different rows overlap. A row that meets
something rare stops there, and is taken on alone by `_exact_walk`.
"""

cimport numpy as cnp
from libc.stdint cimport (
    int8_t,
    int16_t,
    int32_t,
    int64_t,
    uint8_t,
    uint16_t,
    uint32_t,
    uint64_t,
)
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from cart._input cimport table as _columns
from cart._input.table cimport Table, cell_t, load_cell, read_range, read_rows
from cart._utils.common cimport either, intp, larger, parts_of, prefetch, rarely
from cart._model.router cimport (
    FLAG_BITS,
    LEVELS,
    NO_GAPS,
    NUMBERS,
    TIES_AND_SURROGATES,
    Care,
    Router,
    Step,
    bits_of,
    from_bits,
)
from cart._utils.thread_pool cimport Team
from cart._utils.buffers cimport allocate

import numpy as np

cnp.import_array()

cdef extern from "<math.h>":
    # Both come from one instruction, unlike the operators.
    bint isunordered(double first, double second) noexcept nogil
    bint islessequal(double first, double second) noexcept nogil

cdef enum:
    BLOCK_ROWS = 128
    MAX_FETCHED_ROW_BYTES = 384
    TASK_BLOCKS = 64  # Fewer, where each row gets a long answer.
    CACHE_LINE = 64
    MAX_SPREAD_BYTES = 1 << 15  # Of sparse rows, spread out to be walked.
    SPREAD_AT_ONCE = 1024

cdef struct Cells:
    intp row_stride
    intp column_stride

# The rows of a block that have not yet reached a leaf.
cdef struct Lanes:
    intp count
    uint32_t places[BLOCK_ROWS]
    uint32_t rows[BLOCK_ROWS]
    intp offsets[BLOCK_ROWS]  # Of the rows, in bytes.
    const char* later  # What to fetch meanwhile.
    intp later_stride

cdef struct Job:
    void* router
    void* table
    void* team
    const Step* steps
    intp task_rows
    # Whether a value and a threshold that are equal as floats may differ in truth.
    bint checks_ties
    Care care
    const char* payloads
    intp payload_size
    char* output


cdef inline bint walk(
    Care care, const Job* job, const cell_t* first, Cells cells, Lanes* lanes
) noexcept nogil:
    # Takes each lane two steps further. Returns False, with the lanes spoiled, if it needs
    # more care.
    cdef const Step* steps = job.steps
    cdef const uint8_t* tables = (<Router> job.router).tables
    cdef bint checks_ties = job.checks_ties
    cdef const char* row
    cdef const Step* step
    cdef double value
    cdef uint64_t entry
    cdef size_t place, word, side
    cdef intp lane
    for lane in range(lanes.count):
        place, row = lanes.places[lane], <const char*> first + lanes.offsets[lane]
        prefetch(lanes.later + lane * lanes.later_stride)
        for _ in range(2):
            step = &steps[place]
            word = step.feature_and_flags
            value = load_cell(<const cell_t*> (row + (word >> FLAG_BITS) * cells.column_stride))
            if care == NO_GAPS:
                if rarely(isunordered(value, step.threshold)):
                    return False
                place = step.left + <size_t> (not islessequal(value, step.threshold))
                continue
            side = (value > step.threshold) + (word & (value != value))
            if care == TIES_AND_SURROGATES:
                side |= word >> 1 & 2 * (value != value)
                side |= 2 * (checks_ties & (value == step.threshold))
            if care == NUMBERS:
                place = step.left + side
            else:
                entry = <uint64_t> bits_of(step.threshold) + bits_of(value)
                side |= tables[entry & -<int64_t> (word >> 1 & 1)]
                place = either(side >> 1, step.left + side, place)
        lanes.places[lane] = place
        prefetch(steps + place)
    return True


cdef bint walk_with_care(
    const Job* job, const cell_t* first, Cells cells, Lanes* lanes
) noexcept nogil:
    # Constants give each case its own loop.
    if job.care == TIES_AND_SURROGATES:
        return walk(TIES_AND_SURROGATES, job, first, cells, lanes)
    if job.care == LEVELS:
        return walk(LEVELS, job, first, cells, lanes)
    if job.care == NUMBERS:
        return walk(NUMBERS, job, first, cells, lanes)
    if cells.column_stride == sizeof(cell_t):
        return walk(NO_GAPS, job, first, Cells(0, sizeof(cell_t)), lanes)
    return walk(NO_GAPS, job, first, cells, lanes)


cdef void drop_arrivals(const Step* steps, Lanes* lanes, uint32_t* places) noexcept nogil:
    # Notes each row's place, and keeps the lanes that are still on their way.
    cdef intp n_kept = 0, lane
    cdef uint32_t place, row
    for lane in range(lanes.count):
        place, row = lanes.places[lane], lanes.rows[lane]
        lanes.places[n_kept], lanes.rows[n_kept] = place, row
        lanes.offsets[n_kept] = lanes.offsets[lane]
        n_kept += (steps[place].left != place) & (places[row] != place)
        places[row] = place
    lanes.count = n_kept


cdef void walk_block(
    Job* job, const cell_t* first, Cells cells, intp count, uint32_t* places
) noexcept nogil:
    cdef intp depth = 0, usual_depth = (<Router> job.router).usual_depth, lane
    cdef Lanes lanes
    # The next block is fetched a little with each step, so that the wait overlaps the work.
    lanes.count, lanes.later, lanes.later_stride = count, <const char*> first, 0
    if 0 < cells.row_stride <= MAX_FETCHED_ROW_BYTES and cells.column_stride == sizeof(cell_t):
        lanes.later += count * cells.row_stride
        lanes.later_stride = min(parts_of(2 * cells.row_stride, usual_depth), <intp> CACHE_LINE)
    for lane in range(count):
        lanes.places[lane] = places[lane] = 0
        lanes.rows[lane], lanes.offsets[lane] = lane, lane * cells.row_stride
    while lanes.count:
        if not walk_with_care(job, first, cells, &lanes):
            job.care = NUMBERS
            walk_block(job, first, cells, count, places)
            return
        lanes.later += count * lanes.later_stride
        depth += 2
        if depth >= (<Router> job.router).exact.max_depth and lanes.count == count:
            memcpy(places, lanes.places, count * sizeof(uint32_t))
            return
        if depth >= usual_depth:
            lanes.later_stride = 0
            if (depth - usual_depth) % 4 == 0:
                drop_arrivals(job.steps, &lanes, places)


cdef void walk_in_place(
    Job* job, Table table, intp row, intp count, uint32_t* places
) noexcept nogil:
    cdef _columns.CellType cell_type = table.columns.cell_type
    cdef Cells cells = Cells(table.columns.stride, table.column_stride)
    cdef const char* first = table.columns.cells + row * cells.row_stride
    if cell_type == _columns.FLOAT32:
        walk_block(job, <const float*> first, cells, count, places)
    elif cell_type == _columns.FLOAT64:
        walk_block(job, <const double*> first, cells, count, places)
    elif cell_type == _columns.INT8:
        walk_block(job, <const int8_t*> first, cells, count, places)
    elif cell_type == _columns.INT16:
        walk_block(job, <const int16_t*> first, cells, count, places)
    elif cell_type == _columns.INT32:
        walk_block(job, <const int32_t*> first, cells, count, places)
    elif cell_type == _columns.INT64:
        walk_block(job, <const int64_t*> first, cells, count, places)
    elif cell_type == _columns.UINT8:
        walk_block(job, <const uint8_t*> first, cells, count, places)
    elif cell_type == _columns.UINT16:
        walk_block(job, <const uint16_t*> first, cells, count, places)
    elif cell_type == _columns.UINT32:
        walk_block(job, <const uint32_t*> first, cells, count, places)
    else:
        walk_block(job, <const uint64_t*> first, cells, count, places)


cdef void walk_a_copy(
    Job* job, Router router, Table table, intp row, intp count, double* copy,
    uint32_t* places,
) noexcept nogil:
    cdef intp i, feature, cell
    for i in range(router.n_used):
        feature = router.used_features[i]
        read_range(&table.columns[feature], row, count, copy + i * count)
        if router.exact.n_categories[feature]:
            for cell in range(i * count, (i + 1) * count):
                copy[cell] = from_bits(<int> larger(copy[cell] + 1, 0.0))
    walk_block(job, <const double*> copy, Cells(8, 8 * count), count, places)


cdef void spread_rows(
    Router router, Table table, intp row, intp count, double* spread, bint clears
) noexcept nogil:
    # Writes the cells of the used columns to their places in dense rows, or else zeros.
    cdef const int64_t* starts = table.row_starts + row
    cdef const uint32_t* columns = table.cell_columns
    cdef const uint8_t* is_used = router.is_used
    cdef uint32_t picked[SPREAD_AT_ONCE + 1]
    cdef double values[SPREAD_AT_ONCE]
    cdef intp first = starts[0], lane = 0, end, n_picked, i
    while first < starts[count]:
        end, n_picked = min(first + SPREAD_AT_ONCE, starts[count]), 0
        for i in range(first, end):
            picked[n_picked] = i
            n_picked += is_used[columns[i]]
        if clears:
            memset(values, 0, n_picked * sizeof(double))
        else:
            read_rows(table.columns, picked, n_picked, values)
        for i in range(n_picked):
            lane += picked[i] >= starts[lane + 1]  # Mostly enough, and has no branch to mispredict.
            while picked[i] >= starts[lane + 1]:
                lane += 1
            spread[lane * router.n_used + router.slots[columns[picked[i]]]] = values[i]
        first = end


cdef void walk_sparse_rows(
    Job* job, Router router, Table table, intp row, intp count, double* spread, uint32_t* places
) noexcept nogil:
    # `spread` is all zero before and after.
    cdef intp width = router.n_used
    spread_rows(router, table, row, count, spread, False)
    walk_block(job, <const double*> spread, Cells(8 * width, 8), count, places)
    if count * width < 16 * (table.row_starts[row + count] - table.row_starts[row]):
        memset(spread, 0, count * width * sizeof(double))
    else:
        spread_rows(router, table, row, count, spread, True)


cdef inline void deliver(
    const Job* job, const uint32_t* leaves, intp row, intp count, intp size
) noexcept nogil:
    cdef const char* payloads = job.payloads
    cdef char* output = job.output + row * size
    cdef intp i
    for i in range(count):
        memcpy(output + i * size, payloads + leaves[i] * size, size)


cdef int route_rows(Job own, Router router, Table table, intp row, intp end) except -1 nogil:
    cdef Job* job = &own
    cdef uint32_t places[BLOCK_ROWS]
    cdef double* copy = NULL
    cdef intp block = min(<intp> BLOCK_ROWS, end - row), count, i
    cdef size_t row_bytes = router.n_used * sizeof(double)
    if table.by_rows:
        block = min(block, <intp> (MAX_SPREAD_BYTES // row_bytes) + 1)
    if not table.is_plain_matrix:
        copy = <double*> allocate(block * row_bytes)
    if table.by_rows:
        memset(copy, 0, block * row_bytes)
    while row < end:
        count = min(block, end - row)
        if copy == NULL:
            walk_in_place(job, table, row, count, places)
        elif table.by_rows:
            walk_sparse_rows(job, router, table, row, count, copy, places)
        else:
            walk_a_copy(job, router, table, row, count, copy, places)
        for i in range(count):
            if job.care > NUMBERS and router.steps[places[i]].left != places[i]:
                places[i] = router.exact.walk(table, row + i, router.nodes[places[i]])
            else:
                places[i] = router.nodes[places[i]]
        if job.payloads == NULL:
            for i in range(count):
                (<intp*> job.output)[row + i] = places[i]
        elif job.payload_size == 8:  # A constant size needs no call.
            deliver(job, places, row, count, 8)
        elif job.payload_size == 16:
            deliver(job, places, row, count, 16)
        else:
            deliver(job, places, row, count, job.payload_size)
        row += count
    free(copy)
    return 0


cdef int route_task(void* context, intp index, int worker) except -1 nogil:
    cdef const Job* job = <Job*> context
    cdef intp end = min((index + 1) * job.task_rows, (<Table> job.table).n_rows)
    route_rows(job[0], <Router> job.router, <Table> job.table, index * job.task_rows, end)
    return (<Team> job.team).checkpoint(worker, 16 * TASK_BLOCKS * BLOCK_ROWS)


def route(Router router not None, Table table not None, cnp.ndarray payloads, count_threads):
    """Return the row of `payloads` for each row's leaf, or with None the leaf itrouter.

    `count_threads` is called only if there are rows enough to share.
    """
    cdef cnp.npy_intp[2] shape = [table.n_rows, 1]
    cdef Job job = Job(
        <void*> router, <void*> table, NULL, router.steps, 0, False, NUMBERS, NULL, 0, NULL
    )
    cdef cnp.ndarray output
    cdef Team team
    router.exact.check(table)
    if not table.is_plain_matrix:
        job.steps = router.steps_by_slot()
    if payloads is None:
        output = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INTP, False)
    else:
        if not (
            0 < payloads.ndim <= 2
            and payloads.shape[0] == router.n_nodes
            and cnp.PyArray_IS_C_CONTIGUOUS(payloads)
        ):
            raise ValueError("payloads must be contiguous, with a row for each node")
        if payloads.dtype.hasobject:
            return payloads[route(router, table, None, count_threads)]
        shape[1] = payloads.shape[payloads.ndim - 1]
        output = np.empty((shape[0], shape[1])[:payloads.ndim], payloads.dtype)
        job.payloads = cnp.PyArray_BYTES(payloads)
        job.payload_size = cnp.PyArray_NBYTES(payloads) // router.n_nodes
    job.output = cnp.PyArray_BYTES(output)
    job.checks_ties = router.has_residuals or table.has_residuals or (
        table.has_long_integers and router.has_wide_cuts
    )
    job.care = TIES_AND_SURROGATES if job.checks_ties else router.care
    if table.n_rows <= BLOCK_ROWS:
        route_rows(job, router, table, 0, table.n_rows)
        return output
    job.task_rows = BLOCK_ROWS * parts_of(TASK_BLOCKS, 1 + job.payload_size // CACHE_LINE)
    team = Team(count_threads() if table.n_rows > 2 * job.task_rows else 1, 0)
    job.team = <void*> team
    with team, nogil:
        team.run(route_task, &job, parts_of(table.n_rows, job.task_rows), 0, 0)
    return output
