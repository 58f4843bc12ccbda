"""The node step for any node of any table. Several threads may work on one node."""

from libc.stdint cimport uint8_t

from cart._engine.criteria.criterion cimport TargetScaling
from cart._engine.data.binning cimport Bins
from cart._engine.grow.node_step cimport rows_of, rows_of_children
from cart._engine.grow.open_node cimport may_split
from cart._engine.grow.strategy cimport HISTOGRAM, strategy_for
from cart._engine.node.context cimport Context
from cart._engine.node.records cimport has_plain_records
from cart._engine.search.best_split cimport Neighbours, Split
from cart._engine.search.histogram.build cimport HistogramBuilder
from cart._engine.search.histogram.search cimport KeptHistogram
from cart._tree cimport Rule
from cart._utils.common cimport intp
from cart._utils.thread_pool cimport ThreadWorker, poll

cdef enum:
    # A histogram made by subtraction carries the rounding of the one that was built from rows.
    # That one's squares may be at most this many times the loss of the node that uses it.
    MAX_INHERITED_SQUARES = 256


cdef class GeneralNodeStep(NodeStep):
    def __cinit__(self, Context context, same_thread, Bins bins, sparse_rows, tuning):
        self.partitioner = Partitioner(context, bins)
        if sparse_rows is not None:
            self.sparse_search = SparseSearch(context, self.sorted_search, sparse_rows)
        if bins is not None:
            self.histogram_search = HistogramSearch(
                context, self.sorted_search, bins, tuning, tuning.cache_bytes
            )
            # Subtraction could cancel uneven weights, and saves nothing if few columns are drawn.
            self.keeps_histograms = (
                has_plain_records(self.config, context.weights)
                and self.config.max_features == self.config.n_columns
                and self.config.n_columns <= self.histogram_search.batch_columns
            )

    cdef int grow_node(self, OpenNode* node, OpenNode* children) except -1 nogil:
        # Expands one node as a fragment of its own, and returns whether it is split.
        self.store.open_fragment(node.path.start, node.path.depth, 1)
        cdef bint is_split = self.expand(node, 0, children)
        self.store.close_fragment(1)
        if self.keeps_histograms:
            self.histogram_search.builder.cache.give_back(&node.histograms.bins.records)
            self.histogram_search.sub_bin_builder.cache.give_back(&node.histograms.sub_bins.records)
        poll(self, node.statistics.count)
        return is_split

    cdef int choose_split(self, OpenNode* node) except -1 nogil:
        if self.sparse_search is not None:
            self.sparse_search.span = node.span
            return self.splitter.choose(self.sparse_search, &node.statistics, rows_of(self, node))
        if not wants_histogram(self, node):
            return self.splitter.choose(self.sorted_search, &node.statistics, rows_of(self, node))
        if self.keeps_histograms and node.histograms.bins.records == NULL:
            build_kept(self, self.histogram_search.builder, node, node, &node.histograms.bins)
        self.histogram_search.kept = &node.histograms
        return self.splitter.choose(self.histogram_search, &node.statistics, rows_of(self, node))

    cdef intp partition(
        self, const OpenNode* node, const Split* split, Rule rule, const uint8_t* sides,
        Neighbours* neighbours,
    ) except -1 nogil:
        return self.partitioner.partition(
            split, rule, sides, rows_of(self, node), rows_of_children(self, node), neighbours
        )

    cdef int compute_children(self, OpenNode* node, OpenNode* children) except -1 nogil:
        cdef bint is_left_larger = children[0].statistics.count > children[1].statistics.count
        cdef OpenNode* small_child = children + is_left_larger
        cdef OpenNode* large_child = children + (not is_left_larger)
        self.parent, self.children = node, children
        self.run_tasks(2, 2.0 * small_child.statistics.count)
        if self.sparse_search is not None and small_child.path.depth < self.config.max_depth:
            large_child.span = node.span
            small_child.span = self.sparse_search.sparse.partition(
                &large_child.span, rows_of(self, small_child), rows_of(self, large_child)
            )
        small_child.histograms.bins.records = small_child.histograms.sub_bins.records = NULL
        large_child.histograms.bins.records = large_child.histograms.sub_bins.records = NULL
        if self.keeps_histograms:
            subtract_histogram(self, self.histogram_search.builder, node, small_child, large_child)
            subtract_histogram(
                self, self.histogram_search.sub_bin_builder, node, small_child, large_child
            )
        return 0

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        # Each task computes the statistics of one child.
        cdef OpenNode* child = (<GeneralNodeStep> owner).children + task
        cdef const TargetScaling* scaling = &(<GeneralNodeStep> owner).parent.statistics.scaling
        return self.calculator.compute(rows_of(self, child), scaling, &child.statistics)


cdef inline bint wants_histogram(GeneralNodeStep self, const OpenNode* node) noexcept nogil:
    return may_split(self.config, node) and (
        strategy_for(&self.plan, node.statistics.count, node.path.depth) == HISTOGRAM
    )


cdef inline bint can_inherit(
    GeneralNodeStep self, const OpenNode* parent, const OpenNode* child
) noexcept nogil:
    cdef TargetScaling first = parent.statistics.scaling, second = child.statistics.scaling
    return wants_histogram(self, child) and (
        first.centre == second.centre and first.exponent == second.exponent
    )


cdef inline KeptHistogram* kept_by(OpenNode* node, HistogramBuilder builder) noexcept nogil:
    return &node.histograms.sub_bins if builder.n_sub_bins > 1 else &node.histograms.bins


cdef int build_kept(
    GeneralNodeStep self, HistogramBuilder builder, const OpenNode* node, const OpenNode* scaled_as,
    KeptHistogram* kept,
) except -1 nogil:
    # Builds the node's histogram with the target scaling of `scaled_as`, if the cache has room.
    kept[0] = KeptHistogram(builder.cache.borrow(), node.statistics.squares)
    if kept.records != NULL:
        builder.build(
            &scaled_as.statistics, rows_of(self, node), self.config.all_columns,
            self.config.n_columns, kept.records,
        )
    return 0


cdef int subtract_histogram(
    GeneralNodeStep self, HistogramBuilder builder, OpenNode* parent, OpenNode* small_child,
    OpenNode* large_child,
) except -1 nogil:
    # The larger child's histogram is its parent's less its sibling's.
    cdef KeptHistogram* whole = kept_by(parent, builder)
    cdef KeptHistogram* part = kept_by(small_child, builder)
    cdef double* records = whole.records
    cdef intp i
    if records == NULL or not can_inherit(self, parent, large_child):
        return 0
    if whole.built_squares > MAX_INHERITED_SQUARES * large_child.statistics.loss:
        return 0
    build_kept(self, builder, small_child, parent, part)
    cdef const double* subtracted = part.records
    if subtracted == NULL:
        return 0
    for i in range(builder.cache.size):
        records[i] -= subtracted[i]
    kept_by(large_child, builder)[0] = whole[0]
    whole.records = NULL
    if not can_inherit(self, parent, small_child):
        builder.cache.give_back(&part.records)
    return 0
