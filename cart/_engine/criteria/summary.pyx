"""A node's weight, loss and prediction, from its rows."""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs, frexp, ldexp, log
from libc.stdlib cimport qsort
from libc.string cimport memset

from cart._utils.common cimport larger, smaller, vectorised_void
from cart._engine.criteria.impurity cimport CLASSES, COUNT, WEIGHT, half_deviance, open_side, poisson_score, score
from cart._engine.criteria.problem cimport (
    ABSOLUTE_ERROR,
    CHI_SQUARE,
    GINI,
    POISSON,
    SQUARED_ERROR,
    deviation,
    output_of,
    tie_width,
    weight_of,
)
from cart._engine.data.sorting cimport index_of

cdef enum:
    # A frame serves while the squares about its centre are at most this many times the loss.
    MAX_SQUARES_PER_LOSS = 8
    # Each round gains some fifty bits on the mean, and float64 spans about two thousand.
    MAX_RECENTRINGS = 48
    LANES = 32  # Rows take turns in so many sums, which makes a loop that vectorises.

cdef struct Sums:
    double rounded[LANES]
    double error[LANES]

cdef struct Lanes:
    Sums weight
    Sums total
    Sums squares
    double low[LANES]
    double high[LANES]


cdef inline void add(Sum* total, double term) noexcept nogil:
    cdef double rounded = total.rounded + term
    cdef double term_part = rounded - total.rounded
    total.error += (total.rounded - (rounded - term_part)) + (term - term_part)
    total.rounded = rounded


cdef inline double result(Sum total) noexcept nogil:
    return total.rounded + total.error


cdef int compare_indices(const void* first, const void* second) noexcept nogil:
    cdef uint32_t a = (<const uint32_t*> first)[0], b = (<const uint32_t*> second)[0]
    return (a > b) - (a < b)


cdef void sort_indices(uint32_t* indices, intp count) noexcept nogil:
    cdef intp i, slot
    cdef uint32_t index
    if count > 32:
        qsort(indices, count, sizeof(uint32_t), compare_indices)
        return
    for i in range(1, count):
        index, slot = indices[i], i
        while slot > 0 and indices[slot - 1] > index:
            indices[slot] = indices[slot - 1]
            slot -= 1
        indices[slot] = index


cdef Frame frame_for(double largest) noexcept nogil:
    cdef int exponent
    frexp(largest, &exponent)
    exponent = min(max(exponent, -1020), 1020)
    return Frame(ldexp(1, -exponent), 0, exponent)


cdef Frame root_frame(const Problem* problem, Rows rows) noexcept nogil:
    cdef double largest = 0
    cdef intp i
    if problem.n_classes:
        return Frame(1, 0, 0)
    for i in range(rows.count):
        largest = larger(fabs(rows.targets[i]), largest)
    return frame_for(largest)


cdef inline void add_to_lane(Sums* sums, intp lane, double term) noexcept nogil:
    cdef Sum own = Sum(sums.rounded[lane], sums.error[lane])
    add(&own, term)
    sums.rounded[lane], sums.error[lane] = own.rounded, own.error


cdef inline double joined(const Sums* sums, intp n_lanes) noexcept nogil:
    cdef Sum total = Sum(sums.rounded[0], sums.error[0])
    cdef intp lane
    for lane in range(1, n_lanes):
        add(&total, sums.rounded[lane])
        total.error += sums.error[lane]
    return result(total)


cdef inline void add_deviation(
    Lanes* lanes, intp lane, Frame frame, double target, bint is_weighted, double weight
) noexcept nogil:
    cdef double offset = deviation(frame, target)
    lanes.low[lane] = smaller(lanes.low[lane], target)
    lanes.high[lane] = larger(lanes.high[lane], target)
    if is_weighted:
        add_to_lane(&lanes.weight, lane, weight)
    add_to_lane(&lanes.total, lane, offset * weight)
    add_to_lane(&lanes.squares, lane, offset * weight * offset)


