"""Breiman's surrogate splits, which place the rows that lack the column of a node's own split.

A surrogate is the split of another column that best predicts which side a row goes to. That is a
search by error rate on two classes, so the ordinary searches find it.
"""

from libc.math cimport INFINITY

from cart._engine.criteria.criterion cimport CLASSES, weight_of
from cart._engine.criteria.table cimport criterion_named
from cart._engine.node.context cimport COUNT_AS_ERRORS, Config
from cart._engine.search.best_split cimport (
    BestSplit,
    Neighbours,
    final_threshold,
    find_sides,
    reset_best,
)
from cart._input.table cimport Threshold, read_exact
from cart._tree cimport SURROGATES, UNDECIDED, Rule, Surrogate, exact_side_of, is_heavier
from cart._utils.common cimport larger
from cart._utils.thread_pool cimport poll


cdef Context surrogate_context(Context context):
    cdef Context own = Context.__new__(Context)
    cdef Config* config = &own.config
    own.table, own.pool, own.first_workers = context.table, context.pool, {}
    own.config, own.weights, own.arrays = context.config, context.case_weights, (context,)
    config.criterion, config.missing = criterion_named("error_rate"), COUNT_AS_ERRORS
    config.n_classes, config.n_outputs, config.outputs = 2, 1, NULL
    config.output_width = config.record_width = CLASSES + 2
    config.min_samples_leaf, config.min_weight_leaf = 2, 0
    config.n_x_log_x, config.random_splits, config.monotonic_cst = 0, False, NULL
    return own


cdef class SurrogateSearch(FitWorker):
    """`context` comes from `surrogate_context`. Nodes of over `sort_rows` rows use the bins."""

    def __cinit__(self, Context context, NodeStore store, bins, intp sort_rows, tuning):
        self.store, self.sorted_search, self.sort_rows = store, ColumnSearch(context), sort_rows
        if bins is not None:
            self.histogram_search = HistogramSearch(context, self.sorted_search, bins, tuning, 0)
        self.reserve(&self.best, (self.config.max_surrogates + 1) * sizeof(Split))

    cdef int place_missing_rows(
        self, Split* split, intp index, Rows rows, uint8_t* sides, Rows scratch
    ) except -1 nogil:
        # Replaces each UNDECIDED in `sides`, and stores the surrogates of the node at `index`.
        cdef intp n_placed = 0, i
        self.reserve(&self.waiting, rows.count * sizeof(uint32_t))
        for i in range(rows.count):
            scratch.ids[n_placed], scratch.targets[n_placed] = rows.ids[i], sides[i]
            self.waiting[i - n_placed] = i
            n_placed += sides[i] != UNDECIDED
        self.placed = Rows(n_placed, scratch.ids, scratch.targets, self.context.weights)
        self.n_waiting, self.n_best = rows.count - n_placed, 0
        self.sorted_search.calculator.compute(self.placed, NULL, &self.node)
        self.sorted_search.calculator.prepare_search(self.config.criterion, self.placed, &self.node)
        split.missing_left = is_heavier(1 - self.node.mean, self.node.mean)
        cdef int majority = not split.missing_left  # The side that has more weight.
        if self.config.max_surrogates:
            search_columns(self, split.column, majority)
        for i in range(self.n_best):
            apply_surrogate(self, i, index, rows, sides)
        for i in range(self.n_waiting):
            sides[self.waiting[i]] = majority
        return 0


cdef int search_columns(SurrogateSearch self, intp primary, int majority) except -1 nogil:
    cdef bint uses_bins = self.histogram_search is not None and self.placed.count > self.sort_rows
    cdef intp n_columns = self.config.n_columns, column, count
    cdef const double* histogram = NULL
    self.sorted_search.node, self.sorted_search.rows = &self.node, self.placed
    if uses_bins:
        self.histogram_search.node, self.histogram_search.rows = &self.node, self.placed
    if self.config.max_categories:
        self.sorted_search.categorical.forget_splits()
    for column in range(n_columns):
        if uses_bins and column % self.histogram_search.batch_columns == 0:
            count = min(self.histogram_search.batch_columns, n_columns - column)
            histogram = self.histogram_search.build(self.config.all_columns + column, count)
        if column != primary:
            search_column(self, column, histogram, majority)
    return 0


