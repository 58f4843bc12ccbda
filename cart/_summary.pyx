"""A node's weight, loss and prediction, from its rows."""

from libc.math cimport INFINITY, fabs, frexp, ldexp, log
from libc.stdlib cimport qsort

from cart._common cimport larger, smaller
from cart._impurity cimport CLASSES, COUNT, WEIGHT, open_side, score
from cart._problem cimport deviation, tie_width, weight_of

cdef enum:
    # A frame serves while the squares about its centre are at most this many times the loss.
    MAX_SQUARES_PER_LOSS = 8
    # Each round gains some fifty bits on the mean, and float64 spans about two thousand.
    MAX_RECENTRINGS = 48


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


cdef inline void sum_deviations(
    Rows rows, Summary* node, double* lowest, double* highest
) noexcept nogil:
    cdef Sum weight = Sum(0, 0), total = Sum(0, 0), squares = Sum(0, 0)
    cdef double low = INFINITY, high = -INFINITY, offset, weighted
    cdef Frame frame = node.frame
    cdef intp i
    for i in range(rows.count):
        low, high = smaller(low, rows.targets[i]), larger(high, rows.targets[i])
        offset = weighted = deviation(frame, rows.targets[i])
        if rows.weights != NULL:
            add(&weight, rows.weights[rows.ids[i]])
            weighted *= rows.weights[rows.ids[i]]
        add(&total, weighted)
        add(&squares, weighted * offset)
    node.weight = rows.count if rows.weights == NULL else result(weight)
    node.total, node.squares = result(total), result(squares)
    node.score = node.total * (node.total / node.weight)
    node.loss = node.squares - node.score
    lowest[0], highest[0] = low, high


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


cdef void summarise_numbers(Rows rows, Summary* node) noexcept nogil:
    cdef double low, high, largest, centre
    sum_deviations(rows, node, &low, &high)
    node.is_pure = low == high
    if node.is_pure:
        node.loss = 0
        node.value = low + 0.0
        return
    largest = larger(fabs(low), fabs(high))
    if largest * node.frame.scale < 1e-12:
        node.frame = frame_for(largest)
        sum_deviations(rows, node, &low, &high)
    for _ in range(MAX_RECENTRINGS):
        if node.squares <= MAX_SQUARES_PER_LOSS * node.loss:
            break
        node.frame.centre = target_nearest_mean(rows, node) * node.frame.scale
        sum_deviations(rows, node, &low, &high)
    centre = (node.frame.centre + node.total / node.weight) / node.frame.scale
    node.value = smaller(larger(centre, low), high)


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
    node.score = node.loss = 0
    if not node.is_pure:
        node.score = score(
            problem.criterion, node, open_side(problem.criterion, node, summariser.record, present)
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


cdef class Summariser(Workspace):
    cdef int attach(self, const Problem* problem) except -1:
        self.problem = problem
        self.reserve_zeroed(&self.class_sums, problem.n_classes * sizeof(Sum))
        self.reserve(&self.labels, (problem.n_classes + 1) * sizeof(uint32_t))
        return self.reserve(&self.record, problem.record_width * sizeof(double))

    cdef void summarise(self, Rows rows, Frame parent, Summary* node) noexcept nogil:
        # Keeps the parent's frame while it is precise enough: histograms are tied to it.
        node.count = rows.count
        node.frame = parent
        if self.problem.n_classes:
            summarise_classes(self, rows, node)
        else:
            summarise_numbers(rows, node)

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
