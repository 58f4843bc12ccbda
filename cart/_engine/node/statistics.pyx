"""A node's weight, loss and prediction, computed from its rows."""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs, frexp, ldexp, log
from libc.string cimport memset

from cart._engine.criteria.criterion cimport (
    CLASSES,
    COUNT,
    POSITIVES,
    SQUARES,
    SUM,
    WEIGHT,
    deviation,
    weight_of,
)
from cart._engine.data.sorting cimport index_of, sort_indices
from cart._engine.node.context cimport Config
from cart._engine.node.records cimport target_of
from cart._engine.node.sums cimport LANES, add, result, sum_in_lanes
from cart._utils.common cimport TIE_TOLERANCE, larger, smaller
from cart._utils.thread_pool cimport poll

cdef enum:
    # A node keeps its parent's centre while its squares about that are at most this times its loss.
    MAX_SQUARES_PER_LOSS = 8
    # Each recentring gains about fifty bits of the mean, and float64 spans about two thousand.
    MAX_RECENTRINGS = 48
    NO_EXPONENT = -30000


cdef class StatisticsCalculator(FitWorker):
    def __cinit__(self, *arguments):
        cdef const Config* config = self.config
        if config.criterion.uses_medians:
            self.sorter = Sorter(self.pool)
        self.reserve(&self.outputs, config.n_outputs * sizeof(NodeStatistics))
        self.reserve_zeroed(&self.class_sums, config.n_classes * sizeof(Sum))
        self.reserve(&self.labels, (config.n_classes + 1) * sizeof(uint32_t))
        self.reserve(&self.record, (config.output_width + 1) * sizeof(double))

    cdef int compute(
        self, Rows rows, const TargetScaling* parent, NodeStatistics* node
    ) except -1 nogil:
        # The node keeps its parent's scaling while that is precise enough, because histogram
        # subtraction needs them to agree. `parent` is NULL at the root.
        if self.config.outputs != NULL:
            return compute_outputs(self, self.config.criterion, rows, node)
        return compute_output(self, self.config.criterion, rows, parent, node)

    cdef int prepare_search(
        self, const Criterion* criterion, Rows rows, NodeStatistics* node
    ) except -1 nogil:
        # Readies computed statistics for a search by `criterion`, until this object's next use.
        if self.config.outputs != NULL:
            compute_outputs(self, criterion, rows, node)
        elif criterion.weighs_classes:
            if node.n_classes_present > 2:
                self.count_classes(rows)
                weigh_classes(self, criterion, node, 0)
        elif criterion != node.criterion:
            compute_output(self, criterion, rows, &node.scaling, node)
        node.min_primary_gain, node.primary_score, node.typical_weight = 0, 0, 1
        if rows.weights != NULL and self.config.max_categories > 2:
            node.typical_weight = self.typical_weight(rows, node.weight)
        return 0

    cdef intp count_classes(self, Rows rows) except -1 nogil:
        # Fills `labels` and `record`, and returns how many classes are present.
        cdef double* class_weights = self.record + CLASSES
        cdef intp n_present = self.sum_classes(rows), i
        cdef Sum weight = Sum(0, 0)
        cdef double heaviest = 0
        for i in range(n_present):
            add(&weight, class_weights[i])
            heaviest = larger(class_weights[i], heaviest)
        if rows.weights != NULL:
            # Weights that tie up to rounding are made equal, so that scaling them changes no label.
            for i in range(n_present):
                if class_weights[i] >= heaviest * (1 - TIE_TOLERANCE / 256):
                    class_weights[i] = heaviest
        self.record[COUNT], self.record[WEIGHT] = rows.count, result(weight)
        return n_present

    cdef int select_output(self, Rows* rows, intp output) except -1 nogil:
        # Replaces the rows' targets by those of one output.
        cdef intp i
        if self.config.outputs != NULL:
            self.reserve(&self.output_targets, rows.count * sizeof(double))
            for i in range(rows.count):
                self.output_targets[i] = target_of(self.config, rows.targets[i], output)
            rows.targets = self.output_targets
            poll(self, rows.count)
        return 0

    cdef intp sum_classes(self, Rows rows) except -1 nogil:
        # Lists the labels that are present with their weights, and returns how many there are.
        # The time depends on the node's rows, however many classes the fit has.
        cdef intp n_classes = self.config.n_classes, n_present = 0, n_ones = 0, i, label
        cdef Sum* sums = self.class_sums
        cdef bint has_few_rows = 8 * rows.count < n_classes
        if n_classes == 2 and rows.weights == NULL:
            for i in range(rows.count):
                n_ones += <int> rows.targets[i]
            sums[0].rounded, sums[1].rounded = rows.count - n_ones, n_ones
        else:
            for i in range(rows.count):
                label = <intp> rows.targets[i]
                if has_few_rows:
                    self.labels[n_present] = label
                    n_present += sums[label].rounded == 0
                add(&sums[label], weight_of(rows.weights, rows.ids[i]))
        if has_few_rows:
            sort_indices(self.labels, n_present)
        else:
            for label in range(n_classes):
                self.labels[n_present] = label
                n_present += sums[label].rounded != 0
        for i in range(n_present):
            self.record[CLASSES + i] = result(sums[self.labels[i]])
            sums[self.labels[i]] = Sum(0, 0)
        return n_present

    cdef double largest_target(self, Rows rows) except -1 nogil:
        cdef double largest = 0
        cdef intp i
        for i in range(rows.count):
            largest = larger(fabs(rows.targets[i]), largest)
        return largest

    cdef int sum_targets(self, Rows rows, TargetScaling scaling, TargetSums* sums) except -1 nogil:
        if rows.count < 8 * LANES:
            sum_in_lanes(rows, scaling, 1, sums)
            return 0
        sum_in_lanes(rows, scaling, LANES, sums)
        return poll(self, rows.count)

    cdef double nearest_target(
        self, Rows rows, TargetScaling scaling, double mean
    ) except? -1 nogil:
        # Returns the lowest of the targets whose deviation is nearest to `mean`.
        cdef double best = INFINITY, best_distance = INFINITY, distance
        cdef intp i
        for i in range(rows.count):
            best_distance = smaller(fabs(deviation(scaling, rows.targets[i]) - mean), best_distance)
        for i in range(rows.count):
            distance = fabs(deviation(scaling, rows.targets[i]) - mean)
            best = smaller(rows.targets[i] if distance == best_distance else INFINITY, best)
        return best

    cdef double sum_losses(self, Rows rows, TargetScaling scaling) except? -1 nogil:
        # Returns the loss of predicting the centre.
        cdef Sum loss = Sum(0, 0)
        cdef intp i
        for i in range(rows.count):
            add(&loss, self.config.criterion.row_loss(
                scaling.centre, deviation(scaling, rows.targets[i]),
                weight_of(rows.weights, rows.ids[i]),
            ))
            poll(self, 1)
        return result(loss)

    cdef double typical_weight(self, Rows rows, double total) except -1 nogil:
        # The sum of squared weights over `total`. Chance gains grow with this, not with the mean.
        cdef Sum squares = Sum(0, 0)
        cdef intp i
        for i in range(rows.count):
            add(&squares, rows.weights[rows.ids[i]] * (rows.weights[rows.ids[i]] / total))
        return result(squares)


