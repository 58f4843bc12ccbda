"""Passes over a finished node array. They trust nothing in it."""

import numpy as np

from libc.stdint cimport int32_t

from cart._utils.common cimport intp
from cart._tree cimport Node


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
