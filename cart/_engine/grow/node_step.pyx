"""What happens at one node: find its split, partition its rows, and store it with its side tables.

Every node of every tree passes through `NodeStep.expand`. The subclasses differ in where they keep
rows: general_step.pyx and presorted_step.pyx in this process, and _dask/node_step.pyx on a cluster.
"""

from libc.math cimport INFINITY

from cart._engine.criteria.criterion cimport CLASSES, NodeStatistics
from cart._engine.grow.open_node cimport NodePath, child_path, clip_mean, may_split
from cart._engine.node.context cimport LEARN, Config
from cart._engine.search.best_split cimport final_threshold, find_sides, threshold_rule
from cart._input.table cimport Threshold
from cart._tree cimport (
    BEST_FIRST_GAIN,
    CLASS_WEIGHTS,
    GAIN_WITHOUT_MISSING,
    GAINS,
    VALUES,
    Node,
    is_heavier,
)


cdef class NodeStep(FitWorker):
    """A thread's second step takes its first as `same_thread`, and the two share their tools."""

    def __cinit__(self, context, NodeStep same_thread, *arguments):
        if same_thread is None:
            self.sorted_search, self.splitter = ColumnSearch(context), Splitter(context)
            self.significance = SignificanceTest(context) if self.config.max_p_value else None
        else:
            self.sorted_search, self.splitter = same_thread.sorted_search, same_thread.splitter
            self.significance, self.surrogates = same_thread.significance, same_thread.surrogates
            self.store, self.cutoff = same_thread.store, same_thread.cutoff
        self.calculator = self.sorted_search.calculator
        self.categorical = self.sorted_search.categorical

    cdef int expand(self, OpenNode* node, intp index, OpenNode* children) except -1 nogil:
        # Writes the node at `index` in the store's open fragment, and returns whether it is split.
        # If so, `children` receives the left child and then the right.
        cdef const Config* config = self.config
        cdef Split* split = &self.splitter.best.split
        cdef Neighbours neighbours = Neighbours(-INFINITY, INFINITY)
        cdef Rule rule
        cdef bint is_split = find_split(self, node, &rule)
        write_leaf(self, node, index, is_split)
        if not is_split:
            return False

        if split.n_categories:
            self.store.add_categories(
                index, 0, self.categorical.placements + split.first_category,
                split.n_categories,
            )
        if config.max_leaf_nodes:
            self.store.add_value(GAINS, index, BEST_FIRST_GAIN, split.gain)
        if config.missing != LEARN:
            find_sides_by_surrogates(self, node, index, rule, &neighbours)
        cdef intp n_left = self.partition(node, split, rule, self.sides, &neighbours), side

        for side in range(2):
            children[side].path = child_path(node.path, side, n_left)
            children[side].statistics.count = node.statistics.count - n_left if side else n_left
        self.compute_children(node, children)
        if config.monotonic_cst != NULL and config.monotonic_cst[split.column]:
            bound_children(config.monotonic_cst[split.column], children)
        write_split(config, self.store.nodes + index, split, neighbours, children)
        return True

    cdef int choose_split(self, OpenNode* node) except -1 nogil:
        # Returns the result of `splitter.choose`, with the search that suits this node.
        return self.splitter.choose(self.sorted_search, &node.statistics, rows_of(self, node))

    cdef intp partition(
        self, const OpenNode* node, const Split* split, Rule rule, const uint8_t* sides,
        Neighbours* neighbours,
    ) except -1 nogil:
        # Moves the rows to the children in order, and returns how many go left. They follow `sides`
        # if that is not NULL. Otherwise they follow the rule, and this also finds `neighbours`.
        with gil:
            raise NotImplementedError

    cdef int compute_children(self, OpenNode* node, OpenNode* children) except -1 nogil:
        # Computes the children's statistics, and whatever else their searches will need.
        cdef intp side
        for side in range(2):
            self.calculator.compute(
                rows_of(self, &children[side]), &node.statistics.scaling, &children[side].statistics
            )
        return 0

    cdef int use_table_ids(self, Rows* rows) except -1 nogil:
        # Makes the ids of `rows` their rows in X, if this step numbers them in another way.
        return 0


