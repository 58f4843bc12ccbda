"""The flat array of nodes, and its construction from the fragments that workers make.

A node's rows are a range that its children share out, left child first. So sorting fragments
by the start of that range and then by depth puts them in preorder, whoever made them and when.
"""

import numpy as np

cimport numpy as cnp
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy

from cart._common cimport member
from cart._impurity cimport CLASSES
from cart._workspace cimport allocate

cnp.import_array()

NODE = np.dtype([
    ("to_right", "i4"), ("feature", "i4"), ("n_rows", "i4"),
    ("missing_left", "u1"), ("saw_missing", "u1"), ("exponent", "i2"),
    ("threshold", "f8"), ("residual", "f8"), ("impurity", "f8"), ("weight", "f8"), ("value", "f8"),
])
CLASS_WEIGHT = np.dtype([("node", "i4"), ("label", "i4"), ("weight", "f8")])

cdef enum:
    # Over 32 MB, so that malloc hands each block back to the system once it is copied.
    MAX_BLOCK_NODES = 600000


cdef class NodeStore(Workspace):
    """One worker's fragments of a tree on `n_rows` rows."""

    def __cinit__(self, intp n_rows):
        self.block_used = self.block_capacity = min(2 * n_rows, MAX_BLOCK_NODES)

    def __dealloc__(self):
        for index in range(self.n_node_blocks):
            free(self.node_blocks[index].nodes)

    cdef Node* open_fragment(self, Place place, intp max_nodes) except NULL nogil:
        if self.block_used + max_nodes > self.block_capacity:
            self.reserve(&self.node_blocks, (self.n_node_blocks + 1) * sizeof(Block))
            self.node_blocks[self.n_node_blocks] = Block(
                <Node*> allocate(self.block_capacity * sizeof(Node)), self.n_fragments
            )
            self.n_node_blocks += 1
            self.block_used = 0
        if self.n_fragments == self.fragment_capacity:
            self.fragment_capacity = 2 * self.n_fragments + 16
            self.reserve(&self.fragments, self.fragment_capacity * sizeof(Fragment))
        cdef Node* nodes = self.node_blocks[self.n_node_blocks - 1].nodes + self.block_used
        self.fragments[self.n_fragments] = Fragment(
            place.start, place.depth, nodes, 0, NULL, self.n_weights, 0, 0
        )
        return nodes

    cdef int note_classes(self, intp node, Summariser summariser, Rows rows) except -1 nogil:
        # `node` counts from the start of the open fragment.
        cdef intp present = summariser.count_classes(rows), i
        if self.n_weights + present > self.weight_capacity:
            self.weight_capacity = 2 * (self.n_weights + present)
            self.reserve(&self.class_weights, self.weight_capacity * sizeof(ClassWeight))
        for i in range(present):
            self.class_weights[self.n_weights + i] = ClassWeight(
                node, summariser.labels[i], summariser.record[CLASSES + i]
            )
        self.n_weights += present
        return 0

    cdef void close_fragment(self, intp n_nodes) noexcept nogil:
        cdef Fragment* fragment = &self.fragments[self.n_fragments]
        fragment.n_nodes, fragment.n_weights = n_nodes, self.n_weights - fragment.first_weight
        self.n_fragments += 1
        self.block_used += n_nodes


cdef int compare_places(const void* first, const void* second) noexcept nogil:
    cdef const Fragment* a = (<const Fragment**> first)[0]
    cdef const Fragment* b = (<const Fragment**> second)[0]
    if a.start != b.start:
        return 1 if a.start > b.start else -1
    return (a.depth > b.depth) - (a.depth < b.depth)


cdef void link(
    Fragment** fragments, intp n_fragments, Fragment** path, ClassWeight* class_weights
) noexcept nogil:
    # Numbers the nodes, and points each split that is a fragment at its right child.
    cdef intp offset = 0, index, i
    cdef Fragment* fragment
    cdef Fragment* parent
    qsort(fragments, n_fragments, sizeof(Fragment*), compare_places)
    for index in range(n_fragments):
        fragment = path[fragments[index].depth] = fragments[index]
        fragment.node_offset = offset
        if fragment.depth:
            parent = path[fragment.depth - 1]
            parent.nodes.to_right = offset - parent.node_offset  # The right child writes last.
        for i in range(fragment.n_weights):
            class_weights[i] = fragment.class_weights[fragment.first_weight + i]
            class_weights[i].node += offset
        class_weights += fragment.n_weights
        offset += fragment.n_nodes


cdef struct Copying:
    void* stores
    void* team
    Node* nodes


cdef int empty_store(NodeStore store, Team team, Node* nodes, int worker) except -1 nogil:
    cdef Block* block
    cdef Fragment* fragment
    while store.n_node_blocks:
        block = &store.node_blocks[store.n_node_blocks - 1]
        while store.n_fragments > block.first_fragment:
            store.n_fragments -= 1
            fragment = &store.fragments[store.n_fragments]
            memcpy(nodes + fragment.node_offset, fragment.nodes, fragment.n_nodes * sizeof(Node))
        free(block.nodes)
        store.n_node_blocks -= 1
        team.checkpoint(worker, store.block_capacity)
    return 0


cdef int copy_nodes(void* context, intp index, int worker) except -1 nogil:
    cdef Copying* job = <Copying*> context
    cdef void* store = member(<list> job.stores, index)
    return empty_store(<NodeStore> store, <Team> job.team, job.nodes, worker)


cdef tuple assemble(list stores, Team team):
    # Returns the nodes, and the class weights in order of node and label. Empties the stores.
    cdef NodeStore store
    cdef intp n_stores = len(stores), n_fragments = 0, n_nodes = 0, n_weights = 0, count = 0, i
    for store in stores:
        n_fragments += store.n_fragments
        n_weights += store.n_weights
    pointers = np.empty(2 * n_fragments, np.intp)
    cdef Fragment** fragments = <Fragment**> cnp.PyArray_DATA(pointers)
    for store in stores:
        for i in range(store.n_fragments):
            store.fragments[i].class_weights = store.class_weights
            n_nodes += store.fragments[i].n_nodes
            fragments[count] = &store.fragments[i]
            count += 1

    nodes, class_weights = np.empty(n_nodes, NODE), np.empty(n_weights, CLASS_WEIGHT)
    cdef ClassWeight* weights = <ClassWeight*> cnp.PyArray_DATA(class_weights)
    cdef Copying job = Copying(<void*> stores, <void*> team, <Node*> cnp.PyArray_DATA(nodes))
    with nogil:
        link(fragments, n_fragments, fragments + n_fragments, weights)
        team.run(copy_nodes, &job, n_stores, 0, 8.0 * n_nodes)
    return nodes, class_weights
