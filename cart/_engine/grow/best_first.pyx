"""Best-first growth for max_leaf_nodes: ordinary growth above a rising cutoff, and then a trim.

A split's priority is the least gain on its path from the root. Best-first growth makes the splits
of highest priority, so once enough are above some cutoff, no node below it need be searched. Which
nodes are grown depends on the threads, but which ones the trim keeps does not.
"""

import numpy as np

from libc.math cimport INFINITY, ldexp
from libc.stdint cimport uint8_t

from cart._tree cimport Node
from cart._utils.common cimport TIE_TOLERANCE, smaller
from cart._utils.thread_pool cimport ThreadPool

cdef enum:
    # An older node goes before one that gains a tie more, and such ties can form a chain.
    TIES_OF_MARGIN = 64

cdef struct Leaf:
    double gain
    double loss
    int exponent  # The exponent of both.
    int node
    intp age  # How many nodes were made before it.


cdef class PriorityCutoff(ThreadWorker):
    """All the threads that grow a tree on `n_rows` rows use the same cutoff."""

    def __cinit__(self, intp max_leaves, intp n_rows, int exponent, ThreadPool pool not None):
        self.pool, self.n_splits, self.exponent = pool, min(max_leaves - 1, n_rows), exponent
        self.reserve(&self.heap, self.n_splits * sizeof(double))
        for slot in range(self.n_splits):
            self.heap[slot] = -INFINITY

    cdef bint is_reached(self, const NodePath* path) noexcept nogil:
        self.pool.lock()
        cdef double cutoff = self.heap[0]
        self.pool.unlock()
        return path.max_priority >= cutoff

    cdef bint admit(
        self, NodePath* path, double gain, double loss, int exponent
    ) noexcept nogil:
        # Counts a split, lowers its path's priority to its gain, and says whether to make it.
        cdef double margin = TIES_OF_MARGIN * TIE_TOLERANCE * loss
        cdef double* heap = self.heap
        cdef intp slot = 0, child = 1
        exponent -= self.exponent
        path.max_priority = smaller(ldexp(gain + margin, exponent), path.max_priority)
        path.min_priority = smaller(ldexp(gain - margin, exponent), path.min_priority)
        self.pool.lock()
        if path.min_priority > heap[0]:
            while child < self.n_splits:
                child += child + 1 < self.n_splits and heap[child + 1] < heap[child]
                if heap[child] >= path.min_priority:
                    break
                heap[slot] = heap[child]
                slot, child = child, 2 * child + 1
            heap[slot] = path.min_priority
        self.pool.unlock()
        return self.is_reached(path)


cdef inline bint goes_before(Leaf first, Leaf second) noexcept nogil:
    # The higher gain goes first, or in a tie the older node.
    cdef int shift = second.exponent - first.exponent
    if shift > 0:
        first.gain, first.loss = ldexp(first.gain, -shift), ldexp(first.loss, -shift)
    elif shift < 0:
        second.gain, second.loss = ldexp(second.gain, shift), ldexp(second.loss, shift)
    cdef double excess = first.gain - second.gain
    cdef double tolerance = TIE_TOLERANCE * max(first.loss, second.loss)
    return excess > tolerance or (excess >= -tolerance and first.age < second.age)


cdef void push(Leaf* heap, intp count, Leaf leaf) noexcept nogil:
    cdef intp slot = count
    while slot and goes_before(leaf, heap[(slot - 1) // 2]):
        heap[slot] = heap[(slot - 1) // 2]
        slot = (slot - 1) // 2
    heap[slot] = leaf


cdef intp pop(Leaf* heap, intp count) noexcept nogil:
    # `count` is how many will be left.
    cdef intp node = heap[0].node, slot = 0, child = 1
    while child < count:
        child += child + 1 < count and goes_before(heap[child + 1], heap[child])
        if not goes_before(heap[child], heap[count]):
            break
        heap[slot] = heap[child]
        slot, child = child, 2 * child + 1
    heap[slot] = heap[count]
    return node


cdef uint8_t[::1] always_grown(const Node[::1] nodes, const double[::1] gains, intp max_leaves):
    # Marks the splits that reach a cutoff with half the margin. Any schedule of threads grows them.
    cdef intp n_nodes = len(nodes), node, right
    cdef PriorityCutoff cutoff = PriorityCutoff(
        max_leaves, n_nodes, nodes[0].exponent, ThreadPool()
    )
    cdef double[::1] highs = np.full(n_nodes, INFINITY), lows = np.full(n_nodes, INFINITY)
    cdef uint8_t[::1] is_grown = np.zeros(n_nodes, np.uint8)
    cdef double loss
    cdef NodePath path
    for node in range(n_nodes):
        if nodes[node].to_right:
            right, loss = node + nodes[node].to_right, nodes[node].weight * nodes[node].impurity
            path.max_priority, path.min_priority = highs[node], lows[node]
            cutoff.admit(&path, gains[node], loss / 2, nodes[node].exponent)
            highs[node + 1] = highs[right] = path.max_priority
            lows[node + 1] = lows[right] = path.min_priority
    for node in range(n_nodes):
        if nodes[node].to_right:
            path.max_priority = highs[node + 1]
            is_grown[node] = cutoff.is_reached(&path)
    return is_grown


def best_first_splits(const Node[::1] nodes, const double[::1] gains, intp max_leaves):
    """Mark the splits made by splitting the leaf of highest gain until there are `max_leaves`."""
    cdef uint8_t[::1] may_split = always_grown(nodes, gains, max_leaves)
    cdef uint8_t[::1] is_split = np.zeros(len(nodes), np.uint8)
    cdef uint8_t[::1] storage = np.empty(min(len(nodes), max_leaves) * sizeof(Leaf), np.uint8)
    cdef Leaf* heap = <Leaf*> &storage[0]
    cdef intp count = may_split[0], age = 1, node, child, side
    heap[0] = Leaf(0, 0, 0, 0, 0)
    with nogil:
        while count and max_leaves > 1:
            count, max_leaves = count - 1, max_leaves - 1
            node = pop(heap, count)
            is_split[node] = True
            for side in range(2):
                child = node + (nodes[node].to_right if side else 1)
                if may_split[child]:
                    push(heap, count, Leaf(
                        gains[child], nodes[child].weight * nodes[child].impurity,
                        nodes[child].exponent, child, age,
                    ))
                    count, age = count + 1, age + 1
    return np.asarray(is_split).view(bool)
