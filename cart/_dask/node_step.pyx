"""The engine's node step, for a node whose rows are spread over the workers of a cluster.

Wherever the engine would read rows, these subclasses look up an answer that has been merged from
all the partitions. If there is none yet they record a request, and the step is abandoned. The
driver then collects the answers for many nodes in one round of tasks, and attempts each step again.
A request is a node's key, the name of a method of `PartitionNode`, and that method's arguments.
"""

import numpy as np

from cart._dask.ranges import ranges_from_histogram

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint32_t

from cart._engine.criteria.criterion cimport CLASSES, COUNT, TargetScaling
from cart._engine.grow.node_step cimport NodeStep, rows_of
from cart._engine.grow.node_store cimport NodeStore
from cart._engine.grow.open_node cimport OpenNode, may_split, root_path
from cart._engine.grow.significance cimport SignificanceTest
from cart._engine.node.context cimport Config, Context, Rows
from cart._engine.node.records cimport statistics_of
from cart._engine.node.statistics cimport StatisticsCalculator, TargetSums
from cart._engine.search.best_split cimport (
    BestSplit,
    Neighbours,
    Split,
    offer_categorical,
    threshold_rule,
)
from cart._engine.search.column_search cimport ColumnSearch
from cart._engine.search.histogram.scan cimport (
    INSIDE_BIN,
    Candidate,
    ColumnHistogram,
    HistogramScanner,
    cutoff_of,
    offer_candidate,
)
from cart._engine.search.random_threshold cimport draw_threshold
from cart._tree cimport Rule, side_of
from cart._utils.common cimport intp


class Unanswered(Exception):
    """Abandons a step until the requests of its node have been answered."""


cdef class RemoteNode:
    """The root has key 1, and the children of key k have 2 k and 2 k + 1."""

    cdef OpenNode node
    cdef bint has_statistics
    cdef readonly bint may_split
    cdef readonly object key
    cdef readonly list requests, ranges
    cdef readonly dict answers

    def __cinit__(self, key, dict answers):
        self.key, self.requests, self.ranges = key, [], []
        self.answers = {request: answer for request, answer in answers.items() if request[0] == key}

    @property
    def count(self):
        return self.node.statistics.count

    @property
    def position(self):
        """Its first row, its depth, its seed, and the bounds on its mean."""
        own = self.node.path
        return own.start, own.depth, own.seed, (own.lowest_mean, own.highest_mean)

    cdef ask(self, tuple request):
        if request not in self.answers and request not in self.requests:
            self.requests.append(request)
        return self.answers.get(request)

    cdef int stop_if_waiting(self) except -1:
        if self.requests:
            raise Unanswered
        return 0


cdef tuple rule_arguments(const Config* config, intp column, Rule rule):
    cdef intp n_categories = config.columns[column].n_categories
    sides = None if rule.category_sides == NULL else rule.category_sides[:n_categories]
    return column, None if sides else rule.threshold, sides, rule.missing_side


cdef class MergedStatistics(StatisticsCalculator):
    # An output that lacks an answer goes on with a placeholder, so all outputs ask in one round.
    cdef RemoteNode requester
    cdef object key
    cdef intp output
    cdef bint is_waiting

    cdef ask(self, str method, tuple arguments, placeholder):
        if not self.is_waiting:
            answer = self.requester.ask((self.key, method, self.output, *arguments))
            self.is_waiting = answer is None
        return placeholder if self.is_waiting else answer

    cdef void select_node(self, RemoteNode requester, key) noexcept:
        self.requester, self.key, self.output, self.is_waiting = requester, key, 0, False

    cdef int select_output(self, Rows* rows, intp output) except -1 nogil:
        self.output, self.is_waiting = output, False
        return 0

    cdef intp sum_classes(self, Rows rows) except -1 with gil:
        weights = self.ask("sum_classes", (), np.ones(1))
        for i, label in enumerate(np.flatnonzero(weights)):
            self.labels[i], self.record[CLASSES + i] = label, weights[label]
        return np.count_nonzero(weights)

    cdef double largest_target(self, Rows rows) except -1 with gil:
        return self.ask("largest_target", (), 0)

    cdef int sum_targets(
        self, Rows rows, TargetScaling scaling, TargetSums* sums
    ) except -1 with gil:
        sums.weight, sums.total, sums.squares, sums.low, sums.high = self.ask(
            "sum_targets", ((scaling.exponent, scaling.centre),), (1, 0, 0, 0, 0)
        )
        return 0

    cdef double nearest_target(
        self, Rows rows, TargetScaling scaling, double mean
    ) except? -1 with gil:
        return self.ask("nearest_target", ((scaling.exponent, scaling.centre), mean), (0, 0))[1]

    cdef double sum_losses(self, Rows rows, TargetScaling scaling) except? -1 with gil:
        return self.ask("sum_losses", ((scaling.exponent, scaling.centre),), 0)

    cdef double typical_weight(self, Rows rows, double total) except -1 with gil:
        return self.ask("typical_weight", (total,), 1)


