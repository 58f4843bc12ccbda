# The inner loop of the finer histograms, which divide each bin into sub-bins of equal width.
# It has to read X, since the codes give only the bin.

from libc.string cimport memset

from cart._engine.criteria.criterion cimport NodeStatistics, add_records, weight_of
from cart._engine.data.binning cimport ColumnBins
from cart._engine.node.context cimport Config
from cart._engine.node.records cimport add_row
from cart._engine.search.histogram.accumulate cimport VECTOR, Chunk, count_codes
from cart._input.table cimport read_rows
from cart._utils.common cimport intp, larger, smaller, vectorised_void

cdef enum:
    ROWS_AT_ONCE = 256  # So few rows stay in the cache from one column to the next.


cdef inline void find_sub_bins(
    const Chunk* chunk, intp column, int n_sub_bins, int* indices
) noexcept nogil:
    # If a bin has no finite width, all its rows go to its first sub-bin.
    cdef const ColumnBins* bins = &chunk.bins[column]
    cdef double values[ROWS_AT_ONCE]
    cdef double lows[ROWS_AT_ONCE]
    cdef double highs[ROWS_AT_ONCE]
    cdef double fraction
    cdef int code
    cdef intp i
    read_rows(&chunk.config.columns[column], chunk.rows.ids, chunk.rows.count, values)
    for i in range(chunk.rows.count):
        indices[i] = code = chunk.codes[chunk.rows.ids[i] * chunk.stride + column]
        lows[i], highs[i] = bins.edges[code - (code > 0)], bins.edges[code]
    for i in range(chunk.rows.count):
        fraction = larger((values[i] - lows[i]) / (highs[i] - lows[i]), 0.0)
        indices[i] = indices[i] * n_sub_bins + <int> smaller(fraction * n_sub_bins, n_sub_bins - 1)


cdef inline vectorised_void add_few_rows(
    const Chunk* chunk, int n_sub_bins, double* records
) noexcept nogil:
    cdef NodeStatistics node = chunk.node[0]  # Copies can stay in registers.
    cdef Config config = chunk.config[0]
    cdef intp width = config.record_width, count = chunk.rows.count, column, i
    cdef double row_records[ROWS_AT_ONCE * VECTOR + 1]
    cdef int indices[ROWS_AT_ONCE]
    cdef double* record
    if width == VECTOR:  # Each row's record is then made once, for all the columns.
        memset(row_records, 0, sizeof(row_records))
        for i in range(count):
            add_row(
                &config, &node, row_records + i * VECTOR, chunk.rows.targets[i],
                weight_of(chunk.rows.weights, chunk.rows.ids[i]),
            )
    for column in range(chunk.n_columns):
        find_sub_bins(chunk, chunk.columns[column], n_sub_bins, indices)
        if width == VECTOR:
            for i in range(count):
                record = records + indices[i] * VECTOR
                add_records(record, record, row_records + i * VECTOR, VECTOR)
        else:
            for i in range(count):
                add_row(
                    &config, &node, records + indices[i] * width, chunk.rows.targets[i],
                    weight_of(chunk.rows.weights, chunk.rows.ids[i]),
                )
        records += count_codes(chunk, column) * n_sub_bins * width


cdef inline void add_chunk_to_sub_bins(Chunk chunk, int n_sub_bins, double* records) noexcept nogil:
    cdef intp rows_left = chunk.rows.count
    while rows_left:
        chunk.rows.count = min(<intp> ROWS_AT_ONCE, rows_left)
        add_few_rows(&chunk, n_sub_bins, records)
        chunk.rows.ids += chunk.rows.count
        chunk.rows.targets += chunk.rows.count
        rows_left -= chunk.rows.count
