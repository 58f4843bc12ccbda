from libc.stdint cimport int32_t, uint8_t

from cart._input.table cimport Table
from cart._utils.common cimport intp
from cart._tree cimport CategorySide, Node, Surrogate


cdef class Traversal:
    cdef tuple arrays
    cdef const Node* nodes
    cdef intp n_nodes, n_features, max_categories, max_depth
    cdef const int32_t* n_categories  # For each feature. It is 0 for a numeric one.
    # Each side table, and where each node's rows start in it. The starts are NULL if it is empty.
    cdef const CategorySide* category_sides
    cdef const intp* category_starts
    cdef const Surrogate* surrogates
    cdef const intp* surrogate_starts

    cdef int check(self, Table table) except -1
    cdef bint has_surrogates(self, intp node) noexcept nogil
    cdef void fill_table(self, intp node, uint8_t* sides) noexcept nogil
    cdef intp walk(self, Table table, intp row, intp node) noexcept nogil
