# Records, scores and bounds of all a node's outputs together. criterion.pxd defines the terms.

from libc.math cimport INFINITY

from cart._engine.criteria.criterion cimport (
    COUNT,
    Bracket,
    Criterion,
    NodeStatistics,
    add_records,
    add_target,
)
from cart._engine.node.context cimport Config
from cart._utils.common cimport intp, larger


cdef inline double target_of(const Config* config, double target, intp output) noexcept nogil:
    if config.outputs == NULL:
        return target
    return config.outputs[<intp> target * config.n_outputs + output]


cdef inline const NodeStatistics* statistics_of(
    const Config* config, const NodeStatistics* node, intp output
) noexcept nogil:
    return node if config.outputs == NULL else node.outputs + output


cdef inline const Criterion* criterion_of(
    const Criterion* criterion, const NodeStatistics* node, intp output
) noexcept nogil:
    # Under chi-square, an output that has two classes in the node is scored by Gini.
    return node.outputs[output].criterion if criterion == node.criterion else criterion


cdef inline bint has_plain_records(const Config* config, const double* weights) noexcept nogil:
    # Whether records can be made by counting rows, and subtracted without losing their digits.
    return weights == NULL and config.outputs == NULL and not config.criterion.needs_positive_mean


cdef inline void add_row(
    const Config* config, const NodeStatistics* node, double* record, double target, double weight
) noexcept nogil:
    cdef intp output
    if config.outputs == NULL:
        add_target(node, record, config.n_classes, target, weight)
        return
    for output in range(config.n_outputs):
        add_target(
            &node.outputs[output], record + output * config.output_width, config.n_classes,
            target_of(config, target, output), weight,
        )


cdef inline double score_output(
    const Criterion* criterion, const NodeStatistics* node, const double* record, intp n_classes
) noexcept nogil:
    return criterion.score(node, record, n_classes) if record[COUNT] else 0


cdef inline double score_record(
    const Criterion* criterion, const Config* config, const NodeStatistics* node,
    const double* record,
) noexcept nogil:
    cdef double total = 0
    cdef intp output
    if config.outputs == NULL:
        return score_output(criterion, node, record, config.n_classes)
    for output in range(config.n_outputs):
        if node.outputs[output].output_factor:
            total += node.outputs[output].output_factor * score_output(
                criterion_of(criterion, node, output), &node.outputs[output],
                record + output * config.output_width, config.n_classes,
            )
    return total


cdef inline double bound_gain(
    const Criterion* criterion, const Config* config, const NodeStatistics* node,
    const Bracket* whole, double cutoff, double* spare,
) noexcept nogil:
    # With several outputs, this is the sum of their bounds. `spare` has room for a record.
    if criterion.upper_bound == NULL:
        return INFINITY
    if config.outputs == NULL:
        return criterion.upper_bound(node, whole, config.n_classes, cutoff)
    cdef intp width = config.output_width, n_classes = config.n_classes, output
    cdef double total = -whole.base, before, after, left, right
    cdef Bracket bracket = whole[0]
    cdef const NodeStatistics* statistics
    cdef const Criterion* own
    for output in range(config.n_outputs):
        statistics, own = &node.outputs[output], criterion_of(criterion, node, output)
        if statistics.output_factor:
            before = score_output(own, statistics, bracket.before, n_classes)
            after = score_output(own, statistics, bracket.after, n_classes)
            add_records(spare, bracket.inside, bracket.after, width)
            right = own.score(statistics, spare, n_classes)
            add_records(spare, bracket.before, bracket.inside, width)
            left = own.score(statistics, spare, n_classes)
            add_records(spare, spare, bracket.after, width)
            bracket.base = own.score(statistics, spare, n_classes)
            bracket.outer_gain = before + after - bracket.base
            bracket.end_gain = larger(before + right, left + after) - bracket.base
            total += statistics.output_factor * (
                own.upper_bound(statistics, &bracket, n_classes, -INFINITY) + bracket.base
            )
        bracket.before += width
        bracket.inside += width
        bracket.after += width
    return total
