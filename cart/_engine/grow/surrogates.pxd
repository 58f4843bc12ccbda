from libc.stdint cimport uint8_t

from cart._engine.search.histogram.bin_search cimport BinSearch
from cart._engine.data.binning cimport Bins
from cart._input.table cimport Cut, Table
from cart._utils.common cimport intp
from cart._engine.search.contest cimport Split
from cart._engine.criteria.problem cimport Problem, Rows
from cart._splitter cimport Splitter
from cart._utils.thread_pool cimport Team
from cart._tree cimport NodeStore


cdef class Surrogates:
    cdef Problem problem  # Of predicting a split's side, by the error rate.
    cdef Table table
    cdef Team team
    cdef const double* weights
    cdef list desks, splitters
    cdef BinSearch bin_search
    cdef intp sort_rows

    cdef int attach(
        self, const Problem* problem, const double* weights, Bins bins, intp sort_rows, tuning
    ) except -1
    cdef int mark(
        self, Splitter splitter, Split* split, Rows rows, Rows scratch, NodeStore store,
        int worker, Cut* cut,
    ) except -1 nogil
