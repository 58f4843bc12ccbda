from cart._engine.criteria.problem cimport Problem
from cart._utils.buffers cimport Workspace


cdef class Statement(Workspace):
    cdef Problem problem
    cdef const double* weights
    cdef const double* case_weights
    cdef double* count_terms
    cdef tuple sources
