"""Breiman's surrogate splits, and the routing by them of rows that lack a split's column.

A surrogate is the split of another column that best predicts the side a row goes to. That is a
search by error rate on two classes, so the ordinary searches find it.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from cart._input.table cimport Exact, at_most, read_exact
from cart._utils.common cimport larger, member
from cart._engine.search.contest cimport Contest, open_contest
from cart._engine.search.histogram.histogram cimport Histograms
from cart._engine.criteria.impurity cimport CLASSES
from cart._engine.search.categorical.levels cimport UNSETTLED
from cart._engine.grow.partition cimport SIDE_BIT
from cart._engine.criteria.problem cimport ERROR_RATE, FORFEIT, Frame, Summary, weight_of
from cart._engine.grow.sides cimport Neighbours, cut_of, find_sides
from cart._tree cimport SURROGATES, Surrogate, is_heavier
from cart._utils.buffers cimport Workspace


cdef class Desk(Workspace):
    cdef uint8_t* sides
    cdef uint32_t* waiting  # Positions of the rows that have no side yet.
    cdef intp n_waiting
    cdef double* histogram
    cdef Split* best  # In order. The gain is the weight that agrees, less the majority's.
    cdef intp n_best


cdef double agree_on_levels(Splitter splitter, int majority) noexcept nogil:
    # Each level goes where most of its weight went. Returns the gain.
    cdef const double* weights = splitter.levels.records + CLASSES
    cdef double gain = 0, lead
    cdef intp item
    for item in range(splitter.levels.n_categories):
        lead = weights[1 - majority] - weights[majority]
        splitter.levels.item_sides[item] = majority ^ is_heavier(
            weights[1 - majority], weights[majority]
        )
        gain += larger(lead, 0.0)
        weights += splitter.problem.record_width
    return gain - weights[majority]


cdef void enter(Desk desk, intp most, const Split* split, double tolerance) noexcept nogil:
    cdef intp slot = desk.n_best
    while slot and split.gain > desk.best[slot - 1].gain + tolerance:
        desk.best[slot] = desk.best[slot - 1]
        slot -= 1
    desk.best[slot] = split[0]
    desk.n_best = min(desk.n_best + 1, most)


cdef int search_column(
    Surrogates self, Desk desk, Splitter splitter, const Summary* node, Rows rows, uint32_t column,
    const double* histogram, int majority, int worker,
) except -1 nogil:
    cdef intp n_categories = self.problem.columns[column].n_categories, most = self.problem.max_surrogates
    cdef Contest contest
    open_contest(&contest, node)
    contest.top = desk.best[most - 1].gain if desk.n_best == most else 4 * contest.tolerance
    contest.split.low_bin = -1
    if n_categories:
        if histogram != NULL and self.bin_search.histograms.bins.columns[column].n_bins == n_categories:
            splitter.levels.load_records(node, column, histogram)
        else:
            splitter.levels.load_rows(node, column, rows, NULL)
        contest.split.gain = agree_on_levels(splitter, majority)
        if contest.split.gain > contest.top + contest.tolerance:
            contest.split.column = column
            splitter.levels.list_sides(&contest.split, False)
    elif histogram != NULL:
        self.bin_search.search(node, rows, &column, 1, histogram, NULL, worker, &contest)
    else:
        splitter.search_column(node, rows, column, &contest)
    if contest.split.column >= 0:
        enter(desk, most, &contest.split, contest.tolerance)
    return self.team.checkpoint(worker, rows.count)


cdef int search_columns(
    Surrogates self, Desk desk, Splitter splitter, const Summary* node, Rows rows, intp primary,
    int majority, int worker,
) except -1 nogil:
    cdef const uint32_t* columns = splitter.all_columns
    cdef intp n_columns = self.problem.n_columns, count, column
    cdef const double* histogram = NULL
    desk.reserve(&desk.best, (self.problem.max_surrogates + 1) * sizeof(Split))
    for column in range(n_columns):
        if rows.count > self.sort_rows and column % self.bin_search.batch_columns == 0:
            count = min(self.bin_search.batch_columns, n_columns - column)
            desk.reserve(
                &desk.histogram,
                self.bin_search.histograms.size_of(columns + column, count) * sizeof(double),
            )
            self.bin_search.histograms.build(
                node, rows, columns + column, count, desk.histogram, worker
            )
            histogram = desk.histogram
        if column != primary:
            search_column(self, desk, splitter, node, rows, column, histogram, majority, worker)
        if histogram != NULL:
            histogram += self.bin_search.histograms.size_of(columns + column, 1)
    return 0


cdef Cut trace(Desk desk, Splitter splitter, const Split* split, Rows rows) noexcept nogil:
    # Fills the desk's sides, and returns the cut.
    cdef Neighbours neighbours = Neighbours(-INFINITY, INFINITY)
    cdef const uint8_t* level_sides = NULL
    if split.n_categories:
        splitter.levels.spread(split, True)
        level_sides = splitter.levels.level_sides
    find_sides(
        &splitter.problem.columns[split.column], split, level_sides, UNSETTLED, rows.ids,
        rows.count, desk.sides, &neighbours,
    )
    if split.n_categories:
        splitter.levels.spread(split, False)
    return cut_of(splitter.problem, split, neighbours)


cdef bint is_reversed(Desk desk, Rows present) noexcept nogil:
    # Whether the traced sides mostly differ from the split's.
    cdef double balance = 0
    cdef intp i
    for i in range(present.count):
        balance += weight_of(present.weights, present.ids[i]) * (desk.sides[i] != UNSETTLED) * (
            (desk.sides[i] != present.targets[i]) - 0.5
        )
    return balance > 0


cdef void route(
    Surrogates self, Desk desk, Splitter splitter, const Split* split, const Surrogate* surrogate,
    Rows rows,
) noexcept nogil:
    cdef Exact value, cut = Exact(surrogate.threshold, surrogate.residual)
    cdef intp n_waiting = 0, i, row
    cdef uint32_t side
    if split.n_categories:
        splitter.levels.spread(split, True)
    for i in range(desk.n_waiting):
        row, side = desk.waiting[i], UNSETTLED
        value = read_exact(self.table, rows.ids[row], split.column)
        if value.nearest == value.nearest and split.n_categories:
            side = splitter.levels.level_sides[<intp> value.nearest]
        elif value.nearest == value.nearest:
            side = at_most(value, cut) == surrogate.below_goes_right
        rows.ids[row] |= side << SIDE_BIT
        desk.waiting[n_waiting] = row
        n_waiting += side == UNSETTLED
    desk.n_waiting = n_waiting
    if split.n_categories:
        splitter.levels.spread(split, False)


cdef int mark_rows(
    Surrogates self, Desk desk, Splitter splitter, Split* split, Rows rows, Rows present,
    NodeStore store, int worker,
) except -1 nogil:
    # The desk holds the sides of the split itself.
    cdef intp i
    cdef Summary node
    cdef Cut cut
    cdef Surrogate* surrogate
    cdef const Split* best
    desk.reserve(&desk.waiting, rows.count * sizeof(uint32_t))
    present.count = desk.n_waiting = desk.n_best = 0
    for i in range(rows.count):
        present.ids[present.count], present.targets[present.count] = rows.ids[i], desk.sides[i]
        desk.waiting[i - present.count] = i
        present.count += desk.sides[i] != UNSETTLED
        rows.ids[i] |= <uint32_t> desk.sides[i] << SIDE_BIT
    desk.n_waiting = rows.count - present.count
    splitter.summariser.summarise(present, Frame(1, 0, 0), &node)
    split.missing_left = is_heavier(1 - node.mean, node.mean)
    splitter.summariser.focus(ERROR_RATE, present, NULL, &node)
    if self.problem.max_levels:
        splitter.levels.n_placements = 0
    if self.problem.max_surrogates:
        search_columns(
            self, desk, splitter, &node, present, split.column, not split.missing_left, worker
        )

    for i in range(desk.n_best):
        best, surrogate = &desk.best[i], <Surrogate*> store.note(SURROGATES, 0)
        surrogate.feature, surrogate.adjusted = best.column, best.gain / node.loss
        surrogate.agreement = (node.weight - node.loss + best.gain) / node.weight
        cut = trace(desk, splitter, best, present) if not best.n_categories else cut_of(
            &self.problem, best, Neighbours(0, 0)
        )
        surrogate.threshold, surrogate.residual = cut.at.nearest, cut.at.residual
        surrogate.below_goes_right = not best.n_categories and is_reversed(desk, present)
        route(self, desk, splitter, best, surrogate, rows)
        if best.n_categories:
            store.note_levels(0, i + 1, splitter.levels, best)
    for i in range(0 if split.missing_left else desk.n_waiting):
        rows.ids[desk.waiting[i]] |= 1U << SIDE_BIT
    return 0


cdef class Surrogates:
    def __cinit__(self, Table table, Team team):
        self.table, self.team = table, team
        self.desks, self.splitters = [Desk() for _ in range(team.size)], []

    cdef int attach(
        self, const Problem* problem, const double* weights, Bins bins, intp sort_rows, tuning
    ) except -1:
        cdef Splitter splitter
        cdef Histograms histograms
        self.problem, self.weights, self.sort_rows = problem[0], weights, sort_rows
        self.problem.criterion, self.problem.gaps = ERROR_RATE, FORFEIT
        self.problem.n_classes, self.problem.n_outputs, self.problem.outputs = 2, 1, NULL
        self.problem.part_width = self.problem.record_width = CLASSES + 2
        self.problem.min_leaf_rows, self.problem.min_leaf_weight = 2, 0
        self.problem.n_count_terms, self.problem.cuts_at_random = 0, False
        self.problem.directions = NULL
        for _ in self.desks:
            splitter = Splitter()
            splitter.attach(&self.problem)
            self.splitters.append(splitter)
        if bins is None:
            self.sort_rows = self.table.n_rows
        else:
            histograms = Histograms()
            histograms.attach(&self.problem, bins, self.team, 0, 1)
            self.bin_search = BinSearch(histograms, self.splitters, tuning, 0)
        return 0

    cdef int mark(
        self, Splitter splitter, Split* split, Rows rows, Rows scratch, NodeStore store,
        int worker, Cut* cut,
    ) except -1 nogil:
        # Marks the side of every row, and notes the surrogates in the store's open fragment.
        cdef void* desk = member(self.desks, worker)
        (<Desk> desk).reserve(&(<Desk> desk).sides, rows.count)
        cut[0] = trace(<Desk> desk, splitter, split, rows)
        scratch.weights = self.weights
        return mark_rows(
            self, <Desk> desk, <Splitter> member(self.splitters, worker), split, rows, scratch,
            store, worker,
        )
