from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from cart._input.table cimport Exact
from cart._utils.common cimport TIE_TOLERANCE, intp, larger

# Nodes are in preorder, so a left child comes straight after its parent. NODE mirrors this struct.
cdef struct Node:
    int32_t to_right  # How far ahead the right child is. It is 0 at a leaf.
    int32_t feature
    int32_t n_rows
    uint8_t missing_left
    uint8_t saw_missing
    int16_t exponent  # The true impurity is impurity * 2 ** exponent.
    double threshold  # NaN at a split on unordered categories.
    double residual  # The exact threshold is threshold + residual.
    double margin  # How far a printed threshold may differ and still select the same rows.
    double impurity
    double weight
    double value  # The prediction, or the index of the heaviest class.

# Side tables hold what only some nodes have, in order of node. SIDE_TABLES has their dtypes.
cdef enum SideTable:
    CLASS_WEIGHTS  # The weight of each class in a leaf that is not pure.
    VALUES  # Each of several outputs' predictions, or a probability that a constraint clipped.
    GAINS
    CATEGORY_SIDES
    SURROGATES
    N_SIDE_TABLES

# The keys of GAINS.
cpdef enum GainKey:
    GAIN_WITHOUT_MISSING  # The gain on the rows that have the column, if surrogates place the rest.
    BEST_FIRST_GAIN  # The gain by which best-first growth ranks a split, until the tree is trimmed.

cdef struct KeyedValue:
    int32_t node
    int32_t key
    double value

cdef struct CategorySide:
    int32_t node
    int32_t category
    int16_t rule  # 0 for the node's own split, and k for its k-th surrogate.
    int16_t goes_right

cdef struct Surrogate:
    int32_t node
    int32_t feature
    double threshold
    double residual
    double agreement
    double adjusted
    int64_t below_goes_right

cdef enum:
    LEFT, RIGHT, UNDECIDED

# What a split asks of one value.
cdef struct Rule:
    double threshold
    const uint8_t* category_sides  # The side of each category, or NULL for a threshold.
    uint8_t missing_side


cdef inline int side_of(Rule rule, double value) noexcept nogil:
    # This is the one definition of whether a row goes left, for training and for prediction.
    cdef int side
    if rule.category_sides != NULL:
        side = rule.category_sides[<intp> larger(value, 0.0)]
        return side if value == value else rule.missing_side
    # Arithmetic lets a loop over rows vectorise.
    return (value > rule.threshold) + (value != value) * rule.missing_side


cdef inline int exact_side_of(Rule rule, double threshold_residual, Exact value) noexcept nogil:
    if value.nearest == rule.threshold:
        rule.threshold, value.nearest = threshold_residual, value.residual
    return side_of(rule, value.nearest)


cdef inline bint is_heavier(double weight, double other) noexcept nogil:
    return weight > other * (1 + TIE_TOLERANCE)
