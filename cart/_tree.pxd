from libc.stdint cimport int16_t, int32_t, uint8_t

from cart._columns cimport Exact
from cart._common cimport intp
from cart._contest cimport Split
from cart._impurity cimport impurity_unit
from cart._problem cimport Place, Problem, Rows, Summary, tie_width
from cart._summary cimport Summariser
from cart._team cimport Team
from cart._workspace cimport Workspace

# Nodes stand in preorder, so a left child comes straight after its parent. NODE mirrors this.
cdef struct Node:
    int32_t to_right  # How far ahead the right child is; 0 at a leaf.
    int32_t feature
    int32_t n_rows
    uint8_t missing_left
    uint8_t saw_missing
    int16_t exponent  # The true impurity is impurity * 4 ** exponent.
    double threshold
    double residual  # The exact cut is threshold + residual.
    double impurity
    double weight
    double value  # The mean, or the index of the heaviest class.

# The weight of one class in a leaf that holds several. CLASS_WEIGHT mirrors this.
cdef struct ClassWeight:
    int32_t node
    int32_t label
    double weight

# One node, or a whole subtree, that one worker made.
cdef struct Fragment:
    intp start
    intp depth
    Node* nodes
    intp n_nodes
    const ClassWeight* class_weights
    intp first_weight
    intp n_weights
    intp node_offset  # In the finished tree.

cdef struct Block:
    Node* nodes
    intp first_fragment


cdef class NodeStore(Workspace):
    cdef intp block_capacity, block_used, n_node_blocks
    cdef Block* node_blocks
    cdef intp n_fragments, fragment_capacity
    cdef Fragment* fragments
    cdef intp n_weights, weight_capacity
    cdef ClassWeight* class_weights

    cdef Node* open_fragment(self, Place place, intp max_nodes) except NULL nogil
    cdef int note_classes(self, intp node, Summariser summariser, Rows rows) except -1 nogil
    cdef void close_fragment(self, intp n_nodes) noexcept nogil


cdef tuple assemble(list stores, Team team)


cdef inline void write_leaf(
    Node* node, const Problem* problem, const Summary* summary
) noexcept nogil:
    node.to_right, node.feature, node.n_rows = 0, -2, summary.count
    node.missing_left = node.saw_missing = False
    node.threshold, node.residual = -2, 0
    node.impurity = max(summary.loss, 0.0) / (summary.weight * impurity_unit(problem.criterion))
    node.exponent, node.weight, node.value = summary.frame.exponent, summary.weight, summary.value


cdef inline void write_split(
    Node* node, const Split* split, Exact cut, const Summary* left, const Summary* right
) noexcept nogil:
    node.feature, node.threshold, node.residual = split.column, cut.nearest, cut.residual
    node.saw_missing, node.missing_left = split.saw_missing, split.missing_left
    if not split.saw_missing:
        node.missing_left = left.weight > right.weight * (1 + tie_width())


cdef inline bint has_mixed_classes(const Problem* problem, const Summary* summary) noexcept nogil:
    return problem.n_classes and not summary.is_pure
