# What a criterion is, and what it is given.
#
# loss    The weight of some rows times their impurity.
# record  An array of additive statistics of some rows: their COUNT and WEIGHT, and then either the
#         weight of each class, from index CLASSES, or the weighted SUM and SQUARES of their
#         targets' deviations. With several outputs, a criterion sees one output's part at a time.
# score   Minus the loss of a record. A split gains score(left) + score(right) - score(node).
#         For regression, a score may leave out any sum over the rows, since that cancels.
#
# To add a criterion, write a file in this folder whose `describe` returns a Criterion, and list it
# in table.pyx. It needs only `score` for classes, or `row_loss` for regression.
# docs/contributing.md has a complete example.

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from cart._engine.data.sorting cimport index_of
from cart._utils.common cimport intp

cdef enum:
    COUNT = 0
    WEIGHT = 1
    CLASSES = 2
    SUM = 2
    SQUARES = 3
    POSITIVES = 4  # With `needs_positive_mean`, how many targets are above zero.

cdef struct Criterion

# A target's deviation is target * scale - centre. Sums of these neither overflow nor cancel.
cdef struct TargetScaling:
    double scale  # 2 ** -exponent
    double centre
    int exponent

cdef struct NodeStatistics:
    intp count
    double weight
    const Criterion* criterion  # The criterion that `loss` and `score` are measured by.
    int exponent  # The true loss is loss * 2 ** exponent.
    double loss
    double score
    double value  # The prediction, or the heaviest class.
    double mean  # The prediction, or the proportion of class 1.
    bint is_pure
    # For regression: the weighted sums of the deviations, and of their squares.
    TargetScaling scaling
    double total
    double squares
    # For classification.
    intp majority
    intp n_classes_present
    double inverse_weight  # Multiplying by this keeps products of weights in range.
    const double* x_log_x  # With `uses_x_log_x`, its value at each count of rows, or else NULL.
    # The rest is valid only while the node is searched.
    const double* inverse_class_weights  # With `weighs_classes`. Otherwise NULL.
    const NodeStatistics* outputs  # With several outputs, the statistics of each.
    double output_factor  # What this output's scores count for in the node's. It is 0 if pure.
    double typical_weight  # The weight of a typical row.
    uint64_t seed
    double lowest_mean  # The bounds that monotonic constraints put on `mean`.
    double highest_mean
    # While Gini breaks ties: the gain that a split needs in the fit's own criterion, and the node's
    # score in that criterion. Otherwise both are 0.
    double min_primary_gain
    double primary_score

# The records of a node's rows that lie below a bin, in the bin, and above it.
cdef struct Bracket:
    const double* before
    const double* inside
    const double* after
    double base  # The score that gains are measured from.
    double outer_gain  # score(before) + score(after) - base
    double end_gain  # The larger gain of the splits at the two ends of the bin.

# Some rows in the order of one column. The rows whose value is missing come last.
cdef struct SortedRows:
    const uint64_t* entries  # See sorting.pxd. One of these two is NULL.
    const uint32_t* short_entries
    intp n_present
    intp n_missing
    const double* targets  # This and `weights` are indexed by the entries.
    const double* weights
    # In a sparse column, one entry stands for all the zeros. This is its index, or -1.
    intp zeros_index
    const double* zeros_record

# A pass over sorted rows from one end, which scores that side of every split. See sweep.pxd.
cdef struct Sweep:
    const SortedRows* rows
    bint from_right
    bint with_missing  # Whether the side starts with the rows whose value is missing.
    const double* start  # The record of other rows that the side starts with, or NULL.
    intp n_classes
    intp output  # Which output is scored.
    intp n_outputs
    const double* outputs
    intp width  # The length of one output's part of a record.
    intp min_rows
    double min_weight
    double* record  # Scratch space, which starts as zeros.
    double* scores  # scores[k] is for the split that has k entries below it.

