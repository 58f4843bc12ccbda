"""`scan` of a whole small node of unweighted rows, in one sweep and in integers.

Under squared error and Gini, a gain is the square of the left side's centred sum, times a factor
of its size. Integers add in one cycle, and have more digits than the floats they come from.
"""

from libc.math cimport NAN, sqrt
from libc.string cimport memset

from cart._utils.common cimport larger, rarely
from cart._engine.search.contest cimport offer
from cart._engine.criteria.problem cimport GINI, SQUARED_ERROR, deviation
from cart._engine.data.sorting cimport index_of, rank_of


cdef inline bint offer_even(
    Contest* contest, const uint32_t* entries, intp position, double gain, bint missing_left
) noexcept nogil:
    return rank_of(entries[position - 1]) != rank_of(entries[position]) and offer(
        contest, gain, position, missing_left
    )


cdef inline bint scan_sums(
    bint has_missing, EvenScanner scanner, const uint32_t* entries, intp n_present, intp count,
    Contest* contest,
) noexcept nogil:
    # The steps sum to zero, so the right sum is minus the left.
    cdef const int64_t* steps = scanner.steps
    cdef const double* gain_per_square = scanner.gain_per_square
    cdef intp n_missing = count - n_present, k
    cdef int64_t total = 0, missing_total = 0
    cdef double top = contest.top, gain
    cdef bint leads = False
    for k in range(n_present, count):
        missing_total += steps[index_of(entries[k])]
    for k in range(1, n_present + has_missing):
        total += steps[index_of(entries[k - 1])]
        gain = <double> total
        gain = gain * gain * gain_per_square[k]
        if rarely(gain > top):
            leads |= offer_even(contest, entries, k, gain, False)
            top = contest.top
        if has_missing:
            gain = <double> (total + missing_total)
            gain = gain * gain * gain_per_square[k + n_missing]
            if rarely(gain > top):
                leads |= offer_even(contest, entries, k, gain, True)
                top = contest.top
    return leads


cdef bint scan_classes(
    EvenScanner scanner, const uint32_t* entries, intp count, Contest* contest
) noexcept nogil:
    # With c of a class's t rows among the k on the left, the square is the sum of (n c - k t) ** 2.
    # Its terms may wrap around, but it fits in 63 bits while ids fit in 16.
    cdef const int64_t* steps = scanner.steps
    cdef const double* gain_per_square = scanner.gain_per_square
    cdef uint32_t* counts = scanner.class_counts
    cdef uint64_t n = count, cc = 0, ct = 0, tt = scanner.squared_counts, step, k
    cdef double top = contest.top, gain
    cdef bint leads = False
    for k in range(1, n):
        step = steps[index_of(entries[k - 1])]
        cc += 2 * counts[<uint32_t> step] + 1
        ct += step >> 32
        counts[<uint32_t> step] += 1
        gain = <int64_t> (n * n * cc - k * (2 * n * ct - k * tt)) * gain_per_square[k]
        if rarely(gain > top):
            leads |= offer_even(contest, entries, k, gain, False)
            top = contest.top
    if scanner.problem.n_classes <= 16 * count:
        memset(counts, 0, scanner.problem.n_classes * sizeof(uint32_t))
    else:
        for k in range(n):
            counts[<uint32_t> steps[index_of(entries[k])]] = 0
    return leads


cdef bint scan_even(
    EvenScanner scanner, const uint32_t* entries, intp n_present, intp count, Contest* contest
) noexcept nogil:
    # Where `can_scan`. Returns whether a cut took the lead.
    if scanner.kind == MANY_CLASSES:
        return scan_classes(scanner, entries, count, contest)
    if n_present < count:
        return scan_sums(True, scanner, entries, n_present, count, contest)
    return scan_sums(False, scanner, entries, count, count, contest)


cdef inline double set_steps(EvenScanner self, const Summary* node, Rows rows) noexcept nogil:
    # Returns the gain for each unit of their square.
    cdef int64_t* steps = self.steps
    cdef uint32_t* counts = self.class_counts
    cdef intp count = rows.count, n_majority, label, i
    cdef double mean, unit
    if node.criterion == SQUARED_ERROR:
        mean, unit = node.total / count, 4e18 / sqrt(node.loss * count)
        for i in range(count):
            steps[rows.ids[i]] = <int64_t> ((deviation(node.frame, rows.targets[i]) - mean) * unit)
        return 1 / (unit * unit)
    if self.kind == ONE_SUM:  # Gini on two classes is twice the squared error of a 0/1 target.
        n_majority = <intp> (larger(node.mean, 1 - node.mean) * count + 0.5)
        for i in range(count):
            steps[rows.ids[i]] = count * (<intp> rows.targets[i] == node.majority) - n_majority
        return 2.0 / (count * count)
    self.squared_counts = 0
    for i in range(count):
        counts[<intp> rows.targets[i]] += 1
    for i in range(count):
        label = <intp> rows.targets[i]
        steps[rows.ids[i]] = <int64_t> counts[label] << 32 | label
        self.squared_counts += counts[label]
    for i in range(count):
        counts[<intp> rows.targets[i]] = 0
    return 1.0 / (count * count)


cdef class EvenScanner(Workspace):
    cdef int prepare(self, const Summary* node, Rows rows, intp n_ids) except -1 nogil:
        # Sets `kind`. The ids of the rows are below `n_ids`.
        cdef intp count = rows.count, min_rows = self.problem.min_leaf_rows, i
        self.kind = UNEVEN
        if rows.weights != NULL or self.problem.outputs != NULL:
            return 0
        if node.criterion == SQUARED_ERROR or (
            node.criterion == GINI and node.n_classes_present == 2
        ):
            self.kind = ONE_SUM
        elif node.criterion == GINI and n_ids < 1 << 16:
            self.kind = MANY_CLASSES
        else:
            return 0
        if n_ids >= self.n_reciprocals:
            self.reserve_zeroed(&self.class_counts, self.problem.n_classes * sizeof(uint32_t))
            self.reserve(&self.steps, n_ids * sizeof(int64_t))
            self.reserve(&self.gain_per_square, (n_ids + 1) * sizeof(double))
            self.reserve(&self.reciprocals, (n_ids + 1) * sizeof(double))
            for i in range(self.n_reciprocals, n_ids + 1):
                self.reciprocals[i] = 1.0 / i
            self.n_reciprocals = n_ids + 1

        cdef double factor = set_steps(self, node, rows)
        cdef double* gain_per_square = self.gain_per_square
        cdef const double* reciprocals = self.reciprocals
        for i in range(min_rows, count - min_rows + 1):
            gain_per_square[i] = factor * (reciprocals[i] + reciprocals[count - i])
        for i in range(min_rows):
            gain_per_square[i] = gain_per_square[count - i] = NAN  # Beats nothing.
        return 0
