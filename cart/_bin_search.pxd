from libc.stdint cimport uint32_t

from cart._common cimport intp
from cart._contest cimport Contest
from cart._histogram cimport Histograms
from cart._problem cimport Rows, Summary


cdef class BinSearch:
    cdef Histograms histograms
    cdef list splitters
    cdef list desks
    cdef intp batch_columns
    cdef intp max_slice_floats, max_gathered
    cdef double tighten_share

    cdef int search(
        self, const Summary* node, Rows rows, const uint32_t* columns, intp n_columns,
        const double* histogram, int worker, Contest* contest,
    ) except -1 nogil
