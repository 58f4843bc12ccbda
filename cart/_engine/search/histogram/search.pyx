"""The exact search of a large node, which sorts only the bins that could hold the best split.

1. Scan the node's histogram for candidates.
2. If many of a column's rows are in candidate bins, as in a node with no signal, build a finer
   histogram of its sub-bins. Their upper bounds are tighter, and rule out most of the candidates.
3. Refine the candidates that are left.
"""

from libc.math cimport sqrt
from libc.string cimport memcpy

from cart._engine.data.binning cimport ColumnBins
from cart._engine.data.sorting cimport sort_indices
from cart._engine.search.histogram.build cimport SubBinBuilder
from cart._engine.search.histogram.refine cimport rows_to_sort
from cart._engine.search.histogram.scan cimport MAX_SUB_BINS, Candidate, ColumnHistogram, cutoff_of
from cart._engine.search.scan cimport Run
from cart._utils.common cimport ceil_divide
from cart._utils.thread_pool cimport poll

cdef enum:
    MIN_SUB_BINS = 4
    # With sqrt(rows) / 64 sub-bins, a bound is within a quarter of a standard deviation of noise.
    ROOT_ROWS_PER_SUB_BIN = 64
    USES_OF_KEPT_SUB_BINS = 6  # About how many nodes a kept histogram of sub-bins serves.


