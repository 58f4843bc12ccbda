from libc.stdint cimport uint8_t, uint64_t

from cart._engine.data.sparse_entries cimport SparseEntries
from cart._engine.node.context cimport Rows
from cart._engine.search.column_search cimport ColumnSearch
from cart._engine.search.unweighted_scan cimport UnweightedScan
from cart._utils.buffers cimport Buffers
from cart._utils.common cimport intp

# The range of entries that belongs to a node.
cdef struct Span:
    intp first
    intp count


cdef class SparseRows(Buffers):
    cdef SparseEntries source
    cdef Span root
    cdef uint64_t* entries
    cdef uint64_t* spare
    # These are indexed by id.
    cdef double* targets
    cdef uint8_t* flags

    cdef int load(self, SparseEntries source, Rows rows) except -1
    cdef Span partition(self, Span* span, Rows small_child, Rows large_child) noexcept nogil


cdef class SparseSearch(ColumnSearch):
    cdef SparseRows sparse
    # These describe the node, and other threads read them.
    cdef Span span  # The caller sets this.
    cdef double* total
    cdef UnweightedScan unweighted
    cdef intp n_parts
    # These are scratch for one column.
    cdef double* records
    cdef double* values
    cdef uint64_t* entries
