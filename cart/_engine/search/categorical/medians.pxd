from libc.stdint cimport uint32_t

from cart._engine.node.context cimport FitWorker
from cart._engine.search.categorical.statistics cimport CategoryStatistics
from cart._engine.search.medians cimport Mass, Medians
from cart._utils.common cimport intp

# The families of splits that are tried. A split's number in its family determines its sides.
cdef enum Family:
    ORDERED  # The number is how many groups of the order go left.
    ONE_VS_REST  # It is twice the lone category's group, plus one if the missing rows join it.
    SUBSETS  # It has a bit for each group.


cdef class CategoryMedians(FitWorker):
    cdef Medians medians
    cdef intp output, n_groups
    cdef uint32_t* rank_groups  # The group of each rank. Rows that are left out have n_groups.
    cdef uint32_t* members  # The ranks of each group in turn.
    cdef uint32_t* starts
    cdef Mass* checkpoints
    cdef double* scores  # By a split's number, the sum of its two sides' scores.

    cdef double store_medians(self, CategoryStatistics groups) except? -1 nogil
    cdef int score_family(
        self, CategoryStatistics groups, Family family, const uint32_t* order
    ) except -1 nogil
