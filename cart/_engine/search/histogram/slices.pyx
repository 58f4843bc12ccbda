"""Finer histograms, which cut each bin into slices of equal width. They cost a read of X."""

from libc.string cimport memset

from cart._engine.data.binning cimport ColumnBins
from cart._input.table cimport read_rows
from cart._utils.common cimport intp, larger, smaller, vectorised_void
from cart._engine.search.histogram.histogram cimport Chunk
from cart._engine.criteria.impurity cimport add_records, add_to_record
from cart._engine.criteria.problem cimport Problem, Summary, weight_of

cdef enum:
    BLOCK_ROWS = 256  # Few enough that their cells stay in cache from one column to the next.
    SHORT_WIDTH = 4  # Records of this width are made once for a row, and added as one vector.


cdef inline void find_slices(
    Slices self, intp column, const Chunk* block, int* places
) noexcept nogil:
    # Where a bin has no finite width, a share is 0 or NaN, or in the first bin never above 0.
    cdef const ColumnBins* bins = &self.bins.columns[column]
    cdef double values[BLOCK_ROWS]
    cdef double lows[BLOCK_ROWS]
    cdef double highs[BLOCK_ROWS]
    cdef int n_slices = self.n_slices, code
    cdef double share
    cdef intp i
    read_rows(&self.problem.columns[column], block.rows.ids, block.rows.count, values)
    for i in range(block.rows.count):
        places[i] = code = block.codes[block.rows.ids[i] * block.stride + column]
        lows[i], highs[i] = bins.edges[code - (code > 0)], bins.edges[code]
    for i in range(block.rows.count):
        share = (values[i] - lows[i]) / (highs[i] - lows[i])
        places[i] = places[i] * n_slices + <int> smaller(
            larger(share, 0.0) * n_slices, n_slices - 1
        )


cdef vectorised_void tally_block(
    Slices self, const Summary* summary, const Chunk* block, double* records
) noexcept nogil:
    cdef Summary node = summary[0]  # Copies can stay in registers.
    cdef Problem problem = self.problem[0]
    cdef intp width = problem.record_width, count = block.rows.count, column, i
    cdef double short_records[BLOCK_ROWS * SHORT_WIDTH + 1]
    cdef int places[BLOCK_ROWS]
    cdef double* record
    if width == SHORT_WIDTH:
        memset(short_records, 0, sizeof(short_records))
        for i in range(count):
            add_to_record(
                &problem, &node, short_records + i * SHORT_WIDTH, block.rows.targets[i],
                weight_of(block.rows.weights, block.rows.ids[i]),
            )
    for column in range(block.n_columns):
        find_slices(self, block.columns[column], block, places)
        if width == SHORT_WIDTH:
            for i in range(count):
                record = records + places[i] * SHORT_WIDTH
                add_records(record, record, short_records + i * SHORT_WIDTH, SHORT_WIDTH)
        else:
            for i in range(count):
                add_to_record(
                    &problem, &node, records + places[i] * width, block.rows.targets[i],
                    weight_of(block.rows.weights, block.rows.ids[i]),
                )
        records += self.size_of(block.columns + column, 1)


cdef class Slices(Histograms):
    cdef int tally(
        self, const Summary* node, const Chunk* chunk, double* records, int worker
    ) except -1 nogil:
        cdef Chunk block = chunk[0]
        cdef intp first = 0
        while first < chunk.rows.count:
            block.rows.count = min(<intp> BLOCK_ROWS, chunk.rows.count - first)
            block.rows.ids, block.rows.targets = chunk.rows.ids + first, chunk.rows.targets + first
            tally_block(self, node, &block, records)
            first += BLOCK_ROWS
        return 0
