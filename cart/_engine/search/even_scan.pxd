from libc.stdint cimport int64_t, uint32_t, uint64_t

from cart._utils.common cimport intp
from cart._engine.search.contest cimport Contest
from cart._engine.criteria.problem cimport Problem, Rows, Summary
from cart._utils.buffers cimport Workspace

cdef enum Evenness:
    UNEVEN, ONE_SUM, MANY_CLASSES


cdef class EvenScanner(Workspace):
    cdef const Problem* problem
    cdef Evenness kind  # Of the node last prepared.
    cdef intp n_reciprocals
    cdef double* reciprocals
    # By id: a row's centred target, or the size of its class above its label.
    cdef int64_t* steps
    cdef double* gain_per_square  # By how many rows go left.
    cdef uint32_t* class_counts  # All zero between uses.
    cdef uint64_t squared_counts

    cdef int prepare(self, const Summary* node, Rows rows, intp n_ids) except -1 nogil


cdef bint scan_even(
    EvenScanner scanner, const uint32_t* entries, intp n_present, intp count, Contest* contest
) noexcept nogil


cdef inline bint can_scan(EvenScanner scanner, bint has_missing) noexcept nogil:
    return scanner.kind == ONE_SUM or (scanner.kind == MANY_CLASSES and not has_missing)
