from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from cart._common cimport intp
from cart._contest cimport Contest
from cart._problem cimport Problem, Rows, Summary
from cart._sorting cimport Sorter, entry_t
from cart._workspace cimport Workspace

# Some of a node's rows, next to each other in the order of one column.
cdef struct Run:
    intp column
    intp n_present
    intp n_missing  # Rows of the run that lack the column. They follow the others.
    const double* targets  # Indexed by the entries, as are the weights.
    const double* weights
    bint saw_missing  # Whether any row of the node lacks the column.
    # Records of the node's other rows, below and above the run: [0] without those that lack
    # the column, [1] with them. NULL where there are none.
    const double* before[2]
    const double* after[2]

# Searches the given columns of one node, in order.
ctypedef int (*ColumnSearch)(
    void* context, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 nogil


cdef class Splitter(Workspace):
    cdef const Problem* problem
    cdef Sorter sorter
    cdef uint32_t* all_columns
    cdef uint32_t* shuffled_columns
    cdef uint32_t* drawn_columns
    cdef double* class_weights
    cdef intp score_capacity
    cdef double* scores
    cdef double* values
    cdef double* weights
    cdef intp n_reciprocals
    cdef double* reciprocals
    cdef int64_t* steps
    cdef double* gain_per_square

    cdef int attach(self, const Problem* problem) except -1
    cdef int choose(
        self, const Summary* node, uint64_t seed, ColumnSearch search, void* context,
        Contest* contest,
    ) except -1 nogil
    cdef int sort_and_scan(
        self, const Summary* node, Rows rows, Run* run, Contest* contest
    ) except -1 nogil
    cdef int prepare_even_scan(self, const Summary* node, Rows rows, intp n_ids) except -1 nogil


cdef int scan(
    Splitter splitter, const Summary* node, const Run* run, const entry_t* entries,
    Contest* contest,
) except -1 nogil
cdef bint scan_even(
    Splitter splitter, const uint32_t* entries, intp n_present, intp count, Contest* contest
) noexcept nogil


cdef inline Run whole_node(intp column) noexcept nogil:
    cdef Run run
    memset(&run, 0, sizeof(run))
    run.column = column
    return run
