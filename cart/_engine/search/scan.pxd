from cart._utils.common cimport intp
from cart._engine.search.contest cimport Contest
from cart._engine.search.medians cimport Medians
from cart._engine.criteria.problem cimport Problem, Summary
from cart._engine.data.sorting cimport entry_t
from cart._engine.criteria.terms cimport Terms, terms_for
from cart._utils.buffers cimport Workspace

# Some of a node's rows, next to each other in the order of one column.
cdef struct Run:
    intp column
    Terms terms
    intp n_present
    intp n_missing  # Rows of the run that lack the column. They follow the others.
    const double* targets  # Indexed by the entries, as are the weights.
    const double* weights
    bint saw_missing  # Whether any row of the node lacks the column.
    bint tries_missing  # Whether those rows are tried on each side.
    # Records of the node's other rows, below and above the run: [0] without those that lack
    # the column, [1] with them. NULL where there are none.
    const double* before[2]
    const double* after[2]
    # In a sparse column, one entry stands for all the zeros. Its index, or -1, and their record.
    intp zeros_index
    const double* zeros


cdef class Scanner(Workspace):
    cdef const Problem* problem
    cdef Medians medians
    cdef double* record  # Of the side being swept. All zero between sweeps.
    cdef intp score_capacity
    cdef double* scores

    cdef int attach(self, const Problem* problem, Medians medians) except -1


cdef int scan(
    Scanner scanner, const Summary* node, const Run* run, const entry_t* entries, Contest* contest
) except -1 nogil


cdef inline Run whole_node(const Problem* problem, const Summary* node, intp column) noexcept nogil:
    cdef Run run
    run.column, run.terms, run.zeros_index = column, terms_for(problem, node, column), -1
    run.n_present = run.n_missing = run.saw_missing = run.tries_missing = 0
    run.targets = run.weights = run.zeros = NULL
    run.before[0] = run.before[1] = run.after[0] = run.after[1] = NULL
    return run
