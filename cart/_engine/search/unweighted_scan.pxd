# A faster scan of all the rows of a small node, for unweighted rows under squared error or Gini.
#
# There a gain is the square of the left side's centred sum, times a factor of the side's size, so
# one sweep is enough. The sums are integers, which add in one cycle and have more digits than the
# floats that they come from.

from libc.math cimport NAN, sqrt
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from cart._engine.criteria.criterion cimport NodeStatistics, deviation
from cart._engine.data.sorting cimport index_of, rank_of
from cart._engine.node.context cimport FitWorker, Rows
from cart._engine.search.best_split cimport BestSplit, offer
from cart._utils.common cimport intp, larger, rarely

cdef enum UnweightedKind:
    NOT_APPLICABLE, ONE_SUM, MANY_CLASSES

cdef struct UnweightedScan:
    UnweightedKind kind
    # For each id: the row's centred target, or its class's size in the upper half and its label.
    int64_t* terms
    double* gain_per_square  # Indexed by how many rows go left.
    double* reciprocals
    intp n_reciprocals
    uint32_t* class_counts  # All zero between uses.
    intp n_classes
    uint64_t squared_counts


cdef inline int prepare_unweighted_scan(
    UnweightedScan* scan, FitWorker owner, const NodeStatistics* node, Rows rows, intp n_ids
) except -1 nogil:
    # Sets `kind` for this node. Its ids are below `n_ids`, and `owner` holds the buffers.
    cdef intp count = rows.count, min_rows = owner.config.min_samples_leaf, i
    scan.kind, scan.n_classes = NOT_APPLICABLE, owner.config.n_classes
    if rows.weights != NULL or owner.config.outputs != NULL or not node.criterion.is_variance:
        return 0
    if not scan.n_classes or node.n_classes_present == 2:
        scan.kind = ONE_SUM
    elif n_ids < 1 << 16:
        scan.kind = MANY_CLASSES
    else:
        return 0
    if n_ids >= scan.n_reciprocals:
        owner.reserve_zeroed(&scan.class_counts, scan.n_classes * sizeof(uint32_t))
        owner.reserve(&scan.terms, n_ids * sizeof(int64_t))
        owner.reserve(&scan.gain_per_square, (n_ids + 1) * sizeof(double))
        owner.reserve(&scan.reciprocals, (n_ids + 1) * sizeof(double))
        for i in range(scan.n_reciprocals, n_ids + 1):
            scan.reciprocals[i] = 1.0 / i
        scan.n_reciprocals = n_ids + 1

    cdef double factor = set_terms(scan, node, rows)
    cdef double* gain_per_square = scan.gain_per_square
    cdef const double* reciprocals = scan.reciprocals
    for i in range(min_rows, count - min_rows + 1):
        gain_per_square[i] = factor * (reciprocals[i] + reciprocals[count - i])
    for i in range(min_rows):
        gain_per_square[i] = gain_per_square[count - i] = NAN  # A NaN gain never wins.
    return 0


cdef inline double set_terms(
    UnweightedScan* scan, const NodeStatistics* node, Rows rows
) noexcept nogil:
    # Returns the gain for each unit of the square of their sum.
    cdef int64_t* terms = scan.terms
    cdef uint32_t* counts = scan.class_counts
    cdef intp count = rows.count, n_majority, label, i
    cdef double mean, unit
    if not scan.n_classes:
        mean, unit = node.total / count, 4e18 / sqrt(node.loss * count)
        for i in range(count):
            terms[rows.ids[i]] = <int64_t> (
                (deviation(node.scaling, rows.targets[i]) - mean) * unit
            )
        return 1 / (unit * unit)
    if scan.kind == ONE_SUM:  # Gini on two classes is twice the squared error of a 0/1 target.
        n_majority = <intp> (larger(node.mean, 1 - node.mean) * count + 0.5)
        for i in range(count):
            terms[rows.ids[i]] = count * (<intp> rows.targets[i] == node.majority) - n_majority
        return 2.0 / (count * count)
    scan.squared_counts = 0
    for i in range(count):
        counts[<intp> rows.targets[i]] += 1
    for i in range(count):
        label = <intp> rows.targets[i]
        terms[rows.ids[i]] = <int64_t> counts[label] << 32 | label
        scan.squared_counts += counts[label]
    for i in range(count):
        counts[<intp> rows.targets[i]] = 0
    return 1.0 / (count * count)


cdef inline bint offer_if_distinct(
    BestSplit* best, const uint32_t* entries, intp position, double gain, bint missing_left
) noexcept nogil:
    return rank_of(entries[position - 1]) != rank_of(entries[position]) and offer(
        best, gain, position, missing_left
    )


cdef inline bint scan_sums(
    const UnweightedScan* scan, bint has_missing, const uint32_t* entries, intp n_present,
    intp count, BestSplit* best,
) noexcept nogil:
    # Returns whether it found a new best split. The terms sum to zero, so one side's sum is enough.
    cdef const int64_t* terms = scan.terms
    cdef const double* gain_per_square = scan.gain_per_square
    cdef intp n_missing = count - n_present, k
    cdef int64_t total = 0, missing_total = 0
    cdef double highest = best.highest, gain
    cdef bint found = False
    for k in range(n_present, count):
        missing_total += terms[index_of(entries[k])]
    for k in range(1, n_present + has_missing):
        total += terms[index_of(entries[k - 1])]
        gain = <double> total
        gain = gain * gain * gain_per_square[k]
        if rarely(gain > highest):
            found |= offer_if_distinct(best, entries, k, gain, False)
            highest = best.highest
        if has_missing:
            gain = <double> (total + missing_total)
            gain = gain * gain * gain_per_square[k + n_missing]
            if rarely(gain > highest):
                found |= offer_if_distinct(best, entries, k, gain, True)
                highest = best.highest
    return found


cdef inline bint scan_classes(
    const UnweightedScan* scan, const uint32_t* entries, intp count, BestSplit* best
) noexcept nogil:
    # The same for a column with no missing values. If c of a class's t rows are among the k on the
    # left, the square is the sum over classes of (n c - k t) ** 2. Its terms may wrap around, but
    # it fits in 63 bits as long as ids fit in 16.
    cdef const int64_t* terms = scan.terms
    cdef const double* gain_per_square = scan.gain_per_square
    cdef uint32_t* counts = scan.class_counts
    cdef uint64_t n = count, cc = 0, ct = 0, tt = scan.squared_counts, term, k
    cdef double highest = best.highest, gain
    cdef bint found = False
    for k in range(1, n):
        term = terms[index_of(entries[k - 1])]
        cc += 2 * counts[<uint32_t> term] + 1
        ct += term >> 32
        counts[<uint32_t> term] += 1
        gain = <int64_t> (n * n * cc - k * (2 * n * ct - k * tt)) * gain_per_square[k]
        if rarely(gain > highest):
            found |= offer_if_distinct(best, entries, k, gain, False)
            highest = best.highest
    if scan.n_classes <= 16 * count:
        memset(counts, 0, scan.n_classes * sizeof(uint32_t))
    else:
        for k in range(n):
            counts[<uint32_t> terms[index_of(entries[k])]] = 0
    return found
