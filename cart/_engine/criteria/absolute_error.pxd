# Absolute error: the impurity is the mean distance from the median.
#
# No record of sums determines a median, so the sides of splits are scored in search/medians.pyx.

from libc.math cimport fabs

from cart._engine.criteria.criterion cimport Criterion, new_regression_criterion


cdef inline double row_loss(double prediction, double residual, double weight) noexcept nogil:
    return weight * fabs(residual)


cdef inline Criterion describe() noexcept:
    cdef Criterion criterion = new_regression_criterion(row_loss, 1)
    criterion.uses_medians = True
    return criterion
