"""The best way to divide a categorical column's groups in two.

If some order of the groups is known to contain the best split, only its splits are tried. Otherwise
every subset is tried, up to MAX_EXHAUSTIVE categories. With more, the search tries a good order,
and each category against the rest.
"""

from libc.math cimport INFINITY, NAN, sqrt
from libc.string cimport memset

from cart._engine.criteria.criterion cimport COUNT, NodeStatistics, add_records
from cart._engine.node.constraints cimport (
    are_large_enough,
    constraints_for,
    is_allowed,
    leave_out_missing,
)
from cart._engine.node.context cimport CATEGORY_COUNT_DRAW, random_bits
from cart._engine.node.records cimport score_record, statistics_of
from cart._engine.search.best_split cimport offer, reset_best, set_split
from cart._engine.search.categorical.medians cimport ONE_VS_REST, ORDERED, SUBSETS
from cart._engine.search.categorical.order cimport has_optimal_order, order_groups
from cart._engine.search.categorical.statistics cimport record_of
from cart._engine.search.scan cimport Scanner
from cart._tree cimport LEFT, RIGHT, UNDECIDED
from cart._utils.common cimport larger
from cart._utils.thread_pool cimport poll

cdef enum:
    MAX_EXHAUSTIVE = 12


cdef class CategoricalSearch(CategoryStatistics):
    def __cinit__(self, context, calculator, Scanner scanner):
        cdef intp size = self.config.max_categories + 3
        self.sorter = scanner.sorter
        if scanner.medians is not None:
            self.medians = CategoryMedians(context, scanner.medians)
        self.reserve(&self.group_sides, size)
        self.reserve(&self.category_sides, size)
        memset(self.category_sides, UNDECIDED, size)

    cdef double search(self, double cutoff) except? -1 nogil:
        # Returns the best gain of the loaded groups, less the penalty. If that is below `cutoff`,
        # it may return any number that is.
        cdef bint has_few = self.n_categories <= MAX_EXHAUSTIVE
        cdef bint is_optimal = has_optimal_order(self)
        cdef const double* missing = record_of(self, self.n_categories)
        if self.n_groups < 2 or not record_of(self, 0)[COUNT] or not record_of(self, 1)[COUNT]:
            return -INFINITY
        reset_best(&self.best, &self.node)
        self.constraints = constraints_for(self.config, &self.node, self.column)
        self.blocked_gain = -INFINITY
        if self.medians is not None:
            self.constraints.base = self.medians.store_medians(self)
        elif self.n_groups == self.n_categories and missing[COUNT]:
            leave_out_missing(
                &self.constraints, &self.own_config, &self.node,
                sum_from_the_right(self, NULL, self.n_categories), missing,
            )
            if self.constraints.base == -INFINITY:
                return -INFINITY
        set_penalties(self)
        cutoff += self.penalty

        if self.n_groups == 2:
            try_subsets(self)
        elif upper_bound(self) < cutoff:
            return -INFINITY
        elif self.config.one_vs_rest:
            try_one_vs_rest(self)
        elif self.config.random_splits:
            try_ordered(self)
        else:
            if is_optimal or not has_few:
                try_ordered(self)
            if not is_optimal or self.blocked_gain > larger(
                self.best.highest + self.best.tolerance, cutoff - self.best.tolerance
            ):
                if has_few:
                    try_subsets(self)
                else:
                    try_one_vs_rest(self)
        return self.best.highest - self.penalty

    cdef int offer_threshold(self, const Split* split, BestSplit* best) except -1 nogil:
        # Offers a random threshold, whose two sides are the loaded groups.
        if offer(best, self.search(best.highest), 0, split.missing_left):
            set_split(
                &best.split, split.column, split.threshold, split.saw_missing, split.missing_alone
            )
        return 0

    cdef int keep_best(self, Split* split) except -1 nogil:
        # Completes `split` from the last search. The first category goes left, or the lone one.
        cdef intp n_left = 0, missing = self.n_categories, group
        cdef int flip = self.group_sides[0]
        for group in range(self.n_categories):
            n_left += self.group_sides[group] == LEFT
        if self.config.one_vs_rest and n_left == 1:
            flip = 0
        split.missing_left = self.n_groups > missing and self.group_sides[missing] == flip
        split.penalty = self.penalty
        return self.keep_sides(split, flip)

    cdef int keep_sides(self, Split* split, int flip) except -1 nogil:
        # Completes `split` from `group_sides`, with the sides swapped if `flip` is 1.
        cdef intp first = self.n_placements, count = self.n_categories, group
        self.reserve(&self.placements, (first + count) * sizeof(Placement))
        for group in range(count):
            self.placements[first + group] = Placement(
                self.categories[group], self.group_sides[group] ^ flip
            )
        set_split(split, self.column, NAN, record_of(self, count)[COUNT] > 0, False)
        split.first_category, split.n_categories, self.n_placements = first, count, first + count
        return 0

    cdef const uint8_t* table_of(self, const Split* split) noexcept nogil:
        # Returns the side of each category under a kept split. It is valid until the next call.
        cdef intp i
        clear_table(self)
        self.table_first = split.first_category
        self.table_end = split.first_category + split.n_categories
        for i in range(self.table_first, self.table_end):
            self.category_sides[self.placements[i].category] = self.placements[i].side
        return self.category_sides

    cdef void forget_splits(self) noexcept nogil:
        clear_table(self)
        self.n_placements = self.table_first = self.table_end = 0


