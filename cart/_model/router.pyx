"""A tree's splits in the compact form that `_predict` walks."""

import numpy as np

from libc.math cimport INFINITY
from libc.string cimport memset

from cart._engine.search.categorical.levels cimport UNSETTLED
from cart._tree cimport Node

cdef enum:
    MAX_TABLE_BYTES = 1 << 26
    TABLE_BYTES_A_ROW = 64  # A split on levels gets a table if it had rows enough to earn it.


cdef class Router(Workspace):
    """A checked tree's splits, which any number of threads may use at once."""

    def __cinit__(self, ExactWalk exact not None):
        cdef intp n_steps = 1, index, place
        cdef const Node* node
        self.exact, self.n_nodes, self.n_features = exact, exact.n_nodes, exact.n_features
        cdef int32_t[::1] places = np.zeros(self.n_nodes, np.int32)
        self.reserve_zeroed(&self.is_used, self.n_features)
        self.reserve(&self.slots, self.n_features * sizeof(uint32_t))
        self.reserve(&self.steps, self.n_nodes * sizeof(Step))
        self.reserve(&self.nodes, self.n_nodes * sizeof(int32_t))
        self.reserve(&self.used_features, self.n_features * sizeof(uint32_t))
        self.n_table_bytes = 2 * (exact.max_levels + 2)
        self.reserve(&self.tables, self.n_table_bytes)
        memset(self.tables, UNSETTLED, self.n_table_bytes)
        self.tables[0] = 0
        # Leaves read the root's feature, and ignore it.
        cdef uint32_t any_feature = exact.nodes.feature if exact.nodes.to_right else 0
        self.is_used[any_feature] = True
        cdef double n_steps_taken = 0
        for index in range(self.n_nodes):
            node, place = &exact.nodes[index], places[index]
            self.nodes[place] = index
            if node.to_right == 0:
                self.steps[place] = Step(INFINITY, place, any_feature << FLAG_BITS)
                continue
            self.steps[place] = self.step_for(index, n_steps)
            n_steps_taken += max(node.n_rows, 0)
            self.has_residuals |= node.residual != 0
            self.has_wide_cuts |= 2.0 ** 53 <= abs(node.threshold) < INFINITY
            self.is_used[node.feature] = True
            places[index + 1], places[index + node.to_right] = n_steps, n_steps + 1
            n_steps += 2
        n_steps_taken = min(n_steps_taken / max(exact.nodes.n_rows, 1), exact.max_depth)
        self.usual_depth = 2 + 2 * <intp> (n_steps_taken / 2 - 0.25)
        for index in range(self.n_features):
            self.used_features[self.n_used], self.slots[index] = index, self.n_used
            self.n_used += self.is_used[index]

    cdef const Step* steps_by_slot(self) except NULL:
        cdef uint32_t word
        cdef intp place
        if self.n_used == self.n_features:
            return self.steps
        if self.reserve(&self.slot_steps, self.n_nodes * sizeof(Step)):
            for place in range(self.n_nodes):
                self.slot_steps[place] = self.steps[place]
                word = self.steps[place].feature_and_flags
                self.slot_steps[place].feature_and_flags = (
                    self.slots[word >> FLAG_BITS] << FLAG_BITS | word % (1 << FLAG_BITS)
                )
        return self.slot_steps

    cdef Step step_for(self, intp index, uint32_t left) except *:
        cdef const Node* node = &self.exact.nodes[index]
        cdef Step step = Step(
            node.threshold, left, <uint32_t> node.feature << FLAG_BITS | (not node.missing_left)
        )
        cdef intp size = self.exact.n_categories[node.feature] + 2
        if self.exact.has_surrogates(index):
            step.feature_and_flags |= HAS_SURROGATES
            self.care = TIES_AND_SURROGATES
        if size == 2:
            return step
        step.threshold, self.care = from_bits(self.exact.max_levels + 2), max(self.care, LEVELS)
        step.feature_and_flags |= HAS_TABLE
        if size <= min(
            TABLE_BYTES_A_ROW * <intp> node.n_rows, MAX_TABLE_BYTES - self.n_table_bytes
        ):
            self.reserve(&self.tables, (self.n_table_bytes + size) | 0xFFFF)
            self.exact.fill_table(index, self.tables + self.n_table_bytes + 1)
            step.threshold = from_bits(self.n_table_bytes)
            self.n_table_bytes += size
        return step
