from libc.stdint cimport uint8_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.node.constraints cimport Constraints
from cart._engine.node.context cimport FitWorker
from cart._engine.search.best_split cimport BestSplit
from cart._engine.search.scan cimport Run
from cart._utils.common cimport intp

cdef enum:
    MAX_SUB_BINS = 128

cdef struct ColumnHistogram:
    int column
    int n_bins
    const double* records  # One for each bin, and then one for the missing rows.
    const double* edges

# The kinds of candidate.
cdef enum:
    MISSING_RIGHT, MISSING_LEFT  # The split above a bin, with the missing rows on that side.
    INSIDE_BIN  # The splits inside a bin.
    CATEGORICAL  # The best split of a categorical column.

# Something that could still win when it was scanned.
cdef struct Candidate:
    double gain  # For INSIDE_BIN, an upper bound.
    ColumnHistogram histogram
    int bin
    int kind
    intp first_row  # Where the bin's rows are, once they have been gathered.


cdef class HistogramScanner(FitWorker):
    cdef const NodeStatistics* node
    cdef double highest  # The highest gain that some split is known to have.
    cdef double tolerance
    cdef Candidate* candidates  # They are in the order in which they win ties.
    cdef intp n_candidates
    cdef double* sums
    # The current column.
    cdef ColumnHistogram histogram
    cdef const uint8_t* is_single
    cdef Constraints constraints
    cdef int n_missing_sides

    cdef void start_node(self, const NodeStatistics* node, const BestSplit* best) noexcept nogil
    cdef int scan_column(self, ColumnHistogram histogram, const uint8_t* is_single) except -1 nogil
    cdef int add_categorical(self, int column, double gain) except -1 nogil
    cdef double bound_by_sub_bins(
        self, const double* records, intp n_sub_bins, const Run* run
    ) noexcept nogil


cdef void offer_candidate(const Candidate* candidate, intp width, BestSplit* best) noexcept nogil
cdef void sum_both_sides(
    const double* records, intp count, intp width, const double* before, const double* after,
    double* below, double* above,
) noexcept nogil


cdef inline double cutoff_of(HistogramScanner scanner) noexcept nogil:
    # No split that gains less than this can win.
    return scanner.highest - scanner.tolerance
