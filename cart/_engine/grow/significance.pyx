"""The test of max_p_value, with Bonferroni's adjustment for all the splits that were tried."""

from libc.math cimport INFINITY, M_PI, erfc, exp, fabs, log, log1p, sqrt
from libc.string cimport memset

from cart._engine.criteria.criterion cimport weight_of
from cart._engine.data.sorting cimport rank_of
from cart._engine.node.context cimport LEARN, Config
from cart._engine.search.best_split cimport Neighbours, find_sides
from cart._input.table cimport read_rows
from cart._tree cimport UNDECIDED
from cart._utils.common cimport larger, smaller


cdef class SignificanceTest(FitWorker):
    def __cinit__(self, *arguments):
        self.sorter = Sorter(self.pool)
        self.reserve(&self.table, (2 * self.config.n_classes + 1) * sizeof(double))

    cdef int passes(
        self, const NodeStatistics* node, Rows rows, intp column, Rule rule
    ) except -1 nogil:
        cdef const Config* config = self.config
        cdef double most = -INFINITY, tried = -INFINITY
        cdef bint has_missing
        cdef intp n_distinct, i
        self.fill_table(rows, column, rule, node.inverse_weight)
        cdef double allowed = log(config.max_p_value) - log_p_value(self.table, config.n_classes)
        # Counting the splits means sorting, so it is done only while the answer is in doubt.
        for i in range(config.n_columns):
            most = add_logs(
                most, larger(log(2.0 * rows.count), config.columns[i].n_categories * log(2.0))
            )
        if most <= allowed or allowed < 0:
            return most <= allowed
        for i in range(config.n_columns):
            n_distinct = self.count_distinct(rows, i, &has_missing)
            has_missing = has_missing and n_distinct > 0 and config.missing == LEARN
            tried = add_logs(tried, log_count_splits(config, i, n_distinct, has_missing))
            if tried > allowed:
                return False
        return True

    cdef int fill_table(self, Rows rows, intp column, Rule rule, double scale) except -1 nogil:
        # Each weight is multiplied by `scale`, so that its square is in range.
        cdef intp n_classes = self.config.n_classes, i
        cdef Neighbours neighbours = Neighbours(0, 0)
        cdef double weight, squares = 0
        self.reserve(&self.sides, rows.count)
        find_sides(
            &self.config.columns[column], rule, rows.ids, rows.count, self.sides, &neighbours
        )
        memset(self.table, 0, 2 * n_classes * sizeof(double))
        for i in range(rows.count):
            if self.sides[i] != UNDECIDED:
                weight = weight_of(rows.weights, rows.ids[i]) * scale
                self.table[self.sides[i] * n_classes + <intp> rows.targets[i]] += weight
                squares += weight * weight
        self.table[2 * n_classes] = squares
        return 0

    cdef intp count_distinct(self, Rows rows, intp column, bint* has_missing) except -1 nogil:
        self.reserve(&self.values, rows.count * sizeof(double))
        read_rows(&self.config.columns[column], rows.ids, rows.count, self.values)
        cdef intp n_present = self.sorter.sort(self.values, rows.count), n_distinct = 0, i
        for i in range(n_present):
            n_distinct += <intp> rank_of(self.sorter.entries[i]) == i
        has_missing[0] = n_present < rows.count
        return n_distinct


cdef inline double add_logs(double first, double second) noexcept nogil:
    if smaller(first, second) == -INFINITY:
        return larger(first, second)
    return larger(first, second) + log1p(exp(-fabs(first - second)))


cdef double log_chi_square_tail(double statistic, intp freedom) noexcept nogil:
    # The tail is a finite sum. It is kept as a logarithm because there can be very many subsets.
    cdef double half = statistic / 2, total = -INFINITY, term = -half, power = 0
    if not half > 0:
        return 0
    if freedom & 1:
        total = log(erfc(sqrt(half))) if half < 600 else -half - log(M_PI * half) / 2
        term, power = term + log(4 * half / M_PI) / 2, 0.5
    for _ in range(freedom // 2):
        total = add_logs(total, term)
        power += 1
        term += log(half / power)
    return total


cdef double log_p_value(const double* table, intp n_classes) noexcept nogil:
    # Pearson's statistic overstates a side that has a few rows of a rare class, and the likelihood
    # ratio does not. The smaller of the two is tested.
    cdef double[2] sides = [0, 0]
    cdef double pearson = 0, ratio = 0, proportion, expected, observed
    cdef intp n_present = 0, label, side
    for label in range(2 * n_classes):
        sides[label // n_classes] += table[label]
    cdef double total = sides[0] + sides[1], effective_rows = total * total / table[2 * n_classes]
    for label in range(n_classes):
        proportion = (table[label] + table[n_classes + label]) / total
        n_present += proportion > 0
        for side in range(2):
            expected = proportion * (sides[side] / total)
            observed = table[side * n_classes + label] / total
            if expected > 0:
                pearson += (observed - expected) * (observed - expected) / expected
                ratio += 2 * observed * log(observed / expected) if observed else 0
    if n_present < 2:
        return 0
    return log_chi_square_tail(effective_rows * smaller(pearson, ratio), n_present - 1)


cdef double log_count_splits(
    const Config* config, intp column, double n_distinct, bint has_missing
) noexcept nogil:
    if n_distinct + has_missing < 2:
        return -INFINITY
    if not config.columns[column].n_categories:
        return log((n_distinct - 1) * (1 + has_missing) + has_missing)
    if config.one_vs_rest and n_distinct > 2:
        return log(n_distinct * (1 + has_missing) + has_missing)
    cdef double log_subsets = (n_distinct + has_missing - 1) * log(2.0)
    return log_subsets + log1p(-exp(-log_subsets))
