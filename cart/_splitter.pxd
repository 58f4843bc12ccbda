from libc.stdint cimport uint32_t, uint64_t

from cart._utils.common cimport intp
from cart._engine.search.contest cimport Contest
from cart._engine.search.even_scan cimport EvenScanner
from cart._engine.search.categorical.levels cimport LevelSearch
from cart._engine.search.medians cimport Medians
from cart._engine.criteria.problem cimport Problem, Rows, Summary
from cart._engine.search.scan cimport Run, Scanner
from cart._engine.data.sorting cimport Sorter
from cart._engine.criteria.summary cimport Summariser
from cart._utils.buffers cimport Workspace

# Searches the given columns of one node, in order.
ctypedef int (*ColumnSearch)(
    void* context, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 nogil
# Loads one of the node's columns into the splitter's `levels`.
ctypedef int (*LevelLoad)(void* context, intp column) except -1 nogil


# One worker's tools.
cdef class Splitter(Workspace):
    cdef const Problem* problem
    cdef Sorter sorter
    cdef Summariser summariser
    cdef Scanner scanner
    cdef EvenScanner even_scanner
    cdef Medians medians  # None unless the criterion needs it, and likewise `levels`.
    cdef LevelSearch levels
    cdef uint32_t* all_columns
    cdef uint32_t* shuffled_columns
    cdef uint32_t* drawn_columns
    cdef double* values
    cdef double* weights

    cdef int attach(self, const Problem* problem) except -1
    cdef int choose(
        self, Summary* node, Rows rows, ColumnSearch search, LevelLoad load, void* context,
        Contest* contest,
    ) except -1 nogil
    cdef int search_column(
        self, const Summary* node, Rows rows, intp column, Contest* contest
    ) except -1 nogil
    cdef int sort_and_scan(
        self, const Summary* node, Rows rows, Run* run, Contest* contest
    ) except -1 nogil
