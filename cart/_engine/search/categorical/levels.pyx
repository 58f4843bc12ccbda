"""The best way to part a column's items in two.

Where an order of the items is known to hold the best split, its cuts are enough. Otherwise every
subset is tried, up to MAX_EXHAUSTED_LEVELS; past that, a good order and each level alone.
"""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint32_t
from libc.string cimport memset

from cart._utils.common cimport larger
from cart._engine.search.contest cimport offer, open_contest
from cart._engine.criteria.impurity cimport COUNT, SUM, WEIGHT, add_records, score_record
from cart._engine.search.categorical.level_order cimport has_optimal_order
from cart._engine.criteria.problem cimport (
    ABSOLUTE_ERROR,
    ENTROPY,
    ERROR_RATE,
    GINI,
    POISSON,
    Summary,
    part_of,
    CATEGORY_COUNT_DRAW,
    random_bits,
)
from cart._engine.criteria.terms cimport are_leaves, is_allowed, leave_out, leave_out_records, terms_for

cdef enum:
    MAX_EXHAUSTED_LEVELS = 12

# The splits tried. Each has a number, from which its sides can be worked out again.
cdef enum Family:
    ORDERED  # The first so many items of the order.
    ALONE  # Twice a level's item, plus one if the missing rows join it.
    SUBSETS  # A bit for each item.


cdef inline const double* record_of(LevelSearch self, intp item) noexcept nogil:
    return self.records + item * self.problem.record_width


cdef inline double score_of(LevelSearch self, const double* record) noexcept nogil:
    return score_record(self.node.criterion, &self.problem, &self.node, record)


cdef inline bint consider(
    LevelSearch self, intp number, const double* left, const double* right
) noexcept nogil:
    # Returns whether the split took the lead.
    cdef double gain = -self.terms.base
    if self.node.criterion == ABSOLUTE_ERROR:
        gain += self.median_scores[number]
    else:
        gain += score_of(self, left) + score_of(self, right)
    if gain == -INFINITY or not are_leaves(&self.problem, left, right):
        self.blocked_gain = larger(gain, self.blocked_gain)
        if gain == -INFINITY or self.terms.min_error_gain:
            self.blocked_gain = INFINITY
        return False
    return (
        gain > self.contest.top
        and is_allowed(&self.terms, &self.problem, &self.node, left, right)
        and offer(&self.contest, gain, number, False)
    )


cdef double group_output(LevelSearch self, intp output) except -1 nogil:
    # Returns what the output's scores count for.
    self.level_medians.group(output, self.row_items, self.row_ids, self.n_items)
    return part_of(&self.problem, &self.node, output).share


cdef int note_medians(LevelSearch self) except -1 nogil:
    # Stands each item's median in for its mean, and finds the score of the items together.
    cdef double present_score = 0, share
    cdef double* record
    cdef intp output, item
    for output in range(self.problem.n_outputs):
        share = group_output(self, output)
        for item in range(self.n_items):
            record = <double*> record_of(self, item) + output * self.problem.part_width
            record[SUM] = self.level_medians.median_of(item, record[WEIGHT]) * record[WEIGHT]
            self.level_medians.add(item)
        present_score += share * self.level_medians.medians.score()
    leave_out(&self.terms, &self.problem, &self.node, present_score, 0, 0)
    return 0


cdef void score_each_alone(LevelSearch self, double share, bint with_missing) noexcept nogil:
    cdef intp end = self.n_categories if with_missing else self.n_items, item
    cdef double* scores = self.median_scores + with_missing
    self.level_medians.open_side()
    if with_missing:
        self.level_medians.add(self.n_categories)
    for item in range(end):
        self.level_medians.add(item)
        scores[2 * item] += share * self.level_medians.medians.score()
        self.level_medians.remove(item)
    self.level_medians.open_side()
    for item in range(end):
        self.level_medians.add(item)
    for item in range(end):
        self.level_medians.remove(item)
        scores[2 * item] += share * self.level_medians.medians.score()
        self.level_medians.add(item)


