"""The flat array of nodes that is a tree, and passes over it that trust nothing in it."""

import numpy as np

ctypedef fused index_t:
    int32_t
    int64_t

NODE = np.dtype([
    ("to_right", "i4"), ("feature", "i4"), ("n_rows", "i4"),
    ("missing_left", "u1"), ("saw_missing", "u1"), ("exponent", "i2"),
    ("threshold", "f8"), ("residual", "f8"), ("margin", "f8"),
    ("impurity", "f8"), ("weight", "f8"), ("value", "f8"),
])
KEYED_VALUE = np.dtype([("node", "i4"), ("key", "i4"), ("value", "f8")])
# These names are also the keys in model files, where a category is called a level.
SIDE_TABLES = {
    "class_weights": KEYED_VALUE,
    "values": KEYED_VALUE,
    "gains": KEYED_VALUE,
    "level_sides": np.dtype(
        [("node", "i4"), ("level", "i4"), ("rule", "i2"), ("goes_right", "i2")]
    ),
    "surrogates": np.dtype([
        ("node", "i4"), ("feature", "i4"), ("threshold", "f8"), ("residual", "f8"),
        ("agreement", "f8"), ("adjusted", "f8"), ("below_goes_right", "i8"),
    ]),
}


def checked_depths(const Node[::1] nodes, intp n_features):
    """Return each node's depth, or raise ValueError unless the nodes are a tree in preorder."""
    cdef intp n_nodes = len(nodes), node, right
    if not 0 < n_nodes < 1 << 31:
        raise ValueError(f"The model is damaged: its tree has {n_nodes} nodes.")
    result = np.zeros(n_nodes, np.int32)
    cdef int32_t[::1] depths = result
    cdef int32_t[::1] ends = np.empty(n_nodes, np.int32)
    ends[0] = n_nodes
    for node in range(n_nodes):
        right = node + nodes[node].to_right
        if right == node and ends[node] == node + 1:
            continue
        if not (node + 1 < right < ends[node] and 0 <= nodes[node].feature < n_features):
            raise ValueError(f"The model is damaged: node {node} does not fit in its tree.")
        ends[node + 1], ends[right] = right, ends[node]
        depths[node + 1] = depths[right] = depths[node] + 1
    return result


def sum_upwards(const Node[::1] nodes, intp n_features, double[:, ::1] table):
    """Set the row of each split in `table` to the sum of its children's rows."""
    cdef intp node, right, i
    if len(checked_depths(nodes, n_features)) != len(table):
        raise ValueError("the table needs a row for each node")
    for node in range(len(nodes) - 1, -1, -1):
        right = node + nodes[node].to_right
        if right != node:
            for i in range(table.shape[1]):
                table[node, i] = table[node + 1, i] + table[right, i]


cdef void fill_paths(
    const int32_t[::1] parents, const intp[::1] leaves, const index_t[::1] starts,
    index_t[::1] steps,
) noexcept nogil:
    cdef intp row, step, node
    for row in range(len(leaves)):
        node = leaves[row]
        for step in range(starts[row + 1] - 1, starts[row] - 1, -1):
            steps[step] = node
            node = parents[node]


cdef class Paths:
    """The paths from the root to the leaves."""

    cdef object lengths
    cdef readonly object parents

    def __cinit__(self, nodes, intp n_features):
        self.lengths = checked_depths(nodes, n_features) + 1
        self.parents = np.full(len(nodes), -1, np.int32)
        splits = np.flatnonzero(nodes["to_right"])
        self.parents[splits + 1] = self.parents[splits + nodes["to_right"][splits]] = splits

    def to(self, leaves):
        """Return the nodes from the root to each leaf, end to end, and where each path starts."""
        starts = np.zeros(len(leaves) + 1, np.int64)
        np.cumsum(self.lengths.take(leaves), out=starts[1:])
        if starts[len(leaves)] >= 1 << 31:
            steps = np.empty(starts[len(leaves)], np.int64)
            fill_paths[int64_t](self.parents, leaves, starts, steps)
        else:  # SciPy would make a copy to narrow them.
            starts, steps = starts.astype(np.int32), np.empty(starts[len(leaves)], np.int32)
            fill_paths[int32_t](self.parents, leaves, starts, steps)
        return steps, starts
