from libc.stdint cimport int32_t, uint8_t

from cart._input.table cimport Table
from cart._utils.common cimport intp
from cart._tree cimport LevelSide, Node, Surrogate


cdef class ExactWalk:
    cdef tuple arrays
    cdef const Node* nodes
    cdef intp n_nodes, n_features, max_levels, max_depth
    cdef const int32_t* n_categories  # Of each feature; 0 for numbers.
    # A node's items start at its entry of the starts, which are NULL if there are no items.
    cdef const LevelSide* level_sides
    cdef const intp* level_starts
    cdef const Surrogate* surrogates
    cdef const intp* surrogate_starts

    cdef int check(self, Table table) except -1
    cdef bint has_surrogates(self, intp node) noexcept nogil
    cdef void fill_table(self, intp node, uint8_t* sides) noexcept nogil
    cdef intp walk(self, Table table, intp row, intp node) noexcept nogil
