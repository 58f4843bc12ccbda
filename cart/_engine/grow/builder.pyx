"""The steps that grow a tree at one node: find its split, divide it, or make it a leaf."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from cart._input.table cimport Cut
from cart._utils.common cimport member
from cart._engine.search.contest cimport Contest, hold_heats
from cart._engine.data.grid cimport N_CODES
from cart._engine.search.histogram.histogram cimport MAX_INHERITED_SQUARES, Histograms
from cart._engine.criteria.impurity cimport impurity_unit
from cart._engine.grow.partition cimport partition
from cart._engine.grow.presorted cimport Presorter
from cart._engine.criteria.problem cimport ABSOLUTE_ERROR, LEARN, Frame, Rows, child_place, is_plain, may_split
from cart._engine.grow.significance cimport Significance
from cart._splitter cimport Splitter
from cart._engine.criteria.statement cimport Statement
from cart._engine.grow.strategy cimport HISTOGRAM, PRESORT, SORT, make_plan, strategy_for
from cart._engine.criteria.summary cimport root_frame
from cart._engine.criteria.terms cimport share_out_limits
from cart._tree cimport (
    GAINS,
    Figure,
    Node,
    NodeStore,
    assemble,
    has_values,
    lists_classes,
    write_leaf,
    write_split,
)

cnp.import_array()

cdef enum:
    MAX_COLUMN_HISTOGRAM_BYTES = 1 << 22
    MIN_USEFUL_BINS = 8

cdef struct Search:
    void* builder
    Bud* bud
    int worker
    const uint32_t* columns

cdef struct Family:
    void* builder
    const Summary* parent
    Bud* children


cdef inline Rows rows_at(Builder self, Place place, intp count) noexcept nogil:
    cdef intp half = place.depth & 1
    return Rows(count, self.ids[half] + place.start, self.targets[half] + place.start, self.weights)


cdef inline Rows rows_of(Builder self, const Bud* bud) noexcept nogil:
    return rows_at(self, bud.place, bud.summary.count)


cdef inline bint wants_histogram(Builder self, const Bud* bud) noexcept nogil:
    return may_split(&self.problem, &bud.summary, bud.place.depth) and (
        strategy_for(&self.plan, bud.summary.count, bud.place.depth) == HISTOGRAM
    )


cdef inline void* source_of(Builder self, int grain) noexcept nogil:
    return <void*> self.bin_search.slices if grain else <void*> self.bin_search.histograms


cdef inline void drop_histogram(Builder self, Bud* bud, int grain) noexcept nogil:
    if bud.histograms[grain] != NULL:
        (<Histograms> source_of(self, grain)).give_back(bud.histograms[grain])
        bud.histograms[grain] = NULL


cdef int tally(
    Builder self, Bud* bud, int grain, const Summary* framing, int worker
) except -1 nogil:
    # Gives the bud a histogram in the frame of `framing`, if the pool has room.
    cdef const uint32_t* columns = (<Splitter> member(self.splitters, worker)).all_columns
    cdef double* histogram = (<Histograms> source_of(self, grain)).borrow()
    bud.histograms[grain], bud.built_squares[grain] = histogram, bud.summary.squares
    if histogram != NULL:
        (<Histograms> source_of(self, grain)).build(
            framing, rows_of(self, bud), columns, self.problem.n_columns, histogram, worker
        )
    return 0


cdef inline bint share_frame(const Bud* first, const Bud* second) noexcept nogil:
    cdef Frame a = first.summary.frame, b = second.summary.frame
    return a.centre == b.centre and a.exponent == b.exponent


cdef int bequeath_histogram(
    Builder self, int grain, Bud* parent, Bud* small, Bud* large, int worker
) except -1 nogil:
    # The larger child's histogram is its parent's less its sibling's.
    cdef double* histogram = parent.histograms[grain]
    if not (histogram != NULL and wants_histogram(self, large) and share_frame(parent, large)):
        return 0
    if parent.built_squares[grain] > MAX_INHERITED_SQUARES * large.summary.loss:
        return 0
    tally(self, small, grain, &parent.summary, worker)
    if small.histograms[grain] == NULL:
        return 0
    (<Histograms> source_of(self, grain)).subtract(histogram, small.histograms[grain])
    large.histograms[grain], large.built_squares[grain] = histogram, parent.built_squares[grain]
    parent.histograms[grain] = NULL
    if not (wants_histogram(self, small) and share_frame(parent, small)):
        drop_histogram(self, small, grain)
    return 0


cdef int sort_column(void* context, intp index, int worker, Contest* contest) except -1 nogil:
    cdef Search* search = <Search*> context
    cdef Rows rows = rows_of(<Builder> search.builder, search.bud)
    (<Splitter> member((<Builder> search.builder).splitters, worker)).search_column(
        &search.bud.summary, rows, search.columns[index], contest
    )
    return (<Builder> search.builder).team.checkpoint(worker, 16 * rows.count)


cdef int load_levels(void* context, intp column) except -1 nogil:
    cdef Search* search = <Search*> context
    cdef Bud* bud = search.bud
    cdef void* splitter = member((<Builder> search.builder).splitters, search.worker)
    cdef Rows rows = rows_of(<Builder> search.builder, bud)
    if bud.histograms[BINS] != NULL and (
        (<Builder> search.builder).bins.columns[column].n_bins
        == (<Splitter> splitter).problem.columns[column].n_categories
    ):
        return (<Splitter> splitter).levels.load_records(
            &bud.summary, column,
            bud.histograms[BINS] + (<Builder> search.builder).bin_search.histograms.size_of(
                (<Splitter> splitter).all_columns, column
            ),
        )
    if bud.summary.criterion == ABSOLUTE_ERROR:
        (<Splitter> splitter).medians.rank(&bud.summary, rows, 0)
    return (<Splitter> splitter).levels.load_rows(&bud.summary, column, rows, NULL)


cdef int search_columns(
    void* context, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 nogil:
    cdef Search* search = <Search*> context
    cdef Bud* bud = search.bud
    if (<Builder> search.builder).is_sparse:
        return (<Builder> search.builder).sparse_search.search(
            &bud.summary, rows_of(<Builder> search.builder, bud), bud.span, columns, n_columns,
            search.worker, contest,
        )
    if wants_histogram(<Builder> search.builder, bud):
        return (<Builder> search.builder).bin_search.search(
            &bud.summary, rows_of(<Builder> search.builder, bud), columns, n_columns,
            bud.histograms[BINS], &bud.histograms[SLICES], search.worker, contest,
        )
    search.columns = columns
    return hold_heats(
        (<Builder> search.builder).team, sort_column, search, n_columns, search.worker,
        16.0 * bud.summary.count * n_columns, contest,
    )


cdef int summarise_child(void* context, intp side, int worker) except -1 nogil:
    cdef Family* family = <Family*> context
    cdef Bud* child = &family.children[side]
    return (<Splitter> member((<Builder> family.builder).splitters, worker)).summariser.summarise(
        rows_of(<Builder> family.builder, child), family.parent.frame, &child.summary
    )


cdef Node* open_node(Builder self, const Bud* bud, int worker) except NULL nogil:
    cdef void* store = member(self.stores, worker)
    cdef Node* node = (<NodeStore> store).open_fragment(bud.place, 1)
    write_leaf(node, &self.problem, &bud.summary, bud.place)
    if has_values(&self.problem):
        (<NodeStore> store).note_values(
            0, (<Splitter> member(self.splitters, worker)).summariser, rows_of(self, bud),
            &bud.summary, bud.place,
        )
    return node


cdef intp part_rows(
    Builder self, Splitter splitter, NodeStore store, Bud* bud, int worker, Cut* cut
) except -1 nogil:
    # Returns how many go left.
    cdef Rows rows = rows_of(self, bud)
    cdef Rows parted = rows_at(self, child_place(bud.place, False, 0), rows.count)
    cdef const Split* split = &bud.split
    cdef const uint8_t* level_sides = NULL
    cdef Figure* gain
    if bud.split.n_categories:
        store.note_levels(0, 0, splitter.levels, &bud.split)
    if self.floor is not None:
        store.note_rank(0, splitter.summariser, rows, &bud.summary, split)
    if self.problem.gaps != LEARN:
        self.surrogates.mark(splitter, &bud.split, rows, parted, store, worker, cut)
        split, gain = NULL, <Figure*> store.note(GAINS, 0)
        gain.key = 0
        gain.value = (bud.split.gain + bud.split.penalty) / impurity_unit(self.problem.criterion)
    if bud.split.n_categories:
        splitter.levels.spread(&bud.split, True)
        level_sides = splitter.levels.level_sides
    cdef intp n_left = partition(
        &self.problem, self.bins, self.team, worker, split, level_sides, rows, parted, cut
    )
    if bud.split.n_categories:
        splitter.levels.spread(&bud.split, False)
        splitter.levels.release(&bud.split)
    return n_left


cdef int plan_searches(Builder self, tuning, Bins bins) except -1:
    cdef const Problem* problem = &self.problem
    cdef bint is_weighted = self.weights != NULL
    cdef intp max_bins = min(
        <intp> tuning.max_bins,
        N_CODES - 1,
        MAX_COLUMN_HISTOGRAM_BYTES // (problem.record_width * <intp> sizeof(double)),
    )
    strategy = tuning.strategy
    if max_bins < min(MIN_USEFUL_BINS, tuning.max_bins):
        strategy = SORT
    self.plan = make_plan(problem, is_weighted, max_bins, strategy, tuning.small_rows)
    if not wants_histogram(self, &self.root):
        self.plan.sort_rows = self.root.summary.count  # There will be no bins.
        return 0

    self.bins = Bins(self.table, self.team, max_bins) if bins is None else bins
    self.plan = make_plan(
        problem, is_weighted, self.bins.n_codes / <double> problem.n_columns, strategy,
        tuning.small_rows,
    )
    cdef Histograms histograms = Histograms()
    histograms.attach(problem, self.bins, self.team, tuning.pool_bytes, 1)
    # A longer table has more slices, and more room for them.
    slice_bytes = tuning.pool_bytes and tuning.pool_bytes + 2 * self.table.n_rows
    self.bin_search = BinSearch(histograms, self.splitters, tuning, slice_bytes)
    # Subtraction could cancel uneven weights, and saves nothing if few columns are drawn.
    self.keeps_histograms = (
        is_plain(problem, is_weighted)
        and problem.max_features == problem.n_columns
        and problem.n_columns <= self.bin_search.batch_columns
    )
    return 0


cdef class Builder(Workspace):
    """Takes over the arrays of `sample`, and overwrites its ids and targets.

    `bins` may be those of an earlier builder for the same table and number of classes.
    """

    def __cinit__(self, Table table not None, sample, rules, tuning, Team team not None, Bins bins):
        cdef intp n_rows = len(sample.ids)
        cdef Statement statement = Statement(table, sample, rules)
        cdef Splitter splitter
        self.table, self.team, self.problem, self.weights = (
            table, team, statement.problem, statement.weights
        )
        self.arrays = [
            sample.ids, np.empty(n_rows, np.uint32), sample.targets, np.empty(n_rows), statement
        ]
        for half in range(2):
            self.ids[half] = <uint32_t*> cnp.PyArray_DATA(self.arrays[half])
            self.targets[half] = <double*> cnp.PyArray_DATA(self.arrays[2 + half])

        self.splitters, self.stores, self.tests = [], [], []
        for _ in range(team.size):
            splitter, store = Splitter(), NodeStore(n_rows)
            splitter.attach(&self.problem)
            self.splitters.append(splitter)
            self.stores.append(store)
            self.tests.append(Significance(splitter))

        self.root.place = Place(0, 0, rules.seed, rules.lowest, rules.highest, INFINITY, INFINITY)
        cdef Rows rows = rows_at(self, self.root.place, n_rows)
        with nogil:
            splitter.summariser.summarise(rows, root_frame(&self.problem, rows), &self.root.summary)
        plan_searches(self, tuning, bins)
        if rules.max_leaves is not None:
            self.floor = Floor(rules.max_leaves, n_rows, self.root.summary.exponent, team)
        self.presorters = [
            Presorter(self.splitters[worker], self.stores[worker], self.floor, team, worker)
            for worker in range(team.size)
        ]
        # Medians need every row, so absolute error reads a sparse column as it does any other.
        self.is_sparse = table.is_sparse and self.problem.criterion != ABSOLUTE_ERROR
        if self.is_sparse:
            self.sparse_search = SparseSearch(self.splitters, team)
            self.root.span = self.sparse_search.attach(rows, table.n_rows)
        if self.problem.gaps != LEARN:
            self.surrogates = Surrogates(table, team)
            self.surrogates.attach(
                &self.problem, statement.case_weights, self.bins, self.plan.sort_rows, tuning
            )

    cdef int grow_if_small(self, Bud* bud, int worker) except -1 nogil:
        # Returns whether the bud's whole subtree is now grown.
        if strategy_for(&self.plan, bud.summary.count, bud.place.depth) != PRESORT:
            return False
        if self.floor is not None and not self.floor.reaches(&bud.place):
            return False
        (<Presorter> member(self.presorters, worker)).grow(
            rows_of(self, bud), &bud.summary, bud.place
        )
        return True

    cdef int find_split(self, Bud* bud, int worker) except -1 nogil:
        # Returns whether there is one worth making.
        cdef Search search = Search(<void*> self, bud, worker, NULL)
        cdef void* splitter = member(self.splitters, worker)
        cdef Rows rows = rows_of(self, bud)
        cdef Contest contest
        if self.floor is not None and not self.floor.reaches(&bud.place):
            return False
        (<Splitter> splitter).summariser.focus(
            self.problem.criterion, rows, &bud.place, &bud.summary
        )
        if self.is_sparse:
            self.sparse_search.open_node(&bud.summary, rows, worker)
        if self.keeps_histograms and bud.histograms[BINS] == NULL and wants_histogram(self, bud):
            tally(self, bud, BINS, &bud.summary, worker)
        if bud.histograms[SLICES] == NULL:  # The search may build them.
            bud.built_squares[SLICES] = bud.summary.squares
        cdef bint splits = (<Splitter> splitter).choose(
            &bud.summary, rows, search_columns, load_levels, &search, &contest
        )
        bud.split = contest.split
        if splits and self.problem.max_p_value:
            splits = (<Significance> member(self.tests, worker)).passes(
                &bud.summary, rows, &bud.split
            )
        if splits and self.floor is not None:
            splits = self.floor.admits(
                &bud.place, bud.split.gain, bud.summary.loss, bud.summary.exponent
            )
        if bud.split.n_categories and not splits:
            (<Splitter> splitter).levels.release(&bud.split)
        return splits

    cdef int make_leaf(self, Bud* bud, int worker) except -1 nogil:
        cdef void* store = member(self.stores, worker)
        cdef int grain
        for grain in range(N_GRAINS):
            drop_histogram(self, bud, grain)
        open_node(self, bud, worker)
        if lists_classes(&self.problem, &bud.summary):
            (<NodeStore> store).note_classes(
                0, (<Splitter> member(self.splitters, worker)).summariser, rows_of(self, bud)
            )
        (<NodeStore> store).close_fragment(1)
        return self.team.checkpoint(worker, bud.summary.count)

    cdef int divide(self, Bud* bud, Bud* children, int worker) except -1 nogil:
        # Makes the bud's split. Returns how many of the two children may split in turn, and
        # leaves those in `children`, the left one first.
        cdef Family family = Family(<void*> self, &bud.summary, children)
        cdef void* store = member(self.stores, worker)
        cdef Node* node = open_node(self, bud, worker)
        cdef Cut cut
        cdef intp count = bud.summary.count, side, n_buds = 0
        cdef int grain
        cdef intp n_left = part_rows(
            self, <Splitter> member(self.splitters, worker), <NodeStore> store, bud, worker, &cut
        )
        for side in range(2):
            children[side].place = child_place(bud.place, side, n_left)
            children[side].summary.count = count - n_left if side else n_left
            children[side].histograms[BINS] = children[side].histograms[SLICES] = NULL
        self.team.run(summarise_child, &family, 2, worker, 2.0 * min(n_left, count - n_left))
        share_out_limits(
            &self.problem, bud.split.column, &children[0].place, &children[1].place,
            children[0].summary.mean, children[1].summary.mean,
        )
        write_split(
            node, &self.problem, &bud.split, cut, &children[0].summary, &children[1].summary
        )
        (<NodeStore> store).close_fragment(1)

        side = 2 * n_left > count  # The smaller.
        if self.is_sparse and bud.place.depth + 1 < self.problem.max_depth:
            children[1 - side].span = bud.span
            children[side].span = self.sparse_search.part(
                &children[1 - side].span, rows_of(self, &children[side]),
                rows_of(self, &children[1 - side]),
            )
        for grain in range(N_GRAINS):
            bequeath_histogram(self, grain, bud, &children[side], &children[1 - side], worker)
            drop_histogram(self, bud, grain)
        for side in range(2):
            if may_split(&self.problem, &children[side].summary, bud.place.depth + 1):
                children[n_buds] = children[side]
                n_buds += 1
            else:
                self.make_leaf(&children[side], worker)
        return n_buds

    cdef tuple finish(self):
        # The tree is briefly held twice, so everything else goes first.
        self.arrays = self.bins = self.bin_search = self.presorters = None
        self.splitters = self.tests = self.sparse_search = self.surrogates = None
        return assemble(self.stores, self.team)