cdef class HistogramSearch(ColumnSearch):
    """Unless the node keeps a histogram, this builds one for a batch of columns at a time."""

    def __cinit__(self, context, sorted_search, Bins bins, tuning, intp cache_bytes):
        cdef intp n_rows = bins.table.n_rows, n_columns = bins.stride
        cdef intp column_bytes = 8 * bins.n_codes * self.config.record_width // n_columns
        cdef intp n_sub_bins = tuning.n_sub_bins or <intp> sqrt(n_rows) // ROOT_ROWS_PER_SUB_BIN
        n_sub_bins = min(max(n_sub_bins, <intp> MIN_SUB_BINS), <intp> MAX_SUB_BINS)
        self.bins, self.builder = bins, HistogramBuilder(context, bins, cache_bytes)
        # A longer table has more sub-bins, so it gets more room for them.
        if cache_bytes:
            cache_bytes += 2 * n_rows
        self.sub_bin_builder = SubBinBuilder(context, bins, cache_bytes, n_sub_bins)
        self.histogram_scanner = HistogramScanner(context)
        # Each gathering is a pass over the node, so its size must grow with the table.
        max_gathered = max(tuning.batch_bytes // 4, n_rows // (8 * self.pool.n_cores))
        self.refiner = BinRefiner(context, sorted_search, bins, max_gathered)
        self.batch_columns = max(1, tuning.batch_bytes // column_bytes)
        self.sub_bin_batch_columns = max(1, self.batch_columns // n_sub_bins)
        self.sub_bin_fraction = tuning.sub_bin_fraction
        self.min_sub_bin_rows = tuning.min_sub_bin_rows
        self.reserve(&self.listed_columns, (n_columns + 1) * sizeof(uint32_t))
        self.reserve(&self.offsets, n_columns * sizeof(intp))
        self.reserve(&self.first_candidates, n_columns * sizeof(intp))

    cdef int search(self, const uint32_t* columns, intp n_columns, BestSplit* best) except -1 nogil:
        if has_kept_histogram(self):
            set_offsets(self, columns, n_columns)
            return self.search_histogram(self.kept.bins.records, columns, n_columns, best)
        self.columns, self.n_columns = columns, n_columns
        return self.search_parts(
            ceil_divide(n_columns, self.batch_columns), <double> self.rows.count * n_columns, best
        )

    cdef int search_part(self, ColumnSearch owner, intp part, BestSplit* best) except -1 nogil:
        # Here a part is a batch of columns.
        cdef intp first = part * self.batch_columns
        cdef intp count = min(self.batch_columns, (<HistogramSearch> owner).n_columns - first)
        if owner is not self:
            self.kept = NULL
        return self.search_histogram(
            self.build(owner.columns + first, count), owner.columns + first, count, best
        )

    cdef int load_categories(self, intp column) except -1 nogil:
        return self.load_from(self.kept.bins.records if has_kept_histogram(self) else NULL, column)

    cdef const double* build(self, const uint32_t* columns, intp n_columns) except NULL nogil:
        # Returns the node's histogram of these columns, which is valid until the next call.
        # They are summed in increasing order, so that each row's codes are read together.
        memcpy(self.listed_columns, columns, n_columns * sizeof(uint32_t))
        sort_indices(self.listed_columns, n_columns)
        cdef intp size = set_offsets(self, self.listed_columns, n_columns)
        self.reserve(&self.histogram, size * sizeof(double))
        self.builder.build(self.node, self.rows, self.listed_columns, n_columns, self.histogram)
        return self.histogram

    cdef int load_from(self, const double* histogram, intp column) except -1 nogil:
        # A categorical column with too many categories for one byte is not in the histogram.
        if histogram == NULL or (
            self.bins.columns[column].n_bins != self.config.columns[column].n_categories
        ):
            return self.categorical.load_rows(self.node, column, self.rows, NULL)
        return self.categorical.load_records(self.node, column, histogram + self.offsets[column])

    cdef int search_histogram(
        self, const double* histogram, const uint32_t* columns, intp n_columns, BestSplit* best
    ) except -1 nogil:
        cdef const ColumnBins* bins
        cdef ColumnHistogram own
        cdef intp column, i
        self.histogram_scanner.start_node(self.node, best)
        self.refiner.node, self.refiner.rows = self.node, self.rows
        for i in range(n_columns):
            column, bins = columns[i], &self.bins.columns[columns[i]]
            self.first_candidates[column] = self.histogram_scanner.n_candidates
            if self.config.columns[column].n_categories:
                self.load_from(histogram, column)
                self.histogram_scanner.add_categorical(
                    column, self.categorical.search(cutoff_of(self.histogram_scanner))
                )
            else:
                own = ColumnHistogram(
                    column, bins.n_bins, histogram + self.offsets[column], &bins.edges[0]
                )
                self.histogram_scanner.scan_column(own, bins.is_single)
        tighten_bounds(self, columns, n_columns)
        return self.refiner.refine(self.histogram_scanner, best)


cdef inline bint has_kept_histogram(HistogramSearch self) noexcept nogil:
    return self.kept != NULL and self.kept.bins.records != NULL


cdef intp set_offsets(HistogramSearch self, const uint32_t* columns, intp n_columns) noexcept nogil:
    # Notes where each column starts in a histogram of these columns, and returns its size.
    cdef intp size = 0, i
    for i in range(n_columns):
        self.offsets[columns[i]] = size
        size += (self.bins.columns[columns[i]].n_bins + 1) * self.config.record_width
    return size


cdef inline bint is_of_column(HistogramSearch self, intp index, intp column) noexcept nogil:
    return index < self.histogram_scanner.n_candidates and (
        self.histogram_scanner.candidates[index].histogram.column == column
    )


cdef intp list_sub_bin_columns(
    HistogramSearch self, const uint32_t* columns, intp n_columns, double fraction
) noexcept nogil:
    # Lists the columns that have over `fraction` of their rows to sort, and enough rows to fill
    # their sub-bins. Returns how many there are.
    cdef double cutoff = cutoff_of(self.histogram_scanner)
    cdef intp width = self.config.record_width, n_listed = 0, n_rows, index, i
    for i in range(n_columns):
        index, n_rows = self.first_candidates[columns[i]], 0
        while is_of_column(self, index, columns[i]):
            n_rows += rows_to_sort(self.histogram_scanner.candidates + index, width, cutoff)
            index += 1
        if n_rows > fraction * self.rows.count and (
            self.rows.count >= self.min_sub_bin_rows * self.sub_bin_builder.size_of(columns + i, 1)
        ):
            self.listed_columns[n_listed] = columns[i]
            n_listed += 1
    return n_listed


cdef int scan_sub_bins(
    HistogramSearch self, const double* sub_bins, const uint32_t* columns, intp n_columns
) except -1 nogil:
    cdef intp n_sub_bins = self.sub_bin_builder.n_sub_bins, width = self.config.record_width
    cdef intp index, i
    cdef double cutoff
    cdef Candidate* candidate
    cdef Run run
    self.refiner.summed_records = NULL
    for i in range(n_columns):
        index, cutoff = self.first_candidates[columns[i]], cutoff_of(self.histogram_scanner)
        while is_of_column(self, index, columns[i]):
            candidate, index = self.histogram_scanner.candidates + index, index + 1
            if rows_to_sort(candidate, width, cutoff):
                self.refiner.describe_bin(candidate, &run)
                candidate.gain = self.histogram_scanner.bound_by_sub_bins(
                    sub_bins + candidate.bin * n_sub_bins * width, n_sub_bins, &run
                )
                self.n_sub_bin_scans += 1
                poll(self, n_sub_bins * width)
        sub_bins += self.sub_bin_builder.size_of(columns + i, 1)
    return 0


cdef int tighten_bounds(
    HistogramSearch self, const uint32_t* columns, intp n_columns
) except -1 nogil:
    # A node with no signal splits near an end, and its large child has no signal either. So the
    # sub-bins are kept for that child, for as long as many columns need them.
    cdef double fraction = self.sub_bin_fraction / USES_OF_KEPT_SUB_BINS
    cdef intp n_listed = list_sub_bin_columns(self, columns, n_columns, fraction), first = 0, count
    cdef KeptHistogram* kept = &self.kept.sub_bins if has_kept_histogram(self) else NULL
    if kept != NULL and kept.records == NULL and 2 * n_listed > n_columns + 2:
        kept[0] = KeptHistogram(self.sub_bin_builder.cache.borrow(), self.node.squares)
        if kept.records != NULL:
            self.sub_bin_builder.build(self.node, self.rows, columns, n_columns, kept.records)
    if kept != NULL and kept.records != NULL:
        scan_sub_bins(self, kept.records, columns, n_columns)
        if 4 * n_listed <= n_columns:
            self.sub_bin_builder.cache.give_back(&kept.records)
        return 0
    if n_listed:
        n_listed = list_sub_bin_columns(self, columns, n_columns, self.sub_bin_fraction)
    while first < n_listed:
        columns = self.listed_columns + first
        count = min(self.sub_bin_batch_columns, n_listed - first)
        self.reserve(&self.sub_bins, self.sub_bin_builder.size_of(columns, count) * sizeof(double))
        self.sub_bin_builder.build(self.node, self.rows, columns, count, self.sub_bins)
        scan_sub_bins(self, self.sub_bins, columns, count)
        first += count
    return 0
