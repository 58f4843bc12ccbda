"""The table of criteria by name. criterion.pxd says how to add one."""

import numpy as np

from libc.stdint cimport int32_t

from cart._engine.criteria cimport (
    absolute_error,
    chi_square,
    entropy,
    error_rate,
    gini,
    poisson,
    squared_error,
)
from cart._utils.common cimport intp, larger

CRITERIA = {
    "gini": entry(gini.describe()),
    "entropy": entry(entropy.describe()),
    "log_loss": entry(entropy.describe()),
    "chi_square": entry(chi_square.describe()),
    "error_rate": entry(error_rate.describe()),
    "squared_error": entry(squared_error.describe()),
    "friedman_mse": entry(squared_error.describe()),
    "absolute_error": entry(absolute_error.describe()),
    "poisson": entry(poisson.describe()),
}


cdef class CriterionEntry:
    """A criterion as Python sees it."""

    cdef Criterion criterion
    cdef readonly bint is_regression, uses_medians, needs_positive_mean
    cdef readonly int degree
    cdef readonly double unit

    def sum_path_losses(
        self, const int32_t[::1] parents, const intp[::1] leaves, const double[:, ::1] targets,
        const double[::1] weights, const double[:, ::1] predictions,
    ):
        """Return the weighted sums of the rows' losses, and of their squares, at each node.

        A row counts at every node on the path to its leaf. `predictions` has a row for each node,
        and both it and `targets` have a column for each output.
        """
        result = np.zeros((len(parents), 2))
        cdef double[:, ::1] sums = result
        cdef intp n_outputs = targets.shape[1], row, node, output
        cdef double loss, prediction
        with nogil:
            for row in range(len(leaves)):
                node = leaves[row]
                while node >= 0:
                    loss = 0
                    for output in range(n_outputs):
                        prediction = predictions[node, output]
                        if self.needs_positive_mean:
                            prediction = larger(prediction, 1e-300)
                        loss += self.criterion.row_loss(
                            prediction, targets[row, output] - prediction, 1
                        )
                    loss /= n_outputs
                    sums[node, 0] += weights[row] * loss
                    sums[node, 1] += weights[row] * loss * loss
                    node = parents[node]
        return result.T


cdef CriterionEntry entry(Criterion criterion):
    cdef CriterionEntry result = CriterionEntry()
    result.criterion, result.is_regression = criterion, criterion.row_loss != NULL
    result.degree, result.unit = criterion.degree, criterion.unit
    result.uses_medians = criterion.uses_medians
    result.needs_positive_mean = criterion.needs_positive_mean
    return result


cdef const Criterion* criterion_named(name) except NULL:
    cdef CriterionEntry found = CRITERIA[name]
    return &found.criterion
