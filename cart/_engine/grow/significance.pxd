from libc.stdint cimport uint8_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.data.sorting cimport Sorter
from cart._engine.node.context cimport FitWorker, Rows
from cart._tree cimport Rule
from cart._utils.common cimport intp


cdef class SignificanceTest(FitWorker):
    cdef Sorter sorter
    cdef uint8_t* sides
    cdef double* values
    cdef double* table  # The weight of each class on each side, then the sum of squared weights.

    cdef int passes(
        self, const NodeStatistics* node, Rows rows, intp column, Rule rule
    ) except -1 nogil
    # Only these methods read rows. Dask overrides them to merge the results of its partitions.
    cdef int fill_table(self, Rows rows, intp column, Rule rule, double scale) except -1 nogil
    cdef intp count_distinct(self, Rows rows, intp column, bint* has_missing) except -1 nogil
