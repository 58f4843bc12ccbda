"""Chooses a node's best split among its columns, whichever strategy searches them."""

from libc.math cimport INFINITY, ldexp
from libc.string cimport memcpy

from cart._engine.node.context cimport COLUMN_DRAW, random_bits
from cart._engine.search.best_split cimport needs_second_pass, reset_best
from cart._utils.common cimport intp


cdef class Splitter(FitWorker):
    def __cinit__(self, context):
        self.reset_columns()

    cdef int reset_columns(self) except -1:
        cdef size_t size = self.config.n_columns * sizeof(uint32_t)
        self.reserve(&self.shuffled_columns, size)
        memcpy(self.shuffled_columns, self.config.all_columns, size)
        return 0

    cdef int choose(self, ColumnSearch search, NodeStatistics* node, Rows rows) except -1 nogil:
        # Returns whether the node has a split worth making, which is then `best.split`.
        search.node, search.rows = node, rows
        search.n_searches += 1
        search.start_node()
        if self.config.criterion.breaks_ties_by_gini:
            find_best_with_gini_ties(self, search, node)
        else:
            find_best(self, search)
        if self.best.split.column < 0:
            return False
        return self.config.min_gain == 0 or (
            self.best.split.gain + self.best.split.penalty + self.best.tolerance
            >= ldexp(self.config.min_gain, self.config.min_gain_exponent - node.exponent)
        )


cdef int find_best(Splitter self, ColumnSearch search) except -1 nogil:
    reset_best(&self.best, search.node)
    search_drawn_columns(self, search)
    cdef intp column = self.best.split.column
    if column >= 0 and self.config.columns[column].n_categories:
        search.load_categories(column)
        search.categorical.search(-INFINITY)
        search.categorical.forget_splits()
        search.categorical.keep_best(&self.best.split)
    return 0


cdef int find_best_with_gini_ties(
    Splitter self, ColumnSearch search, NodeStatistics* node
) except -1 nogil:
    # Finds the highest gain, and then the best split by Gini among those that gain as much.
    cdef NodeStatistics original = node[0]
    cdef BestSplit* best = &self.best
    reset_best(best, node)
    cdef double tolerance = best.tolerance
    best.highest = 2 * tolerance
    search_drawn_columns(self, search)
    cdef double gain = best.first_pass_highest if best.is_second_pass else best.highest
    gain = gain if gain > 2 * tolerance else 0
    search.calculator.prepare_search(self.config.gini, search.rows, node)
    node.min_primary_gain, node.primary_score = gain - tolerance if gain else 0, original.score
    find_best(self, search)
    best.split.gain, best.tolerance = gain, tolerance
    best.split.penalty = 0
    if gain and best.split.n_categories:
        best.split.penalty = search.categorical.primary_penalty
    node[0] = original
    return 0


cdef int search_drawn_columns(Splitter self, ColumnSearch search) except -1 nogil:
    cdef intp n_drawn = self.config.max_features, n_columns = self.config.n_columns, draw
    cdef bint takes_any_gain = self.best.highest == -INFINITY
    if n_drawn == n_columns:
        return search_columns(self, search, self.config.all_columns, n_columns)
    for draw in range(n_drawn):
        draw_column(self, search.node, draw)
    search_columns(self, search, self.shuffled_columns, n_drawn)
    # An unlucky draw must not make a leaf, so more columns are drawn until one can split.
    while takes_any_gain and self.best.split.column < 0 and n_drawn < n_columns:
        draw_column(self, search.node, n_drawn)
        search_columns(self, search, self.shuffled_columns + n_drawn, 1)
        n_drawn += 1
    for draw in range(n_drawn - 1, -1, -1):
        draw_column(self, search.node, draw)
    return 0


cdef inline int search_columns(
    Splitter self, ColumnSearch search, const uint32_t* columns, intp n_columns
) except -1 nogil:
    search.search(columns, n_columns, &self.best)
    if needs_second_pass(&self.best):
        search.search(columns, n_columns, &self.best)
    return 0


cdef inline void draw_column(Splitter self, const NodeStatistics* node, intp draw) noexcept nogil:
    # This is one step of a Fisher-Yates shuffle. Repeating it undoes it.
    cdef uint32_t* columns = self.shuffled_columns
    cdef intp other = draw + (
        (random_bits(node.seed, COLUMN_DRAW, draw) >> 32) * (self.config.n_columns - draw) >> 32
    )
    columns[draw], columns[other] = columns[other], columns[draw]
