"""Collects the fragments of a tree as threads make them, and assembles them into the node array.

A node's rows are a range that is divided among its children, left child first. So sorting the
fragments by the start of that range, and then by depth, puts them in preorder.
"""

import numpy as np

from cart._tree import NODE, SIDE_TABLES

cimport numpy as cnp
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy

from cart._tree cimport CATEGORY_SIDES, CategorySide, KeyedValue
from cart._utils.buffers cimport allocate
from cart._utils.thread_pool cimport ThreadPool, ThreadWorker

cnp.import_array()

cdef intp[N_SIDE_TABLES] ROW_BYTES = [dtype.itemsize for dtype in SIDE_TABLES.values()]

cdef enum:
    # This is over 32 MB, so malloc returns each block to the system as soon as it is copied.
    MAX_BLOCK_NODES = 600000


cdef class NodeStore(Buffers):
    """One thread's fragments of a tree that is grown on `n_rows` rows."""

    def __cinit__(self, intp n_rows):
        self.block_size = min(2 * n_rows, MAX_BLOCK_NODES)
        self.reserve_zeroed(&self.fragments, sizeof(Fragment))

    def __dealloc__(self):
        for index in range(self.n_blocks):
            free(self.blocks[index].nodes)

    def add_subtree(self, intp start, intp depth, arrays):
        """Add a subtree that was grown and assembled elsewhere."""
        cdef cnp.ndarray nodes = arrays[0], rows
        cdef intp table, i
        cdef void* row
        self.open_fragment(start, depth, len(nodes))
        memcpy(self.nodes, cnp.PyArray_DATA(nodes), len(nodes) * sizeof(Node))
        for table, name in enumerate(SIDE_TABLES):
            rows = arrays[1][name]
            for i in range(len(rows)):
                row = self.add_row(<SideTable> table, 0)
                memcpy(row, cnp.PyArray_GETPTR1(rows, i), ROW_BYTES[table])
        self.close_fragment(len(nodes))

    cdef int open_fragment(self, intp start, intp depth, intp max_nodes) except -1 nogil:
        # This discards a fragment that was opened but not closed.
        cdef intp size = max(self.block_size, max_nodes), table
        if max_nodes > self.room_in_block:
            self.reserve(&self.blocks, (self.n_blocks + 1) * sizeof(NodeBlock))
            self.nodes, self.room_in_block = <Node*> allocate(size * sizeof(Node)), size
            self.blocks[self.n_blocks] = NodeBlock(self.nodes, self.n_fragments)
            self.n_blocks += 1
        self.grow(&self.fragments, (self.n_fragments + 2) * sizeof(Fragment))
        cdef Fragment* fragment = &self.fragments[self.n_fragments]
        fragment.start, fragment.depth = start, depth
        fragment.nodes, fragment.tables = self.nodes, self.tables
        for table in range(N_SIDE_TABLES):
            self.tables[table].count = fragment.first_rows[table]
        return 0

    cdef void* add_row(self, SideTable table, intp node) except NULL nogil:
        # Returns a new row of a side table. `node` counts from the start of the open fragment.
        cdef GrowingTable* own = &self.tables[<intp> table]
        self.grow(&own.rows, (own.count + 1) * ROW_BYTES[<intp> table])
        cdef int32_t* row = <int32_t*> (own.rows + own.count * ROW_BYTES[<intp> table])
        own.count, row[0] = own.count + 1, node
        return row

    cdef int add_value(self, SideTable table, intp node, int key, double value) except -1 nogil:
        (<KeyedValue*> self.add_row(table, node))[0] = KeyedValue(node, key, value)
        return 0

    cdef int add_categories(
        self, intp node, int rule, const Placement* placements, intp count
    ) except -1 nogil:
        cdef intp i
        for i in range(count):
            (<CategorySide*> self.add_row(CATEGORY_SIDES, node))[0] = CategorySide(
                node, placements[i].category, rule, placements[i].side
            )
        return 0

    cdef void close_fragment(self, intp n_nodes) noexcept nogil:
        cdef intp table
        self.fragments[self.n_fragments].n_nodes = n_nodes
        self.n_fragments += 1
        self.nodes, self.room_in_block = self.nodes + n_nodes, self.room_in_block - n_nodes
        for table in range(N_SIDE_TABLES):
            self.fragments[self.n_fragments].first_rows[table] = self.tables[table].count