cdef vectorised_void add_in_turns(Lanes* lanes, Rows rows, Frame frame) noexcept nogil:
    # Of a whole number of turns.
    cdef Lanes own = lanes[0]  # A copy, which the targets cannot overlap.
    cdef intp lane
    for _ in range(rows.count // LANES):
        if rows.weights == NULL:
            for lane in range(LANES):
                add_deviation(&own, lane, frame, rows.targets[lane], False, 1)
        else:
            for lane in range(LANES):
                add_deviation(
                    &own, lane, frame, rows.targets[lane], True, rows.weights[rows.ids[lane]]
                )
        rows.ids, rows.targets = rows.ids + LANES, rows.targets + LANES
    lanes[0] = own


cdef inline void sum_in_lanes(
    Rows rows, intp n_lanes, Summary* node, double* lowest, double* highest
) noexcept nogil:
    cdef Lanes lanes
    cdef Frame frame = node.frame
    cdef bint is_weighted = rows.weights != NULL
    cdef intp lane, i
    for lane in range(n_lanes):
        lanes.weight.rounded[lane] = lanes.total.rounded[lane] = lanes.squares.rounded[lane] = 0
        lanes.weight.error[lane] = lanes.total.error[lane] = lanes.squares.error[lane] = 0
        lanes.low[lane], lanes.high[lane] = INFINITY, -INFINITY
    if n_lanes > 1:
        add_in_turns(&lanes, rows, frame)
    for i in range(rows.count - rows.count % LANES if n_lanes > 1 else 0, rows.count):
        add_deviation(
            &lanes, 0, frame, rows.targets[i], is_weighted, weight_of(rows.weights, rows.ids[i])
        )
    node.weight = joined(&lanes.weight, n_lanes) if is_weighted else rows.count
    node.total, node.squares = joined(&lanes.total, n_lanes), joined(&lanes.squares, n_lanes)
    lowest[0], highest[0] = INFINITY, -INFINITY
    for lane in range(n_lanes):
        lowest[0] = smaller(lanes.low[lane], lowest[0])
        highest[0] = larger(lanes.high[lane], highest[0])


cdef inline void sum_deviations(
    Rows rows, Summary* node, double* lowest, double* highest
) noexcept nogil:
    if rows.count >= 8 * LANES:
        sum_in_lanes(rows, LANES, node, lowest, highest)
    else:
        sum_in_lanes(rows, 1, node, lowest, highest)
    node.score = node.total * (node.total / node.weight)
    node.loss = node.squares - node.score


cdef double target_nearest_mean(Rows rows, const Summary* node) noexcept nogil:
    # A target rather than the mean itself, so that whole numbers give exact deviations.
    cdef double mean = node.total / node.weight
    cdef double best = INFINITY, best_distance = INFINITY, distance
    cdef intp i
    for i in range(rows.count):
        distance = fabs(deviation(node.frame, rows.targets[i]) - mean)
        best_distance = smaller(distance, best_distance)
    for i in range(rows.count):
        distance = fabs(deviation(node.frame, rows.targets[i]) - mean)
        best = smaller(rows.targets[i] if distance == best_distance else INFINITY, best)
    return best


cdef void summarise_poisson(Rows rows, Summary* node) noexcept nogil:
    cdef double low, high, centre = larger(node.total / node.weight, DBL_MIN)
    cdef Sum loss = Sum(0, 0)
    cdef intp i
    node.frame.centre = centre
    sum_deviations(rows, node, &low, &high)
    if node.score > node.loss:  # The mean's own rounding outweighs the spread.
        centre = node.frame.centre = centre + node.total / node.weight
        sum_deviations(rows, node, &low, &high)
    for i in range(rows.count):
        add(&loss, weight_of(rows.weights, rows.ids[i]) * centre * half_deviance(
            deviation(node.frame, rows.targets[i]) / centre
        ))
    node.score = poisson_score(node, node.weight, node.total)
    node.loss = result(loss) - node.score
    node.value = smaller(larger(centre / node.frame.scale, low), high)


cdef int summarise_medians(Sorter sorter, Rows rows, Summary* node) except -1 nogil:
    # Where exactly half the weight lies at or below a target, the median is midway to the next.
    cdef Sum below = Sum(0, 0), loss = Sum(0, 0)
    cdef double half = node.weight / 2, slack = half * tie_width() / 64, low = INFINITY, high = 0
    cdef intp i, row
    sorter.sort(rows.targets, rows.count)
    for i in range(rows.count):
        row = index_of(sorter.entries[i])
        add(&below, weight_of(rows.weights, rows.ids[row]))
        high = rows.targets[row]
        if result(below) >= half - slack:
            low = smaller(low, high)
        if result(below) > half + slack:
            break
    node.frame.centre = low * node.frame.scale
    for i in range(rows.count):
        add(&loss, weight_of(rows.weights, rows.ids[i]) * fabs(
            deviation(node.frame, rows.targets[i])
        ))
    node.loss, node.score = result(loss), -result(loss)
    node.value = low + 0.0 if low == high else low / 2 + high / 2
    return 0


cdef int summarise_numbers(Summariser summariser, Rows rows, Summary* node) except -1 nogil:
    cdef double low, high, largest, centre
    if node.criterion == POISSON:
        node.frame.centre = 0  # The mean may be far below the parent's.
    sum_deviations(rows, node, &low, &high)
    node.is_pure = low == high
    if node.is_pure:
        node.loss = node.exponent = 0
        node.value = low + 0.0
        return 0
    largest = larger(fabs(low), fabs(high))
    if largest * node.frame.scale < 1e-12:
        node.frame = frame_for(largest)
        sum_deviations(rows, node, &low, &high)
    node.exponent = node.frame.exponent * (2 if node.criterion == SQUARED_ERROR else 1)
    if node.criterion == ABSOLUTE_ERROR:
        return summarise_medians(summariser.sorter, rows, node)
    if node.criterion == POISSON:
        summarise_poisson(rows, node)
        return 0
    for _ in range(MAX_RECENTRINGS):
        if node.squares <= MAX_SQUARES_PER_LOSS * node.loss:
            break
        node.frame.centre = target_nearest_mean(rows, node) * node.frame.scale
        sum_deviations(rows, node, &low, &high)
    centre = (node.frame.centre + node.total / node.weight) / node.frame.scale
    node.value = smaller(larger(centre, low), high)
    return 0


cdef void summarise_classes(Summariser summariser, Rows rows, Summary* node) noexcept nogil:
    cdef const Problem* problem = summariser.problem
    cdef const double* class_weights = summariser.record + CLASSES
    cdef intp present = summariser.count_classes(rows), i
    node.weight, node.squares = summariser.record[WEIGHT], 0
    node.n_classes_present = present
    node.is_pure = present == 1
    node.per_weight = 1 if rows.weights == NULL else 1 / node.weight
    node.count_terms = NULL
    node.majority = 0
    for i in range(1, present):
        if class_weights[i] > class_weights[node.majority]:
            node.majority = i
    node.score = node.loss = node.exponent = 0
    node.mean = class_weights[present - 1] / node.weight if summariser.labels[present - 1] else 0
    if not node.is_pure:
        node.score = score(
            node.criterion, node, open_side(node.criterion, node, summariser.record, present)
        )
        node.loss = -node.score
    node.value = node.majority = summariser.labels[node.majority]
    # Differences of the table's terms must be far more precise than a tie.
    if rows.count < problem.n_count_terms and rows.count * log(rows.count) < 512 * node.loss:
        node.count_terms = problem.count_terms


cdef intp count_ones(const double* targets, intp count) noexcept nogil:
    cdef intp i, ones = 0
    for i in range(count):
        ones += <int> targets[i]
    return ones


cdef int summarise_part(
    Summariser self, Criterion criterion, Rows rows, Frame frame, Summary* node
) except -1 nogil:
    node.count, node.frame, node.share = rows.count, frame, 1
    node.criterion = GINI if criterion == CHI_SQUARE else criterion
    if self.problem.n_classes:
        summarise_classes(self, rows, node)
    else:
        summarise_numbers(self, rows, node)
        node.mean = node.value
    return 0


cdef void weigh_for_chi_square(Summariser self, Summary* node, double* per_class) noexcept nogil:
    # After count_classes. The statistic is scaled so that the node's loss stays Gini's.
    cdef intp i
    if node.n_classes_present <= 2:
        return
    memset(per_class, 0, self.problem.n_classes * sizeof(double))
    for i in range(node.n_classes_present):
        per_class[self.labels[i]] = 1 / self.record[CLASSES + i]
    node.criterion, node.per_class = CHI_SQUARE, per_class
    node.score = node.loss / (node.n_classes_present - 1)


cdef int summarise_outputs(
    Summariser self, Criterion criterion, Rows rows, Summary* node
) except -1 nogil:
    cdef Rows own
    cdef intp output
    for output in range(self.problem.n_outputs):
        own = rows
        self.select_output(&own, output)
        summarise_output(self, criterion, own, output)
    join_outputs(self, criterion, node)
    return 0


cdef int summarise_output(
    Summariser self, Criterion criterion, Rows rows, intp output
) except -1 nogil:
    cdef Summary* part = &self.parts[output]
    summarise_part(self, criterion, rows, root_frame(self.problem, rows), part)
    if criterion == CHI_SQUARE:
        weigh_for_chi_square(self, part, self.per_class + output * self.problem.n_classes)
    return 0


cdef void join_outputs(Summariser self, Criterion criterion, Summary* node) noexcept nogil:
    # The node's loss is the mean of its parts'.
    cdef const Problem* problem = self.problem
    cdef Summary* part
    cdef intp output
    cdef int exponent = -30000
    for output in range(problem.n_outputs):
        if not self.parts[output].is_pure:
            exponent = max(exponent, self.parts[output].exponent)
    node[0] = self.parts[0]
    node.parts, node.is_pure, node.criterion = self.parts, exponent == -30000, criterion
    node.loss = node.score = 0
    node.exponent = 0 if node.is_pure else exponent
    for output in range(problem.n_outputs):
        part = &self.parts[output]
        part.share = 0
        if not part.is_pure:
            part.share = ldexp(1.0 / problem.n_outputs, part.exponent - exponent)
            node.loss += part.share * part.loss
            node.score += part.share * part.score


cdef double typical_weight(Rows rows, double total) noexcept nogil:
    # The sum of squares over the sum: what noise earns grows with this, not with the mean.
    cdef Sum squares = Sum(0, 0)
    cdef intp i
    for i in range(rows.count):
        add(&squares, rows.weights[rows.ids[i]] * (rows.weights[rows.ids[i]] / total))
    return result(squares)


cdef class Summariser(Workspace):
    cdef int attach(self, const Problem* problem) except -1:
        self.problem = problem
        if problem.criterion == ABSOLUTE_ERROR:
            self.sorter = Sorter()
        if problem.criterion == CHI_SQUARE:
            self.reserve(&self.per_class, problem.n_outputs * problem.n_classes * sizeof(double))
        self.reserve(&self.parts, problem.n_outputs * sizeof(Summary))
        self.reserve_zeroed(&self.class_sums, problem.n_classes * sizeof(Sum))
        self.reserve(&self.labels, (problem.n_classes + 1) * sizeof(uint32_t))
        return self.reserve(&self.record, problem.part_width * sizeof(double))

    cdef int summarise(self, Rows rows, Frame parent, Summary* node) except -1 nogil:
        # Keeps the parent's frame while it is precise enough: histograms are tied to it.
        if self.problem.outputs != NULL:
            return summarise_outputs(self, self.problem.criterion, rows, node)
        return summarise_part(self, self.problem.criterion, rows, parent, node)

    cdef int focus(
        self, Criterion criterion, Rows rows, const Place* place, Summary* node
    ) except -1 nogil:
        # Readies a summary for a search by `criterion`, until the summariser's next use.
        if self.problem.outputs != NULL:
            summarise_outputs(self, criterion, rows, node)
        elif criterion == CHI_SQUARE:
            if node.n_classes_present > 2:
                self.count_classes(rows)
                weigh_for_chi_square(self, node, self.per_class)
        elif criterion != node.criterion:
            summarise_part(self, criterion, rows, node.frame, node)
        node.place, node.min_error_gain, node.error_score, node.row_weight = place, 0, 0, 1
        if rows.weights != NULL and self.problem.max_levels > 2:
            node.row_weight = typical_weight(rows, node.weight)
        return 0

    cdef int select_output(self, Rows* rows, intp output) except -1 nogil:
        # Makes that output the rows' targets.
        cdef intp i
        if self.problem.outputs != NULL:
            self.reserve(&self.one_output, rows.count * sizeof(double))
            for i in range(rows.count):
                self.one_output[i] = output_of(self.problem, rows.targets[i], output)
            rows.targets = self.one_output
        return 0

    cdef intp count_classes(self, Rows rows) noexcept nogil:
        # In time that follows the rows, however many classes the whole fit has.
        cdef intp n_classes = self.problem.n_classes, present = 0, i, label
        cdef Sum* sums = self.class_sums
        cdef Sum weight = Sum(0, 0)
        cdef double* class_weights = self.record + CLASSES
        cdef bint is_sparse = 8 * rows.count < n_classes
        cdef double heaviest = 0
        if n_classes == 2 and rows.weights == NULL:
            sums[1].rounded = count_ones(rows.targets, rows.count)
            sums[0].rounded = rows.count - sums[1].rounded
        else:
            for i in range(rows.count):
                label = <intp> rows.targets[i]
                if is_sparse:
                    self.labels[present] = label
                    present += sums[label].rounded == 0
                add(&sums[label], weight_of(rows.weights, rows.ids[i]))
        if is_sparse:
            sort_indices(self.labels, present)
        else:
            for label in range(n_classes):
                self.labels[present] = label
                present += sums[label].rounded != 0

        for i in range(present):
            class_weights[i] = result(sums[self.labels[i]])
            sums[self.labels[i]] = Sum(0, 0)
            add(&weight, class_weights[i])
            heaviest = larger(class_weights[i], heaviest)
        if rows.weights != NULL:
            # Classes level but for rounding are made level, so scaling weights flips no label.
            for i in range(present):
                if class_weights[i] >= heaviest * (1 - tie_width() / 256):
                    class_weights[i] = heaviest
        self.record[COUNT], self.record[WEIGHT] = rows.count, result(weight)
        return present
