from libc.stdint cimport uint8_t, uint32_t

from cart._engine.data.binning cimport Bins
from cart._utils.common cimport intp
from cart._engine.data.grid cimport N_CODES
from cart._engine.criteria.problem cimport Rows
from cart._engine.search.histogram.survey cimport Lead
from cart._utils.thread_pool cimport Team
from cart._utils.buffers cimport Workspace

# The bins wanted from one column.
cdef struct Sieve:
    uint8_t is_wanted[N_CODES]
    intp column
    intp places[N_CODES]  # Where a bin's next row goes.


cdef class Sifter(Workspace):
    cdef Bins bins
    cdef Team team
    cdef intp record_width
    cdef Sieve* sieves
    cdef intp n_sieves
    cdef uint32_t* ids
    cdef double* targets

    cdef Lead* gather_bins(
        self, Rows rows, Lead* first, Lead* end, double bar, intp limit, int worker
    ) except NULL nogil
