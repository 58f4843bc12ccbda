from libc.stdint cimport uint8_t, uint32_t

from cart._binning cimport N_CODES, Bins
from cart._common cimport intp
from cart._problem cimport Problem, Rows, Summary
from cart._survey cimport Lead
from cart._team cimport Team
from cart._workspace cimport Workspace

# The bins wanted from one column.
cdef struct Sieve:
    uint8_t is_wanted[N_CODES]
    intp column
    intp n_rows
    intp places[N_CODES]  # Where a bin's next row goes, or where its slices are.
    double origins[N_CODES]
    double scales[N_CODES]  # Slices for each unit of value.


cdef class Sifter(Workspace):
    cdef Bins bins
    cdef Team team
    cdef intp min_slice_rows
    cdef Sieve* sieves
    cdef intp n_sieves
    cdef uint32_t* ids
    cdef double* targets
    cdef double* slices

    cdef Lead* gather_bins(
        self, const Problem* problem, Rows rows, Lead* first, Lead* end, double bar, intp limit,
        int worker,
    ) except NULL nogil
    cdef Lead* slice_bins(
        self, const Problem* problem, const Summary* node, Rows rows, Lead* first, Lead* end,
        double bar, intp n_slices, intp limit, int worker,
    ) except NULL nogil
