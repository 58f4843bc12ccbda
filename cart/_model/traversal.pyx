"""What a split means, in full: exact cuts, levels, surrogates and the ways of last resort."""

import numpy as np

cimport numpy as cnp
from libc.string cimport memset

from cart._input.table cimport Exact, at_most, read_exact
from cart._engine.search.categorical.levels cimport LEFT, RIGHT, UNSETTLED
from cart._tree cimport is_heavier

from cart._model.nodes import checked_depths

cnp.import_array()


cdef int side_of_level(ExactWalk self, intp node, int rule, intp level) noexcept nogil:
    if self.level_starts == NULL:
        return UNSETTLED
    cdef intp low = self.level_starts[node], high = self.level_starts[node + 1], middle
    cdef const LevelSide* side
    while low < high:
        middle = (low + high) // 2
        side = &self.level_sides[middle]
        if side.rule == rule and side.level == level:
            return side.goes_right != 0
        if side.rule < rule or (side.rule == rule and side.level < level):
            low = middle + 1
        else:
            high = middle
    return UNSETTLED


cdef inline int side_of(
    ExactWalk self, intp node, int rule, intp feature, Exact cut, Exact value
) noexcept nogil:
    cdef intp n_categories = self.n_categories[feature]
    if value.nearest != value.nearest or (n_categories and not 0 <= value.nearest < n_categories):
        return UNSETTLED
    if cut.nearest != cut.nearest:
        return side_of_level(self, node, rule, <intp> value.nearest) if n_categories else UNSETTLED
    return LEFT if at_most(value, cut) else RIGHT


cdef inline int heavier_side(const Node* node) noexcept nogil:
    return LEFT if is_heavier(node[1].weight, node[node.to_right].weight) else RIGHT


cdef int surrogate_side(ExactWalk self, Table table, intp row, intp node) noexcept nogil:
    cdef intp first = self.surrogate_starts[node], index
    cdef const Surrogate* surrogate
    cdef int side
    for index in range(first, self.surrogate_starts[node + 1]):
        surrogate = &self.surrogates[index]
        side = side_of(
            self, node, 1 + index - first, surrogate.feature,
            Exact(surrogate.threshold, surrogate.residual),
            read_exact(table, row, surrogate.feature),
        )
        if side != UNSETTLED:
            return side ^ (surrogate.below_goes_right != 0)
    return UNSETTLED


cdef const intp* starts_in(list arrays, items, intp n_nodes) except? NULL:
    if not len(items):
        return NULL
    arrays.append(np.zeros(n_nodes + 1, np.intp))
    np.cumsum(np.bincount(items["node"], minlength=n_nodes), out=arrays[len(arrays) - 1][1:])
    return <intp*> cnp.PyArray_DATA(arrays[len(arrays) - 1])


cdef class ExactWalk:
    """A checked tree. Its arrays must not change afterwards."""

    def __cinit__(self, nodes, level_sides, surrogates, n_categories):
        cdef list starts = []
        nodes, level_sides, surrogates = map(np.ascontiguousarray, (nodes, level_sides, surrogates))
        n_categories = np.array(n_categories, np.int32)
        self.n_nodes, self.n_features = len(nodes), len(n_categories)
        self.max_depth = checked_depths(nodes, self.n_features).max()
        self.max_levels = n_categories.max()
        if n_categories.min() < 0 or (len(surrogates) and not (
            0 <= surrogates["feature"].min() and surrogates["feature"].max() < self.n_features
        )):
            raise ValueError("The model is damaged: a surrogate names a column that it lacks.")
        self.arrays = nodes, level_sides, surrogates, n_categories, starts
        self.nodes = <Node*> cnp.PyArray_DATA(nodes)
        self.n_categories = <int32_t*> cnp.PyArray_DATA(n_categories)
        self.level_sides = <LevelSide*> cnp.PyArray_DATA(level_sides)
        self.surrogates = <Surrogate*> cnp.PyArray_DATA(surrogates)
        self.level_starts = starts_in(starts, level_sides, self.n_nodes)
        self.surrogate_starts = starts_in(starts, surrogates, self.n_nodes)

    def leaves_of(self, Table table not None, const intp[::1] rows):
        """Return the leaves of some rows of a table, which may be the one of training."""
        result = np.empty(len(rows), np.intp)
        cdef intp[::1] leaves = result
        cdef intp i
        self.check(table)
        if len(rows) and not 0 <= np.min(rows) <= np.max(rows) < table.n_rows:
            raise ValueError("the rows must be in the table")
        with nogil:
            for i in range(len(rows)):
                leaves[i] = self.walk(table, rows[i], 0)
        return result

    cdef int check(self, Table table) except -1:
        # A table of sides is indexed by the column's values, so those must be levels.
        cdef intp feature
        if table.n_columns != self.n_features:
            raise ValueError(f"The tree needs {self.n_features} columns, not {table.n_columns}.")
        for feature in range(self.n_features if self.max_levels else 0):
            if self.n_categories[feature] and not (
                not table.by_rows
                and table.columns[feature].is_coded
                and table.columns[feature].highest_code <= self.n_categories[feature]
            ):
                raise ValueError(
                    f"Column {feature} must hold the tree's levels. Use the estimator."
                )
        return 0

    cdef bint has_surrogates(self, intp node) noexcept nogil:
        cdef const intp* starts = self.surrogate_starts
        return starts != NULL and starts[node] < starts[node + 1]

    cdef void fill_table(self, intp index, uint8_t* sides) noexcept nogil:
        # A side for missing, at -1; for each level; and for a level new to the model.
        cdef const Node* node = &self.nodes[index]
        cdef intp n_categories = self.n_categories[node.feature], i
        cdef bint stops = self.has_surrogates(index)
        (sides - 1)[0] = UNSETTLED if stops else not node.missing_left
        memset(sides, UNSETTLED if stops else heavier_side(node), n_categories + 1)
        if node.threshold == node.threshold:
            for i in range(n_categories):
                sides[i] = i > node.threshold
        elif self.level_starts != NULL:
            for i in range(self.level_starts[index], self.level_starts[index + 1]):
                if self.level_sides[i].rule == 0 and 0 <= self.level_sides[i].level < n_categories:
                    sides[self.level_sides[i].level] = self.level_sides[i].goes_right != 0

    cdef intp walk(self, Table table, intp row, intp index) noexcept nogil:
        # Returns the row's leaf below the node.
        cdef const Node* node = &self.nodes[index]
        cdef Exact value
        cdef int side
        while node.to_right:
            value = read_exact(table, row, node.feature)
            side = side_of(
                self, index, 0, node.feature, Exact(node.threshold, node.residual), value
            )
            if side == UNSETTLED and self.has_surrogates(index):
                side = surrogate_side(self, table, row, index)
            if side == UNSETTLED:
                side = (
                    heavier_side(node) if value.nearest == value.nearest else not node.missing_left
                )
            index += node.to_right if side else 1
            node = &self.nodes[index]
        return index
