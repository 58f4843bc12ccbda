"""Grows one tree: sets up each thread's tools, and decides the order in which nodes are grown.

While one node holds most of the rows, all the threads work on it together. After that, each thread
takes open nodes from a common stack and grows them by itself.
"""

import numpy as np

from cart._engine.grow.node_store import assemble

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from cart._engine.data.binning cimport N_CODES, Bins
from cart._engine.grow.best_first cimport PriorityCutoff
from cart._engine.grow.general_step cimport GeneralNodeStep
from cart._engine.grow.node_step cimport RowBuffers, rows_of
from cart._engine.grow.node_store cimport NodeStore
from cart._engine.grow.open_node cimport OpenNode, may_split, root_path
from cart._engine.grow.presorted_step cimport PresortedNodeStep
from cart._engine.grow.strategy cimport HISTOGRAM, PRESORT, Plan, make_plan, strategy_for
from cart._engine.grow.surrogates cimport SurrogateSearch, surrogate_context
from cart._engine.node.context cimport LEARN, Context, FitWorker, Rows
from cart._engine.node.statistics cimport StatisticsCalculator
from cart._engine.search.sparse cimport SparseRows
from cart._utils.buffers cimport Buffers
from cart._utils.common cimport intp
from cart._utils.thread_pool cimport ThreadPool, ThreadWorker

cnp.import_array()

cdef enum:
    MAX_COLUMN_HISTOGRAM_BYTES = 1 << 22
    MIN_USEFUL_BINS = 8
    SUBTREES_PER_CORE = 128  # A node with a smaller fraction of the rows stays with one thread.


