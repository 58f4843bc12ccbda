from libc.stdint cimport int32_t

from cart._engine.search.categorical.search cimport Placement
from cart._tree cimport N_SIDE_TABLES, Node, SideTable
from cart._utils.buffers cimport Buffers
from cart._utils.common cimport intp

cdef struct GrowingTable:
    char* rows
    intp count

# One node, or a whole subtree, that one thread made.
cdef struct Fragment:
    int32_t start
    int32_t depth
    int32_t n_nodes
    int32_t offset  # Where it goes in the finished tree.
    Node* nodes
    const GrowingTable* tables
    intp first_rows[N_SIDE_TABLES]  # Its rows of each table end where the next fragment's start.

cdef struct NodeBlock:
    Node* nodes
    intp first_fragment


cdef class NodeStore(Buffers):
    cdef Node* nodes  # Those of the open fragment.
    cdef NodeBlock* blocks
    cdef intp n_blocks, block_size, room_in_block
    cdef Fragment* fragments
    cdef intp n_fragments
    cdef GrowingTable tables[N_SIDE_TABLES]

    cdef int open_fragment(self, intp start, intp depth, intp max_nodes) except -1 nogil
    cdef void* add_row(self, SideTable table, intp node) except NULL nogil
    cdef int add_value(self, SideTable table, intp node, int key, double value) except -1 nogil
    cdef int add_categories(
        self, intp node, int rule, const Placement* placements, intp count
    ) except -1 nogil
    cdef void close_fragment(self, intp n_nodes) noexcept nogil
