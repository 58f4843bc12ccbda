from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from cart._utils.common cimport intp
from cart._model.traversal cimport ExactWalk
from cart._utils.buffers cimport Workspace

cdef enum:
    MISSING_RIGHT = 1
    HAS_TABLE = 2
    HAS_SURROGATES = 4
    FLAG_BITS = 3

# What a walk must allow for, each with those before it.
cdef enum Care:
    NO_GAPS, NUMBERS, LEVELS, TIES_AND_SURROGATES

# A node as prediction wants it. Siblings are adjacent, and a leaf is its own left child.
cdef struct Step:
    # On levels, its bits say where its table of sides starts, and those of a value are 0 for
    # missing or the level plus one. As floats, the value is then always the lower.
    double threshold
    uint32_t left
    uint32_t feature_and_flags


cdef class Router(Workspace):
    cdef ExactWalk exact
    cdef Step* steps
    cdef int32_t* nodes  # The node of each step.
    cdef uint8_t* tables  # The first is all left, for numbers, and the second stops every row.
    cdef intp n_table_bytes
    # A copy of some rows has a slot for each used feature.
    cdef uint8_t* is_used
    cdef uint32_t* used_features
    cdef uint32_t* slots
    cdef Step* slot_steps
    cdef intp n_nodes, n_features, n_used
    cdef intp usual_depth  # Even. Most rows of training went at least about this deep.
    cdef bint has_residuals, has_wide_cuts
    cdef Care care

    cdef const Step* steps_by_slot(self) except NULL
    cdef Step step_for(self, intp index, uint32_t left) except *


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline double from_bits(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, sizeof(value))
    return value