cdef class TreeBuilder:
    """Grows a tree on the rows of `sample`, and changes neither it nor `dataset`.

    `parameters` must be resolved. For a subtree, `mean_bounds` come from the constraints above it.
    """

    cdef Context context
    cdef object dataset, tuning
    cdef list arrays
    cdef RowBuffers buffers
    cdef OpenNode root

    def __init__(
        self, dataset, sample, parameters, tuning, ThreadPool pool not None,
        mean_bounds=(-INFINITY, INFINITY),
    ):
        self.context = Context(dataset.table, sample, parameters, pool)
        self.dataset, self.tuning = dataset, tuning
        ids, targets = sample.copy_rows()
        self.arrays = [ids, np.empty_like(ids), targets, np.empty_like(targets)]
        self.buffers.weights = self.context.weights
        for half in range(2):
            self.buffers.ids[half] = <uint32_t*> cnp.PyArray_DATA(self.arrays[half])
            self.buffers.targets[half] = <double*> cnp.PyArray_DATA(self.arrays[2 + half])
        self.root.path = root_path(parameters.random_state, mean_bounds[0], mean_bounds[1])
        self.root.statistics.count = len(ids)

    def build(self, report=None):
        """Return the nodes and side tables. `report` is told the fraction that is done."""
        cdef ThreadPool pool = self.context.pool
        stores = [NodeStore(self.root.statistics.count) for _ in range(pool.size)]
        self.grow(self.make_growers(stores), report)
        # Assembling needs memory, so everything else is released first.
        self.context = self.dataset = self.arrays = None
        return assemble(stores, pool)

    cdef int grow(self, list growers, report) except -1:
        cdef Grower first = growers[0], grower
        cdef OpenNodes shared = first.shared
        if report is not None:
            first.pool.on_poll = lambda: report(shared.fraction_done())
        try:
            with nogil:
                first.grow_tree(&self.root)
        finally:
            first.pool.on_poll = None
        if self.tuning.searches is not None:
            for grower in growers:
                grower.count_searches(self.tuning.searches)
        return 0

    cdef list make_growers(self, list stores):
        cdef Context context = self.context
        cdef intp n_rows = self.root.statistics.count, max_leaves = context.config.max_leaf_nodes
        cdef Rows rows = Rows(n_rows, self.buffers.ids[0], self.buffers.targets[0], context.weights)
        cdef StatisticsCalculator calculator = StatisticsCalculator(context)
        with nogil:
            calculator.compute(rows, NULL, &self.root.statistics)
        cdef Plan plan
        cdef Bins bins = self.plan_searches(&plan)
        cdef SparseRows sparse_rows = None
        cdef PriorityCutoff cutoff = None
        # Medians need every row, so absolute error reads a sparse column as it does any other.
        if context.table.is_csc and not context.config.criterion.uses_medians:
            sparse_rows = SparseRows()
            sparse_rows.load(self.dataset.sparse_entries(context.pool), rows)
            self.root.span = sparse_rows.root
        if max_leaves:
            cutoff = PriorityCutoff(max_leaves, n_rows, self.root.statistics.exponent, context.pool)
        for_surrogates = None if context.config.missing == LEARN else surrogate_context(context)

        cdef GeneralNodeStep general
        growers, shared = [], OpenNodes(context.pool, rows.count)
        for store in stores:
            general = GeneralNodeStep(context, None, bins, sparse_rows, self.tuning)
            general.store, general.cutoff = store, cutoff
            general.buffers, general.plan = self.buffers, plan
            if for_surrogates is not None:
                general.surrogates = SurrogateSearch(
                    for_surrogates, store, bins, plan.sort_rows, self.tuning
                )
            growers.append(Grower(context, general, PresortedNodeStep(context, general), shared))
        return growers

    cdef Bins plan_searches(self, Plan* plan):
        # Fills the plan, and returns the dataset's bins if the plan needs them.
        cdef intp record_bytes = self.context.config.record_width * sizeof(double)
        tuning, strategy = self.tuning, self.tuning.strategy
        max_bins = min(tuning.max_bins, N_CODES - 1, MAX_COLUMN_HISTOGRAM_BYTES // record_bytes)
        if max_bins < min(MIN_USEFUL_BINS, tuning.max_bins):
            strategy = "sort"
        plan[0] = make_plan(self.context, max_bins, strategy, tuning.small_rows)
        if not may_split(&self.context.config, &self.root) or (
            strategy_for(plan, self.root.statistics.count, 0) != HISTOGRAM
        ):
            plan.sort_rows = self.root.statistics.count
            return None
        cdef Bins bins = self.dataset.bins(max_bins, self.context.pool)
        plan[0] = make_plan(  # The columns may have far fewer bins than the first plan assumed.
            self.context, bins.n_codes / <double> bins.stride, strategy, tuning.small_rows
        )
        return bins


cdef class OpenNodes(Buffers):
    """A stack of open nodes. If several threads use it, they must hold the pool's lock."""

    cdef ThreadPool pool
    cdef OpenNode* nodes
    cdef intp count
    cdef intp n_rows, rows_left  # The rows of the tree, and those that are not yet in leaves.

    def __cinit__(self, ThreadPool pool, intp n_rows):
        self.pool, self.n_rows, self.rows_left = pool, n_rows, n_rows

    cdef double fraction_done(self) noexcept:
        cdef intp rows_left
        with nogil:
            self.pool.lock()
            rows_left = self.rows_left
            self.pool.unlock()
        return 1 - rows_left / <double> self.n_rows

    cdef int push(self, const OpenNode* node) except -1 nogil:
        self.grow(&self.nodes, (self.count + 1) * sizeof(OpenNode))
        self.nodes[self.count] = node[0]
        self.count += 1
        return 0

    cdef OpenNode take(self, intp index) noexcept nogil:
        cdef OpenNode node = self.nodes[index]
        self.count -= 1
        self.nodes[index] = self.nodes[self.count]
        return node


cdef class Grower(FitWorker):
    """One thread's part in growing the tree."""

    cdef GeneralNodeStep general
    cdef PresortedNodeStep presorted
    cdef OpenNodes shared, own

    def __cinit__(
        self, context, GeneralNodeStep general, PresortedNodeStep presorted, OpenNodes shared
    ):
        self.general, self.presorted, self.shared, self.own = general, presorted, shared, OpenNodes(
            None, 0
        )

    cdef int grow_tree(self, OpenNode* root) except -1 nogil:
        cdef intp largest, i
        cdef const OpenNode* nodes
        self.shared.push(root)
        while self.shared.count:
            nodes, largest = self.shared.nodes, 0
            for i in range(self.shared.count):
                if nodes[i].statistics.count > nodes[largest].statistics.count:
                    largest = i
            # Stop once no node has much more than one core's part of the rows that are left.
            if 2 * self.pool.n_cores * nodes[largest].statistics.count < 3 * self.shared.rows_left:
                break
            self.grow_shared(self.shared.take(largest))
        return self.run_tasks(
            self.pool.size, 16.0 * self.shared.rows_left * self.config.max_features
        )

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        # Each task grows shared nodes until the tree is finished.
        cdef OpenNode node
        cdef bint has_node, is_finished = False
        cdef intp version
        while not is_finished:
            self.pool.lock()
            has_node, is_finished = self.shared.count > 0, self.shared.rows_left == 0
            version = self.pool.version
            if has_node:
                node = self.shared.take(self.next_shared())
            self.pool.unlock()
            if has_node:
                self.grow_shared(node)
            elif not is_finished:
                self.pool.check_interrupts()
                self.pool.sleep(self.thread, version)
        return 0

    cdef intp next_shared(self) noexcept nogil:
        # This is the newest node. In best-first growth it is the one of highest priority, which
        # raises the cutoff soonest.
        cdef const OpenNode* nodes = self.shared.nodes
        cdef intp best = self.shared.count - 1, i
        if self.config.max_leaf_nodes:
            for i in range(best):
                if nodes[i].path.max_priority > nodes[best].path.max_priority:
                    best = i
        return best

    cdef int grow_shared(self, OpenNode node) except -1 nogil:
        # The node's children go back on the shared stack, unless it has too few rows to share.
        cdef intp rows_done = node.statistics.count, i
        self.grow_node(&node)
        if rows_done * SUBTREES_PER_CORE * self.pool.n_cores < self.shared.n_rows:
            while self.own.count:
                node = self.own.take(self.own.count - 1)
                self.grow_node(&node)
        self.pool.lock()
        try:
            for i in range(self.own.count):
                self.shared.push(&self.own.nodes[i])
                rows_done -= self.own.nodes[i].statistics.count
            self.shared.rows_left -= rows_done
            if self.pool.owner is not None:  # This thread will take one of the nodes itself.
                self.pool.notify(self.own.count - 1 if self.shared.rows_left else self.pool.size)
            self.own.count = 0
        finally:
            self.pool.unlock()
        return 0

    cdef int grow_node(self, OpenNode* node) except -1 nogil:
        # Leaves the children that may split on this thread's own stack.
        cdef OpenNode children[2]
        if may_split(self.config, node) and (
            strategy_for(&self.general.plan, node.statistics.count, node.path.depth) == PRESORT
            and (self.general.cutoff is None or self.general.cutoff.is_reached(&node.path))
        ):
            return self.presorted.grow_subtree(node, rows_of(self.general, node))
        if not self.general.grow_node(node, children):
            return 0
        # The smaller child goes on top. Growing it first keeps few nodes and histograms waiting.
        if children[0].statistics.count < children[1].statistics.count:
            self.take_child(&children[1])
            return self.take_child(&children[0])
        self.take_child(&children[0])
        return self.take_child(&children[1])

    cdef int take_child(self, OpenNode* child) except -1 nogil:
        if may_split(self.config, child):
            return self.own.push(child)
        return self.general.grow_node(child, NULL)

    cdef int count_searches(self, searches) except -1:
        searches.update(
            sort=self.general.sorted_search.n_searches, presort=self.presorted.search.n_searches
        )
        if self.general.sparse_search is not None:
            searches.update(sparse=self.general.sparse_search.n_searches)
        if self.general.histogram_search is not None:
            n_sub_bins = self.general.histogram_search.sub_bin_builder.n_sub_bins
            searches.update({
                "histogram": self.general.histogram_search.n_searches,
                f"{n_sub_bins} sub-bins": self.general.histogram_search.n_sub_bin_scans,
            })
        return 0
