"""Sends blocks of rows down a tree together, without branches.

Each step of one row waits for the step before, but the processor can overlap the steps of different
rows. A row that meets a rare case stops there, and `Traversal` takes it the rest of the way.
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

from cart._input cimport table as table_module
from cart._input.table cimport Table, cell_t, load_cell, read_range, read_rows
from cart._utils.common cimport CACHE_LINE, ceil_divide, intp, larger, prefetch, rarely, select
from cart._model.compact_tree cimport (
    FLAG_BITS,
    CATEGORIES,
    NO_MISSING,
    NUMBERS,
    TIES_AND_SURROGATES,
    Handling,
    CompactTree,
    CompactNode,
    bits_of,
    from_bits,
)
from cart._utils.thread_pool cimport ThreadPool, ThreadWorker
from cart._utils.buffers cimport allocate

import numpy as np

cnp.import_array()

cdef extern from "<math.h>":
    # Both results come from one instruction, unlike the operators.
    bint isunordered(double first, double second) noexcept nogil
    bint islessequal(double first, double second) noexcept nogil

cdef enum:
    BLOCK_ROWS = 128
    MAX_FETCHED_ROW_BYTES = 384
    TASK_BLOCKS = 64  # A task has fewer where each row gets a long result.
    MAX_DENSE_BYTES = 1 << 15  # For the dense copy of a block of sparse rows.
    ENTRIES_AT_ONCE = 1024

cdef struct Strides:
    intp row_stride
    intp column_stride

# The rows of a block that have not yet reached a leaf, one in each lane.
cdef struct Lanes:
    intp count
    uint32_t positions[BLOCK_ROWS]
    uint32_t rows[BLOCK_ROWS]
    intp offsets[BLOCK_ROWS]  # Where each row starts, in bytes.
    const char* next_block  # What to prefetch during the walk.
    intp next_stride

# What one call of `predict_rows` needs for every block.
cdef struct Call:
    const CompactNode* nodes
    const uint8_t* tables
    intp usual_depth
    intp max_depth
    # Whether a value and a threshold that are equal as floats may differ in truth.
    bint checks_ties
    Handling handling
    const char* outputs
    intp output_size
    char* result


cdef inline bint walk(
    Handling handling, const Call* call, const cell_t* first, Strides strides, Lanes* lanes
) noexcept nogil:
    # Takes each lane two steps further. Returns False if it meets a missing value that it cannot
    # handle, and the block must then start again. This is `side_of` in the fewest instructions.
    cdef const CompactNode* nodes = call.nodes
    cdef const uint8_t* tables = call.tables
    cdef bint checks_ties = call.checks_ties
    cdef const char* row
    cdef const CompactNode* node
    cdef double value
    cdef uint64_t entry
    cdef size_t position, word, side
    cdef intp lane
    for lane in range(lanes.count):
        position, row = lanes.positions[lane], <const char*> first + lanes.offsets[lane]
        prefetch(lanes.next_block + lane * lanes.next_stride)
        for _ in range(2):
            node = &nodes[position]
            word = node.feature_and_flags
            value = load_cell(<const cell_t*> (row + (word >> FLAG_BITS) * strides.column_stride))
            if handling == NO_MISSING:
                if rarely(isunordered(value, node.threshold)):
                    return False
                position = node.left + <size_t> (not islessequal(value, node.threshold))
                continue
            side = (value > node.threshold) + (word & (value != value))
            if handling == TIES_AND_SURROGATES:
                side |= word >> 1 & 2 * (value != value)
                side |= 2 * (checks_ties & (value == node.threshold))
            if handling == NUMBERS:
                position = node.left + side
            else:
                entry = <uint64_t> bits_of(node.threshold) + bits_of(value)
                side |= tables[entry & -<int64_t> (word >> 1 & 1)]
                position = select(side >> 1, position, node.left + side)
        lanes.positions[lane] = position
        prefetch(nodes + position)
    return True


cdef bint walk_specialised(
    const Call* call, const cell_t* first, Strides strides, Lanes* lanes
) noexcept nogil:
    # Constants give each case its own loop.
    if call.handling == TIES_AND_SURROGATES:
        return walk(TIES_AND_SURROGATES, call, first, strides, lanes)
    if call.handling == CATEGORIES:
        return walk(CATEGORIES, call, first, strides, lanes)
    if call.handling == NUMBERS:
        return walk(NUMBERS, call, first, strides, lanes)
    if strides.column_stride == sizeof(cell_t):
        return walk(NO_MISSING, call, first, Strides(0, sizeof(cell_t)), lanes)
    return walk(NO_MISSING, call, first, strides, lanes)


cdef void drop_finished_lanes(
    const CompactNode* nodes, Lanes* lanes, uint32_t* positions
) noexcept nogil:
    # Stores each row's position, and keeps the lanes that are still moving.
    cdef intp n_kept = 0, lane
    cdef uint32_t position, row
    for lane in range(lanes.count):
        position, row = lanes.positions[lane], lanes.rows[lane]
        lanes.positions[n_kept], lanes.rows[n_kept] = position, row
        lanes.offsets[n_kept] = lanes.offsets[lane]
        n_kept += (nodes[position].left != position) & (positions[row] != position)
        positions[row] = position
    lanes.count = n_kept


cdef void walk_block(
    Call* call, const cell_t* first, Strides strides, intp count, uint32_t* positions
) noexcept nogil:
    cdef intp depth = 0, usual_depth = call.usual_depth, lane
    cdef Lanes lanes
    # The next block is fetched a little with each step, so that the wait overlaps the work.
    lanes.count, lanes.next_block, lanes.next_stride = count, <const char*> first, 0
    if 0 < strides.row_stride <= MAX_FETCHED_ROW_BYTES and strides.column_stride == sizeof(cell_t):
        lanes.next_block += count * strides.row_stride
        lanes.next_stride = min(ceil_divide(2 * strides.row_stride, usual_depth), <intp> CACHE_LINE)
    for lane in range(count):
        lanes.positions[lane] = positions[lane] = 0
        lanes.rows[lane], lanes.offsets[lane] = lane, lane * strides.row_stride
    while lanes.count:
        if not walk_specialised(call, first, strides, &lanes):
            call.handling = NUMBERS
            walk_block(call, first, strides, count, positions)
            return
        lanes.next_block += count * lanes.next_stride
        depth += 2
        if depth >= call.max_depth and lanes.count == count:
            memcpy(positions, lanes.positions, count * sizeof(uint32_t))
            return
        if depth >= usual_depth:
            lanes.next_stride = 0
            if (depth - usual_depth) % 4 == 0:
                drop_finished_lanes(call.nodes, &lanes, positions)


cdef void walk_in_place(
    Call* call, Table table, intp row, intp count, uint32_t* positions
) noexcept nogil:
    cdef table_module.CellType cell_type = table.columns.cell_type
    cdef Strides strides = Strides(table.columns.stride, table.column_stride)
    cdef const char* first = table.columns.cells + row * strides.row_stride
    if cell_type == table_module.FLOAT32:
        walk_block(call, <const float*> first, strides, count, positions)
    elif cell_type == table_module.FLOAT64:
        walk_block(call, <const double*> first, strides, count, positions)
    elif cell_type == table_module.INT8:
        walk_block(call, <const int8_t*> first, strides, count, positions)
    elif cell_type == table_module.INT16:
        walk_block(call, <const int16_t*> first, strides, count, positions)
    elif cell_type == table_module.INT32:
        walk_block(call, <const int32_t*> first, strides, count, positions)
    elif cell_type == table_module.INT64:
        walk_block(call, <const int64_t*> first, strides, count, positions)
    elif cell_type == table_module.UINT8:
        walk_block(call, <const uint8_t*> first, strides, count, positions)
    elif cell_type == table_module.UINT16:
        walk_block(call, <const uint16_t*> first, strides, count, positions)
    elif cell_type == table_module.UINT32:
        walk_block(call, <const uint32_t*> first, strides, count, positions)
    else:
        walk_block(call, <const uint64_t*> first, strides, count, positions)


cdef void walk_a_copy(
    Call* call, CompactTree tree, Table table, intp row, intp count, double* copy,
    uint32_t* positions,
) noexcept nogil:
    cdef intp i, feature, cell
    for i in range(tree.n_used):
        feature = tree.used_features[i]
        read_range(&table.columns[feature], row, count, copy + i * count)
        if tree.traversal.n_categories[feature]:
            for cell in range(i * count, (i + 1) * count):
                copy[cell] = from_bits(<int> larger(copy[cell] + 1, 0.0))
    walk_block(call, <const double*> copy, Strides(8, 8 * count), count, positions)


cdef void densify(
    CompactTree tree, Table table, intp row, intp count, double* dense, bint clears
) noexcept nogil:
    # Copies the stored cells of the used columns into dense rows, or with `clears` writes zeros.
    cdef const int64_t* starts = table.row_starts + row
    cdef const uint32_t* columns = table.cell_columns
    cdef const uint8_t* is_used = tree.is_used
    cdef uint32_t picked[ENTRIES_AT_ONCE + 1]
    cdef double values[ENTRIES_AT_ONCE]
    cdef intp first = starts[0], lane = 0, end, n_picked, i
    while first < starts[count]:
        end, n_picked = min(first + ENTRIES_AT_ONCE, starts[count]), 0
        for i in range(first, end):
            picked[n_picked] = i
            n_picked += is_used[columns[i]]
        if clears:
            memset(values, 0, n_picked * sizeof(double))
        else:
            read_rows(table.columns, picked, n_picked, values)
        for i in range(n_picked):
            lane += picked[i] >= starts[lane + 1]  # This is usually enough, with no branch.
            while picked[i] >= starts[lane + 1]:
                lane += 1
            dense[lane * tree.n_used + tree.slots[columns[picked[i]]]] = values[i]
        first = end


cdef void walk_sparse_rows(
    Call* call, CompactTree tree, Table table, intp row, intp count, double* dense,
    uint32_t* positions,
) noexcept nogil:
    # `dense` is all zero before and after.
    cdef intp width = tree.n_used
    densify(tree, table, row, count, dense, False)
    walk_block(call, <const double*> dense, Strides(8 * width, 8), count, positions)
    if count * width < 16 * (table.row_starts[row + count] - table.row_starts[row]):
        memset(dense, 0, count * width * sizeof(double))
    else:
        densify(tree, table, row, count, dense, True)


cdef inline void copy_outputs(
    const Call* call, const uint32_t* leaves, intp row, intp count, intp size
) noexcept nogil:
    cdef const char* outputs = call.outputs
    cdef char* result = call.result + row * size
    cdef intp i
    for i in range(count):
        memcpy(result + i * size, outputs + leaves[i] * size, size)


cdef int predict_range(Call own, CompactTree tree, Table table, intp row, intp end) except -1 nogil:
    cdef Call* call = &own
    cdef uint32_t positions[BLOCK_ROWS]
    cdef double* copy = NULL
    cdef intp block = min(<intp> BLOCK_ROWS, end - row), count, i
    cdef size_t row_bytes = tree.n_used * sizeof(double)
    if table.is_csr:
        block = min(block, <intp> (MAX_DENSE_BYTES // row_bytes) + 1)
    if not table.is_plain_matrix:
        copy = <double*> allocate(block * row_bytes)
    if table.is_csr:
        memset(copy, 0, block * row_bytes)
    while row < end:
        count = min(block, end - row)
        if copy == NULL:
            walk_in_place(call, table, row, count, positions)
        elif table.is_csr:
            walk_sparse_rows(call, tree, table, row, count, copy, positions)
        else:
            walk_a_copy(call, tree, table, row, count, copy, positions)
        for i in range(count):
            if call.handling > NUMBERS and tree.nodes[positions[i]].left != positions[i]:
                positions[i] = tree.traversal.walk(
                    table, row + i, tree.preorder_index[positions[i]]
                )
            else:
                positions[i] = tree.preorder_index[positions[i]]
        if call.outputs == NULL:
            for i in range(count):
                (<intp*> call.result)[row + i] = positions[i]
        elif call.output_size == 8:  # A constant size needs no call.
            copy_outputs(call, positions, row, count, 8)
        elif call.output_size == 16:
            copy_outputs(call, positions, row, count, 16)
        else:
            copy_outputs(call, positions, row, count, call.output_size)
        row += count
    free(copy)
    return 0


cdef class ParallelPrediction(ThreadWorker):
    cdef CompactTree tree
    cdef Table table
    cdef Call call
    cdef intp task_rows

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        cdef intp end = min((task + 1) * self.task_rows, self.table.n_rows)
        predict_range(self.call, self.tree, self.table, task * self.task_rows, end)
        return self.pool.check_interrupts()


def predict_rows(
    CompactTree tree not None, Table table not None, cnp.ndarray outputs, count_threads
):
    """Return the row of `outputs` for each row's leaf, or with None the leaf itself.

    `count_threads` is called only if there are enough rows to divide among threads.
    """
    cdef cnp.npy_intp[2] shape = [table.n_rows, 1]
    cdef Call call = Call(
        tree.nodes, tree.tables, tree.usual_depth, tree.traversal.max_depth, False, NUMBERS, NULL,
        0, NULL,
    )
    if not table.is_plain_matrix:
        call.nodes = tree.slot_nodes
    cdef cnp.ndarray result
    tree.traversal.check(table)
    if outputs is None:
        result = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INTP, False)
    else:
        if not (
            0 < outputs.ndim <= 2
            and outputs.shape[0] == tree.n_nodes
            and cnp.PyArray_IS_C_CONTIGUOUS(outputs)
        ):
            raise ValueError("outputs must be contiguous, with a row for each node")
        if outputs.dtype.hasobject:
            return outputs[predict_rows(tree, table, None, count_threads)]
        shape[1] = outputs.shape[outputs.ndim - 1]
        result = np.empty((shape[0], shape[1])[:outputs.ndim], outputs.dtype)
        call.outputs = cnp.PyArray_BYTES(outputs)
        call.output_size = cnp.PyArray_NBYTES(outputs) // tree.n_nodes
    call.result = cnp.PyArray_BYTES(result)
    call.checks_ties = tree.has_residuals or table.has_residuals or (
        table.has_long_integers and tree.has_large_thresholds
    )
    call.handling = TIES_AND_SURROGATES if call.checks_ties else tree.handling
    if table.n_rows <= BLOCK_ROWS:
        predict_range(call, tree, table, 0, table.n_rows)
        return result
    cdef ParallelPrediction parallel = ParallelPrediction()
    parallel.tree, parallel.table, parallel.call = tree, table, call
    parallel.task_rows = BLOCK_ROWS * ceil_divide(
        TASK_BLOCKS, 1 + call.output_size // CACHE_LINE
    )
    cdef intp n_tasks = ceil_divide(table.n_rows, parallel.task_rows)
    parallel.attach(ThreadPool(count_threads() if n_tasks > 2 else 1), None)
    with parallel.pool, nogil:
        parallel.run_tasks(n_tasks, 0)
    return result
