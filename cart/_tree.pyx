"""The flat array of nodes, and its construction from the fragments that workers make.

A node's rows are a range that its children share out, left child first. So sorting fragments
by the start of that range and then by depth puts them in preorder, whoever made them and when.
"""

import numpy as np

cimport numpy as cnp
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy

from cart._utils.common cimport member
from cart._engine.criteria.impurity cimport CLASSES
from cart._utils.buffers cimport allocate

cnp.import_array()

NODE = np.dtype([
    ("to_right", "i4"), ("feature", "i4"), ("n_rows", "i4"),
    ("missing_left", "u1"), ("saw_missing", "u1"), ("exponent", "i2"),
    ("threshold", "f8"), ("residual", "f8"), ("margin", "f8"),
    ("impurity", "f8"), ("weight", "f8"), ("value", "f8"),
])
FIGURE = np.dtype([("node", "i4"), ("key", "i4"), ("value", "f8")])
SIDE_TABLES = {
    "class_weights": FIGURE,
    "values": FIGURE,
    "gains": FIGURE,
    "level_sides": np.dtype(
        [("node", "i4"), ("level", "i4"), ("rule", "i2"), ("goes_right", "i2")]
    ),
    "surrogates": np.dtype([
        ("node", "i4"), ("feature", "i4"), ("threshold", "f8"), ("residual", "f8"),
        ("agreement", "f8"), ("adjusted", "f8"), ("below_goes_right", "i8"),
    ]),
}
cdef intp[N_ANNEXES] ITEM_SIZES = [dtype.itemsize for dtype in SIDE_TABLES.values()]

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
        if self.n_fragments + 1 >= self.fragment_capacity:
            self.fragment_capacity = 2 * self.n_fragments + 16
            self.reserve(&self.fragments, self.fragment_capacity * sizeof(Fragment))
        cdef Fragment* fragment = &self.fragments[self.n_fragments]
        fragment.start, fragment.depth, fragment.annexes = place.start, place.depth, self.annexes
        fragment.nodes = self.node_blocks[self.n_node_blocks - 1].nodes + self.block_used
        mark_annexes(self)
        return fragment.nodes

    cdef void* note(self, int index, intp node) except NULL nogil:
        cdef Annex* annex = &self.annexes[index]
        if annex.count == annex.capacity:
            self.reserve(&annex.items, (2 * annex.count + 64) * ITEM_SIZES[index])
            annex.capacity = 2 * annex.count + 64
        cdef int32_t* item = <int32_t*> (annex.items + annex.count * ITEM_SIZES[index])
        annex.count += 1
        item[0] = node
        return item

    cdef int note_classes(self, intp node, Summariser summariser, Rows rows) except -1 nogil:
        cdef const Problem* problem = summariser.problem
        cdef Figure* figure
        cdef Rows own
        cdef intp output, i
        for output in range(problem.n_outputs):
            own = rows
            summariser.select_output(&own, output)
            for i in range(summariser.count_classes(own)):
                figure = <Figure*> self.note(CLASS_WEIGHTS, node)
                figure.key = output * problem.n_classes + summariser.labels[i]
                figure.value = summariser.record[CLASSES + i]
        return 0

    cdef int note_values(
        self, intp node, Summariser summariser, Rows rows, const Summary* summary, Place place
    ) except -1 nogil:
        cdef double share = smaller(larger(summary.mean, place.lowest), place.highest)
        cdef Summary again
        cdef Figure* figure
        cdef intp output
        if summariser.problem.n_classes:
            if share != summary.mean:
                figure = <Figure*> self.note(VALUES, node)
                figure.key, figure.value = 1, share
            return 0
        summariser.summarise(rows, summary.frame, &again)
        for output in range(summariser.problem.n_outputs):
            figure = <Figure*> self.note(VALUES, node)
            figure.key, figure.value = output, again.parts[output].value
        return 0

    cdef int note_rank(
        self, intp node, Summariser summariser, Rows rows, const Summary* summary,
        const Split* split,
    ) except -1 nogil:
        # Trimming may yet make the node a leaf, so it also notes what a leaf would.
        cdef Figure* figure = <Figure*> self.note(GAINS, node)
        figure.key, figure.value = 1, split.gain
        if lists_classes(summariser.problem, summary):
            self.note_classes(node, summariser, rows)
        return 0

    cdef int note_levels(
        self, intp node, int rule, LevelSearch levels, const Split* split
    ) except -1 nogil:
        cdef LevelSide* side
        cdef intp i
        for i in range(split.first_level, split.first_level + split.n_categories):
            side = <LevelSide*> self.note(LEVEL_SIDES, node)
            side.level, side.rule = levels.placements[i].level, rule
            side.goes_right = levels.placements[i].side
        return 0

    cdef void close_fragment(self, intp n_nodes) noexcept nogil:
        self.fragments[self.n_fragments].n_nodes = n_nodes
        self.n_fragments += 1
        self.block_used += n_nodes
        mark_annexes(self)


