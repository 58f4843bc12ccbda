"""Histograms: for each column in turn, a record for each of its codes.

Rows are tallied a chunk at a time in cells smaller than records, so that they stay in the
fastest cache. Chunks also keep the sums short, and so their rounding small. The order of the
sums depends on the node alone, not on the threads.
"""

from libc.math cimport floor, frexp, ldexp
from libc.stdint cimport uint16_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from cart._utils.common cimport member, parts_of, prefetch, vectorised_void
from cart._engine.data.grid cimport N_CODES
from cart._engine.criteria.impurity cimport (
    CLASSES,
    COUNT,
    SQUARES,
    SUM,
    WEIGHT,
    add_records,
    add_to_part,
    add_to_record,
)
from cart._engine.criteria.problem cimport Frame, deviation, is_plain, output_of, part_of, weight_of

cdef enum:
    CHUNK_ROWS = 1 << 14
    MAX_GROUP_COLUMNS = 32
    MAX_GROUP_BYTES = 1 << 20
    MIN_SLAB_ROWS = 1 << 15
    MAX_TASKS = 16
    MAX_SLAB_BYTES = 1 << 22
    ROWS_AHEAD = 40
    VECTOR = 4  # The width of a part for one number or two classes.
    MAX_ADDED_WIDTH = 16  # Up to here, adding a whole record beats finding the places that change.


cdef class Tally(Workspace):
    cdef void* cells  # All zero between chunks.
    cdef double* slabs


# The tasks of one histogram: each group of columns, for each slab of rows.
cdef struct Job:
    void* histograms
    const Summary* node
    Rows rows
    const uint32_t* columns
    intp n_columns
    intp n_slabs
    intp size
    double* histogram  # Of the first slab.
    double* slabs  # Of the others.


cdef inline const uint8_t* row_codes(const Chunk* chunk, intp i) noexcept nogil:
    cdef const uint8_t* later
    if i + ROWS_AHEAD < chunk.rows.count:
        later = chunk.codes + chunk.rows.ids[i + ROWS_AHEAD] * chunk.stride
        prefetch(later + chunk.columns[0])
        prefetch(later + chunk.columns[chunk.n_columns - 1])
    return chunk.codes + chunk.rows.ids[i] * chunk.stride


cdef inline bint are_adjacent(const Chunk* chunk) noexcept nogil:
    cdef intp i
    for i in range(chunk.n_columns):
        if chunk.columns[i] != chunk.columns[0] + i:
            return False
    return True


cdef inline intp code_at(
    const Chunk* chunk, bint adjacent, const uint8_t* codes, intp first, intp column
) noexcept nogil:
    return (codes + first)[column] if adjacent else codes[chunk.columns[column]]


cdef inline void count_labels(Chunk chunk, bint adjacent, uint16_t* cells) noexcept nogil:
    cdef intp first = chunk.columns[0], i, column
    cdef const uint8_t* codes
    cdef uint16_t* counts
    for i in range(chunk.rows.count):
        codes = row_codes(&chunk, i)
        counts = cells + <intp> chunk.rows.targets[i] * chunk.n_columns * N_CODES
        for column in range(chunk.n_columns):
            counts[code_at(&chunk, adjacent, codes, first, column)] += 1
            counts += N_CODES


cdef void tally_classes(
    Histograms self, const Chunk* chunk, uint16_t* cells, double* record
) noexcept nogil:
    cdef intp n_classes = self.problem.n_classes, column, code, label, total
    cdef uint16_t* count
    if are_adjacent(chunk):
        count_labels(chunk[0], True, cells)
    else:
        count_labels(chunk[0], False, cells)
    for column in range(chunk.n_columns):
        for code in range(self.bins.columns[chunk.columns[column]].n_bins + 1):
            count, total = cells + column * N_CODES + code, 0
            for label in range(n_classes):
                record[CLASSES + label] += count[0]
                total += count[0]
                count[0] = 0
                count += chunk.n_columns * N_CODES
            record[COUNT] = record[WEIGHT] = record[COUNT] + total
            record += CLASSES + n_classes


cdef inline void sum_targets(
    Chunk chunk, bint adjacent, Frame frame, double unit, double* cells
) noexcept nogil:
    cdef intp first = chunk.columns[0], i, column
    cdef const uint8_t* codes
    cdef double* own
    cdef double* cell
    cdef double offset, packed
    for i in range(chunk.rows.count):
        codes = row_codes(&chunk, i)
        offset = deviation(frame, chunk.rows.targets[i])
        packed = unit + offset * offset
        own = cells
        for column in range(chunk.n_columns):
            cell = own + 2 * code_at(&chunk, adjacent, codes, first, column)
            cell[0], cell[1] = cell[0] + offset, cell[1] + packed
            own += 2 * N_CODES


