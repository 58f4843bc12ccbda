"""The steps that grow a tree at one node: find its split, divide it, or make it a leaf."""

import numpy as np

cimport numpy as cnp
from libc.math cimport frexp, log

from cart._binning cimport N_CODES
from cart._columns cimport Exact
from cart._common cimport member
from cart._contest cimport Contest, hold_heats
from cart._histogram cimport MAX_INHERITED_SQUARES
from cart._impurity cimport CLASSES, SQUARES, impurity_unit
from cart._partition cimport partition
from cart._presorted cimport Presorter
from cart._problem cimport ENTROPY, Frame, Rows, child_place, may_split
from cart._splitter cimport Run, Splitter, whole_node
from cart._strategy cimport HISTOGRAM, PRESORT, SORT, make_plan, strategy_for
from cart._summary cimport Summariser, root_frame
from cart._tree cimport Node, NodeStore, assemble, has_mixed_classes, write_leaf, write_split

cnp.import_array()

cdef enum:
    MAX_COUNT_TERMS = 1 << 14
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


cdef inline void drop_histogram(Builder self, Bud* bud) noexcept nogil:
    if bud.histogram != NULL:
        self.histograms.give_back(bud.histogram)
        bud.histogram = NULL


cdef int tally(Builder self, Bud* bud, const Summary* framing, int worker) except -1 nogil:
    # Gives the bud a histogram in the frame of `framing`, if the pool has room.
    cdef const uint32_t* columns = (<Splitter> member(self.splitters, worker)).all_columns
    bud.histogram, bud.built_squares = self.histograms.borrow(), bud.summary.squares
    if bud.histogram != NULL:
        self.histograms.build(
            framing, rows_of(self, bud), columns, self.problem.n_columns, bud.histogram, worker
        )
    return 0


cdef inline bint share_frame(const Bud* first, const Bud* second) noexcept nogil:
    cdef Frame a = first.summary.frame, b = second.summary.frame
    return a.centre == b.centre and a.exponent == b.exponent


cdef int bequeath_histogram(
    Builder self, Bud* parent, Bud* small, Bud* large, int worker
) except -1 nogil:
    # The larger child's histogram is its parent's less its sibling's.
    if not (wants_histogram(self, large) and share_frame(parent, large)):
        return 0
    if parent.built_squares > MAX_INHERITED_SQUARES * large.summary.loss:
        return 0
    tally(self, small, &parent.summary, worker)
    if small.histogram == NULL:
        return 0
    self.histograms.subtract(parent.histogram, small.histogram)
    large.histogram, large.built_squares = parent.histogram, parent.built_squares
    parent.histogram = NULL
    if not (wants_histogram(self, small) and share_frame(parent, small)):
        drop_histogram(self, small)
    return 0


cdef int sort_column(void* context, intp index, int worker, Contest* contest) except -1 nogil:
    cdef Search* search = <Search*> context
    cdef Run run = whole_node(search.columns[index])
    cdef Rows rows = rows_of(<Builder> search.builder, search.bud)
    (<Splitter> member((<Builder> search.builder).splitters, worker)).sort_and_scan(
        &search.bud.summary, rows, &run, contest
    )
    return (<Builder> search.builder).team.checkpoint(worker, 16 * rows.count)