cdef class MergedSignificance(SignificanceTest):
    cdef RemoteNode requester

    cdef int fill_table(self, Rows rows, intp column, Rule rule, double scale) except -1 with gil:
        arguments = rule_arguments(self.config, column, rule)
        table = self.requester.ask((self.requester.key, "class_table", scale, *arguments))
        self.requester.stop_if_waiting()
        for i, weight in enumerate(table):
            self.table[i] = weight
        return 0

    cdef intp count_distinct(self, Rows rows, intp column, bint* has_missing) except -1 with gil:
        ranges = self.requester.ranges[column]
        counts, n_ranges = ranges.records[:, COUNT], len(ranges.lows)
        has_missing[0] = counts[n_ranges] > 0
        if not counts[:n_ranges][ranges.lows < ranges.highs].any():
            return np.count_nonzero(counts[:n_ranges])
        n_distinct = self.requester.ask((self.requester.key, "distinct_values", column))
        self.requester.stop_if_waiting()
        return n_distinct


cdef class RangeSearch(ColumnSearch):
    """Searches a column's `Ranges`, and asks to refine those that could hide the best split."""

    cdef HistogramScanner histogram_scanner
    cdef RemoteNode requester
    cdef object layout
    cdef tuple scalings

    def __cinit__(self, context, sorted_search, layout):
        self.histogram_scanner, self.layout = HistogramScanner(context), layout

    cdef int start_node(self) except -1 with gil:
        scalings = []
        for output in range(self.config.n_outputs):
            scaling = statistics_of(self.config, self.node, output).scaling
            scalings.append((scaling.exponent, scaling.centre))
        self.scalings = tuple(scalings)
        histogram = self.requester.ask((self.requester.key, "histogram", self.scalings))
        self.requester.stop_if_waiting()
        if not self.requester.ranges:
            self.requester.ranges = ranges_from_histogram(self.layout, histogram)
        return 0

    cdef int load_categories(self, intp column) except -1 with gil:
        cdef const double[:, ::1] records = self.requester.ranges[column].records
        return self.categorical.load_records(self.node, column, &records[0, 0])

    cdef int search(
        self, const uint32_t* columns, intp n_columns, BestSplit* best
    ) except -1 with gil:
        # `wanted` has, for each undecided column: some of its ranges, a threshold, or None for all.
        wanted = {}
        if self.config.random_splits:
            for i in range(n_columns):
                self.try_random_split(columns[i], wanted, best)
        else:
            self.scan_ranges(columns, n_columns, wanted, best)
        for column, part in wanted.items():
            self.requester.requests.append(
                (self.requester.key, "refine", self.scalings, column, part)
            )
        return self.requester.stop_if_waiting()

    cdef double search_categories(self, intp column, dict wanted, double cutoff) except? -1:
        if len(self.requester.ranges[column].lows) != self.config.columns[column].n_categories:
            wanted[column] = None
            return -INFINITY
        self.load_categories(column)
        return self.categorical.search(cutoff)

    cdef int scan_ranges(
        self, const uint32_t* columns, intp n_columns, dict wanted, BestSplit* best
    ) except -1:
        cdef HistogramScanner scanner = self.histogram_scanner
        cdef const double[:, ::1] records
        cdef const double[::1] highs
        cdef const uint8_t[::1] is_single
        cdef const Candidate* candidate
        scanner.start_node(self.node, best)
        for i in range(n_columns):
            ranges = self.requester.ranges[columns[i]]
            if self.config.columns[columns[i]].n_categories:
                gain = self.search_categories(columns[i], wanted, cutoff_of(scanner))
                scanner.add_categorical(columns[i], gain)
            elif len(ranges.lows):
                records, highs = ranges.records, ranges.highs
                is_single = (ranges.lows == ranges.highs).view(np.uint8)
                scanner.scan_column(
                    ColumnHistogram(columns[i], len(highs), &records[0, 0], &highs[0]),
                    &is_single[0]
                )
        for i in range(scanner.n_candidates):
            candidate = &scanner.candidates[i]
            if candidate.gain < cutoff_of(scanner) or candidate.gain <= best.highest:
                continue
            if candidate.kind == INSIDE_BIN:
                wanted.setdefault(candidate.histogram.column, []).append(candidate.bin)
            else:
                offer_candidate(candidate, self.config.record_width, best)
        return 0

    cdef int try_random_split(self, intp column, dict wanted, BestSplit* best) except -1:
        if self.config.columns[column].n_categories:
            offer_categorical(best, column, self.search_categories(column, wanted, best.highest))
            return 0
        lows, highs, records, has_exact_ends, _ = self.requester.ranges[column]
        if not has_exact_ends:
            wanted[column] = None
            return 0
        missing = [np.nan] if records[len(lows), COUNT] else []
        cdef const double[::1] values = np.concatenate([lows, highs, missing])
        cdef Split split = draw_threshold(self.node.seed, column, &values[0], len(values))
        if ((lows <= split.threshold) & (split.threshold < highs)).any():
            wanted[column] = split.threshold
            return 0
        sums = np.zeros((3, self.config.record_width))
        for value, record in zip([*highs, np.nan], records):
            sums[side_of(threshold_rule(self.config, &split), value)] += record
        cdef const double[:, ::1] sides = sums
        self.categorical.load_records(self.node, column, &sides[0, 0])
        return self.categorical.offer_threshold(&split, best)


