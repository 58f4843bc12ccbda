"""The impurity of some rows, and the gain of dividing them into given groups."""

import numpy as np

from libc.math cimport ldexp
from libc.stdint cimport uint32_t

from cart._engine.criteria.criterion cimport NodeStatistics, weight_of
from cart._engine.node.context cimport Config, Context, Rows
from cart._engine.node.records cimport add_row, score_record
from cart._engine.node.statistics cimport StatisticsCalculator
from cart._utils.common cimport intp


def measure(Context context not None, uint32_t[::1] ids, double[::1] targets, starts):
    """Return the rows' impurity, and its decrease if they are divided at `starts`.

    Entropy is in nats. The decrease in chi-square is Pearson's statistic over the total weight.
    """
    cdef const Config* config = &context.config
    cdef StatisticsCalculator calculator = StatisticsCalculator(context)
    cdef Rows rows = Rows(len(ids), &ids[0], &targets[0], context.weights)
    cdef double[::1] record = np.empty(config.record_width)
    cdef NodeStatistics node, child
    cdef intp start, end, i
    calculator.compute(rows, NULL, &node)
    if node.is_pure:
        return 0.0, 0.0
    calculator.prepare_search(config.criterion, rows, &node)
    cdef double gain = -node.score if node.criterion.weighs_classes else node.loss
    for start, end in zip(starts, [*starts[1:], rows.count]):
        if node.criterion.weighs_classes:  # Its scores depend on the node, so they are not losses.
            record[:] = 0
            for i in range(start, end):
                add_row(config, &node, &record[0], targets[i], weight_of(rows.weights, ids[i]))
            gain += score_record(node.criterion, config, &node, &record[0])
        else:
            calculator.compute(
                Rows(end - start, &ids[start], &targets[start], rows.weights), &node.scaling, &child
            )
            gain -= ldexp(child.loss, child.exponent - node.exponent)
    impurity, gain = ldexp(node.loss / node.weight, node.exponent), max(gain, 0.0)
    if config.criterion.weighs_classes:
        return impurity, gain / node.loss * (node.n_classes_present - 1)
    return impurity, ldexp(gain / node.weight, node.exponent)
