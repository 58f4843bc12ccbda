from libc.stdint cimport uint8_t, uint32_t

from cart._engine.data.sorting cimport rank_of
from cart._engine.node.context cimport Rows
from cart._engine.search.column_search cimport ColumnSearch
from cart._engine.search.unweighted_scan cimport UnweightedScan
from cart._utils.common cimport intp

cdef enum:
    MISSING_RANK = 0xFFFF


cdef class PresortedSearch(ColumnSearch):
    # The rows of the subtree's root. In the lists, a row's id is its index among these.
    cdef Rows source
    # Nodes at even depths use the first half of the lists, and their children use the second.
    cdef uint32_t* lists
    cdef intp start, depth  # Where the current node is.
    cdef UnweightedScan unweighted

    cdef int sort_columns(self, Rows source) except -1 nogil
    cdef void partition_lists(self, const uint8_t* sides_by_id, intp n_left) noexcept nogil


cdef inline uint32_t* list_of(PresortedSearch search, intp depth, intp column) noexcept nogil:
    # Returns the current node's part of a column's list, in the half that belongs to `depth`.
    column += (depth & 1) * search.config.n_columns
    return search.lists + column * search.source.count + search.start


cdef inline uint32_t* categories_of(PresortedSearch search, intp column) noexcept nogil:
    return search.lists + column * search.source.count


cdef inline intp count_present(const uint32_t* entries, intp count) noexcept nogil:
    while rank_of(entries[count - 1]) == MISSING_RANK:
        count -= 1
    return count
