from libc.stdint cimport uint8_t

from cart._utils.common cimport intp
from cart._engine.search.contest cimport Split
from cart._engine.criteria.problem cimport Problem, Rows, Summary
from cart._splitter cimport Splitter
from cart._utils.buffers cimport Workspace


cdef class Significance(Workspace):
    cdef Splitter splitter
    cdef uint8_t* sides
    cdef double* table
    cdef double* values

    cdef int passes(self, const Summary* node, Rows rows, const Split* split) except -1 nogil


cdef double log_p_value(const double* table, intp n_classes, double n_rows) noexcept nogil
cdef double log_count(
    const Problem* problem, intp column, double distinct, bint has_missing
) noexcept nogil
