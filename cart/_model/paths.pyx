"""The nodes between the root and some leaves, and what rows would lose if they stopped at each."""

import numpy as np

from libc.math cimport fabs, log
from libc.stdint cimport int32_t, int64_t

from cart._utils.common cimport intp, larger
from cart._engine.criteria.problem cimport ABSOLUTE_ERROR, POISSON, Criterion
from cart._tree cimport Node

from cart._model.nodes import checked_depths

ctypedef fused index_t:
    int32_t
    int64_t


cdef void climb(
    const int32_t* parents, const intp[::1] leaves, const index_t[::1] starts, index_t[::1] steps
) noexcept nogil:
    cdef intp row, step, node
    for row in range(len(leaves)):
        node = leaves[row]
        for step in range(starts[row + 1] - 1, starts[row] - 1, -1):
            steps[step] = node
            node = parents[node]


cdef inline double loss_of(Criterion criterion, double truth, double prediction) noexcept nogil:
    if criterion == ABSOLUTE_ERROR:
        return fabs(truth - prediction)
    if criterion != POISSON:
        return (truth - prediction) * (truth - prediction)
    cdef double ratio = truth / larger(prediction, 1e-300) if truth > 0 else 1
    return truth * log(ratio) - truth + prediction


cdef class Paths:
    cdef object lengths
    cdef int32_t[::1] parents

    def __cinit__(self, const Node[::1] nodes, intp n_features):
        cdef intp node
        self.lengths = checked_depths(nodes, n_features) + 1
        self.parents = np.full(len(nodes), -1, np.int32)
        for node in range(len(nodes)):
            if nodes[node].to_right:
                self.parents[node + 1] = self.parents[node + nodes[node].to_right] = node

    def to(self, leaves):
        """Return the nodes from the root to each leaf, end to end, and where each path starts."""
        starts = np.zeros(len(leaves) + 1, np.int64)
        np.cumsum(self.lengths.take(leaves), out=starts[1:])
        if starts[len(leaves)] >= 1 << 31:
            steps = np.empty(starts[len(leaves)], np.int64)
            climb[int64_t](&self.parents[0], leaves, starts, steps)
        else:  # SciPy would make a copy to narrow them.
            starts, steps = starts.astype(np.int32), np.empty(starts[len(leaves)], np.int32)
            climb[int32_t](&self.parents[0], leaves, starts, steps)
        return steps, starts

    def sum_losses(
        self, const intp[::1] leaves, const double[:, ::1] truths, const double[::1] weights,
        const double[:, ::1] predictions, Criterion criterion,
    ):
        """Return the weighted sums of the rows' losses, and of their squares, at each node.

        `predictions` has a row for each node, and both it and `truths` a column for each output.
        """
        result = np.zeros((len(self.parents), 2))
        cdef double[:, ::1] sums = result
        cdef intp n_outputs = truths.shape[1], row, node, output
        cdef double loss
        with nogil:
            for row in range(len(leaves)):
                node = leaves[row]
                while node >= 0:
                    loss = 0
                    for output in range(n_outputs):
                        loss += loss_of(criterion, truths[row, output], predictions[node, output])
                    loss /= n_outputs
                    sums[node, 0] += weights[row] * loss
                    sums[node, 1] += weights[row] * loss * loss
                    node = self.parents[node]
        return result.T
