from libc.stdint cimport uint8_t, uint32_t

from cart._engine.data.binning cimport Bins
from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Problem, Rows, Summary
from cart._utils.thread_pool cimport Team
from cart._utils.buffers cimport Workspace

cdef enum:
    # A histogram made by subtraction carries the rounding of the one it was taken from. That
    # one's squares may be at most this many times the loss of the node it serves.
    MAX_INHERITED_SQUARES = 256

# The rows of a chunk, in the columns of a group.
cdef struct Chunk:
    Rows rows
    const uint8_t* codes
    intp stride
    const uint32_t* columns
    intp n_columns


cdef class Histograms(Workspace):
    cdef const Problem* problem
    cdef Bins bins
    cdef Team team
    cdef list tallies
    cdef intp group_columns
    cdef intp n_slices  # Records for each code.
    # Histograms of all columns, which nodes keep for their children.
    cdef intp full_size
    cdef double** pool
    cdef intp pool_capacity, n_made, n_free

    cdef int attach(
        self, const Problem* problem, Bins bins, Team team, intp pool_bytes, intp n_slices
    ) except -1
    cdef int tally(
        self, const Summary* node, const Chunk* chunk, double* records, int worker
    ) except -1 nogil
    cdef intp size_of(self, const uint32_t* columns, intp n_columns) noexcept nogil
    cdef int build(
        self, const Summary* node, Rows rows, const uint32_t* columns, intp n_columns,
        double* histogram, int worker,
    ) except -1 nogil
    cdef void subtract(self, double* histogram, const double* part) noexcept nogil
    cdef double* borrow(self) noexcept nogil
    cdef void give_back(self, double* histogram) noexcept nogil
