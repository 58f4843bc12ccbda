"""The loss of some rows, and the gain of parting them into given groups."""

from libc.math cimport ldexp
from libc.stdint cimport uint32_t
from libc.string cimport memset

from cart._utils.common cimport intp
from cart._engine.criteria.impurity cimport add_to_record, score_record
from cart._engine.criteria.problem cimport CHI_SQUARE, Rows, Summary, weight_of
from cart._engine.criteria.statement cimport Statement
from cart._engine.criteria.summary cimport Summariser, root_frame

import numpy as np


def measure(Statement statement not None, uint32_t[::1] ids, double[::1] targets, starts):
    """Return the rows' impurity, and its drop if the groups that begin at `starts` are parted.

    Entropy is in nats. The drop in chi-square is Pearson's statistic over the total weight.
    """
    cdef Summariser summariser = Summariser()
    cdef Rows rows = Rows(len(ids), &ids[0], &targets[0], statement.weights), group = rows
    cdef double[::1] record = np.empty(statement.problem.record_width)
    cdef Summary node, child
    cdef intp start, end, i
    summariser.attach(&statement.problem)
    summariser.summarise(rows, root_frame(&statement.problem, rows), &node)
    if node.is_pure:
        return 0.0, 0.0
    summariser.focus(statement.problem.criterion, rows, NULL, &node)
    cdef double gain = node.score if node.criterion == CHI_SQUARE else node.loss
    for start, end in zip(starts, [*starts[1:], rows.count]):
        group.count, group.ids, group.targets = end - start, &ids[start], &targets[start]
        if node.criterion == CHI_SQUARE:
            memset(&record[0], 0, len(record) * sizeof(double))
            for i in range(start, end):
                add_to_record(
                    &statement.problem, &node, &record[0], targets[i],
                    weight_of(rows.weights, ids[i])
                )
            gain -= score_record(CHI_SQUARE, &statement.problem, &node, &record[0])
        else:
            summariser.summarise(group, node.frame, &child)
            gain -= ldexp(child.loss, child.exponent - node.exponent)
    gain = max(-gain if node.criterion == CHI_SQUARE else gain, 0.0)
    if statement.problem.criterion == CHI_SQUARE:
        gain = gain / node.loss * (node.n_classes_present - 1)
    else:
        gain = ldexp(gain / node.weight, node.exponent)
    return ldexp(node.loss / node.weight, node.exponent), gain