cdef int compute_output(
    StatisticsCalculator self, const Criterion* criterion, Rows rows, const TargetScaling* parent,
    NodeStatistics* node,
) except -1 nogil:
    node.count, node.output_factor, node.inverse_class_weights = rows.count, 1, NULL
    node.criterion = self.config.gini if criterion.weighs_classes else criterion
    if self.config.n_classes:
        node.scaling = TargetScaling(1, 0, 0)
        return compute_classes(self, rows, node)
    node.scaling = scaling_for(self.largest_target(rows)) if parent == NULL else parent[0]
    compute_regression(self, rows, node)
    node.mean = node.value
    return 0


cdef int compute_outputs(
    StatisticsCalculator self, const Criterion* criterion, Rows rows, NodeStatistics* node
) except -1 nogil:
    # The node's loss is the mean of its outputs' losses, in the units of the largest.
    cdef intp n_outputs = self.config.n_outputs, output
    cdef int exponent = NO_EXPONENT
    cdef NodeStatistics* own
    cdef Rows selected
    for output in range(n_outputs):
        selected, own = rows, &self.outputs[output]
        self.select_output(&selected, output)
        compute_output(self, criterion, selected, NULL, own)
        if criterion.weighs_classes and own.n_classes_present > 2:
            weigh_classes(self, criterion, own, output)
        if not own.is_pure:
            exponent = max(exponent, own.exponent)
    self.outputs[0].seed = node.seed  # A search computes the statistics again to break ties.
    node[0] = self.outputs[0]
    node.outputs, node.is_pure, node.criterion = self.outputs, exponent == NO_EXPONENT, criterion
    node.loss = node.score = 0
    node.exponent = 0 if node.is_pure else exponent
    for output in range(n_outputs):
        own = &self.outputs[output]
        own.output_factor = 0
        if not own.is_pure:
            own.output_factor = ldexp(1.0 / n_outputs, own.exponent - exponent)
            node.loss += own.output_factor * own.loss
            node.score += own.output_factor * own.score
    return 0