cdef inline int find_split(NodeStep self, OpenNode* node, Rule* rule) except -1 nogil:
    cdef NodeStatistics* statistics = &node.statistics
    cdef const Split* split = &self.splitter.best.split
    if not may_split(self.config, node):
        return False
    if self.cutoff is not None and not self.cutoff.is_reached(&node.path):
        return False
    cdef Rows rows = rows_of(self, node)
    self.calculator.prepare_search(self.config.criterion, rows, statistics)
    statistics.seed, statistics.lowest_mean = node.path.seed, node.path.lowest_mean
    statistics.highest_mean = node.path.highest_mean
    if not self.choose_split(node):
        return False
    rule[0] = threshold_rule(self.config, split)
    if split.n_categories:
        rule.category_sides = self.categorical.table_of(split)
    if self.significance is not None:
        self.use_table_ids(&rows)
        if not self.significance.passes(statistics, rows, split.column, rule[0]):
            return False
    return self.cutoff is None or (
        self.cutoff.admit(&node.path, split.gain, statistics.loss, statistics.exponent)
    )


cdef int find_sides_by_surrogates(
    NodeStep self, const OpenNode* node, intp index, Rule rule, Neighbours* neighbours
) except -1 nogil:
    cdef Split* split = &self.splitter.best.split
    cdef Rows rows = rows_of(self, node)
    self.use_table_ids(&rows)
    self.reserve(&self.sides, rows.count)
    find_sides(
        &self.config.columns[split.column], rule, rows.ids, rows.count, self.sides, neighbours
    )
    self.surrogates.place_missing_rows(split, index, rows, self.sides, rows_of_children(self, node))
    cdef double gain = (split.gain + split.penalty) / self.config.criterion.unit
    return self.store.add_value(GAINS, index, GAIN_WITHOUT_MISSING, gain)


cdef inline void bound_children(int direction, OpenNode* children) noexcept nogil:
    # Below a constrained split, neither child's predictions may pass the middle of their means.
    cdef NodePath* left = &children[0].path
    cdef NodePath* right = &children[1].path
    cdef double middle = clip_mean(
        left, children[0].statistics.mean / 2 + children[1].statistics.mean / 2
    )
    if direction > 0:
        left.highest_mean = right.lowest_mean = middle
    else:
        left.lowest_mean = right.highest_mean = middle


cdef inline int write_leaf(
    NodeStep self, const OpenNode* node, intp index, bint is_split
) except -1 nogil:
    # Every node is first written as a leaf.
    cdef const Config* config = self.config
    cdef const NodeStatistics* statistics = &node.statistics
    cdef Node* leaf = self.store.nodes + index
    leaf[0] = Node(
        0, -2, statistics.count, False, False, statistics.exponent, -2, 0, 0,
        max(statistics.loss, 0.0) / (statistics.weight * config.criterion.unit),
        statistics.weight, statistics.value,
    )
    cdef double mean
    if config.monotonic_cst != NULL:
        mean = clip_mean(&node.path, statistics.mean)
        if not config.n_classes:
            leaf.value = mean
        elif mean != statistics.mean:
            self.store.add_value(VALUES, index, 1, mean)
    cdef bint may_be_leaf = not is_split or config.max_leaf_nodes  # The trim may remove a split.
    if not config.n_classes:
        if config.outputs != NULL:
            write_outputs(self, node, index)
    elif may_be_leaf and (config.outputs != NULL or not statistics.is_pure):
        write_class_weights(self, node, index)
    return 0


cdef int write_outputs(NodeStep self, const OpenNode* node, intp index) except -1 nogil:
    cdef NodeStatistics statistics
    cdef intp output
    self.calculator.compute(rows_of(self, node), NULL, &statistics)
    for output in range(self.config.n_outputs):
        self.store.add_value(VALUES, index, output, statistics.outputs[output].value)
    return 0


cdef int write_class_weights(NodeStep self, const OpenNode* node, intp index) except -1 nogil:
    cdef intp output, i
    cdef Rows rows
    for output in range(self.config.n_outputs):
        rows = rows_of(self, node)
        self.calculator.select_output(&rows, output)
        for i in range(self.calculator.count_classes(rows)):
            self.store.add_value(
                CLASS_WEIGHTS, index, output * self.config.n_classes + self.calculator.labels[i],
                self.calculator.record[CLASSES + i],
            )
    return 0


cdef inline void write_split(
    const Config* config, Node* node, const Split* split, Neighbours neighbours,
    const OpenNode* children,
) noexcept nogil:
    cdef Threshold threshold = final_threshold(config, split, neighbours)
    node.feature, node.margin = split.column, threshold.margin
    node.threshold, node.residual = threshold.nearest, threshold.residual
    node.saw_missing, node.missing_left = split.saw_missing, split.missing_left
    if not split.saw_missing and config.missing == LEARN:
        node.missing_left = is_heavier(children[0].statistics.weight, children[1].statistics.weight)
