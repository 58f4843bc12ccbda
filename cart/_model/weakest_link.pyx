"""Weakest-link pruning: the complexity at which each split of a tree collapses.

A split collapses together with those below it that have a higher alpha. So each subtree keeps
a max-heap of groups of splits, and its root absorbs groups until its own alpha is the highest.
Merging leftist heaps makes the whole pass O(n log n).
"""

import numpy as np

from libc.stdint cimport int32_t

from cart._utils.common cimport intp, smaller
from cart._tree cimport Node

from cart._tree import checked_depths

cdef struct Group:
    double alpha
    int32_t n_splits
    int32_t right_depth  # The length of the heap's right edge.
    int32_t left
    int32_t right


cdef int32_t merge(Group* groups, int32_t first, int32_t second) noexcept nogil:
    # Group 0 is the empty heap. The recursion is as deep as two right edges: O(log n).
    if first == 0 or second == 0:
        return first + second
    if groups[second].alpha > groups[first].alpha:
        first, second = second, first
    cdef Group* top = &groups[first]
    top.right = merge(groups, top.right, second)
    if groups[top.left].right_depth < groups[top.right].right_depth:
        top.left, top.right = top.right, top.left
    top.right_depth = groups[top.right].right_depth + 1
    return first


def collapse_alphas(const Node[::1] nodes, intp n_features, const double[::1] gains):
    """Given each split's drop in risk, return each one's alpha, for the splits in order."""
    cdef intp n_nodes = len(checked_depths(nodes, n_features)), n_splits = n_nodes // 2, node
    if len(gains) != n_splits:
        raise ValueError("there must be a gain for each split")
    result = np.empty(n_splits)
    cdef double[::1] alphas = result
    cdef unsigned char[::1] storage = np.zeros((n_splits + 1) * sizeof(Group), np.uint8)
    cdef Group* groups = <Group*> &storage[0]
    cdef int32_t[::1] heaps = np.zeros(n_nodes + 1, np.int32)  # This and `limits` are stacks.
    cdef double[::1] limits = np.empty(n_nodes + 1)
    cdef intp split = n_splits, height = 0
    cdef int32_t heap, count
    cdef double gain
    with nogil:
        for node in range(n_nodes - 1, -1, -1):
            heap = 0
            if nodes[node].to_right:
                height -= 2
                heap, gain, count = (
                    merge(groups, heaps[height], heaps[height + 1]), gains[split - 1], 1
                )
                while heap and groups[heap].alpha * count > gain:
                    gain += groups[heap].alpha * groups[heap].n_splits
                    count += groups[heap].n_splits
                    heap = merge(groups, groups[heap].left, groups[heap].right)
                groups[split] = Group(gain / count, count, 1, heap, 0)
                heap, split = split, split - 1
            heaps[height] = heap
            height += 1

        # A split collapses no later than its parent.
        height, limits[0] = 1, groups[min(n_splits, 1)].alpha
        for node in range(n_nodes):
            height -= 1
            if nodes[node].to_right:
                alphas[split] = smaller(groups[split + 1].alpha, limits[height])
                limits[height] = limits[height + 1] = alphas[split]
                height, split = height + 2, split + 1
    return result
