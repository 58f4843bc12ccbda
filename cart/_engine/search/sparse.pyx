"""The search of a sparse table, in time that depends on its stored entries.

A node has a span of the sorted entries, which a split partitions in order. In a scan, one entry
stands for all of a column's zeros. Their record is the node's total less the stored entries'.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memset

from cart._engine.criteria.criterion cimport (
    CLASSES,
    COUNT,
    WEIGHT,
    SortedRows,
    add_records,
    weight_of,
)
from cart._engine.data.sorting cimport index_of, rank_of
from cart._engine.node.records cimport add_row
from cart._engine.search.best_split cimport BestSplit, Split, threshold_rule
from cart._engine.search.random_threshold cimport draw_threshold
from cart._engine.search.scan cimport Run, new_run
from cart._engine.search.unweighted_scan cimport ONE_SUM, prepare_unweighted_scan
from cart._input.table cimport read_rows
from cart._tree cimport Rule, side_of
from cart._utils.common cimport larger
from cart._utils.thread_pool cimport poll

cdef enum:
    PART_ENTRIES = 1 << 17
    ZEROS_RANK = 0x7FFFFFFF

# One column's entries in a node.
cdef struct ColumnEntries:
    intp column
    const uint64_t* entries
    intp count


cdef class SparseRows(Buffers):
    """One tree's copy of the entries, which its splits reorder. All its threads use this."""

    cdef int load(self, SparseEntries source, Rows rows) except -1:
        # Keeps the entries that are not zero and belong to the root's rows.
        cdef intp count = 0, i
        self.reserve(&self.entries, (source.count + 1) * sizeof(uint64_t))
        self.reserve(&self.spare, (source.count + 1) * sizeof(uint64_t))
        self.reserve(&self.targets, source.n_rows * sizeof(double))
        self.reserve_zeroed(&self.flags, source.n_rows)
        with nogil:
            for i in range(rows.count):
                self.targets[rows.ids[i]], self.flags[rows.ids[i]] = rows.targets[i], True
            for i in range(source.count):
                self.entries[count] = source.entries[i]
                count += self.flags[index_of(source.entries[i])] & (source.values[i] != 0)
        self.source, self.root = source, Span(0, count)
        return 0

    cdef Span partition(self, Span* span, Rows small_child, Rows large_child) noexcept nogil:
        # Leaves `span` with the larger child's entries, and returns the smaller child's.
        cdef uint64_t* entries = self.entries + span.first
        cdef uint64_t* spare = self.spare + span.first
        cdef uint8_t* flags = self.flags
        cdef intp n_small = 0, i
        cdef uint64_t entry
        for i in range(small_child.count):
            flags[small_child.ids[i]] = True
        for i in range(large_child.count):
            flags[large_child.ids[i]] = False
        for i in range(span.count):
            entry = entries[i]
            entries[i - n_small] = spare[n_small] = entry
            n_small += flags[index_of(entry)]
        span.count -= n_small
        memcpy(entries + span.count, spare, n_small * sizeof(uint64_t))
        return Span(span.first + span.count, n_small)


cdef class SparseSearch(ColumnSearch):
    def __cinit__(self, context, sorted_search, SparseRows sparse not None):
        self.sparse = sparse
        self.reserve(&self.total, self.config.record_width * sizeof(double))
        self.reserve(&self.records, 4 * self.config.record_width * sizeof(double))

    cdef int start_node(self) except -1 nogil:
        cdef Rows rows = self.rows
        cdef intp i
        self.n_parts = self.span.count // PART_ENTRIES + 1
        memset(self.total, 0, self.config.record_width * sizeof(double))
        for i in range(rows.count):
            add_row(
                self.config, self.node, self.total, rows.targets[i],
                weight_of(rows.weights, rows.ids[i]),
            )
        return prepare_unweighted_scan(
            &self.unweighted, self, self.node, rows, self.sparse.source.n_rows
        )

    cdef int search(self, const uint32_t* columns, intp n_columns, BestSplit* best) except -1 nogil:
        cdef intp i
        if n_columns == self.config.n_columns:
            return self.search_parts(self.n_parts, self.span.count, best)
        for i in range(n_columns):
            search_entries(
                self, self, column_start(self, columns[i]), column_start(self, columns[i] + 1), best
            )
        return 0

    cdef int search_part(self, ColumnSearch owner, intp part, BestSplit* best) except -1 nogil:
        return search_entries(
            self, <SparseSearch> owner, part_start(<SparseSearch> owner, part),
            part_start(<SparseSearch> owner, part + 1), best,
        )


