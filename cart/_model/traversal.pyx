"""Takes one row at a time down a tree, with exact thresholds, categories and surrogates."""

import numpy as np

cimport numpy as cnp
from libc.string cimport memset

from cart._input.table cimport Exact, read_exact
from cart._tree cimport LEFT, RIGHT, UNDECIDED, Rule, exact_side_of, is_heavier, side_of
from cart._utils.thread_pool cimport ThreadPool, ThreadWorker, poll

from cart._tree import checked_depths

cnp.import_array()


cdef int side_of_category(Traversal self, intp node, int rule, intp category) noexcept nogil:
    if self.category_starts == NULL:
        return UNDECIDED
    cdef intp low = self.category_starts[node], high = self.category_starts[node + 1], middle
    cdef const CategorySide* side
    while low < high:
        middle = (low + high) // 2
        side = &self.category_sides[middle]
        if side.rule == rule and side.category == category:
            return side.goes_right != 0
        if side.rule < rule or (side.rule == rule and side.category < category):
            low = middle + 1
        else:
            high = middle
    return UNDECIDED


cdef inline int side_by_rule(
    Traversal self, intp node, int rule, intp feature, Exact threshold, Exact value
) noexcept nogil:
    cdef intp n_categories = self.n_categories[feature]
    if value.nearest != value.nearest or (n_categories and not 0 <= value.nearest < n_categories):
        return UNDECIDED
    if threshold.nearest != threshold.nearest:
        if not n_categories:
            return UNDECIDED
        return side_of_category(self, node, rule, <intp> value.nearest)
    return exact_side_of(Rule(threshold.nearest, NULL, UNDECIDED), threshold.residual, value)


cdef inline int heavier_side(const Node* node) noexcept nogil:
    return LEFT if is_heavier(node[1].weight, node[node.to_right].weight) else RIGHT


cdef int surrogate_side(Traversal self, Table table, intp row, intp node) noexcept nogil:
    cdef intp first = self.surrogate_starts[node], index
    cdef const Surrogate* surrogate
    cdef int side
    for index in range(first, self.surrogate_starts[node + 1]):
        surrogate = &self.surrogates[index]
        side = side_by_rule(
            self, node, 1 + index - first, surrogate.feature,
            Exact(surrogate.threshold, surrogate.residual),
            read_exact(table, row, surrogate.feature),
        )
        if side != UNDECIDED:
            return side ^ (surrogate.below_goes_right != 0)
    return UNDECIDED


cdef const intp* starts_in(list arrays, items, intp n_nodes) except? NULL:
    if not len(items):
        return NULL
    arrays.append(np.zeros(n_nodes + 1, np.intp))
    np.cumsum(np.bincount(items["node"], minlength=n_nodes), out=arrays[len(arrays) - 1][1:])
    return <intp*> cnp.PyArray_DATA(arrays[len(arrays) - 1])


cdef class Traversal:
    """A checked tree. Its arrays must not change afterwards."""

    def __cinit__(self, nodes, category_sides, surrogates, n_categories):
        cdef list starts = []
        nodes, surrogates = np.ascontiguousarray(nodes), np.ascontiguousarray(surrogates)
        category_sides = np.ascontiguousarray(category_sides)
        n_categories = np.array(n_categories, np.int32)
        self.n_nodes, self.n_features = len(nodes), len(n_categories)
        self.max_depth = checked_depths(nodes, self.n_features).max()
        self.max_categories = n_categories.max()
        if n_categories.min() < 0 or (len(surrogates) and not (
            0 <= surrogates["feature"].min() and surrogates["feature"].max() < self.n_features
        )):
            raise ValueError("The model is damaged: a surrogate names a column that it lacks.")
        self.arrays = nodes, category_sides, surrogates, n_categories, starts
        self.nodes = <Node*> cnp.PyArray_DATA(nodes)
        self.n_categories = <int32_t*> cnp.PyArray_DATA(n_categories)
        self.category_sides = <CategorySide*> cnp.PyArray_DATA(category_sides)
        self.surrogates = <Surrogate*> cnp.PyArray_DATA(surrogates)
        self.category_starts = starts_in(starts, category_sides, self.n_nodes)
        self.surrogate_starts = starts_in(starts, surrogates, self.n_nodes)

    def leaves_of(self, Table table not None, const intp[::1] rows):
        """Return the leaves of some rows of a table, which may be the one of training."""
        result = np.empty(len(rows), np.intp)
        cdef intp[::1] leaves = result
        cdef ThreadWorker worker = ThreadWorker()
        cdef intp i
        worker.attach(ThreadPool(), None)
        self.check(table)
        if len(rows) and not 0 <= np.min(rows) <= np.max(rows) < table.n_rows:
            raise ValueError("the rows must be in the table")
        with nogil:
            for i in range(len(rows)):
                leaves[i] = self.walk(table, rows[i], 0)
                poll(worker, self.max_depth)
        return result

    cdef int check(self, Table table) except -1:
        # A table of sides is indexed by the column's values, so those must be categories.
        cdef intp feature
        if table.n_columns != self.n_features:
            raise ValueError(f"The tree needs {self.n_features} columns, not {table.n_columns}.")
        if not self.max_categories:
            return 0
        for feature in range(self.n_features):
            if self.n_categories[feature] and not (
                not table.is_csr
                and table.columns[feature].is_coded
                and table.columns[feature].highest_code <= self.n_categories[feature]
            ):
                raise ValueError(
                    f"Column {feature} must hold the tree's categories. Use the estimator."
                )
        return 0

    cdef bint has_surrogates(self, intp node) noexcept nogil:
        cdef const intp* starts = self.surrogate_starts
        return starts != NULL and starts[node] < starts[node + 1]

    cdef void fill_table(self, intp index, uint8_t* sides) noexcept nogil:
        # Writes the side of a missing value at -1, then of each category, then of an unseen one.
        cdef const Node* node = &self.nodes[index]
        cdef intp n_categories = self.n_categories[node.feature], i
        cdef bint stops = self.has_surrogates(index)
        cdef CategorySide listed
        (sides - 1)[0] = UNDECIDED if stops else not node.missing_left
        memset(sides, UNDECIDED if stops else heavier_side(node), n_categories + 1)
        if node.threshold == node.threshold:  # The categories are ordered.
            for i in range(n_categories):
                sides[i] = side_of(Rule(node.threshold, NULL, UNDECIDED), i)
        elif self.category_starts != NULL:
            for i in range(self.category_starts[index], self.category_starts[index + 1]):
                listed = self.category_sides[i]
                if listed.rule == 0 and 0 <= listed.category < n_categories:
                    sides[listed.category] = listed.goes_right != 0

    cdef intp walk(self, Table table, intp row, intp index) noexcept nogil:
        # Returns the row's leaf below the node.
        cdef const Node* node = &self.nodes[index]
        cdef Exact value
        cdef int side
        while node.to_right:
            value = read_exact(table, row, node.feature)
            side = side_by_rule(
                self, index, 0, node.feature, Exact(node.threshold, node.residual), value
            )
            if side == UNDECIDED and self.has_surrogates(index):
                side = surrogate_side(self, table, row, index)
            if side == UNDECIDED:
                side = (
                    heavier_side(node) if value.nearest == value.nearest else not node.missing_left
                )
            index += node.to_right if side else 1
            node = &self.nodes[index]
        return index
