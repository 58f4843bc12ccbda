from libc.stdint cimport uint8_t

from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Problem, Summary
from cart._engine.search.scan cimport Run
from cart._engine.criteria.terms cimport Terms

cdef enum:
    INSIDE = 2
    LEVELS = 3
    MAX_SLICES = 128

# A cut between bins, or a bin, that could win when it was surveyed.
cdef struct Lead:
    double gain  # Of the cut above the bin, or the ceiling of the cuts inside it.
    const double* records  # The column's part of the histogram.
    int column
    int code
    int kind  # The cut's variant, INSIDE, or LEVELS for the best split of a column of those.
    intp place  # Where the bin's rows are, once they are gathered.

cdef struct Survey:
    const Problem* problem
    const Summary* node
    double best  # The highest gain known.
    double tolerance
    double* sums  # Room for sums_size floats.
    Lead* leads
    intp n_leads
    # The column in hand.
    int column
    intp n_bins
    const uint8_t* is_single
    const double* records
    Terms terms
    int n_variants


cdef intp sums_size(intp width, intp n_bins) noexcept nogil
cdef void note_lead(Survey* survey, double gain, int code, int kind) noexcept nogil
cdef void survey_column(Survey* survey) noexcept nogil
cdef double survey_slices(
    Survey* survey, const double* slices, intp n_slices, const Run* run
) noexcept nogil
cdef void accumulate(
    const double* cells, intp n_cells, intp width, const double* before, const double* after,
    double* below, double* above,
) noexcept nogil