cdef inline intp count_below(const uint64_t* entries, intp count, uint64_t rank) noexcept nogil:
    cdef intp low = 0, half
    while count:
        half = count // 2
        if rank_of(entries[low + half]) < rank:
            low, count = low + half + 1, count - half - 1
        else:
            count = half
    return low


cdef inline intp column_start(SparseSearch self, intp column) noexcept nogil:
    return self.span.first + count_below(
        self.sparse.entries + self.span.first, self.span.count, self.sparse.source.starts[column]
    )


cdef intp part_start(SparseSearch self, intp part) noexcept nogil:
    # The parts have about equal numbers of entries, and hold whole columns.
    cdef intp entry = self.span.first + self.span.count * part // self.n_parts
    if part == 0 or part == self.n_parts:
        return entry
    return column_start(self, self.sparse.source.columns[rank_of(self.sparse.entries[entry])])


cdef int search_entries(
    SparseSearch self, SparseSearch owner, intp first, intp end, BestSplit* best
) except -1 nogil:
    cdef const uint64_t* entries = self.sparse.entries
    cdef bint has_bound = owner.unweighted.kind == ONE_SUM and not self.config.random_splits
    cdef uint64_t next_column
    cdef ColumnEntries own
    while first < end:
        own = ColumnEntries(self.sparse.source.columns[rank_of(entries[first])], entries + first, 0)
        next_column = <uint64_t> self.sparse.source.starts[own.column + 1] << 32
        while first + 8 < end and entries[first + 8] < next_column:
            first += 8
        while first < end and entries[first] < next_column:
            first += 1
        own.count = entries + first - own.entries
        # A column that only ties with the best split cannot replace it.
        if not has_bound or (
            bound_column(self.sparse.source, &owner.unweighted, own)
            > best.highest + best.tolerance / 8
        ):
            search_column(self, owner.total, own, best)
        poll(self, own.count)
    return 0


cdef inline double bound_column(
    SparseEntries source, const UnweightedScan* scan, ColumnEntries own
) noexcept nogil:
    # Returns an upper bound on the column's gain, by the arithmetic of the unweighted scan.
    cdef const int64_t* terms = scan.terms
    cdef const double* gain_per_square = scan.gain_per_square
    cdef uint64_t first_positive = source.positive_starts[own.column]
    cdef intp n_negative = 0, i
    cdef int64_t total = 0
    cdef double highest = -INFINITY
    if rank_of(own.entries[own.count - 1]) >= source.missing_starts[own.column]:
        return INFINITY
    while n_negative < own.count and rank_of(own.entries[n_negative]) < first_positive:
        total += terms[index_of(own.entries[n_negative])]
        n_negative += 1
        highest = larger(<double> total * <double> total * gain_per_square[n_negative], highest)
    total = 0
    for i in range(1, own.count - n_negative + 1):
        total += terms[index_of(own.entries[own.count - i])]
        highest = larger(<double> total * <double> total * gain_per_square[i], highest)
    return highest


cdef inline void add_entry(SparseSearch self, double* record, uint64_t entry) noexcept nogil:
    add_row(
        self.config, self.node, record, self.sparse.targets[index_of(entry)],
        weight_of(self.rows.weights, index_of(entry)),
    )


