from libc.stdint cimport uint32_t

from cart._utils.common cimport intp
from cart._engine.search.contest cimport Contest
from cart._engine.search.histogram.histogram cimport Histograms
from cart._engine.criteria.problem cimport Rows, Summary
from cart._engine.search.histogram.slices cimport Slices


cdef class BinSearch:
    cdef Histograms histograms
    cdef Slices slices
    cdef list splitters
    cdef list desks
    cdef intp batch_columns
    cdef intp sliced_columns, min_slice_rows, max_gathered
    cdef double tighten_share

    cdef int search(
        self, const Summary* node, Rows rows, const uint32_t* columns, intp n_columns,
        const double* histogram, double** slices, int worker, Contest* contest,
    ) except -1 nogil
