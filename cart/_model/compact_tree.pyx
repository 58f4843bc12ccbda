"""A tree's splits in the compact form that the predictor walks."""

import numpy as np

from libc.math cimport INFINITY
from libc.string cimport memset

from cart._tree cimport LEFT, UNDECIDED, Node

cdef enum:
    MAX_TABLE_BYTES = 1 << 26
    TABLE_BYTES_PER_ROW = 64  # A categorical split gets a table only if it had enough rows.


cdef CompactNode compact_split(CompactTree self, intp index, uint32_t left) except *:
    cdef const Node* node = &self.traversal.nodes[index]
    cdef CompactNode compact = CompactNode(
        node.threshold, left, <uint32_t> node.feature << FLAG_BITS | (not node.missing_left)
    )
    cdef intp n_categories = self.traversal.n_categories[node.feature], size = n_categories + 2
    if self.traversal.has_surrogates(index):
        compact.feature_and_flags |= HAS_SURROGATES
        self.handling = TIES_AND_SURROGATES
    if not n_categories:
        return compact
    self.handling = max(self.handling, CATEGORIES)
    compact.threshold = from_bits(self.traversal.max_categories + 2)
    compact.feature_and_flags |= HAS_TABLE
    if size <= min(TABLE_BYTES_PER_ROW * <intp> node.n_rows, MAX_TABLE_BYTES - self.n_table_bytes):
        self.reserve(&self.tables, (self.n_table_bytes + size) | 0xFFFF)
        self.traversal.fill_table(index, self.tables + self.n_table_bytes + 1)
        compact.threshold = from_bits(self.n_table_bytes)
        self.n_table_bytes += size
    return compact


cdef int assign_slots(CompactTree self) except -1:
    cdef uint32_t word
    cdef intp index
    self.reserve(&self.slots, self.n_features * sizeof(uint32_t))
    self.reserve(&self.used_features, self.n_features * sizeof(uint32_t))
    for index in range(self.n_features):
        self.used_features[self.n_used], self.slots[index] = index, self.n_used
        self.n_used += self.is_used[index]
    if self.n_used == self.n_features:
        self.slot_nodes = self.nodes
        return 0
    self.reserve(&self.slot_nodes, self.n_nodes * sizeof(CompactNode))
    for index in range(self.n_nodes):
        self.slot_nodes[index] = self.nodes[index]
        word = self.nodes[index].feature_and_flags
        self.slot_nodes[index].feature_and_flags = (
            self.slots[word >> FLAG_BITS] << FLAG_BITS | word % (1 << FLAG_BITS)
        )
    return 0


cdef class CompactTree(Buffers):
    """It never changes once it is made, so any number of threads may use it at once."""

    def __cinit__(self, Traversal traversal not None):
        cdef intp n_placed = 1, index, position
        cdef const Node* root = traversal.nodes
        cdef const Node* node
        self.traversal = traversal
        self.n_nodes, self.n_features = traversal.n_nodes, traversal.n_features
        cdef int32_t[::1] positions = np.zeros(self.n_nodes, np.int32)
        self.reserve_zeroed(&self.is_used, self.n_features)
        self.reserve(&self.nodes, self.n_nodes * sizeof(CompactNode))
        self.reserve(&self.preorder_index, self.n_nodes * sizeof(int32_t))
        self.n_table_bytes = 2 * (traversal.max_categories + 2)
        self.reserve(&self.tables, self.n_table_bytes)
        memset(self.tables, UNDECIDED, self.n_table_bytes)
        self.tables[0] = LEFT
        # Leaves read the root's feature, and ignore it.
        cdef uint32_t any_feature = root.feature if root.to_right else 0
        self.is_used[any_feature] = True
        cdef double total_depth = 0
        for index in range(self.n_nodes):
            node, position = root + index, positions[index]
            self.preorder_index[position] = index
            if node.to_right == 0:
                self.nodes[position] = CompactNode(INFINITY, position, any_feature << FLAG_BITS)
                continue
            self.nodes[position] = compact_split(self, index, n_placed)
            total_depth += max(node.n_rows, 0)
            self.has_residuals |= node.residual != 0
            self.has_large_thresholds |= 2.0 ** 53 <= abs(node.threshold) < INFINITY
            self.is_used[node.feature] = True
            positions[index + 1], positions[index + node.to_right] = n_placed, n_placed + 1
            n_placed += 2
        cdef double mean_depth = min(total_depth / max(root.n_rows, 1), traversal.max_depth)
        self.usual_depth = 2 + 2 * <intp> (mean_depth / 2 - 0.25)
        assign_slots(self)