cdef class RemoteNodeStep(NodeStep):
    cdef MergedStatistics merged
    cdef RangeSearch search
    cdef RemoteNode requester

    def __cinit__(self, Context context, same_thread, NodeStore store, layout):
        self.store, self.buffers.weights = store, context.weights
        self.merged = MergedStatistics(context)
        self.calculator = self.sorted_search.calculator = self.merged
        self.search = RangeSearch(context, self.sorted_search, layout)
        if self.significance is not None:
            self.significance = MergedSignificance(context)

    def root(self, intp n_rows, seed):
        cdef RemoteNode root = RemoteNode(1, {})
        root.node.path = root_path(seed, -INFINITY, INFINITY)
        root.node.statistics.count = n_rows
        return root

    def attempt(self, RemoteNode requester not None):
        """Return the nodes that follow from this one, or None if it has made requests.

        Those are its children. For a new root, it is the root itself, now with its statistics.
        """
        cdef OpenNode node = requester.node  # An abandoned step must leave the node as it was.
        cdef OpenNode children[2]
        cdef intp start = node.path.start
        self.requester = self.search.requester = requester
        if self.significance is not None:
            (<MergedSignificance> self.significance).requester = requester
        self.merged.select_node(requester, requester.key)
        self.splitter.reset_columns()  # An abandoned step may have left them shuffled.
        requester.requests, node.path.start = [], 0  # There are no rows here to point into.
        try:
            if not requester.has_statistics:
                self.calculator.compute(rows_of(self, &node), NULL, &node.statistics)
                requester.stop_if_waiting()
                return [self.wrap(&node, requester.key, 0)]
            self.store.open_fragment(start, node.path.depth, 1)
            is_split = self.expand(&node, 0, children)
        except Unanswered:
            return None
        self.store.close_fragment(1)
        if not is_split:
            return []
        return [self.wrap(&children[side], 2 * requester.key + side, start) for side in range(2)]

    cdef RemoteNode wrap(self, const OpenNode* node, key, intp start):
        cdef RemoteNode result = RemoteNode(key, self.requester.answers)
        result.node = node[0]
        result.node.path.start += start
        result.has_statistics, result.may_split = True, may_split(self.config, node)
        return result

    cdef int choose_split(self, OpenNode* node) except -1 nogil:
        return self.splitter.choose(self.search, &node.statistics, rows_of(self, node))

    cdef intp partition(
        self, const OpenNode* node, const Split* split, Rule rule, const uint8_t* sides,
        Neighbours* neighbours,
    ) except -1 with gil:
        # With a placeholder, the children's statistics are requested in the same round.
        arguments = rule_arguments(self.config, split.column, rule)
        answer = self.requester.ask((self.requester.key, "split", *arguments))
        n_left, neighbours.low, neighbours.high = answer or (1, 0, 0)
        return n_left

    cdef int compute_children(self, OpenNode* node, OpenNode* children) except -1 with gil:
        cdef intp side
        for side in range(2):
            self.merged.select_node(self.requester, 2 * self.requester.key + side)
            self.calculator.compute(
                Rows(children[side].statistics.count, NULL, NULL, self.buffers.weights),
                &node.statistics.scaling, &children[side].statistics,
            )
        return self.requester.stop_if_waiting()
