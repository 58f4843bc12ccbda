from libc.stdint cimport uint32_t, uint64_t

from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Problem, Rows, Summary
from cart._engine.data.sorting cimport Sorter
from cart._utils.buffers cimport Workspace

cdef enum:
    MAX_TIERS = 12

# Of some rows: their weight, and the weighted sum of their deviations.
cdef struct Mass:
    double weight
    double total

cdef struct Target:
    double deviation
    double weight

cdef struct Finger:
    intp rank
    Mass below  # Of the side's rows of lower rank.


cdef class Medians(Workspace):
    cdef const Problem* problem
    cdef Sorter sorter
    cdef double* values
    # The node in hand, for each output: each row's rank, and the targets in order.
    cdef uint64_t seed
    cdef intp count, n_ids
    cdef uint32_t* all_ranks
    cdef Target* all_targets
    # The output and the side in hand.
    cdef const uint32_t* ranks
    cdef const Target* targets
    cdef Mass* masses
    cdef Mass* tiers[MAX_TIERS]  # Tier t sums blocks of 8 ** t ranks.
    cdef intp n_tiers, n_masses
    cdef Mass whole
    cdef Finger finger

    cdef int rank(self, const Summary* node, Rows rows, intp n_ids) except -1 nogil
    cdef void open_side(self, intp output) noexcept nogil
    cdef void add(self, intp rank) noexcept nogil
    cdef void remove(self, const uint32_t* ranks, intp count) noexcept nogil
    cdef double score(self) noexcept nogil
    cdef double median(self) noexcept nogil


cdef inline double score_about(double median, Mass below, Mass whole) noexcept nogil:
    return (2 * below.total - whole.total) - median * (2 * below.weight - whole.weight)