cdef int search_columns(
    void* context, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 nogil:
    cdef Search* search = <Search*> context
    cdef Bud* bud = search.bud
    if wants_histogram(<Builder> search.builder, bud):
        return (<Builder> search.builder).bin_search.search(
            &bud.summary, rows_of(<Builder> search.builder, bud), columns, n_columns,
            bud.histogram, search.worker, contest,
        )
    search.columns = columns
    return hold_heats(
        (<Builder> search.builder).team, sort_column, search, n_columns, search.worker,
        16.0 * bud.summary.count * n_columns, contest,
    )


cdef int summarise_child(void* context, intp side, int worker) except -1 nogil:
    cdef Family* family = <Family*> context
    cdef Bud* child = &family.children[side]
    (<Summariser> member((<Builder> family.builder).summarisers, worker)).summarise(
        rows_of(<Builder> family.builder, child), family.parent.frame, &child.summary
    )
    return 0


cdef int state_problem(Builder self, sample, rules) except -1:
    cdef Problem* problem = &self.problem
    cdef intp k
    problem.columns, problem.n_columns = self.table.columns, self.table.n_columns
    problem.criterion, problem.n_classes = rules.criterion, sample.n_classes
    problem.record_width = CLASSES + problem.n_classes if problem.n_classes else SQUARES + 1
    problem.max_depth, problem.max_features = rules.max_depth, rules.max_features
    problem.min_split_rows, problem.min_leaf_rows = rules.min_split_rows, rules.min_leaf_rows
    problem.min_leaf_weight = rules.min_leaf_weight
    problem.min_gain = frexp(rules.min_impurity_decrease, &problem.min_gain_exponent)
    problem.min_gain *= sample.total_weight * impurity_unit(problem.criterion)
    if problem.criterion == ENTROPY and self.weights == NULL:
        problem.n_count_terms = min(len(sample.ids) + 1, MAX_COUNT_TERMS)
        self.reserve(&self.count_terms, problem.n_count_terms * sizeof(double))
        for k in range(problem.n_count_terms):
            self.count_terms[k] = k * log(max(k, 1))
        problem.count_terms = self.count_terms
    return 0


cdef int plan_searches(Builder self, tuning) except -1:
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
        return 0

    self.bins = Bins(self.table, self.team, max_bins)
    self.plan = make_plan(
        problem, is_weighted, self.bins.n_codes / <double> problem.n_columns, strategy,
        tuning.small_rows,
    )
    self.histograms = Histograms()
    self.histograms.attach(problem, self.bins, self.team, tuning.pool_bytes)
    self.bin_search = BinSearch(self.histograms, self.splitters, tuning)
    # Subtraction could cancel uneven weights, and saves nothing if few columns are drawn.
    self.keeps_histograms = (
        not is_weighted
        and problem.max_features == problem.n_columns
        and problem.n_columns <= self.bin_search.batch_columns
    )
    return 0


cdef class Builder(Workspace):
    """Takes over the arrays of `sample`, and overwrites its ids and targets."""

    def __cinit__(self, Table table not None, sample, rules, tuning, Team team not None):
        cdef intp n_rows = len(sample.ids)
        cdef Splitter splitter
        cdef Summariser summariser
        self.table, self.team = table, team
        self.arrays = [sample.ids, np.empty(n_rows, np.uint32), sample.targets, np.empty(n_rows)]
        for half in range(2):
            self.ids[half] = <uint32_t*> cnp.PyArray_DATA(self.arrays[half])
            self.targets[half] = <double*> cnp.PyArray_DATA(self.arrays[2 + half])
        if sample.weights is not None:
            self.arrays.append(sample.weights)
            self.weights = <double*> cnp.PyArray_DATA(sample.weights)
        state_problem(self, sample, rules)

        self.splitters, self.summarisers, self.presorters, self.stores = [], [], [], []
        for worker in range(team.size):
            splitter, summariser, store = Splitter(), Summariser(), NodeStore(n_rows)
            splitter.attach(&self.problem)
            summariser.attach(&self.problem)
            self.splitters.append(splitter)
            self.summarisers.append(summariser)
            self.stores.append(store)
            self.presorters.append(Presorter(splitter, summariser, store, team, worker))

        self.root.place = Place(0, 0, rules.seed)
        cdef Rows rows = rows_at(self, self.root.place, n_rows)
        with nogil:
            summariser.summarise(rows, root_frame(&self.problem, rows), &self.root.summary)
        plan_searches(self, tuning)

    cdef int grow_if_small(self, Bud* bud, int worker) except -1 nogil:
        # Returns whether the bud's whole subtree is now grown.
        if strategy_for(&self.plan, bud.summary.count, bud.place.depth) != PRESORT:
            return False
        (<Presorter> member(self.presorters, worker)).grow(
            rows_of(self, bud), &bud.summary, bud.place
        )
        return True

    cdef int find_split(self, Bud* bud, int worker) except -1 nogil:
        # Returns whether there is one worth making.
        cdef Search search = Search(<void*> self, bud, worker, NULL)
        cdef Contest contest
        if self.keeps_histograms and bud.histogram == NULL and wants_histogram(self, bud):
            tally(self, bud, &bud.summary, worker)
        if not (<Splitter> member(self.splitters, worker)).choose(
            &bud.summary, bud.place.seed, search_columns, &search, &contest
        ):
            return False
        bud.split = contest.split
        return True

    cdef int make_leaf(self, Bud* bud, int worker) except -1 nogil:
        cdef void* store = member(self.stores, worker)
        drop_histogram(self, bud)
        write_leaf((<NodeStore> store).open_fragment(bud.place, 1), &self.problem, &bud.summary)
        if has_mixed_classes(&self.problem, &bud.summary):
            (<NodeStore> store).note_classes(
                0, <Summariser> member(self.summarisers, worker), rows_of(self, bud)
            )
        (<NodeStore> store).close_fragment(1)
        return self.team.checkpoint(worker, bud.summary.count)

    cdef int divide(self, Bud* bud, Bud* children, int worker) except -1 nogil:
        # Makes the bud's split. Returns how many of the two children may split in turn, and
        # leaves those in `children`, the left one first.
        cdef Rows rows = rows_of(self, bud)
        cdef Family family = Family(<void*> self, &bud.summary, children)
        cdef void* store = member(self.stores, worker)
        cdef Exact cut
        cdef intp side, n_buds = 0
        cdef intp n_left = partition(
            &self.problem, self.bins, self.team, worker, &bud.split, rows,
            rows_at(self, child_place(bud.place, False, 0), rows.count), &cut,
        )
        for side in range(2):
            children[side].place = child_place(bud.place, side, n_left)
            children[side].summary.count = rows.count - n_left if side else n_left
            children[side].histogram = NULL
        self.team.run(summarise_child, &family, 2, worker, 2.0 * min(n_left, rows.count - n_left))

        cdef Node* node = (<NodeStore> store).open_fragment(bud.place, 1)
        write_leaf(node, &self.problem, &bud.summary)
        write_split(node, &bud.split, cut, &children[0].summary, &children[1].summary)
        (<NodeStore> store).close_fragment(1)

        if bud.histogram != NULL:
            side = 2 * n_left > rows.count
            bequeath_histogram(self, bud, &children[side], &children[1 - side], worker)
            drop_histogram(self, bud)
        for side in range(2):
            if may_split(&self.problem, &children[side].summary, bud.place.depth + 1):
                children[n_buds] = children[side]
                n_buds += 1
            else:
                self.make_leaf(&children[side], worker)
        return n_buds

    cdef tuple finish(self):
        # The tree is briefly held twice, so everything else goes first.
        self.arrays = self.bins = self.histograms = self.bin_search = self.presorters = None
        return assemble(self.stores, self.team)