cdef inline void mark_annexes(NodeStore store) noexcept nogil:
    cdef int index
    for index in range(N_ANNEXES):
        store.fragments[store.n_fragments].first_items[index] = store.annexes[index].count


cdef int compare_places(const void* first, const void* second) noexcept nogil:
    cdef const Fragment* a = (<const Fragment**> first)[0]
    cdef const Fragment* b = (<const Fragment**> second)[0]
    if a.start != b.start:
        return 1 if a.start > b.start else -1
    return (a.depth > b.depth) - (a.depth < b.depth)


cdef void link(
    Fragment** fragments, intp n_fragments, Fragment** path, char** annexes
) noexcept nogil:
    # Numbers the nodes, points each split that is a fragment at its right child, and fills
    # the annexes.
    cdef intp offset = 0, index, annex, size, item
    cdef Fragment* fragment
    cdef Fragment* parent
    qsort(fragments, n_fragments, sizeof(Fragment*), compare_places)
    for index in range(n_fragments):
        fragment = path[fragments[index].depth] = fragments[index]
        fragment.node_offset = offset
        if fragment.depth:
            parent = path[fragment.depth - 1]
            parent.nodes.to_right = offset - parent.node_offset  # The right child writes last.
        for annex in range(N_ANNEXES):
            size = ITEM_SIZES[annex]
            for item in range(fragment.first_items[annex], fragment[1].first_items[annex]):
                memcpy(annexes[annex], fragment.annexes[annex].items + item * size, size)
                (<int32_t*> annexes[annex])[0] += offset
                annexes[annex] += size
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
    # Returns the nodes, and the annexes by name. Empties the stores.
    cdef NodeStore store
    cdef intp n_stores = len(stores), n_fragments = 0, n_nodes = 0, count = 0, i
    cdef char* destinations[N_ANNEXES]
    for store in stores:
        n_fragments += store.n_fragments
    pointers = np.empty(2 * n_fragments, np.intp)
    cdef Fragment** fragments = <Fragment**> cnp.PyArray_DATA(pointers)
    for store in stores:
        for i in range(store.n_fragments):
            n_nodes += store.fragments[i].n_nodes
            fragments[count] = &store.fragments[i]
            count += 1

    nodes, annexes = np.empty(n_nodes, NODE), {}
    for i, (name, dtype) in enumerate(SIDE_TABLES.items()):
        count = 0
        for store in stores:
            count += store.annexes[i].count
        annexes[name] = np.empty(count, dtype)
        destinations[i] = cnp.PyArray_BYTES(annexes[name])
    cdef Copying job = Copying(<void*> stores, <void*> team, <Node*> cnp.PyArray_DATA(nodes))
    with nogil:
        link(fragments, n_fragments, fragments + n_fragments, destinations)
        team.run(copy_nodes, &job, n_stores, 0, 8.0 * n_nodes)
    return nodes, annexes