cdef int sum_zeros(
    SparseSearch self, const double* total, ColumnEntries own, double* zeros
) except -1 nogil:
    # `zeros` starts as an empty record.
    cdef intp width = self.config.record_width, i
    cdef Rows rows = self.rows
    for i in range(own.count):
        add_entry(self, zeros, own.entries[i])
    for i in range(width):
        zeros[i] = total[i] - zeros[i]
        if self.config.n_classes and i % self.config.output_width >= CLASSES:
            zeros[i] = zeros[i] if zeros[i] > total[i] * 1e-13 else 0
    if zeros[WEIGHT] >= total[WEIGHT] / 256:
        return 0
    # The difference has lost its digits, so the zeros are summed from their own rows.
    self.reserve(&self.values, rows.count * sizeof(double))
    read_rows(&self.config.columns[own.column], rows.ids, rows.count, self.values)
    memset(zeros, 0, width * sizeof(double))
    for i in range(rows.count):
        if self.values[i] == 0:
            add_entry(self, zeros, rows.ids[i])
    return poll(self, rows.count)


cdef int search_column(
    SparseSearch self, const double* total, ColumnEntries own, BestSplit* best
) except -1 nogil:
    cdef bint has_zeros = own.count < self.rows.count
    cdef double* zeros = self.records + 3 * self.config.record_width
    memset(zeros, 0, self.config.record_width * sizeof(double))
    if has_zeros:
        sum_zeros(self, total, own, zeros)
    if self.config.random_splits:
        return try_random_threshold(self, own, zeros, best)

    cdef intp n_negative = count_below(
        own.entries, own.count, self.sparse.source.positive_starts[own.column]
    )
    cdef intp n_present = count_below(
        own.entries, own.count, self.sparse.source.missing_starts[own.column]
    )
    cdef intp zeros_index = self.sparse.source.n_rows, rank
    self.reserve(&self.entries, (own.count + 1) * sizeof(uint64_t))
    memcpy(self.entries, own.entries, n_negative * sizeof(uint64_t))
    self.entries[n_negative] = <uint64_t> ZEROS_RANK << 32 | zeros_index
    memcpy(
        self.entries + n_negative + has_zeros, own.entries + n_negative,
        (own.count - n_negative) * sizeof(uint64_t),
    )
    cdef Run run = new_run(self.config, self.node, own.column)
    run.saw_missing = n_present < own.count
    run.rows = SortedRows(
        self.entries, NULL, n_present + has_zeros, own.count - n_present, self.sparse.targets,
        self.rows.weights, zeros_index, zeros,
    )
    if self.scanner.scan(self.node, &run, best):
        rank = rank_of(self.entries[best.split.position - 1])
        best.split.threshold = 0 if rank == ZEROS_RANK else self.sparse.source.values[rank]
    return 0


cdef int try_random_threshold(
    SparseSearch self, ColumnEntries own, const double* zeros, BestSplit* best
) except -1 nogil:
    cdef intp width = self.config.record_width, i
    self.reserve(&self.values, (own.count + 1) * sizeof(double))
    for i in range(own.count):
        self.values[i] = self.sparse.source.values[rank_of(own.entries[i])]
    self.values[own.count] = 0
    cdef Split split = draw_threshold(
        self.node.seed, own.column, self.values, own.count + (zeros[COUNT] > 0)
    )
    cdef Rule rule = threshold_rule(self.config, &split)
    cdef double* zeros_side = self.records + side_of(rule, 0) * width
    memset(self.records, 0, 3 * width * sizeof(double))
    add_records(zeros_side, zeros_side, zeros, width)
    for i in range(own.count):
        add_entry(self, self.records + side_of(rule, self.values[i]) * width, own.entries[i])
    self.categorical.load_records(self.node, own.column, self.records)
    return self.categorical.offer_threshold(&split, best)
