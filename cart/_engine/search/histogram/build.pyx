"""Builds histograms, which hold a record for each code of each column in turn.

The order of the sums depends on the node alone, so the threads do not change their rounding.
"""

from libc.stdlib cimport free, malloc
from libc.string cimport memset

from cart._engine.criteria.criterion cimport add_records
from cart._engine.data.binning cimport N_CODES
from cart._engine.node.context cimport Context
from cart._engine.search.histogram.accumulate cimport Chunk, add_chunk
from cart._engine.search.histogram.sub_bins cimport add_chunk_to_sub_bins
from cart._utils.common cimport ceil_divide
from cart._utils.thread_pool cimport poll

cdef enum:
    CHUNK_ROWS = 1 << 14  # This keeps counts within 16 bits, and the rounding of sums small.
    MAX_GROUP_COLUMNS = 32
    MAX_GROUP_BYTES = 1 << 20
    MIN_BLOCK_ROWS = 1 << 15
    MAX_BLOCK_BYTES = 1 << 22
    MAX_TASKS = 16
    MAX_CACHED = 1024


cdef class HistogramCache(ThreadWorker):
    """Memory for the histograms of all columns that nodes keep. Every thread uses the same one."""

    def __dealloc__(self):
        for index in range(self.n_made):
            free(self.made[index])

    cdef double* borrow(self) noexcept nogil:
        # Returns NULL if there is no more room.
        cdef double* histogram = NULL
        self.pool.lock()
        if self.n_free:
            self.n_free -= 1
            histogram = self.free[self.n_free]
        elif self.n_made < self.capacity:
            histogram = self.made[self.n_made] = <double*> malloc(self.size * sizeof(double))
            self.n_made += 1
        self.pool.unlock()
        return histogram

    cdef void give_back(self, double** histogram) noexcept nogil:
        if histogram[0] != NULL:
            self.pool.lock()
            self.free[self.n_free], histogram[0] = histogram[0], NULL
            self.n_free += 1
            self.pool.unlock()


cdef class HistogramBuilder(FitWorker):
    def __cinit__(self, Context context, Bins bins, intp cache_bytes=0, intp n_sub_bins=1):
        cdef intp code_bytes = n_sub_bins * self.config.record_width * sizeof(double)
        self.bins, self.n_sub_bins = bins, n_sub_bins
        self.group_columns = max(
            1, min(MAX_GROUP_COLUMNS, MAX_GROUP_BYTES // (N_CODES * code_bytes))
        )
        if self.thread:
            self.cache = (<HistogramBuilder> context.first_workers[type(self)]()).cache
            return
        cdef HistogramCache cache = HistogramCache()
        self.cache, cache.pool = cache, self.pool
        cache.size = bins.n_codes * n_sub_bins * self.config.record_width
        cache.capacity = min(cache_bytes // (bins.n_codes * code_bytes), MAX_CACHED)
        cache.reserve(&cache.free, cache.capacity * sizeof(double*))
        cache.reserve(&cache.made, cache.capacity * sizeof(double*))

    cdef intp size_of(self, const uint32_t* columns, intp n_columns) noexcept nogil:
        cdef intp n_codes = 0, i
        for i in range(n_columns):
            n_codes += self.bins.columns[columns[i]].n_bins + 1
        return n_codes * self.n_sub_bins * self.config.record_width

    cdef int build(
        self, const NodeStatistics* node, Rows rows, const uint32_t* columns, intp n_columns,
        double* histogram,
    ) except -1 nogil:
        # `node` gives the target scaling. Unless these are sub-bins, the columns must be sorted.
        cdef intp size = self.size_of(columns, n_columns), block
        cdef intp n_groups = ceil_divide(n_columns, self.group_columns)
        self.node, self.rows, self.columns, self.n_columns = node, rows, columns, n_columns
        self.histogram, self.size = histogram, size
        self.n_blocks = max(1, min(
            rows.count // MIN_BLOCK_ROWS,
            ceil_divide(MAX_TASKS, n_groups),
            MAX_BLOCK_BYTES // (size * <intp> sizeof(double)),
        ))
        self.reserve(&self.block_histograms, (self.n_blocks - 1) * size * sizeof(double))
        self.run_tasks(n_groups * self.n_blocks, <double> rows.count * n_columns)
        for block in range(self.n_blocks - 1):
            add_records(histogram, histogram, self.block_histograms + block * size, size)
        return poll(self, size)

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        return sum_block(self, <HistogramBuilder> owner, task)


cdef class SubBinBuilder(HistogramBuilder):
    """Builds the finer histograms. It is its own class because a thread has one of each class."""


cdef int sum_block(HistogramBuilder self, HistogramBuilder owner, intp task) except -1 nogil:
    cdef intp block = task % owner.n_blocks, n_counters
    cdef intp first_column = task // owner.n_blocks * self.group_columns
    cdef intp first = owner.rows.count * block // owner.n_blocks
    cdef intp end = owner.rows.count * (block + 1) // owner.n_blocks
    cdef double* records = owner.histogram
    cdef Chunk chunk = Chunk(
        self.config, owner.node, owner.rows, self.bins.codes, self.bins.stride, self.bins.columns,
        owner.columns + first_column, min(self.group_columns, owner.n_columns - first_column),
    )
    if block:
        records = owner.block_histograms + (block - 1) * owner.size
    records += self.size_of(owner.columns, first_column)
    memset(records, 0, self.size_of(chunk.columns, chunk.n_columns) * sizeof(double))
    while first < end:
        chunk.rows.count = min(CHUNK_ROWS, end - first)
        chunk.rows.ids, chunk.rows.targets = owner.rows.ids + first, owner.rows.targets + first
        if self.n_sub_bins > 1:
            add_chunk_to_sub_bins(chunk, self.n_sub_bins, records)
        else:
            n_counters = chunk.n_columns * N_CODES * self.config.record_width
            self.reserve_zeroed(&self.counters, n_counters * sizeof(double))
            add_chunk(&chunk, self.counters, records)
        first += chunk.rows.count
        poll(self, chunk.rows.count * chunk.n_columns)
    return 0