cdef int compute_classes(
    StatisticsCalculator self, Rows rows, NodeStatistics* node
) except -1 nogil:
    cdef const double* class_weights = self.record + CLASSES
    cdef intp n_present = self.count_classes(rows), i
    node.weight, node.n_classes_present = self.record[WEIGHT], n_present
    node.is_pure, node.x_log_x, node.majority = n_present == 1, NULL, 0
    node.inverse_weight = 1 if rows.weights == NULL else 1 / node.weight
    # While the node itself is scored, `majority` indexes a record of only the classes present.
    for i in range(1, n_present):
        if class_weights[i] > class_weights[node.majority]:
            node.majority = i
    node.score = node.loss = node.squares = node.exponent = 0
    node.mean = class_weights[n_present - 1] / node.weight if self.labels[n_present - 1] else 0
    if not node.is_pure:
        node.score = node.criterion.score(node, self.record, n_present)
        node.loss = -node.score
    node.value = node.majority = self.labels[node.majority]
    # The table is used only if the rounding of its terms is far below the tolerance for ties.
    if rows.count < self.config.n_x_log_x and rows.count * log(rows.count) < 512 * node.loss:
        node.x_log_x = self.config.x_log_x
    return 0


cdef int weigh_classes(
    StatisticsCalculator self, const Criterion* criterion, NodeStatistics* node, intp output
) except -1 nogil:
    # Call this after `count_classes`. The score is scaled so that the node's loss stays Gini's.
    cdef intp n_classes = self.config.n_classes, i
    self.reserve(&self.inverse_class_weights, self.config.n_outputs * n_classes * sizeof(double))
    cdef double* inverses = self.inverse_class_weights + output * n_classes
    memset(inverses, 0, n_classes * sizeof(double))
    for i in range(node.n_classes_present):
        inverses[self.labels[i]] = 1 / self.record[CLASSES + i]
    node.criterion, node.inverse_class_weights = criterion, inverses
    node.score = node.loss / (node.n_classes_present - 1)
    return 0


cdef TargetScaling scaling_for(double largest) noexcept nogil:
    cdef int exponent
    frexp(largest, &exponent)
    exponent = min(max(exponent, -1020), 1020)
    return TargetScaling(ldexp(1, -exponent), 0, exponent)


