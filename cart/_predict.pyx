"""Sends rows down a tree, many abreast and without branches.

One row's next step waits on its last, but the steps of different rows overlap.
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
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy

from cart cimport _columns
from cart._columns cimport Exact, Table, at_most, cell_t, load_cell, read_exact, read_range
from cart._common cimport intp, parts_of, prefetch
from cart._team cimport Team
from cart._tree cimport Node
from cart._workspace cimport Workspace, allocate

import numpy as np

from cart._nodes import checked_depths

cnp.import_array()

cdef enum:
    LANES = 16
    BLOCK_ROWS = 256
    TASK_ROWS = 1 << 14
    CACHE_LINE = 64

# A node as prediction wants it. Siblings are adjacent, and a leaf is its own left child.
cdef struct Step:
    double threshold
    uint32_t left
    uint32_t feature_and_missing_right  # feature * 2 + missing_right

cdef struct Cells:
    intp row_stride
    intp column_stride

cdef struct Job:
    void* router
    void* table
    void* team
    # Whether a value and a threshold that are equal as floats may differ in truth.
    bint checks_ties
    const char* payloads
    intp payload_size
    char* output


cdef inline uint32_t walk(
    const Step* steps, const cell_t* first, Cells cells, intp n_lanes, bint checks_ties,
    uint32_t* places,
) noexcept nogil:
    # Returns a bit for each row that met a threshold equal to its value.
    cdef uint32_t moved = True, ties = 0, place, word
    cdef const Step* step
    cdef double value
    cdef intp lane
    for lane in range(n_lanes):
        places[lane] = 0
    while moved:
        moved = False
        for lane in range(n_lanes):
            step = &steps[places[lane]]
            word = step.feature_and_missing_right
            value = load_cell(<const cell_t*> (
                <const char*> first + lane * cells.row_stride + (word >> 1) * cells.column_stride
            ))
            place = step.left + (value > step.threshold) + (word & (value != value))
            if checks_ties:
                ties |= <uint32_t> (value == step.threshold) << lane
            moved |= place ^ places[lane]
            places[lane] = place
    return ties


cdef uint32_t walk_exactly(Router router, Table table, intp row) noexcept nogil:
    cdef uint32_t place = 0, word
    cdef Exact value, cut
    while router.steps[place].left != place:
        word = router.steps[place].feature_and_missing_right
        value = read_exact(&table.columns[word >> 1], row)
        cut = Exact(router.steps[place].threshold, 0)
        if router.residuals != NULL:
            cut.residual = router.residuals[place]
        if value.nearest != value.nearest:
            place = router.steps[place].left + (word & 1)
        else:
            place = router.steps[place].left + (not at_most(value, cut))
    return place


cdef void walk_block(
    const Job* job, const cell_t* first, Cells cells, intp first_row, intp count, uint32_t* places
) noexcept nogil:
    cdef const Step* steps = (<Router> job.router).steps
    cdef intp start = 0, lane, line
    cdef uint32_t ties
    while start < count:
        if 0 < cells.row_stride <= 4 * CACHE_LINE:
            for line in range(cells.row_stride * LANES // CACHE_LINE + 1):
                prefetch(<const char*> first + 2 * LANES * cells.row_stride + line * CACHE_LINE)
        if job.checks_ties or count - start < LANES:
            ties = walk(steps, first, cells, min(LANES, count - start), True, places + start)
            for lane in range(LANES if ties else 0):
                if ties >> lane & 1:
                    places[start + lane] = walk_exactly(
                        <Router> job.router, <Table> job.table, first_row + start + lane
                    )
        else:
            walk(steps, first, cells, LANES, False, places + start)
        first = <const cell_t*> (<const char*> first + LANES * cells.row_stride)
        start += LANES


cdef void walk_in_place(
    const Job* job, Table table, intp row, intp count, uint32_t* places
) noexcept nogil:
    cdef _columns.CellType cell_type = table.columns.cell_type
    cdef Cells cells = Cells(table.columns.stride, table.column_stride)
    cdef const char* first = table.columns.cells + row * cells.row_stride
    if cell_type == _columns.FLOAT32:
        walk_block(job, <const float*> first, cells, row, count, places)
    elif cell_type == _columns.FLOAT64:
        walk_block(job, <const double*> first, cells, row, count, places)
    elif cell_type == _columns.INT8:
        walk_block(job, <const int8_t*> first, cells, row, count, places)
    elif cell_type == _columns.INT16:
        walk_block(job, <const int16_t*> first, cells, row, count, places)
    elif cell_type == _columns.INT32:
        walk_block(job, <const int32_t*> first, cells, row, count, places)
    elif cell_type == _columns.INT64:
        walk_block(job, <const int64_t*> first, cells, row, count, places)
    elif cell_type == _columns.UINT8:
        walk_block(job, <const uint8_t*> first, cells, row, count, places)
    elif cell_type == _columns.UINT16:
        walk_block(job, <const uint16_t*> first, cells, row, count, places)
    elif cell_type == _columns.UINT32:
        walk_block(job, <const uint32_t*> first, cells, row, count, places)
    else:
        walk_block(job, <const uint64_t*> first, cells, row, count, places)


cdef void walk_a_copy(
    const Job* job, Router router, Table table, intp row, intp count, double* copy,
    uint32_t* places,
) noexcept nogil:
    cdef intp i, feature
    for i in range(router.n_used):
        feature = router.used_features[i]
        read_range(&table.columns[feature], row, count, copy + feature * count)
    walk_block(job, <const double*> copy, Cells(8, 8 * count), row, count, places)


cdef inline void deliver(
    const Job* job, const int32_t* nodes, const uint32_t* places, intp row, intp count, intp size
) noexcept nogil:
    cdef const char* payloads = job.payloads
    cdef char* output = job.output + row * size
    cdef intp i
    for i in range(count):
        memcpy(output + i * size, payloads + nodes[places[i]] * size, size)


cdef int route_rows(
    const Job* job, Router router, Table table, intp row, intp end
) except -1 nogil:
    cdef uint32_t places[BLOCK_ROWS]
    cdef double* copy = NULL
    cdef intp count, i
    if not table.is_plain_matrix:
        copy = <double*> allocate(table.n_columns * min(BLOCK_ROWS, end - row) * sizeof(double))
    while row < end:
        count = min(BLOCK_ROWS, end - row)
        if copy == NULL:
            walk_in_place(job, table, row, count, places)
        else:
            walk_a_copy(job, router, table, row, count, copy, places)
        if job.payloads == NULL:
            for i in range(count):
                (<intp*> job.output)[row + i] = router.nodes[places[i]]
        elif job.payload_size == 8:  # A constant size needs no call.
            deliver(job, router.nodes, places, row, count, 8)
        elif job.payload_size == 16:
            deliver(job, router.nodes, places, row, count, 16)
        else:
            deliver(job, router.nodes, places, row, count, job.payload_size)
        row += count
    free(copy)
    return 0


cdef int route_task(void* context, intp index, int worker) except -1 nogil:
    cdef const Job* job = <Job*> context
    cdef intp end = min((index + 1) * TASK_ROWS, (<Table> job.table).n_rows)
    route_rows(job, <Router> job.router, <Table> job.table, index * TASK_ROWS, end)
    return (<Team> job.team).checkpoint(worker, 16 * TASK_ROWS)


cdef class Router(Workspace):
    """A checked copy of a tree's splits, which any number of threads may use at once."""

    cdef Step* steps
    cdef int32_t* nodes  # The node of each step.
    cdef double* residuals  # NULL when all are zero.
    cdef uint32_t* used_features
    cdef intp n_nodes, n_features, n_used

    def __cinit__(self, const Node[::1] nodes, intp n_features):
        cdef int32_t[::1] places = checked_depths(nodes, n_features)  # Its room is reused.
        cdef uint8_t[::1] is_used = np.zeros(n_features, np.uint8)
        cdef intp n_steps = 1, index, place
        cdef const Node* node
        self.n_nodes, self.n_features = len(nodes), n_features
        self.reserve(&self.steps, self.n_nodes * sizeof(Step))
        self.reserve(&self.nodes, self.n_nodes * sizeof(int32_t))
        self.reserve(&self.used_features, n_features * sizeof(uint32_t))
        # Leaves read the root's feature, and ignore it.
        cdef intp any_feature = nodes[0].feature if nodes[0].to_right else 0
        is_used[any_feature] = True
        for index in range(self.n_nodes):
            node, place = &nodes[index], places[index]
            self.nodes[place] = index
            if node.to_right == 0:
                self.steps[place] = Step(INFINITY, place, 2 * any_feature)
                continue
            self.steps[place] = Step(
                node.threshold, n_steps, 2 * <uint32_t> node.feature + (not node.missing_left)
            )
            if node.residual:
                self.reserve_zeroed(&self.residuals, self.n_nodes * sizeof(double))
                self.residuals[place] = node.residual
            is_used[node.feature] = True
            places[index + 1], places[index + node.to_right] = n_steps, n_steps + 1
            n_steps += 2
        for index in range(n_features):
            if is_used[index]:
                self.used_features[self.n_used] = index
                self.n_used += 1

    def route(self, Table table not None, cnp.ndarray payloads, count_threads):
        """Return the row of `payloads` for each row's leaf, or with None the leaf itself.

        `count_threads` is called only if there are rows enough to share.
        """
        cdef cnp.npy_intp[2] shape = [table.n_rows, 1]
        cdef Job job = Job(<void*> self, <void*> table, NULL, False, NULL, 0, NULL)
        cdef cnp.ndarray output
        cdef Team team
        if table.n_columns != self.n_features:
            raise ValueError(f"the tree needs {self.n_features} columns")
        if payloads is None:
            output = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INTP, False)
        else:
            if not (
                0 < payloads.ndim <= 2
                and payloads.shape[0] == self.n_nodes
                and cnp.PyArray_IS_C_CONTIGUOUS(payloads)
            ):
                raise ValueError("payloads must be contiguous, with a row for each node")
            if payloads.dtype.hasobject:
                return payloads[self.route(table, None, count_threads)]
            shape[1] = payloads.shape[payloads.ndim - 1]
            output = np.empty((shape[0], shape[1])[:payloads.ndim], payloads.dtype)
            job.payloads = cnp.PyArray_BYTES(payloads)
            job.payload_size = cnp.PyArray_NBYTES(payloads) // self.n_nodes
        job.output = cnp.PyArray_BYTES(output)
        job.checks_ties = self.residuals != NULL or table.has_wide_cells
        if table.n_rows <= BLOCK_ROWS:
            route_rows(&job, self, table, 0, table.n_rows)
            return output
        team = Team(count_threads() if table.n_rows > 2 * TASK_ROWS else 1, 0)
        job.team = <void*> team
        with nogil:
            team.run(route_task, &job, parts_of(table.n_rows, TASK_ROWS), 0, 0)
        return output
