from libc.stdint cimport uint32_t, uint64_t

from cart._engine.criteria.criterion cimport NodeStatistics, Sweep
from cart._engine.data.sorting cimport Sorter
from cart._engine.node.context cimport FitWorker, Rows
from cart._utils.common cimport intp

cdef enum:
    MAX_TIERS = 12

# The weight of some rows, and the weighted sum of their deviations.
cdef struct Mass:
    double weight
    double total

cdef struct Target:
    double deviation
    double weight

cdef struct Cursor:
    intp rank
    Mass below  # The side's rows of lower rank.


cdef class Medians(FitWorker):
    cdef Sorter sorter
    cdef double* values
    # For each output of the current node: each row's rank, and the targets in order.
    cdef uint64_t seed
    cdef intp count, n_ids
    cdef uint32_t* all_ranks
    cdef Target* all_targets
    # The current output and side.
    cdef const uint32_t* ranks
    cdef const Target* targets
    cdef Mass* masses
    cdef Mass* tiers[MAX_TIERS]  # Tier t has the sums of blocks of 8 ** t ranks.
    cdef intp n_tiers, n_masses
    cdef Mass whole
    cdef Cursor cursor

    cdef int rank_targets(self, const NodeStatistics* node, Rows rows, intp n_ids) except -1 nogil
    cdef void start_side(self, intp output) noexcept nogil
    cdef void add(self, intp rank) noexcept nogil
    cdef void remove(self, const uint32_t* ranks, intp count) noexcept nogil
    cdef double score(self) noexcept nogil
    cdef int sweep(self, const Sweep* sweep, bint wants_medians) except -1 nogil


cdef inline double score_about(double median, Mass below, Mass whole) noexcept nogil:
    return (2 * below.total - whole.total) - median * (2 * below.weight - whole.weight)


cdef inline Mass add_masses(Mass first, Mass second) noexcept nogil:
    return Mass(first.weight + second.weight, first.total + second.total)
