from libc.stdint cimport int16_t, int32_t, uint8_t

from cart._input.table cimport Cut
from cart._utils.common cimport intp, larger, smaller
from cart._engine.search.contest cimport Split
from cart._engine.criteria.impurity cimport impurity_unit
from cart._engine.search.categorical.levels cimport LevelSearch
from cart._engine.criteria.problem cimport LEARN, Place, Problem, Rows, Summary, tie_width
from cart._engine.criteria.summary cimport Summariser
from cart._utils.thread_pool cimport Team
from cart._utils.buffers cimport Workspace

# Nodes stand in preorder, so a left child comes straight after its parent. NODE mirrors this.
cdef struct Node:
    int32_t to_right  # How far ahead the right child is; 0 at a leaf.
    int32_t feature
    int32_t n_rows
    uint8_t missing_left
    uint8_t saw_missing
    int16_t exponent  # The true impurity is impurity * 2 ** exponent.
    double threshold  # NaN at a split on levels.
    double residual  # The exact cut is threshold + residual.
    double margin  # How far a printed threshold may stray and still part the same rows.
    double impurity
    double weight
    double value  # The mean, or the index of the heaviest class.

# What only some nodes have stands in annexes, in order of node. Each has a dtype in SIDE_TABLES.
cdef enum:
    CLASS_WEIGHTS  # Of each class in a leaf that holds several. The key counts on through outputs.
    VALUES  # Each of several outputs' prediction; or class 1's share, if a constraint moved it.
    # Key 0: of a split on the rows that have its column, when surrogates place the rest.
    # Key 1: as best-first growth ranks it, until the tree is trimmed.
    GAINS
    LEVEL_SIDES
    SURROGATES
    N_ANNEXES

cdef struct Figure:
    int32_t node
    int32_t key
    double value

cdef struct LevelSide:
    int32_t node
    int32_t level
    int16_t rule  # 0 for the node's split, then each of its surrogates.
    int16_t goes_right

cdef struct Surrogate:
    int32_t node
    int32_t feature
    double threshold
    double residual
    double agreement
    double adjusted
    long long below_goes_right

cdef struct Annex:
    char* items
    intp count
    intp capacity

# One node, or a whole subtree, that one worker made.
cdef struct Fragment:
    int32_t start
    int32_t depth
    int32_t n_nodes
    int32_t node_offset  # In the finished tree.
    Node* nodes
    const Annex* annexes
    intp first_items[N_ANNEXES]  # They end where the store's next fragment's start.

cdef struct Block:
    Node* nodes
    intp first_fragment


cdef class NodeStore(Workspace):
    cdef intp block_capacity, block_used, n_node_blocks
    cdef Block* node_blocks
    cdef intp n_fragments, fragment_capacity
    cdef Fragment* fragments
    cdef Annex annexes[N_ANNEXES]

    cdef Node* open_fragment(self, Place place, intp max_nodes) except NULL nogil
    # `node` counts from the start of the open fragment.
    cdef void* note(self, int annex, intp node) except NULL nogil
    cdef int note_classes(self, intp node, Summariser summariser, Rows rows) except -1 nogil
    cdef int note_values(
        self, intp node, Summariser summariser, Rows rows, const Summary* summary, Place place
    ) except -1 nogil
    cdef int note_rank(
        self, intp node, Summariser summariser, Rows rows, const Summary* summary,
        const Split* split,
    ) except -1 nogil
    cdef int note_levels(
        self, intp node, int rule, LevelSearch levels, const Split* split
    ) except -1 nogil
    cdef void close_fragment(self, intp n_nodes) noexcept nogil


cdef tuple assemble(list stores, Team team)


cdef inline void write_leaf(
    Node* node, const Problem* problem, const Summary* summary, Place place
) noexcept nogil:
    node.to_right, node.feature, node.n_rows = 0, -2, summary.count
    node.missing_left = node.saw_missing = False
    node.threshold, node.residual, node.margin = -2, 0, 0
    node.impurity = max(summary.loss, 0.0) / (summary.weight * impurity_unit(problem.criterion))
    node.exponent, node.weight, node.value = summary.exponent, summary.weight, summary.value
    if problem.directions != NULL and not problem.n_classes:
        node.value = smaller(larger(summary.value, place.lowest), place.highest)


cdef inline void write_split(
    Node* node, const Problem* problem, const Split* split, Cut cut, const Summary* left,
    const Summary* right,
) noexcept nogil:
    node.feature, node.margin = split.column, cut.margin
    node.threshold, node.residual = cut.at.nearest, cut.at.residual
    node.saw_missing, node.missing_left = split.saw_missing, split.missing_left
    if not split.saw_missing and problem.gaps == LEARN:
        node.missing_left = is_heavier(left.weight, right.weight)


cdef inline bint is_heavier(double left, double right) noexcept nogil:
    return left > right * (1 + tie_width())


cdef inline bint has_values(const Problem* problem) noexcept nogil:
    return (problem.directions != NULL) if problem.n_classes else (problem.outputs != NULL)


cdef inline bint lists_classes(const Problem* problem, const Summary* summary) noexcept nogil:
    return problem.n_classes and (problem.outputs != NULL or not summary.is_pure)