cdef double packing_unit(Rows rows, Frame frame) noexcept nogil:
    # A power of two, at least twice the rows' squares.
    cdef double squares = 1e-290, offset
    cdef int exponent
    cdef intp i
    for i in range(rows.count):
        offset = deviation(frame, rows.targets[i])
        squares += offset * offset
    frexp(squares, &exponent)
    return ldexp(2, exponent)


cdef vectorised_void tally_numbers(
    Histograms self, const Chunk* chunk, Frame frame, double* cells, double* record
) noexcept nogil:
    # One float holds count * unit + squares, so that a cell is one short vector. That costs
    # the squares at most 2 ** -23 of the chunk's own, which squares_of allows for.
    cdef double unit = packing_unit(chunk.rows, frame), per_unit = 1 / unit, count
    cdef intp column, code
    cdef double* cell
    if are_adjacent(chunk):
        sum_targets(chunk[0], True, frame, unit, cells)
    else:
        sum_targets(chunk[0], False, frame, unit, cells)
    for column in range(chunk.n_columns):
        for code in range(self.bins.columns[chunk.columns[column]].n_bins + 1):
            cell = cells + 2 * (column * N_CODES + code)
            count = floor(cell[1] * per_unit)
            record[COUNT] = record[WEIGHT] = record[COUNT] + count
            record[SUM] += cell[0]
            record[SQUARES] += cell[1] - count * unit
            cell[0] = cell[1] = 0
            record += SQUARES + 1


cdef inline void add_parts(
    Chunk chunk, bint adjacent, const Problem* problem, const Summary* node, intp output,
    double* cells,
) noexcept nogil:
    # Of one output whose part is one vector. Its cells then stay in cache.
    cdef intp first = chunk.columns[0], i, column
    cdef const uint8_t* codes
    cdef double* own
    cdef double* cell
    cdef double part[VECTOR + 1]  # Stays in registers.
    for i in range(chunk.rows.count):
        codes, own = row_codes(&chunk, i), cells
        memset(part, 0, VECTOR * sizeof(double))
        add_to_part(
            problem.n_classes, node, part, output_of(problem, chunk.rows.targets[i], output),
            weight_of(chunk.rows.weights, chunk.rows.ids[i]),
        )
        for column in range(chunk.n_columns):
            cell = own + VECTOR * code_at(&chunk, adjacent, codes, first, column)
            add_records(cell, cell, part, VECTOR)
            own += VECTOR * N_CODES


cdef vectorised_void tally_parts(
    Histograms self, const Chunk* chunk, const Summary* node, double* cells, double* records
) noexcept nogil:
    cdef const Problem* problem = self.problem
    cdef intp output, column, code
    cdef double* record
    cdef double* cell
    for output in range(problem.n_outputs):
        if are_adjacent(chunk):
            add_parts(chunk[0], True, problem, part_of(problem, node, output), output, cells)
        else:
            add_parts(chunk[0], False, problem, part_of(problem, node, output), output, cells)
        record = records + output * VECTOR
        for column in range(chunk.n_columns):
            for code in range(self.bins.columns[chunk.columns[column]].n_bins + 1):
                cell = cells + VECTOR * (column * N_CODES + code)
                add_records(record, record, cell, VECTOR)
                memset(cell, 0, VECTOR * sizeof(double))
                record += problem.record_width


cdef vectorised_void tally_records(
    Histograms self, const Chunk* chunk, const Summary* node, double* cells, double* record
) noexcept nogil:
    cdef const Problem* problem = self.problem
    cdef intp width = problem.record_width, column, size, i
    cdef const uint8_t* codes
    cdef double* cell
    cdef double target, weight
    cdef double row[MAX_ADDED_WIDTH]
    for i in range(chunk.rows.count):
        codes = row_codes(chunk, i)
        target, weight = chunk.rows.targets[i], weight_of(chunk.rows.weights, chunk.rows.ids[i])
        if width <= MAX_ADDED_WIDTH:
            memset(row, 0, width * sizeof(double))
            add_to_record(problem, node, row, target, weight)
        for column in range(chunk.n_columns):
            cell = cells + width * (column * N_CODES + codes[chunk.columns[column]])
            if width <= MAX_ADDED_WIDTH:
                add_records(cell, cell, row, width)
            else:
                add_to_record(problem, node, cell, target, weight)
    for column in range(chunk.n_columns):
        size = self.size_of(chunk.columns + column, 1)
        add_records(record, record, cells, size)
        memset(cells, 0, size * sizeof(double))
        record += size
        cells += width * N_CODES


cdef int tally_part(Histograms self, const Job* job, intp index, int worker) except -1 nogil:
    cdef intp slab = index % job.n_slabs, first_column = index // job.n_slabs * self.group_columns
    cdef intp first = job.rows.count * slab // job.n_slabs
    cdef intp end = job.rows.count * (slab + 1) // job.n_slabs
    cdef double* records = job.slabs + (slab - 1) * job.size if slab else job.histogram
    cdef Chunk chunk = Chunk(
        job.rows, self.bins.codes, self.bins.stride, job.columns + first_column,
        min(self.group_columns, job.n_columns - first_column),
    )
    records += self.size_of(job.columns, first_column)
    memset(records, 0, self.size_of(chunk.columns, chunk.n_columns) * sizeof(double))
    while first < end:
        chunk.rows.count = min(CHUNK_ROWS, end - first)
        chunk.rows.ids, chunk.rows.targets = job.rows.ids + first, job.rows.targets + first
        self.tally(job.node, &chunk, records, worker)
        first += chunk.rows.count
        self.team.checkpoint(worker, chunk.rows.count * chunk.n_columns)
    return 0


