from libc.stdint cimport uint32_t

from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Criterion, Frame, Place, Problem, Rows, Summary
from cart._engine.data.sorting cimport Sorter
from cart._utils.buffers cimport Workspace

# A compensated sum. Its result is so nearly exact that the order of the rows does not show.
cdef struct Sum:
    double rounded
    double error


cdef class Summariser(Workspace):
    cdef const Problem* problem
    cdef Sorter sorter
    cdef Sum* class_sums
    # Left by count_classes: the labels present, in order, and a record of just those.
    cdef uint32_t* labels
    cdef double* record
    cdef Summary* parts  # Left by summarise, with several outputs.
    cdef double* one_output
    cdef double* per_class

    cdef int attach(self, const Problem* problem) except -1
    cdef int summarise(self, Rows rows, Frame parent, Summary* node) except -1 nogil
    cdef int focus(
        self, Criterion criterion, Rows rows, const Place* place, Summary* node
    ) except -1 nogil
    cdef int select_output(self, Rows* rows, intp output) except -1 nogil
    cdef intp count_classes(self, Rows rows) noexcept nogil


cdef Frame root_frame(const Problem* problem, Rows rows) noexcept nogil
cdef void sort_indices(uint32_t* indices, intp count) noexcept nogil
cdef int summarise_output(
    Summariser self, Criterion criterion, Rows rows, intp output
) except -1 nogil
cdef void join_outputs(Summariser self, Criterion criterion, Summary* node) noexcept nogil