cdef int score_medians(LevelSearch self, Family family) except -1 nogil:
    # Fills median_scores with the sum of the two sides' scores for each split.
    cdef intp count = self.n_items, size = 1 << count if family == SUBSETS else 2 * count
    cdef intp output, side, k
    cdef double share
    self.reserve(&self.median_scores, size * sizeof(double))
    memset(self.median_scores, 0, size * sizeof(double))
    for output in range(self.problem.n_outputs):
        share = group_output(self, output)
        if family == SUBSETS:
            self.level_medians.score_subsets(share, self.median_scores)
        for side in range(2 if family == ORDERED else 0):
            self.level_medians.open_side()
            for k in range(1, count):
                self.level_medians.add(self.order.order[count - k if side else k - 1])
                self.median_scores[count - k if side else k] += (
                    share * self.level_medians.medians.score()
                )
        for side in range(1 + count - self.n_categories if family == ALONE else 0):
            score_each_alone(self, share, side)
    for k in range(size // 2 if family == SUBSETS else 0):
        self.median_scores[k] += self.median_scores[size - 1 - k]
    return 0


cdef double* sum_from_the_right(
    LevelSearch self, const uint32_t* order, intp count
) except NULL nogil:
    # Returns the records of the items from each on. Three empty ones come first in `sums`.
    cdef intp width = self.problem.record_width, k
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


cdef int try_ordered(LevelSearch self) except -1 nogil:
    cdef intp width = self.problem.record_width, count = self.n_items, drawn = 0, k
    self.order.arrange(self)
    cdef const uint32_t* order = self.order.order
    cdef const double* after = sum_from_the_right(self, order, count)
    cdef bint leads = False
    if self.node.criterion == ABSOLUTE_ERROR:
        score_medians(self, ORDERED)
    if self.problem.cuts_at_random:
        drawn = 1 + random_bits(self.node.place.seed, CATEGORY_COUNT_DRAW, self.column) % (count - 1)
    for k in range(1, count):
        add_records(self.sums, self.sums, record_of(self, order[k - 1]), width)
        if not drawn or k == drawn:
            leads |= consider(self, k, self.sums, after + k * width)
    for k in range(count if leads else 0):
        self.item_sides[order[k]] = k >= self.contest.split.position
    return 0


cdef int try_alone(LevelSearch self) except -1 nogil:
    cdef intp width = self.problem.record_width, item, first = 0, end = self.n_items
    cdef const double* after = sum_from_the_right(self, NULL, self.n_categories)
    cdef const double* missing = record_of(self, self.n_categories)
    cdef double* before = self.sums
    cdef double* rest = before + width
    cdef double* joined = rest + width
    cdef bint leads = False
    if self.node.criterion == ABSOLUTE_ERROR:
        score_medians(self, ALONE)
    if self.problem.cuts_at_random:
        first = random_bits(self.node.place.seed, CATEGORY_COUNT_DRAW, self.column) % self.n_items
        end = first + 1
    for item in range(min(end, self.n_categories)):
        add_records(rest, before, after + (item + 1) * width, width)
        add_records(before, before, record_of(self, item), width)
        if item < first:
            continue
        if self.n_items == self.n_categories:
            leads |= consider(self, 2 * item, record_of(self, item), rest)
            continue
        add_records(joined, rest, missing, width)
        leads |= consider(self, 2 * item, record_of(self, item), joined)
        add_records(joined, record_of(self, item), missing, width)
        leads |= consider(self, 2 * item + 1, joined, rest)
    if end > self.n_categories:
        leads |= consider(self, 2 * self.n_categories, after, missing)
    if leads:
        memset(self.item_sides, RIGHT, self.n_items)
        self.item_sides[self.contest.split.position // 2] = LEFT
        if self.contest.split.position & 1:
            self.item_sides[self.n_categories] = LEFT
    return 0


cdef void sum_subsets(LevelSearch self, intp first, intp count, double* sums) noexcept nogil:
    cdef intp width = self.problem.record_width, item, subset
    memset(sums, 0, width * sizeof(double))
    for item in range(count):
        for subset in range(1 << item):
            add_records(
                sums + ((1 << item) + subset) * width, sums + subset * width,
                record_of(self, first + item), width,
            )


cdef int try_subsets(LevelSearch self) except -1 nogil:
    # A subset's record is the sum of those of its two halves. The last item stays right.
    cdef intp width = self.problem.record_width, count = self.n_items, n_low = count // 2
    cdef intp everything = (1 << count) - 1, low_bits = (1 << n_low) - 1, subset, side, bits
    self.reserve(&self.sums, (2 + (1 << n_low) + (1 << count - n_low)) * width * sizeof(double))
    cdef double* lows = self.sums + 2 * width
    cdef double* highs = lows + (width << n_low)
    cdef bint leads = False
    sum_subsets(self, 0, n_low, lows)
    sum_subsets(self, n_low, count - n_low, highs)
    if self.node.criterion == ABSOLUTE_ERROR:
        score_medians(self, SUBSETS)
    for subset in range(1, 1 << count - 1):
        for side in range(2):
            bits = everything - subset if side else subset
            add_records(
                self.sums + side * width, lows + (bits & low_bits) * width,
                highs + (bits >> n_low) * width, width,
            )
        leads |= consider(self, subset, self.sums, self.sums + width)
    for side in range(count if leads else 0):
        self.item_sides[side] = not self.contest.split.position >> side & 1
    return 0


cdef double noise_gain(LevelSearch self, intp free_levels) noexcept nogil:
    # About what a best subset would gain if the levels were noise; see docs/data.md.
    cdef const Summary* node = &self.node
    cdef const Summary* part
    cdef double impurity = 0, least
    cdef intp output
    for output in range(self.problem.n_outputs):
        part, least = part_of(&self.problem, node, output), 0
        if part.share and part.criterion == ENTROPY:
            least = 0.5
        elif part.share and part.criterion == POISSON:
            least = part.squares / part.weight / (2 * part.frame.centre)
        impurity += part.share * larger(part.loss / part.weight, least)
    return free_levels * node.row_weight * impurity


cdef void set_penalties(LevelSearch self) noexcept nogil:
    cdef const Summary* node = &self.node
    cdef intp free_levels = max(self.n_categories - 2, 0)
    self.penalty = self.error_penalty = 0
    if self.problem.one_vs_rest or self.problem.cuts_at_random or not free_levels:
        return
    self.penalty = self.problem.level_penalty * noise_gain(self, free_levels)
    # Errors saved by chance grow as a standard deviation does.
    cdef double errors = -node.error_score if node.criterion == GINI else node.loss
    if self.problem.criterion == ERROR_RATE:
        self.error_penalty = self.problem.level_penalty * sqrt(errors) * sqrt(
            free_levels * node.row_weight * (1 - errors / node.weight)
        )
    if node.criterion == ERROR_RATE:
        self.penalty = self.error_penalty
    elif self.terms.min_error_gain:
        self.terms.min_error_gain += self.error_penalty


cdef double best_conceivable(LevelSearch self) noexcept nogil:
    # The gain of giving each item a leaf of its own.
    cdef double gain = 16 * self.contest.tolerance - self.terms.base
    cdef intp item
    if self.node.criterion == ABSOLUTE_ERROR:
        return INFINITY
    for item in range(self.n_items):
        gain += score_of(self, record_of(self, item))
    return INFINITY if gain == -INFINITY else gain


cdef class LevelSearch(Items):
    cdef int attach(
        self, const Problem* problem, Sorter sorter, Summariser summariser, Medians medians
    ) except -1:
        cdef intp size = problem.max_levels + 3
        self.whole_problem, self.summariser = problem, summariser
        self.order, self.level_medians = LevelOrder(sorter), LevelMedians(medians)
        self.reserve(&self.levels, size * sizeof(uint32_t))
        self.reserve_zeroed(&self.slots, size * sizeof(uint32_t))
        self.reserve(&self.item_sides, size)
        self.reserve(&self.level_sides, size)
        memset(self.level_sides, UNSETTLED, size)
        return 0

    cdef double search(self, double bar) except? -1 nogil:
        # Returns the best gain less the penalty. Any figure under `bar` is as good as another.
        cdef bint has_few_levels = self.n_categories <= MAX_EXHAUSTED_LEVELS
        cdef bint is_optimal = has_optimal_order(self)
        if self.n_items < 2 or not record_of(self, 0)[COUNT] or not record_of(self, 1)[COUNT]:
            return -INFINITY
        open_contest(&self.contest, &self.node)
        self.terms, self.blocked_gain = terms_for(&self.problem, &self.node, self.column), -INFINITY
        if self.node.criterion == ABSOLUTE_ERROR:
            note_medians(self)
        elif self.n_items == self.n_categories and record_of(self, self.n_categories)[COUNT]:
            leave_out_records(
                &self.terms, &self.problem, &self.node,
                sum_from_the_right(self, NULL, self.n_categories), record_of(self, self.n_categories),
            )
            if self.terms.base == -INFINITY:
                return -INFINITY
        set_penalties(self)
        bar += self.penalty

        if self.n_items == 2:
            try_subsets(self)
        elif best_conceivable(self) < bar:
            return -INFINITY
        elif self.problem.one_vs_rest:
            try_alone(self)
        elif self.problem.cuts_at_random:
            try_ordered(self)
        else:
            if is_optimal or not has_few_levels:
                try_ordered(self)
            if not is_optimal or self.blocked_gain > larger(
                self.contest.top + self.contest.tolerance, bar - self.contest.tolerance
            ):
                if has_few_levels:
                    try_subsets(self)
                else:
                    try_alone(self)
        return self.contest.top - self.penalty

    cdef int offer_draw(self, Draw draw, Contest* contest) except -1 nogil:
        if offer(contest, self.search(contest.top), 0, draw.missing_left):
            contest.split.column, contest.split.limit = self.column, draw.limit
            contest.split.saw_missing = draw.saw_missing
            contest.split.missing_alone = draw.missing_alone
            contest.split.low_bin = contest.split.high_bin = -1
        return 0

    cdef int keep_split(self, Split* split) except -1 nogil:
        # Lists the levels of the best split found. The first goes left, or the one that is alone.
        cdef intp n_left = 0, item
        cdef int flip = self.item_sides[0]
        for item in range(self.n_categories):
            n_left += self.item_sides[item] == LEFT
        if self.problem.one_vs_rest and n_left == 1:
            flip = 0
        self.list_sides(split, flip)
        split.saw_missing = record_of(self, self.n_categories)[COUNT] > 0
        split.missing_left = self.n_items > self.n_categories and self.item_sides[self.n_categories] == flip
        split.missing_alone, split.penalty = False, self.penalty
        split.low_bin = split.high_bin = -1
        return 0

    cdef int list_sides(self, Split* split, int flip) except -1 nogil:
        cdef intp item
        self.reserve(&self.placements, (self.n_placements + self.n_categories) * sizeof(Placement))
        for item in range(self.n_categories):
            self.placements[self.n_placements + item] = Placement(
                self.levels[item], self.item_sides[item] ^ flip
            )
        split.first_level, split.n_categories = self.n_placements, self.n_categories
        self.n_placements += self.n_categories
        return 0

    cdef void spread(self, const Split* split, bint is_wanted) noexcept nogil:
        # Writes a split into level_sides, or takes it out again.
        cdef const Placement* placements = self.placements + split.first_level
        cdef intp i
        for i in range(split.n_categories):
            self.level_sides[placements[i].level] = placements[i].side if is_wanted else UNSETTLED

    cdef void release(self, const Split* split) noexcept nogil:
        if split.first_level + split.n_categories == self.n_placements:
            self.n_placements = split.first_level
