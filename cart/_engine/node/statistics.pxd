from libc.stdint cimport uint32_t

from cart._engine.criteria.criterion cimport Criterion, NodeStatistics, TargetScaling
from cart._engine.data.sorting cimport Sorter
from cart._engine.node.context cimport FitWorker, Rows
from cart._utils.common cimport intp

cdef struct Sum:
    double rounded
    double error

cdef struct TargetSums:
    double weight
    double total  # The weighted sum of the deviations.
    double squares
    double low  # The lowest target.
    double high


cdef class StatisticsCalculator(FitWorker):
    cdef Sorter sorter
    cdef Sum* class_sums  # All zero between uses.
    # `count_classes` leaves the labels present here, in order, with a record of just those.
    cdef uint32_t* labels
    cdef double* record
    cdef NodeStatistics* outputs  # With several outputs, `compute` leaves each one's here.
    cdef double* output_targets
    cdef double* inverse_class_weights

    cdef int compute(
        self, Rows rows, const TargetScaling* parent, NodeStatistics* node
    ) except -1 nogil
    cdef int prepare_search(
        self, const Criterion* criterion, Rows rows, NodeStatistics* node
    ) except -1 nogil
    cdef intp count_classes(self, Rows rows) except -1 nogil

    # Only these methods read rows. Dask overrides them to merge the results of its partitions.
    cdef int select_output(self, Rows* rows, intp output) except -1 nogil
    cdef intp sum_classes(self, Rows rows) except -1 nogil
    cdef double largest_target(self, Rows rows) except -1 nogil
    cdef int sum_targets(self, Rows rows, TargetScaling scaling, TargetSums* sums) except -1 nogil
    cdef double nearest_target(self, Rows rows, TargetScaling scaling, double mean) except? -1 nogil
    cdef double sum_losses(self, Rows rows, TargetScaling scaling) except? -1 nogil
    cdef double typical_weight(self, Rows rows, double total) except -1 nogil