cdef inline void clear_table(CategoricalSearch self) noexcept nogil:
    cdef intp i
    for i in range(self.table_first, self.table_end):
        self.category_sides[self.placements[i].category] = UNDECIDED


cdef inline double score_of(CategoricalSearch self, const double* record) noexcept nogil:
    return score_record(self.node.criterion, &self.own_config, &self.node, record)


cdef inline int try_split(
    CategoricalSearch self, intp number, const double* left, const double* right
) except -1 nogil:
    # Returns whether the split is the new best. `number` identifies it in its Family.
    cdef double gain = -self.constraints.base
    if self.medians is not None:
        gain += self.medians.scores[number]
    else:
        gain += score_of(self, left) + score_of(self, right)
    poll(self, self.own_config.record_width)
    if gain == -INFINITY or not are_large_enough(self.config, left, right):
        self.blocked_gain = larger(gain, self.blocked_gain)
        if gain == -INFINITY or self.constraints.min_primary_gain:
            self.blocked_gain = INFINITY
        return False
    return (
        gain > self.best.highest
        and is_allowed(&self.constraints, &self.own_config, &self.node, left, right)
        and offer(&self.best, gain, number, False)
    )


cdef double* sum_from_the_right(
    CategoricalSearch self, const uint32_t* order, intp count
) except NULL nogil:
    # Returns, for each group, the record of it and those after it. `sums` starts with three empty
    # records for the caller to use.
    cdef intp width = self.own_config.record_width, k
    self.reserve(&self.sums, (count + 4) * width * sizeof(double))
    cdef double* after = self.sums + 3 * width
    memset(self.sums, 0, 3 * width * sizeof(double))
    memset(after + count * width, 0, width * sizeof(double))
    for k in range(count - 1, -1, -1):
        add_records(
            after + k * width, after + (k + 1) * width,
            record_of(self, k if order == NULL else <intp> order[k]), width,
        )
    return after


cdef inline intp draw_below(CategoricalSearch self, intp end) noexcept nogil:
    return random_bits(self.node.seed, CATEGORY_COUNT_DRAW, self.column) % end


cdef int try_ordered(CategoricalSearch self) except -1 nogil:
    cdef intp width = self.own_config.record_width, count = self.n_groups, k
    cdef intp drawn = 1 + draw_below(self, count - 1) if self.config.random_splits else 0
    cdef bint found = False
    order_groups(self)
    cdef const double* after = sum_from_the_right(self, self.order, count)
    if self.medians is not None:
        self.medians.score_family(self, ORDERED, self.order)
    for k in range(1, count):
        add_records(self.sums, self.sums, record_of(self, self.order[k - 1]), width)
        if not drawn or k == drawn:
            found |= try_split(self, k, self.sums, after + k * width)
    if found:
        for k in range(count):
            self.group_sides[self.order[k]] = k >= self.best.split.position
    return 0