cdef int search_column(
    SurrogateSearch self, intp column, const double* histogram, int majority
) except -1 nogil:
    cdef intp most = self.config.max_surrogates, slot = self.n_best
    cdef BestSplit best
    reset_best(&best, &self.node)
    best.highest = self.best[most - 1].gain if self.n_best == most else 4 * best.tolerance
    if self.config.columns[column].n_categories:
        if histogram != NULL:
            self.histogram_search.load_from(histogram, column)
        else:
            self.sorted_search.load_categories(column)
        best.split.gain = follow_heavier_sides(self, majority)
        if best.split.gain > best.highest + best.tolerance:
            self.sorted_search.categorical.keep_sides(&best.split, 0)
    elif histogram != NULL:
        self.histogram_search.search_histogram(
            histogram, self.config.all_columns + column, 1, &best
        )
    else:
        self.sorted_search.search(self.config.all_columns + column, 1, &best)
    if best.split.column >= 0:
        while slot and best.split.gain > self.best[slot - 1].gain + best.tolerance:
            self.best[slot] = self.best[slot - 1]
            slot -= 1
        self.best[slot], self.n_best = best.split, min(self.n_best + 1, most)
    return poll(self, self.placed.count)


cdef double follow_heavier_sides(SurrogateSearch self, int majority) noexcept nogil:
    # Sends each loaded category where most of its weight went, and returns the gain of that.
    cdef const double* weights = self.sorted_search.categorical.records + CLASSES
    cdef double gain = 0
    cdef intp group
    for group in range(self.sorted_search.categorical.n_categories):
        self.sorted_search.categorical.group_sides[group] = majority ^ is_heavier(
            weights[1 - majority], weights[majority]
        )
        gain += larger(weights[1 - majority] - weights[majority], 0.0)
        weights += self.config.record_width
    return gain - weights[majority]


cdef bint mostly_disagrees(Rows placed, const uint8_t* sides) noexcept nogil:
    cdef double balance = 0
    cdef intp i
    for i in range(placed.count):
        if sides[i] != UNDECIDED:
            balance += weight_of(placed.weights, placed.ids[i]) * (
                (sides[i] != placed.targets[i]) - 0.5
            )
    return balance > 0


cdef int apply_surrogate(
    SurrogateSearch self, intp rank, intp index, Rows rows, uint8_t* sides
) except -1 nogil:
    # Stores a surrogate, and places the waiting rows that it can.
    cdef const Split* split = &self.best[rank]
    cdef Rule rule = Rule(split.threshold, NULL, UNDECIDED)
    cdef Neighbours neighbours = Neighbours(-INFINITY, INFINITY)
    cdef bint is_reversed = False
    cdef intp n_waiting = 0, i, row
    cdef int side
    if split.n_categories:
        rule.category_sides = self.sorted_search.categorical.table_of(split)
        self.store.add_categories(
            index, rank + 1, self.sorted_search.categorical.placements + split.first_category,
            split.n_categories,
        )
    else:
        self.reserve(&self.surrogate_sides, self.placed.count)
        find_sides(
            &self.config.columns[split.column], rule, self.placed.ids, self.placed.count,
            self.surrogate_sides, &neighbours,
        )
        is_reversed = mostly_disagrees(self.placed, self.surrogate_sides)
    cdef Threshold threshold = final_threshold(self.config, split, neighbours)
    (<Surrogate*> self.store.add_row(SURROGATES, index))[0] = Surrogate(
        index, split.column, threshold.nearest, threshold.residual,
        (self.node.weight - self.node.loss + split.gain) / self.node.weight,
        split.gain / self.node.loss, is_reversed,
    )
    # A waiting row may lie between the neighbours, so it is compared as `predict` will compare it.
    rule.threshold = threshold.nearest
    for i in range(self.n_waiting):
        row = self.waiting[i]
        side = exact_side_of(
            rule, threshold.residual, read_exact(self.context.table, rows.ids[row], split.column)
        )
        if side == UNDECIDED:
            self.waiting[n_waiting] = row
            n_waiting += 1
        else:
            sides[row] = side ^ is_reversed
    self.n_waiting = n_waiting
    return poll(self, rows.count)