cdef inline int sum_deviations(
    StatisticsCalculator self, Rows rows, NodeStatistics* node, TargetSums* sums
) except -1 nogil:
    # This leaves the score and the loss of squared error.
    self.sum_targets(rows, node.scaling, sums)
    node.weight, node.total, node.squares = sums.weight, sums.total, sums.squares
    node.score = node.total * (node.total / node.weight)
    node.loss = node.squares - node.score
    return 0


cdef int compute_regression(
    StatisticsCalculator self, Rows rows, NodeStatistics* node
) except -1 nogil:
    cdef TargetSums sums
    cdef double largest, mean
    if not (node.criterion.is_variance or node.criterion.uses_medians):
        node.scaling.centre = 0  # The mean may be far below the parent's.
    sum_deviations(self, rows, node, &sums)
    node.is_pure = sums.low == sums.high
    if node.is_pure:
        node.loss = node.exponent = 0
        node.value = sums.low + 0.0
        return 0
    largest = larger(fabs(sums.low), fabs(sums.high))
    if largest * node.scaling.scale < 1e-12:
        node.scaling = scaling_for(largest)
        sum_deviations(self, rows, node, &sums)
    node.exponent = node.scaling.exponent * node.criterion.degree
    if node.criterion.uses_medians:
        return centre_on_median(self, rows, node)
    if node.criterion.is_variance:
        for _ in range(MAX_RECENTRINGS):
            if node.squares <= MAX_SQUARES_PER_LOSS * node.loss:
                break
            # Centring on a target, not on the mean itself, gives whole numbers exact deviations.
            mean = self.nearest_target(rows, node.scaling, node.total / node.weight)
            node.scaling.centre = mean * node.scaling.scale
            sum_deviations(self, rows, node, &sums)
        mean = node.scaling.centre + node.total / node.weight
    else:
        centre_on_mean(self, rows, node)
        mean = node.scaling.centre
    node.value = smaller(larger(mean / node.scaling.scale, sums.low), sums.high)
    return 0


cdef int centre_on_mean(StatisticsCalculator self, Rows rows, NodeStatistics* node) except -1 nogil:
    cdef TargetSums sums
    node.scaling.centre = node.total / node.weight
    if node.criterion.needs_positive_mean:
        node.scaling.centre = larger(node.scaling.centre, DBL_MIN)
    sum_deviations(self, rows, node, &sums)
    if node.score > node.loss:  # The rounding of the mean outweighs the spread of the targets.
        node.scaling.centre += node.total / node.weight
        sum_deviations(self, rows, node, &sums)
    self.record[COUNT], self.record[WEIGHT], self.record[POSITIVES] = rows.count, node.weight, 1
    self.record[SUM], self.record[SQUARES] = node.total, node.squares
    node.score = node.criterion.score(node, self.record, 0)
    # Predicting the exact mean would save a little on predicting the centre.
    cdef double saved = node.criterion.row_loss(
        node.scaling.centre, node.total / node.weight, node.weight
    )
    node.loss = self.sum_losses(rows, node.scaling) - saved
    return 0


cdef int centre_on_median(
    StatisticsCalculator self, Rows rows, NodeStatistics* node
) except -1 nogil:
    # If exactly half the weight is at or below a target, the median is midway to the next.
    cdef Sum below = Sum(0, 0)
    cdef double half = node.weight / 2, margin = half * TIE_TOLERANCE / 64, low = INFINITY, high = 0
    cdef intp i, row
    self.sorter.sort(rows.targets, rows.count)
    for i in range(rows.count):
        row = index_of(self.sorter.entries[i])
        add(&below, weight_of(rows.weights, rows.ids[row]))
        high = rows.targets[row]
        if result(below) >= half - margin:
            low = smaller(low, high)
        if result(below) > half + margin:
            break
        poll(self, 4)
    node.scaling.centre = low * node.scaling.scale
    node.loss = self.sum_losses(rows, node.scaling)
    node.score = -node.loss
    node.value = low + 0.0 if low == high else low / 2 + high / 2
    return 0
