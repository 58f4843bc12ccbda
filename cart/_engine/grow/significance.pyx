"""Whether a split is significant, after Bonferroni's adjustment for all that were tried."""

from libc.math cimport INFINITY, M_PI, erfc, exp, fabs, log, log1p, sqrt
from libc.string cimport memset

from cart._input.table cimport read_rows
from cart._utils.common cimport larger, smaller
from cart._engine.search.categorical.levels cimport UNSETTLED
from cart._engine.criteria.problem cimport LEARN, weight_of
from cart._engine.grow.sides cimport Neighbours, find_sides
from cart._engine.data.sorting cimport rank_of


cdef inline double add_logs(double first, double second) noexcept nogil:
    if smaller(first, second) == -INFINITY:
        return larger(first, second)
    return larger(first, second) + log1p(exp(-fabs(first - second)))


cdef double log_tail(double statistic, intp freedom) noexcept nogil:
    # Of the chi-square distribution, as a finite sum. Logs, because subsets are very many.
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


cdef double log_p_value(const double* table, intp n_classes, double n_rows) noexcept nogil:
    # Pearson's statistic overstates a side with a few rows of a rare class, where the likelihood
    # ratio does not. The smaller of the two is tested.
    cdef double sides[2]
    cdef double pearson = 0, ratio = 0, share, expected, observed
    cdef intp present = 0, label, side
    sides[0] = sides[1] = 0
    for label in range(2 * n_classes):
        sides[label // n_classes] += table[label]
    cdef double total = sides[0] + sides[1]
    for label in range(n_classes):
        share = (table[label] + table[n_classes + label]) / total
        present += share > 0
        for side in range(2):
            expected, observed = (
                share * (sides[side] / total), table[side * n_classes + label] / total
            )
            if expected > 0:
                pearson += (observed - expected) * (observed - expected) / expected
                ratio += 2 * observed * log(observed / expected) if observed else 0
    return log_tail(n_rows * smaller(pearson, ratio), present - 1) if present > 1 else 0


cdef double log_splits(Significance self, Rows rows, intp column) except? -1 nogil:
    cdef const Problem* problem = self.splitter.problem
    self.reserve(&self.values, rows.count * sizeof(double))
    read_rows(&problem.columns[column], rows.ids, rows.count, self.values)
    cdef intp present = self.splitter.sorter.sort(self.values, rows.count), distinct = 0, i
    cdef bint has_missing = 0 < present < rows.count and problem.gaps == LEARN
    for i in range(present):
        distinct += <intp> rank_of(self.splitter.sorter.entries[i]) == i
    return log_count(problem, column, distinct, has_missing)


cdef double log_count(
    const Problem* problem, intp column, double distinct, bint has_missing
) noexcept nogil:
    # Of the splits of a column with so many distinct values.
    if distinct + has_missing < 2:
        return -INFINITY
    if not problem.columns[column].n_categories:
        return log((distinct - 1) * (1 + has_missing) + has_missing)
    if problem.one_vs_rest and distinct > 2:
        return log(distinct * (1 + has_missing) + has_missing)
    cdef double subsets = (distinct + has_missing - 1) * log(2.0)
    return subsets + log1p(-exp(-subsets))


cdef class Significance(Workspace):
    def __cinit__(self, Splitter splitter):
        self.splitter = splitter

    cdef int passes(self, const Summary* node, Rows rows, const Split* split) except -1 nogil:
        cdef const Problem* problem = self.splitter.problem
        cdef intp n_classes = problem.n_classes, i
        cdef Neighbours neighbours = Neighbours(0, 0)
        cdef double total = 0, squares = 0, weight, most = -INFINITY, tried = -INFINITY
        cdef const uint8_t* level_sides = NULL
        self.reserve(&self.sides, rows.count)
        self.reserve(&self.table, 2 * n_classes * sizeof(double))
        if split.n_categories:
            self.splitter.levels.spread(split, True)
            level_sides = self.splitter.levels.level_sides
        find_sides(
            &problem.columns[split.column], split, level_sides,
            (not split.missing_left) if problem.gaps == LEARN else UNSETTLED,
            rows.ids, rows.count, self.sides, &neighbours,
        )
        if split.n_categories:
            self.splitter.levels.spread(split, False)
        memset(self.table, 0, 2 * n_classes * sizeof(double))
        for i in range(rows.count):
            if self.sides[i] != UNSETTLED:
                weight = weight_of(rows.weights, rows.ids[i]) * node.per_weight
                self.table[self.sides[i] * n_classes + <intp> rows.targets[i]] += weight
                total, squares = total + weight, squares + weight * weight

        # Counting the splits means sorting, so it is done only while the answer is in doubt.
        cdef double allowed = log(problem.max_p_value) - log_p_value(
            self.table, n_classes, total * total / squares
        )
        for i in range(problem.n_columns):
            most = add_logs(
                most, larger(log(2.0 * rows.count), problem.columns[i].n_categories * log(2.0))
            )
        if most <= allowed:
            return True
        for i in range(problem.n_columns):
            tried = add_logs(tried, log_splits(self, rows, i))
            if tried > allowed:
                return False
        return True
