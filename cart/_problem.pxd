# What a fit asks for, and what is known of a node before it is searched.

from libc.stdint cimport uint32_t, uint64_t

from cart._columns cimport Column
from cart._common cimport intp

cpdef enum Criterion:
    SQUARED_ERROR, GINI, ENTROPY

cdef struct Problem:
    const Column* columns
    intp n_columns
    Criterion criterion
    intp n_classes  # 0 for regression.
    intp record_width
    const double* count_terms  # k * log(k) for k below n_count_terms.
    intp n_count_terms
    intp max_depth
    intp max_features
    intp min_split_rows
    intp min_leaf_rows
    double min_leaf_weight
    double min_gain  # In units of weight times impurity, times 2 ** min_gain_exponent.
    int min_gain_exponent

# The rows of a node.
cdef struct Rows:
    intp count
    uint32_t* ids
    double* targets  # In the order of `ids`. For classes, the label's index.
    const double* weights  # Indexed by id, or NULL when all are 1.

# Numeric targets are summed as target * scale - centre, which neither overflows nor cancels.
cdef struct Frame:
    double scale  # 2 ** -exponent
    double centre
    int exponent

cdef struct Summary:
    intp count
    double weight
    double loss  # Weight times impurity, in the frame's units.
    double score  # The node's score as one side; see _impurity.pxd.
    double value  # The mean, or the heaviest class.
    bint is_pure
    # Numeric targets: the weighted sums of their deviations, and of the squares of those.
    Frame frame
    double total
    double squares
    # Classes.
    intp majority
    intp n_classes_present
    double per_weight  # Keeps products of weights in range.
    const double* count_terms  # NULL where the table does not apply.

# Where a node stands in the tree. The seed depends on the path alone, not on the schedule.
cdef struct Place:
    intp start
    intp depth
    uint64_t seed


cdef inline double tie_width() noexcept nogil:
    # Figures tie when they differ by less than this share of their scale: 2 ** -40.
    return 9.094947017729282e-13


cdef inline double weight_of(const double* weights, intp row) noexcept nogil:
    return 1.0 if weights == NULL else weights[row]


cdef inline double deviation(Frame frame, double target) noexcept nogil:
    return target * frame.scale - frame.centre


cdef inline bint may_split(const Problem* problem, const Summary* node, intp depth) noexcept nogil:
    return not node.is_pure and node.count >= problem.min_split_rows and depth < problem.max_depth


cdef inline uint64_t scramble(uint64_t seed) noexcept nogil:
    # The SplitMix64 mixing function.
    seed += 0x9E3779B97F4A7C15ULL
    seed = (seed ^ (seed >> 30)) * 0xBF58476D1CE4E5B9ULL
    seed = (seed ^ (seed >> 27)) * 0x94D049BB133111EBULL
    return seed ^ (seed >> 31)


cdef inline Place child_place(Place parent, bint is_right, intp left_count) noexcept nogil:
    return Place(
        parent.start + is_right * left_count, parent.depth + 1, scramble(~parent.seed - is_right)
    )
