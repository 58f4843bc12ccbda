from libc.stdint cimport uint8_t, uint32_t

from cart._engine.criteria.criterion cimport COUNT
from cart._engine.data.binning cimport N_CODES, Bins
from cart._engine.node.context cimport Rows
from cart._engine.search.best_split cimport BestSplit
from cart._engine.search.column_search cimport ColumnSearch
from cart._engine.search.histogram.scan cimport INSIDE_BIN, Candidate, HistogramScanner
from cart._engine.search.scan cimport Run
from cart._utils.common cimport intp

cdef enum:
    MAX_PARTS = 64

# The bins whose rows are wanted from one column.
cdef struct WantedBins:
    uint8_t is_wanted[N_CODES]
    intp column
    intp next_row[N_CODES]  # Where a bin's next row is to be copied.


cdef class BinRefiner(ColumnSearch):
    cdef Bins bins
    cdef intp max_gathered
    # Other threads read these two.
    cdef double cutoff
    cdef Candidate* part_starts[MAX_PARTS + 1]
    cdef WantedBins* wanted
    cdef intp n_wanted
    cdef Rows gathered
    cdef double* side_sums
    cdef const double* summed_records  # The column that `side_sums` were made from, or NULL.

    cdef int refine(self, HistogramScanner scanned, BestSplit* best) except -1 nogil
    cdef int describe_bin(self, const Candidate* candidate, Run* run) except -1 nogil


cdef inline intp rows_to_sort(const Candidate* candidate, intp width, double cutoff) noexcept nogil:
    if candidate.kind != INSIDE_BIN or candidate.gain < cutoff:
        return 0
    return <intp> candidate.histogram.records[candidate.bin * width + COUNT]
