from cart._engine.criteria.criterion cimport NodeStatistics, SortedRows, Sweep
from cart._engine.data.sorting cimport Sorter
from cart._engine.node.constraints cimport Constraints, constraints_for
from cart._engine.node.context cimport Config, FitWorker, Rows
from cart._engine.search.best_split cimport BestSplit
from cart._engine.search.medians cimport Medians
from cart._utils.common cimport intp

# Some of a node's rows that are consecutive in the order of one column: all of them, or one bin.
cdef struct Run:
    intp column
    Constraints constraints
    SortedRows rows
    bint saw_missing  # Whether any row of the node has a missing value in the column.
    # The records of the node's other rows, below and above the run, or NULL if there are none.
    # Index 0 leaves out the rows whose value is missing, and index 1 includes them.
    const double* before[2]
    const double* after[2]


cdef class Scanner(FitWorker):
    cdef Sorter sorter
    cdef Medians medians  # None unless the criterion uses medians.
    cdef const NodeStatistics* node
    cdef const Run* run
    cdef Sweep sweep
    cdef double* values
    cdef double* weights
    cdef double* scores
    cdef intp score_capacity

    cdef int scan(self, const NodeStatistics* node, const Run* run, BestSplit* best) except -1 nogil
    cdef int sort_and_scan(
        self, const NodeStatistics* node, Rows rows, Run* run, BestSplit* best
    ) except -1 nogil


cdef inline Run new_run(
    const Config* config, const NodeStatistics* node, intp column
) noexcept nogil:
    cdef Run run
    run.column, run.constraints = column, constraints_for(config, node, column)
    run.rows, run.saw_missing = SortedRows(NULL, NULL, 0, 0, NULL, NULL, -1, NULL), False
    run.before[0] = run.before[1] = run.after[0] = run.after[1] = NULL
    return run
