"""The node step for a small node's whole subtree, which one thread grows inside its cache.

The rows are copied and numbered from 0, so that the presorted lists need only 16 bits for each.
"""

from libc.math cimport NAN
from libc.string cimport memcpy

from cart._engine.data.sorting cimport index_of
from cart._engine.grow.node_step cimport rows_of, rows_of_children
from cart._engine.grow.open_node cimport may_split
from cart._engine.search.best_split cimport Split
from cart._engine.search.presorted cimport categories_of, count_present, list_of
from cart._input.table cimport read_rows
from cart._tree cimport Rule, side_of
from cart._utils.common cimport select


cdef class PresortedNodeStep(NodeStep):
    def __cinit__(self, context, same_thread):
        self.search = PresortedSearch(context, self.sorted_search)

    cdef int grow_subtree(self, const OpenNode* root, Rows rows) except -1 nogil:
        # Nodes are grown in preorder, so they are written one after another in one fragment.
        cdef intp index = 0, top = 0
        cdef OpenNode* node
        self.store.open_fragment(root.path.start, root.path.depth, 2 * rows.count - 1)
        self.grow(&self.stack, sizeof(OpenNode))
        self.stack[0] = root[0]
        self.stack.path.start, self.stack.parent = 0, -1
        copy_rows(self, self.stack, rows)
        while top >= 0:
            self.grow(&self.stack, (top + 3) * sizeof(OpenNode))
            node = self.stack + top
            if node.parent >= 0:
                self.store.nodes[node.parent].to_right = index - node.parent
            if self.expand(node, index, node + 1):
                node[0] = node[2]  # The right child waits below the left.
                node[0].parent, node[1].parent = index, -1
                top += 1
            else:
                top -= 1
            index += 1
        self.store.close_fragment(index)
        return 0

    cdef int choose_split(self, OpenNode* node) except -1 nogil:
        cdef Split* split = &self.splitter.best.split
        self.search.start, self.search.depth = node.path.start, node.path.depth
        if not self.splitter.choose(self.search, &node.statistics, rows_of(self, node)):
            return False
        if not split.n_categories:
            self.neighbours = read_neighbours(self, split)
            split.threshold = self.neighbours.low
        return True

    cdef intp partition(
        self, const OpenNode* node, const Split* split, Rule rule, const uint8_t* sides,
        Neighbours* neighbours,
    ) except -1 nogil:
        cdef Rows rows = rows_of(self, node), result = rows_of_children(self, node)
        cdef uint8_t* sides_by_id = self.sides_by_id
        cdef intp n_left = rows.count, side, slot, i
        if sides != NULL:
            for i in range(rows.count):
                sides_by_id[rows.ids[i]] = sides[i]
                n_left -= sides[i]
        elif split.n_categories:
            n_left -= find_sides_by_category(self, split.column, rule, rows)
        else:
            n_left -= find_sides_by_position(self, split, rule, rows.count)
            neighbours[0] = self.neighbours
        cdef intp left = 0, right = n_left
        for i in range(rows.count):
            side = sides_by_id[rows.ids[i]]
            slot = select(side, right, left)
            result.ids[slot], result.targets[slot] = rows.ids[i], rows.targets[i]
            left, right = left + 1 - side, right + side
        return n_left

    cdef int compute_children(self, OpenNode* node, OpenNode* children) except -1 nogil:
        NodeStep.compute_children(self, node, children)
        if may_split(self.config, &children[0]) or may_split(self.config, &children[1]):
            self.search.partition_lists(self.sides_by_id, children[0].statistics.count)
        return 0

    cdef int use_table_ids(self, Rows* rows) except -1 nogil:
        cdef intp i
        self.reserve(&self.table_ids, rows.count * sizeof(uint32_t))
        for i in range(rows.count):
            self.table_ids[i] = self.search.source.ids[rows.ids[i]]
        rows.ids, rows.weights = self.table_ids, self.search.source.weights
        return 0


cdef int copy_rows(PresortedNodeStep self, const OpenNode* root, Rows source) except -1 nogil:
    cdef intp count = source.count, i
    self.reserve(&self.buffers.ids[0], 2 * count * sizeof(uint32_t))
    self.reserve(&self.buffers.targets[0], 2 * count * sizeof(double))
    self.reserve(&self.sides_by_id, count)
    self.buffers.ids[1] = self.buffers.ids[0] + count
    self.buffers.targets[1] = self.buffers.targets[0] + count
    if source.weights != NULL:
        self.reserve(&self.weights, count * sizeof(double))
        for i in range(count):
            self.weights[i] = source.weights[source.ids[i]]
        self.buffers.weights = self.weights
    cdef Rows rows = rows_of(self, root)
    memcpy(rows.targets, source.targets, count * sizeof(double))
    for i in range(count):
        rows.ids[i] = i
    self.search.depth = root.path.depth
    return self.search.sort_columns(source)


cdef intp find_sides_by_category(
    PresortedNodeStep self, intp column, Rule rule, Rows rows
) noexcept nogil:
    # This function and the next return how many rows go right.
    cdef const uint32_t* categories = categories_of(self.search, column)
    cdef uint32_t missing = self.config.columns[column].n_categories, category
    cdef intp n_right = 0, side, i
    for i in range(rows.count):
        category = categories[rows.ids[i]]
        side = side_of(rule, NAN if category == missing else category)
        self.sides_by_id[rows.ids[i]] = side
        n_right += side
    return n_right


cdef intp find_sides_by_position(
    PresortedNodeStep self, const Split* split, Rule rule, intp count
) noexcept nogil:
    # The rows that have a value are sorted, so those up to the threshold come first.
    cdef const uint32_t* entries = list_of(self.search, self.search.depth, split.column)
    cdef intp n_present = count_present(entries, count), position = split.position, i
    cdef uint8_t* sides_by_id = self.sides_by_id
    for i in range(n_present):
        sides_by_id[index_of(entries[i])] = i >= position
    for i in range(n_present, count):
        sides_by_id[index_of(entries[i])] = rule.missing_side
    return n_present - position + (count - n_present) * rule.missing_side


cdef Neighbours read_neighbours(PresortedNodeStep self, const Split* split) noexcept nogil:
    cdef const uint32_t* entries = list_of(self.search, self.search.depth, split.column)
    cdef uint32_t[2] ids = [
        self.search.source.ids[index_of(entries[split.position - 1])],
        self.search.source.ids[index_of(entries[split.position])],
    ]
    cdef double values[2]
    read_rows(&self.config.columns[split.column], ids, 2, values)
    return Neighbours(values[0], values[1])