cdef int compare_fragments(const void* first, const void* second) noexcept nogil:
    cdef const Fragment* a = (<const Fragment**> first)[0]
    cdef const Fragment* b = (<const Fragment**> second)[0]
    if a.start != b.start:
        return 1 if a.start > b.start else -1
    return (a.depth > b.depth) - (a.depth < b.depth)


cdef void link(Fragment** fragments, intp count, Fragment** path, char** tables) noexcept nogil:
    # Numbers the nodes, points each split that is a fragment at its right child, and copies the
    # rows of the side tables.
    cdef intp offset = 0, index, table, size, row
    cdef Fragment* fragment
    cdef Fragment* parent
    qsort(fragments, count, sizeof(Fragment*), compare_fragments)
    for index in range(count):
        fragment = path[fragments[index].depth] = fragments[index]
        fragment.offset = offset
        if fragment.depth:
            parent = path[fragment.depth - 1]
            parent.nodes.to_right = offset - parent.offset  # The right child writes this last.
        for table in range(N_SIDE_TABLES):
            size = ROW_BYTES[table]
            for row in range(fragment.first_rows[table], fragment[1].first_rows[table]):
                memcpy(tables[table], fragment.tables[table].rows + row * size, size)
                (<int32_t*> tables[table])[0] += offset
                tables[table] += size
        offset += fragment.n_nodes


cdef struct BlockCopy:
    NodeBlock* block
    const Fragment* first
    const Fragment* end


cdef class NodeCopier(ThreadWorker):
    """Each task copies one block into the tree and frees it, so the tree is never held twice."""

    cdef BlockCopy* copies
    cdef Node* nodes

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        cdef BlockCopy copy = self.copies[task]
        while copy.first < copy.end:
            memcpy(
                self.nodes + copy.first.offset, copy.first.nodes, copy.first.n_nodes * sizeof(Node)
            )
            copy.first += 1
        free(copy.block.nodes)
        copy.block.nodes = NULL
        return self.pool.check_interrupts()


def assemble(list stores, ThreadPool pool not None):
    """Return the nodes, and the side tables by name. The stores cannot be used afterwards."""
    cdef NodeCopier copier = NodeCopier()
    cdef NodeStore store
    cdef Fragment** fragments
    cdef char* destinations[N_SIDE_TABLES]
    cdef intp n_fragments = 0, n_blocks = 0, n_nodes = 0, end, i
    copier.attach(pool, None)
    fragments = NULL
    for store in stores:
        copier.reserve(&fragments, 2 * (n_fragments + store.n_fragments) * sizeof(Fragment*))
        copier.reserve(&copier.copies, (n_blocks + store.n_blocks) * sizeof(BlockCopy))
        for i in range(store.n_fragments):
            fragments[n_fragments + i] = &store.fragments[i]
            n_nodes += store.fragments[i].n_nodes
        for i in range(store.n_blocks):
            end = store.n_fragments
            if i + 1 < store.n_blocks:
                end = store.blocks[i + 1].first_fragment
            copier.copies[n_blocks + i] = BlockCopy(
                &store.blocks[i], store.fragments + store.blocks[i].first_fragment,
                store.fragments + end,
            )
        n_fragments, n_blocks = n_fragments + store.n_fragments, n_blocks + store.n_blocks

    nodes, side_tables = np.empty(n_nodes, NODE), {}
    for i, (name, dtype) in enumerate(SIDE_TABLES.items()):
        side_tables[name] = np.empty(sum([store.tables[i].count for store in stores]), dtype)
        destinations[i] = cnp.PyArray_BYTES(side_tables[name])
    copier.nodes = <Node*> cnp.PyArray_DATA(nodes)
    with nogil:
        link(fragments, n_fragments, fragments + n_fragments, destinations)
        copier.run_tasks(n_blocks, 8.0 * n_nodes)
    return nodes, side_tables
