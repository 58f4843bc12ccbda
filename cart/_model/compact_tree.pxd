from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from cart._utils.common cimport intp
from cart._model.traversal cimport Traversal
from cart._utils.buffers cimport Buffers

cdef enum:
    MISSING_RIGHT = 1
    HAS_TABLE = 2
    HAS_SURROGATES = 4
    FLAG_BITS = 3

# The cases that a walk must handle. Each includes those before it.
cdef enum Handling:
    NO_MISSING, NUMBERS, CATEGORIES, TIES_AND_SURROGATES

# A node as prediction wants it. Siblings are adjacent, and a leaf is its own left child.
cdef struct CompactNode:
    # At a categorical split, the bits of this float are the offset of the split's table of sides.
    # The bits of a value are then its category plus one, or 0 if it is missing. Compared as
    # floats, such a value is always below the threshold, so the table alone decides.
    double threshold
    uint32_t left
    uint32_t feature_and_flags


cdef class CompactTree(Buffers):
    cdef Traversal traversal
    cdef CompactNode* nodes
    cdef int32_t* preorder_index  # Where each of these nodes is in the tree's own array.
    # The first table serves numeric splits and changes nothing. The second stops every row.
    cdef uint8_t* tables
    cdef intp n_table_bytes
    # A copy of some rows has a slot for each used feature. `slot_nodes` refer to those slots.
    cdef uint8_t* is_used
    cdef uint32_t* used_features
    cdef uint32_t* slots
    cdef CompactNode* slot_nodes
    cdef intp n_nodes, n_features, n_used
    cdef intp usual_depth  # An even depth that most training rows reached.
    cdef bint has_residuals, has_large_thresholds
    cdef Handling handling


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef inline double from_bits(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, sizeof(value))
    return value
