from libc.stdint cimport uint32_t

from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Problem, Rows, Summary
from cart._engine.criteria.summary cimport Summariser
from cart._utils.buffers cimport Workspace

# A random cut of a numeric column.
cdef struct Draw:
    double limit
    bint saw_missing
    bint missing_left
    bint missing_alone


cdef class Items(Workspace):
    cdef const Problem* whole_problem
    cdef Summariser summariser
    # Copies, which may know only the classes that the node has.
    cdef Problem problem
    cdef Summary node
    cdef intp column
    cdef intp n_categories  # Present. The missing rows' record follows theirs.
    cdef intp n_items  # The levels, and the missing rows if a split must place any.
    cdef uint32_t* levels
    cdef double* records
    cdef uint32_t* row_items  # After a load from rows. Missing rows have n_categories.
    cdef const uint32_t* row_ids  # Not NULL where rows are known by id.
    cdef uint32_t* slots  # For each level of the column. All zero between loads.
    cdef uint32_t* class_slots
    cdef double* per_class

    cdef int load_records(
        self, const Summary* node, intp column, const double* records
    ) except -1 nogil
    cdef int load_rows(
        self, const Summary* node, intp column, Rows rows, const uint32_t* levels_by_id
    ) except -1 nogil
    cdef int load_sides(
        self, const Summary* node, intp column, Rows rows, const double* values, Draw draw
    ) except -1 nogil
    cdef Draw draw_cut(
        self, const Summary* node, intp column, const double* values, intp count
    ) noexcept nogil


cdef void read_levels(
    const Problem* problem, intp column, Rows rows, uint32_t* levels
) noexcept nogil


cdef inline int drawn_side(Draw draw, bint learns, double value) noexcept nogil:
    # 0 or 1, or 2 for a missing value that is left out.
    cdef int missing_side = (not draw.missing_left) if learns else 2
    return (value > draw.limit) + (value != value) * missing_side