cdef int run_part(void* context, intp index, int worker) except -1 nogil:
    return tally_part(<Histograms> (<Job*> context).histograms, <Job*> context, index, worker)


cdef class Histograms(Workspace):
    def __dealloc__(self):
        for index in range(self.n_made):
            free(self.pool[self.pool_capacity + index])

    cdef int attach(
        self, const Problem* problem, Bins bins, Team team, intp pool_bytes, intp n_slices
    ) except -1:
        cdef intp column_bytes = N_CODES * n_slices * problem.record_width * sizeof(double)
        self.problem, self.bins, self.team, self.n_slices = problem, bins, team, n_slices
        self.tallies = [Tally() for _ in range(team.size)]
        self.group_columns = max(1, min(MAX_GROUP_COLUMNS, MAX_GROUP_BYTES // column_bytes))
        self.full_size = bins.n_codes * n_slices * problem.record_width
        self.pool_capacity = min(pool_bytes // (self.full_size * <intp> sizeof(double)), 1024)
        # The free histograms, then all that have been made.
        return self.reserve(&self.pool, 2 * self.pool_capacity * sizeof(double*))

    cdef int tally(
        self, const Summary* node, const Chunk* chunk, double* records, int worker
    ) except -1 nogil:
        # Adds the chunk to its columns' records.
        cdef void* tally = member(self.tallies, worker)
        (<Tally> tally).reserve_zeroed(
            &(<Tally> tally).cells,
            chunk.n_columns * N_CODES * self.problem.record_width * sizeof(double),
        )
        cdef void* cells = (<Tally> tally).cells
        cdef bint is_counted = is_plain(self.problem, chunk.rows.weights != NULL)
        if not is_counted and self.problem.part_width == VECTOR:
            tally_parts(self, chunk, node, <double*> cells, records)
        elif not is_counted:
            tally_records(self, chunk, node, <double*> cells, records)
        elif self.problem.n_classes:
            tally_classes(self, chunk, <uint16_t*> cells, records)
        else:
            tally_numbers(self, chunk, node.frame, <double*> cells, records)
        return 0

    cdef intp size_of(self, const uint32_t* columns, intp n_columns) noexcept nogil:
        cdef intp n_codes = 0, i
        for i in range(n_columns):
            n_codes += self.bins.columns[columns[i]].n_bins + 1
        return n_codes * self.n_slices * self.problem.record_width

    cdef int build(
        self, const Summary* node, Rows rows, const uint32_t* columns, intp n_columns,
        double* histogram, int worker,
    ) except -1 nogil:
        # `node` gives the frame. The columns are in increasing order.
        cdef intp size = self.size_of(columns, n_columns), slab
        cdef intp n_groups = parts_of(n_columns, self.group_columns)
        cdef intp n_slabs = max(1, min(
            rows.count // MIN_SLAB_ROWS,
            parts_of(MAX_TASKS, n_groups),
            MAX_SLAB_BYTES // (size * <intp> sizeof(double)),
        ))
        cdef void* tally = member(self.tallies, worker)
        (<Tally> tally).reserve(&(<Tally> tally).slabs, (n_slabs - 1) * size * sizeof(double))
        cdef Job job = Job(
            <void*> self, node, rows, columns, n_columns, n_slabs, size, histogram,
            (<Tally> tally).slabs,
        )
        self.team.run(run_part, &job, n_groups * n_slabs, worker, <double> rows.count * n_columns)
        for slab in range(n_slabs - 1):
            add_records(histogram, histogram, job.slabs + slab * size, size)
        return 0

    cdef void subtract(self, double* histogram, const double* part) noexcept nogil:
        cdef intp i
        for i in range(self.full_size):
            histogram[i] -= part[i]

    cdef double* borrow(self) noexcept nogil:
        # Room for a histogram of all columns, or NULL when the pool is spent.
        cdef double* histogram = NULL
        self.team.lock()
        if self.n_free:
            self.n_free -= 1
            histogram = self.pool[self.n_free]
        elif self.n_made < self.pool_capacity:
            histogram = <double*> malloc(self.full_size * sizeof(double))
            self.pool[self.pool_capacity + self.n_made] = histogram
            self.n_made += 1
        self.team.unlock()
        return histogram

    cdef void give_back(self, double* histogram) noexcept nogil:
        if histogram != NULL:
            self.team.lock()
            self.pool[self.n_free] = histogram
            self.n_free += 1
            self.team.unlock()