ctypedef double (*ScoreFunction)(
    const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil

ctypedef double (*RowLoss)(double prediction, double residual, double weight) noexcept nogil

cdef struct Criterion:
    # The score of a record that has at least one row. n_classes is 0 for regression.
    ScoreFunction score
    # For regression: the weighted loss of a row whose target is prediction + residual.
    # Multiplying the targets by c multiplies it by c ** degree.
    RowLoss row_loss
    int degree

    # The rest is optional.
    # An upper bound on the gain of every split inside a bin. It may return any valid bound that is
    # below `cutoff` as soon as it has one. Without a bound, no node uses a histogram.
    double (*upper_bound)(
        const NodeStatistics* node, const Bracket* bracket, intp n_classes, double cutoff
    ) noexcept nogil
    # A faster sweep than the default, which calls `score` after each row.
    void (*sweep)(const NodeStatistics* node, const Sweep* sweep) noexcept nogil
    # The gain that each category earns by chance for each unit of weight, if it exceeds impurity.
    double (*chance_gain)(const NodeStatistics* node) noexcept nogil
    double unit  # The reported impurity is loss / (weight * unit).
    bint is_concave  # Whether the impurity is concave, which shortens searches of categories.
    bint is_variance  # Whether it is the variance of the targets, or of their one-hot encoding.
    bint uses_medians  # Whether leaves predict medians. They need every row, so `score` is unused.
    bint needs_positive_mean  # Whether y may not be negative, and a prediction may not be 0.
    bint uses_x_log_x  # Whether nodes get a table of x log x for counts of rows.
    bint weighs_classes  # Whether it is Gini with each class weighted by its inverse frequency.
    bint breaks_ties_by_gini  # Whether Gini chooses among the splits of highest gain.


cdef inline Criterion new_criterion(ScoreFunction score) noexcept:
    cdef Criterion criterion
    memset(&criterion, 0, sizeof(criterion))
    criterion.score, criterion.unit = score, 1
    return criterion


cdef inline double saved_loss(
    const NodeStatistics* node, const double* record, intp _
) noexcept nogil:
    # A score for any loss that the mean minimises: what the rows save by predicting their own mean.
    return node.criterion.row_loss(
        node.scaling.centre, record[SUM] / record[WEIGHT], record[WEIGHT]
    )


cdef inline Criterion new_regression_criterion(RowLoss row_loss, int degree) noexcept:
    cdef Criterion criterion = new_criterion(saved_loss)
    criterion.row_loss, criterion.degree = row_loss, degree
    return criterion


cdef inline double deviation(TargetScaling scaling, double target) noexcept nogil:
    return target * scaling.scale - scaling.centre


cdef inline intp index_at(const SortedRows* rows, intp k) noexcept nogil:
    return index_of(rows.entries[k]) if rows.entries != NULL else index_of(rows.short_entries[k])


cdef inline double weight_of(const double* weights, intp row) noexcept nogil:
    return 1.0 if weights == NULL else weights[row]


cdef inline void add_target(
    const NodeStatistics* node, double* record, intp n_classes, double target, double weight
) noexcept nogil:
    # Adds a row to the record of one output. A class's target is its index.
    record[COUNT] += 1
    record[WEIGHT] += weight
    if n_classes:
        record[CLASSES + <intp> target] += weight
        return
    if node.criterion.needs_positive_mean:
        record[POSITIVES] += target > 0
    target = deviation(node.scaling, target)
    record[SUM] += weight * target
    record[SQUARES] += weight * target * target


cdef inline void add_records(
    double* total, const double* first, const double* second, intp width
) noexcept nogil:
    cdef intp i
    if width == 4:  # This is one vector, for regression or two classes.
        total[0], total[1], total[2], total[3] = (
            first[0] + second[0], first[1] + second[1], first[2] + second[2], first[3] + second[3]
        )
        return
    for i in range(width):
        total[i] = first[i] + second[i]
