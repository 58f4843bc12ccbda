# What a fit asks for, and what is known of a node before it is searched.

from libc.stdint cimport int8_t, uint32_t, uint64_t

from cart._input.table cimport Column
from cart._utils.common cimport intp

cpdef enum Criterion:
    SQUARED_ERROR, POISSON, ABSOLUTE_ERROR, GINI, ENTROPY, CHI_SQUARE, ERROR_RATE
    MEAN  # No criterion: it "scores" a side by its prediction, for monotonic constraints.
    GINI_OF_TWO  # Gini where there are two classes, which needs no weights by class.

# What a cut does with the rows that lack its column.
cpdef enum Gaps:
    LEARN  # Tries them left, right and alone.
    SKIP  # Leaves them out of the node as well as the children.
    FORFEIT  # Counts them as errors.

cdef struct Problem:
    const Column* columns
    intp n_columns
    Criterion criterion
    intp n_classes  # 0 for regression; with several outputs, the most that any has.
    intp n_outputs
    const double* outputs  # With several, their matrix. A row's target is then its row there.
    intp part_width  # Of one output's part of a record.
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
    double max_p_value  # 0 for no test.
    Gaps gaps
    intp max_surrogates
    intp max_levels  # Of any one column.
    double level_penalty
    bint one_vs_rest
    bint cuts_at_random
    const int8_t* directions  # Monotonic constraints, or NULL.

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

# Where a node stands in the tree. The seed depends on the path alone, not on the schedule.
cdef struct Place:
    intp start
    intp depth
    uint64_t seed
    # Monotonic constraints keep the node's `mean` within these.
    double lowest
    double highest
    # In best-first growth, the least gain of the splits above, plus and less what ties could hide.
    double promise
    double surety

cdef struct Summary:
    intp count
    double weight
    Criterion criterion  # The one that `loss` and `score` are in.
    int exponent  # The true loss is loss * 2 ** exponent.
    double loss  # Weight times impurity.
    double score  # The node's score as one side; see _impurity.pxd.
    double value  # The prediction, or the heaviest class.
    double mean  # The prediction, or the share of class 1.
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
    # The rest holds only while the node is searched.
    const Place* place
    const double* per_class  # Chi-square: the reciprocal of each class's weight.
    const Summary* parts  # One for each of several outputs.
    double share  # Of a part: what its scores count for in the node's. 0 if it is pure.
    double row_weight  # The weight of a typical row.
    double min_error_gain  # While Gini breaks the error rate's ties. Else 0.
    double error_score


cdef inline double tie_width() noexcept nogil:
    # Figures tie when they differ by less than this share of their scale: 2 ** -40.
    return 9.094947017729282e-13


cdef inline double weight_of(const double* weights, intp row) noexcept nogil:
    return 1.0 if weights == NULL else weights[row]


cdef inline double output_of(const Problem* problem, double target, intp output) noexcept nogil:
    if problem.outputs == NULL:
        return target
    return problem.outputs[<intp> target * problem.n_outputs + output]


cdef inline const Summary* part_of(
    const Problem* problem, const Summary* node, intp output
) noexcept nogil:
    return node if problem.outputs == NULL else node.parts + output


cdef inline bint is_plain(const Problem* problem, bint is_weighted) noexcept nogil:
    # Whether rows can be tallied by counting, and histograms subtracted without cancelling.
    return not is_weighted and problem.outputs == NULL and problem.criterion != POISSON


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


cdef enum RandomStream:
    COLUMN_DRAW, THRESHOLD_DRAW, CATEGORY_ORDER_DRAW, CATEGORY_COUNT_DRAW


cdef inline uint64_t random_bits(uint64_t seed, RandomStream stream, uint64_t index) noexcept nogil:
    return scramble(scramble(seed + stream) ^ index)


cdef inline Place child_place(Place parent, bint is_right, intp left_count) noexcept nogil:
    parent.start += is_right * left_count
    parent.depth += 1
    parent.seed = scramble(~parent.seed - is_right)
    return parent