cdef int try_one_vs_rest(CategoricalSearch self) except -1 nogil:
    cdef intp width = self.own_config.record_width, first = 0, end = self.n_groups, group
    cdef const double* after = sum_from_the_right(self, NULL, self.n_categories)
    cdef const double* missing = record_of(self, self.n_categories)
    cdef double* before = self.sums
    cdef double* rest = before + width
    cdef double* joined = rest + width
    cdef bint found = False
    if self.medians is not None:
        self.medians.score_family(self, ONE_VS_REST, NULL)
    if self.config.random_splits:
        first = draw_below(self, self.n_groups)
        end = first + 1
    for group in range(min(end, self.n_categories)):
        add_records(rest, before, after + (group + 1) * width, width)
        add_records(before, before, record_of(self, group), width)
        if group < first:
            continue
        if self.n_groups == self.n_categories:
            found |= try_split(self, 2 * group, record_of(self, group), rest)
            continue
        add_records(joined, rest, missing, width)
        found |= try_split(self, 2 * group, record_of(self, group), joined)
        add_records(joined, record_of(self, group), missing, width)
        found |= try_split(self, 2 * group + 1, joined, rest)
    if end > self.n_categories:
        found |= try_split(self, 2 * self.n_categories, after, missing)
    if found:
        memset(self.group_sides, RIGHT, self.n_groups)
        self.group_sides[self.best.split.position // 2] = LEFT
        if self.best.split.position & 1:
            self.group_sides[self.n_categories] = LEFT
    return 0


cdef void sum_subsets(CategoricalSearch self, intp first, intp count, double* sums) noexcept nogil:
    cdef intp width = self.own_config.record_width, group, subset
    memset(sums, 0, width * sizeof(double))
    for group in range(count):
        for subset in range(1 << group):
            add_records(
                sums + ((1 << group) + subset) * width, sums + subset * width,
                record_of(self, first + group), width,
            )


cdef int try_subsets(CategoricalSearch self) except -1 nogil:
    # A subset's record is the sum of those of its low and high groups. The last group stays right.
    cdef intp width = self.own_config.record_width, count = self.n_groups, n_low = count // 2
    cdef intp everything = (1 << count) - 1, low_bits = (1 << n_low) - 1, subset, side, bits, group
    self.reserve(&self.sums, (2 + (1 << n_low) + (1 << count - n_low)) * width * sizeof(double))
    cdef double* lows = self.sums + 2 * width
    cdef double* highs = lows + (width << n_low)
    cdef bint found = False
    sum_subsets(self, 0, n_low, lows)
    sum_subsets(self, n_low, count - n_low, highs)
    if self.medians is not None:
        self.medians.score_family(self, SUBSETS, NULL)
    for subset in range(1, 1 << count - 1):
        for side in range(2):
            bits = everything - subset if side else subset
            add_records(
                self.sums + side * width, lows + (bits & low_bits) * width,
                highs + (bits >> n_low) * width, width,
            )
        found |= try_split(self, subset, self.sums, self.sums + width)
    if found:
        for group in range(count):
            self.group_sides[group] = not self.best.split.position >> group & 1
    return 0


cdef void set_penalties(CategoricalSearch self) noexcept nogil:
    # A penalty is about what the best subset would gain by chance. docs/data.md has the formulas.
    cdef const NodeStatistics* node = &self.node
    cdef const NodeStatistics* own
    cdef intp n_free = max(self.n_categories - 2, 0), output
    cdef double per_category = 0, least, errors
    self.penalty = self.primary_penalty = 0
    if self.config.one_vs_rest or self.config.random_splits or not n_free:
        return
    for output in range(self.config.n_outputs):
        own = statistics_of(self.config, node, output)
        least = 0
        if own.output_factor and own.criterion.chance_gain != NULL:
            least = own.criterion.chance_gain(own)
        per_category += own.output_factor * larger(own.loss / own.weight, least)
    self.penalty = self.config.categorical_penalty * (n_free * node.typical_weight * per_category)
    if not self.config.criterion.breaks_ties_by_gini:
        return
    # The errors that a split saves by chance grow as a standard deviation does.
    errors = -node.primary_score if node.criterion == self.config.gini else node.loss
    self.primary_penalty = self.config.categorical_penalty * sqrt(errors) * sqrt(
        n_free * node.typical_weight * (1 - errors / node.weight)
    )
    if node.criterion != self.config.gini:
        self.penalty = self.primary_penalty
    elif self.constraints.min_primary_gain:
        self.constraints.min_primary_gain += self.primary_penalty


cdef double upper_bound(CategoricalSearch self) noexcept nogil:
    # With a concave impurity, no split gains more than giving each group its own leaf.
    cdef double gain = 16 * self.best.tolerance - self.constraints.base
    cdef intp group
    if not self.node.criterion.is_concave:
        return INFINITY
    for group in range(self.n_groups):
        gain += score_of(self, record_of(self, group))
    return INFINITY if gain == -INFINITY else gain
