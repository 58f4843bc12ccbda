from libc.stdint cimport uint8_t, uint32_t, uint64_t

from cart._utils.common cimport intp
from cart._engine.search.contest cimport Contest
from cart._engine.criteria.problem cimport Problem, Rows, Summary
from cart._utils.thread_pool cimport Team
from cart._utils.buffers cimport Workspace

# A node's entries.
cdef struct Span:
    intp first
    intp count


cdef class SparseSearch(Workspace):
    cdef const Problem* problem
    cdef Team team
    cdef list splitters, desks, arrays
    cdef intp n_rows
    # By id.
    cdef double* targets
    cdef uint8_t* flags
    # By rank, which counts on through the columns.
    cdef double* values
    cdef uint32_t* column_at
    # For each column, its first rank, its first above zero, and its first that is missing.
    cdef uint32_t* starts
    cdef uint32_t* positive_starts
    cdef uint32_t* missing_starts
    cdef uint64_t* entries
    cdef uint64_t* spare

    cdef Span attach(self, Rows rows, intp n_rows) except *
    cdef int open_node(self, const Summary* node, Rows rows, int worker) except -1 nogil
    cdef int search(
        self, const Summary* node, Rows rows, Span span, const uint32_t* columns, intp n_columns,
        int worker, Contest* contest,
    ) except -1 nogil
    cdef Span part(self, Span* span, Rows small, Rows large) noexcept nogil
