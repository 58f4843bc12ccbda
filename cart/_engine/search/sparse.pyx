"""The search of a sparse table, in time that follows its stored entries.

Entries are sorted once, by column and value. A node has a span of them, which a split parts in
order. In a scan, one entry stands for all of a column's zeros.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from cart._input.table cimport Column, read_range, read_rows
from cart._utils.common cimport larger, member, parts_of
from cart._engine.search.contest cimport hold_heats
from cart._engine.search.even_scan cimport ONE_SUM, EvenScanner
from cart._engine.criteria.impurity cimport CLASSES, COUNT, WEIGHT, add_records, add_to_record
from cart._engine.search.categorical.items cimport Draw, drawn_side
from cart._engine.criteria.problem cimport LEARN, weight_of
from cart._engine.search.scan cimport Run, scan, whole_node
from cart._engine.data.sorting cimport index_of, rank_of
from cart._splitter cimport Splitter

cnp.import_array()

cdef enum:
    TASK_COLUMNS = 64
    HEAT_ENTRIES = 1 << 17
    ZEROS_RANK = 0x7FFFFFFF


cdef class Desk(Workspace):
    # For a node, which other workers then read.
    cdef double* total
    # For a column.
    cdef double* records
    cdef double* values
    cdef uint64_t* entries


cdef struct Job:
    void* search
    const Summary* node
    Rows rows
    Span span
    void* scanner  # Of the node's worker, if it has steps for the node. Else NULL.
    const double* total
    intp n_heats

# One column's entries in a node.
cdef struct Stretch:
    intp column
    const uint64_t* entries
    intp count


cdef inline intp count_below(const uint64_t* entries, intp count, uint64_t rank) noexcept nogil:
    cdef intp low = 0, half
    while count:
        half = count // 2
        if rank_of(entries[low + half]) < rank:
            low, count = low + half + 1, count - half - 1
        else:
            count = half
    return low


cdef int sort_column(SparseSearch self, Splitter splitter, intp index) except -1 nogil:
    cdef Column column = self.problem.columns[index]
    cdef const uint32_t* rows = column.stored_rows
    cdef intp start = self.starts[index], count = column.n_stored, positive = 0, i, cell
    splitter.reserve(&splitter.values, count * sizeof(double))
    column.stored_rows = NULL
    read_range(&column, 0, count, splitter.values)
    cdef intp present = splitter.sorter.sort(splitter.values, count)
    cdef const uint64_t* order = splitter.sorter.entries
    for i in range(count):
        cell = index_of(order[i])
        self.entries[start + i] = (
            (start + min(rank_of(order[i]), <uint64_t> present)) << 32 | rows[cell]
        )
        self.values[start + i], self.column_at[start + i] = splitter.values[cell], index
        positive += splitter.values[cell] <= 0
    self.positive_starts[index], self.missing_starts[index] = start + positive, start + present
    return 0


cdef int sort_columns(void* context, intp task, int worker) except -1 nogil:
    cdef intp n_columns = (<SparseSearch> context).problem.n_columns, index
    cdef intp end = min((task + 1) * TASK_COLUMNS, n_columns)
    cdef void* splitter = member((<SparseSearch> context).splitters, worker)
    for index in range(task * TASK_COLUMNS, end):
        sort_column(<SparseSearch> context, <Splitter> splitter, index)
        (<SparseSearch> context).team.checkpoint(
            worker, 8 * (<SparseSearch> context).problem.columns[index].n_stored
        )
    return 0


cdef inline double even_ceiling(SparseSearch self, const Job* job, Stretch stretch) noexcept nogil:
    # The column's best gain, by the arithmetic of scan_even.
    cdef const int64_t* steps = (<EvenScanner> job.scanner).steps
    cdef const double* gain_per_square = (<EvenScanner> job.scanner).gain_per_square
    cdef const uint64_t* entries = stretch.entries
    cdef uint64_t positive = self.positive_starts[stretch.column]
    cdef intp first = 0, i
    cdef int64_t total = 0
    cdef double highest = -INFINITY
    if rank_of(entries[stretch.count - 1]) >= self.missing_starts[stretch.column]:
        return INFINITY
    while first < stretch.count and rank_of(entries[first]) < positive:
        total += steps[index_of(entries[first])]
        first += 1
        highest = larger(<double> total * <double> total * gain_per_square[first], highest)
    total = 0
    for i in range(1, stretch.count - first + 1):
        total += steps[index_of(entries[stretch.count - i])]
        highest = larger(<double> total * <double> total * gain_per_square[i], highest)
    return highest


cdef int tally_zeros(
    SparseSearch self, Desk desk, const Job* job, Stretch stretch, double* zeros
) except -1 nogil:
    cdef const Problem* problem = self.problem
    cdef intp width = problem.record_width, i, row
    memset(zeros, 0, width * sizeof(double))
    for i in range(stretch.count):
        row = index_of(stretch.entries[i])
        add_to_record(problem, job.node, zeros, self.targets[row], weight_of(job.rows.weights, row))
    for i in range(width):
        zeros[i] = job.total[i] - zeros[i]
        if problem.n_classes and i % problem.part_width >= CLASSES:
            zeros[i] = zeros[i] if zeros[i] > job.total[i] * 1e-13 else 0
    if zeros[WEIGHT] >= job.total[WEIGHT] / 256:
        return 0
    # The difference has lost its digits.
    desk.reserve(&desk.values, job.rows.count * sizeof(double))
    read_rows(&problem.columns[stretch.column], job.rows.ids, job.rows.count, desk.values)
    memset(zeros, 0, width * sizeof(double))
    for i in range(job.rows.count):
        if desk.values[i] == 0:
            add_to_record(
                problem, job.node, zeros, job.rows.targets[i],
                weight_of(job.rows.weights, job.rows.ids[i]),
            )
    return 0


cdef int cut_at_random(
    SparseSearch self, Desk desk, Splitter splitter, const Job* job, Stretch stretch,
    const double* zeros, Contest* contest,
) except -1 nogil:
    cdef intp width = self.problem.record_width, i, row
    cdef bint learns = self.problem.gaps == LEARN
    cdef double* side
    desk.reserve(&desk.values, (stretch.count + 1) * sizeof(double))
    for i in range(stretch.count):
        desk.values[i] = self.values[rank_of(stretch.entries[i])]
    desk.values[stretch.count] = 0
    cdef Draw draw = splitter.levels.draw_cut(
        job.node, stretch.column, desk.values, stretch.count + (zeros[COUNT] > 0)
    )
    memset(desk.records, 0, 3 * width * sizeof(double))
    side = desk.records + drawn_side(draw, learns, 0) * width
    add_records(side, side, zeros, width)
    for i in range(stretch.count):
        row = index_of(stretch.entries[i])
        side = desk.records + drawn_side(draw, learns, desk.values[i]) * width
        add_to_record(
            self.problem, job.node, side, self.targets[row], weight_of(job.rows.weights, row)
        )
    splitter.levels.load_records(job.node, stretch.column, desk.records)
    return splitter.levels.offer_draw(draw, contest)


cdef int scan_stretch(
    SparseSearch self, Desk desk, Splitter splitter, const Job* job, Stretch stretch,
    Contest* contest,
) except -1 nogil:
    cdef const Problem* problem = self.problem
    cdef intp count = stretch.count, column = stretch.column
    cdef bint has_zeros = count < job.rows.count
    desk.reserve(&desk.records, 4 * problem.record_width * sizeof(double))
    cdef double* zeros = desk.records + 3 * problem.record_width
    memset(zeros, 0, problem.record_width * sizeof(double))
    if has_zeros:
        tally_zeros(self, desk, job, stretch, zeros)
    if problem.cuts_at_random:
        return cut_at_random(self, desk, splitter, job, stretch, zeros, contest)

    cdef intp n_negative = count_below(stretch.entries, count, self.positive_starts[column])
    cdef Run run = whole_node(problem, job.node, column)
    run.n_present = count_below(stretch.entries, count, self.missing_starts[column]) + has_zeros
    run.n_missing = count + has_zeros - run.n_present
    run.saw_missing, run.tries_missing = run.n_missing > 0, run.n_missing and problem.gaps == LEARN
    run.targets, run.weights, run.zeros = self.targets, job.rows.weights, zeros
    run.zeros_index = self.n_rows
    desk.reserve(&desk.entries, (count + 1) * sizeof(uint64_t))
    memcpy(desk.entries, stretch.entries, n_negative * sizeof(uint64_t))
    desk.entries[n_negative] = <uint64_t> ZEROS_RANK << 32 | self.n_rows
    memcpy(
        desk.entries + n_negative + has_zeros, stretch.entries + n_negative,
        (count - n_negative) * sizeof(uint64_t),
    )
    cdef const uint64_t* entries = desk.entries
    if not scan(splitter.scanner, job.node, &run, entries, contest):
        return 0
    cdef intp rank = rank_of(entries[contest.split.position - 1])
    contest.split.column, contest.split.saw_missing = column, run.saw_missing
    contest.split.missing_alone = contest.split.position == run.n_present
    contest.split.limit = 0 if rank == ZEROS_RANK else self.values[rank]
    contest.split.low_bin = contest.split.high_bin = -1
    return 0


cdef int search_entries(
    SparseSearch self, const Job* job, intp first, intp end, int worker, Contest* contest
) except -1 nogil:
    cdef const uint64_t* entries = self.entries
    cdef uint64_t end_rank
    cdef intp start = first
    cdef Stretch stretch
    while first < end:
        stretch = Stretch(self.column_at[rank_of(entries[first])], entries + first, 0)
        end_rank = <uint64_t> self.starts[stretch.column + 1] << 32
        while first + 8 < end and entries[first + 8] < end_rank:
            first += 8
        while first < end and entries[first] < end_rank:
            first += 1
        stretch.count = entries + first - stretch.entries
        # A column that only ties with the leader cannot take the lead.
        if job.scanner == NULL or (
            even_ceiling(self, job, stretch) > contest.top + contest.tolerance / 8
        ):
            scan_stretch(
                self, <Desk> member(self.desks, worker), <Splitter> member(self.splitters, worker),
                job, stretch, contest,
            )
    return self.team.checkpoint(worker, end - start)


cdef inline intp start_of(SparseSearch self, Span span, intp column) noexcept nogil:
    return span.first + count_below(self.entries + span.first, span.count, self.starts[column])


cdef intp start_of_heat(SparseSearch self, const Job* job, intp heat) noexcept nogil:
    cdef intp entry = job.span.first + job.span.count * heat // job.n_heats
    if heat == 0 or heat == job.n_heats:
        return entry
    return start_of(self, job.span, self.column_at[rank_of(self.entries[entry])])


cdef int hold_heat(void* context, intp heat, int worker, Contest* contest) except -1 nogil:
    cdef const Job* job = <Job*> context
    return search_entries(
        <SparseSearch> job.search, job, start_of_heat(<SparseSearch> job.search, job, heat),
        start_of_heat(<SparseSearch> job.search, job, heat + 1), worker, contest,
    )


cdef void* new_array(SparseSearch self, intp count, dtype) except NULL:
    self.arrays.append(np.empty(count + 1, dtype))
    return cnp.PyArray_DATA(self.arrays[len(self.arrays) - 1])


cdef class SparseSearch(Workspace):
    def __cinit__(self, list splitters, Team team):
        self.problem, self.splitters, self.team = (<Splitter> splitters[0]).problem, splitters, team
        self.desks, self.arrays = [Desk() for _ in splitters], []

    cdef Span attach(self, Rows rows, intp n_rows) except *:
        # Returns the span of the root, which has `rows` of the table's `n_rows`.
        cdef intp n_columns = self.problem.n_columns, count = 0, i
        self.n_rows = n_rows
        self.starts = <uint32_t*> new_array(self, n_columns, np.uint32)
        self.positive_starts = <uint32_t*> new_array(self, n_columns, np.uint32)
        self.missing_starts = <uint32_t*> new_array(self, n_columns, np.uint32)
        self.starts[0] = 0
        for i in range(n_columns):
            self.starts[i + 1] = self.starts[i] + self.problem.columns[i].n_stored
        cdef intp n_stored = self.starts[n_columns]
        self.values = <double*> new_array(self, n_stored, np.float64)
        self.column_at = <uint32_t*> new_array(self, n_stored, np.uint32)
        self.entries = <uint64_t*> new_array(self, n_stored, np.uint64)
        self.reserve(&self.spare, (n_stored + 1) * sizeof(uint64_t))
        self.reserve(&self.targets, n_rows * sizeof(double))
        self.reserve_zeroed(&self.flags, n_rows)
        with nogil:
            self.team.run(
                sort_columns, <void*> self, parts_of(n_columns, TASK_COLUMNS), 0, 8.0 * n_stored
            )
            for i in range(rows.count):
                self.targets[rows.ids[i]], self.flags[rows.ids[i]] = rows.targets[i], True
            for i in range(n_stored):
                self.entries[count] = self.entries[i]
                count += self.flags[index_of(self.entries[i])] & (self.values[i] != 0)
        return Span(0, count)

    cdef int open_node(self, const Summary* node, Rows rows, int worker) except -1 nogil:
        cdef void* desk = member(self.desks, worker)
        cdef size_t size = self.problem.record_width * sizeof(double)
        cdef intp i
        (<Desk> desk).reserve(&(<Desk> desk).total, size)
        memset((<Desk> desk).total, 0, size)
        for i in range(rows.count):
            add_to_record(
                self.problem, node, (<Desk> desk).total, rows.targets[i],
                weight_of(rows.weights, rows.ids[i]),
            )
        return (<Splitter> member(self.splitters, worker)).even_scanner.prepare(
            node, rows, self.n_rows
        )

    cdef int search(
        self, const Summary* node, Rows rows, Span span, const uint32_t* columns, intp n_columns,
        int worker, Contest* contest,
    ) except -1 nogil:
        cdef void* desk = member(self.desks, worker)
        cdef Job job
        cdef intp i
        job.search, job.node, job.rows, job.span = <void*> self, node, rows, span
        job.total, job.n_heats = (<Desk> desk).total, span.count // HEAT_ENTRIES + 1
        job.scanner = <void*> (<Splitter> member(self.splitters, worker)).even_scanner
        if (<EvenScanner> job.scanner).kind != ONE_SUM or self.problem.cuts_at_random:
            job.scanner = NULL
        if n_columns == self.problem.n_columns:
            return hold_heats(self.team, hold_heat, &job, job.n_heats, worker, span.count, contest)
        for i in range(n_columns):
            search_entries(
                self, &job, start_of(self, span, columns[i]), start_of(self, span, columns[i] + 1),
                worker, contest,
            )
        return 0

    cdef Span part(self, Span* span, Rows small, Rows large) noexcept nogil:
        # Leaves `span` with the larger child's entries, and returns the smaller's.
        cdef uint64_t* entries = self.entries + span.first
        cdef uint64_t* spare = self.spare + span.first
        cdef uint8_t* flags = self.flags
        cdef intp n_small = 0, i
        cdef uint64_t entry
        for i in range(small.count):
            flags[small.ids[i]] = True
        for i in range(large.count):
            flags[large.ids[i]] = False
        for i in range(span.count):
            entry = entries[i]
            entries[i - n_small] = spare[n_small] = entry
            n_small += flags[index_of(entry)]
        span.count -= n_small
        memcpy(entries + span.count, spare, n_small * sizeof(uint64_t))
        return Span(span.first + span.count, n_small)
