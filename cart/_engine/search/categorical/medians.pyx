"""Absolute error for the splits of a categorical column, whose sides are made of whole groups."""

from libc.string cimport memcpy, memset

from cart._engine.criteria.criterion cimport SUM, WEIGHT
from cart._engine.node.records cimport statistics_of
from cart._engine.search.categorical.statistics cimport record_of
from cart._engine.search.medians cimport Target, add_masses, score_about
from cart._utils.common cimport TIE_TOLERANCE
from cart._utils.thread_pool cimport poll

cdef enum:
    MAX_CHECKPOINTS = 256


cdef class CategoryMedians(FitWorker):
    def __cinit__(self, context, Medians medians):
        self.medians = medians

    cdef double store_medians(self, CategoryStatistics groups) except? -1 nogil:
        # Rewrites each group's SUM so that its mean is its median, by which it is then ordered.
        # Returns the score of all the groups together.
        cdef double total_score = 0, factor
        cdef double* record
        cdef intp output, group
        for output in range(self.config.n_outputs):
            factor = select_output(self, groups, output)
            for group in range(groups.n_groups):
                record = record_of(groups, group) + output * self.config.output_width
                record[SUM] = median_of(self, group, record[WEIGHT]) * record[WEIGHT]
                add_group(self, group)
            total_score += factor * self.medians.score()
        return total_score

    cdef int score_family(
        self, CategoryStatistics groups, Family family, const uint32_t* order
    ) except -1 nogil:
        cdef intp count = groups.n_groups, output, k
        cdef intp size = 1 << count if family == SUBSETS else 2 * count
        cdef double factor
        self.reserve(&self.scores, size * sizeof(double))
        memset(self.scores, 0, size * sizeof(double))
        for output in range(self.config.n_outputs):
            factor = select_output(self, groups, output)
            if family == SUBSETS:
                score_subsets(self, factor)
            elif family == ORDERED:
                for k in range(1, count):
                    add_group(self, order[k - 1])
                    self.scores[k] += factor * self.medians.score()
                self.medians.start_side(output)
                for k in range(count - 1, 0, -1):
                    add_group(self, order[k])
                    self.scores[k] += factor * self.medians.score()
            else:
                score_one_vs_rest(self, factor, False)
                if count > groups.n_categories:
                    score_one_vs_rest(self, factor, True)
        if family == SUBSETS:
            for k in range(size // 2):
                self.scores[k] += self.scores[size - 1 - k]
        return 0


cdef double select_output(
    CategoryMedians self, CategoryStatistics groups, intp output
) except -1 nogil:
    # Lists each group's ranks, starts an empty side, and returns what the output counts for.
    cdef intp count = self.medians.count, i, row, group
    self.output, self.n_groups = output, groups.n_groups
    self.reserve(&self.rank_groups, count * sizeof(uint32_t))
    self.reserve(&self.members, count * sizeof(uint32_t))
    self.reserve(&self.starts, (self.n_groups + 3) * sizeof(uint32_t))
    self.medians.start_side(output)
    memset(self.starts, 0, (self.n_groups + 3) * sizeof(uint32_t))
    for i in range(count):
        row = i if groups.row_ids == NULL else <intp> groups.row_ids[i]
        self.rank_groups[self.medians.ranks[row]] = groups.row_groups[i]
        self.starts[groups.row_groups[i] + 2] += 1
    for group in range(self.n_groups + 1):
        self.starts[group + 2] += self.starts[group + 1]
    for i in range(count):
        group = self.rank_groups[i]
        self.members[self.starts[group + 1]] = i
        self.starts[group + 1] += 1
    return statistics_of(self.config, &groups.node, output).output_factor


cdef int add_group(CategoryMedians self, intp group) except -1 nogil:
    cdef intp i
    for i in range(self.starts[group], self.starts[group + 1]):
        self.medians.add(self.members[i])
    return poll(self, 8 * (self.starts[group + 1] - self.starts[group]))


cdef void remove_group(CategoryMedians self, intp group) noexcept nogil:
    cdef intp first = self.starts[group]
    self.medians.remove(self.members + first, self.starts[group + 1] - first)


cdef double median_of(CategoryMedians self, intp group, double weight) noexcept nogil:
    cdef const uint32_t* member = self.members + self.starts[group]
    cdef const uint32_t* last = self.members + self.starts[group + 1] - 1
    cdef const Target* targets = self.medians.targets
    cdef double below = targets[member[0]].weight, margin = weight * TIE_TOLERANCE / 128
    while below < weight / 2 - margin and member < last:
        member += 1
        below += targets[member[0]].weight
    if below <= weight / 2 + margin and member < last:
        return (targets[member[0]].deviation + targets[member[1]].deviation) / 2
    return targets[member[0]].deviation


cdef int score_one_vs_rest(CategoryMedians self, double factor, bint with_missing) except -1 nogil:
    # With `with_missing`, the last group is the missing rows, and they join each lone category.
    cdef intp end = self.n_groups - with_missing, group
    cdef double* scores = self.scores + with_missing
    self.medians.start_side(self.output)
    if with_missing:
        add_group(self, end)
    for group in range(end):
        add_group(self, group)
        scores[2 * group] += factor * self.medians.score()
        remove_group(self, group)
    self.medians.start_side(self.output)
    for group in range(end):
        add_group(self, group)
    for group in range(end):
        remove_group(self, group)
        scores[2 * group] += factor * self.medians.score()
        add_group(self, group)
    return 0


cdef inline Mass sum_subset(const Mass* masses, const intp* groups, intp count) noexcept nogil:
    cdef Mass mass = Mass(0, 0)
    cdef intp i
    for i in range(count):
        mass = add_masses(mass, masses[groups[i]])
    return mass


cdef int score_subsets(CategoryMedians self, double factor) except -1 nogil:
    # A checkpoint holds each group's mass below some rank, so a subset's median is found by
    # bisection and then a short walk.
    cdef const Target* targets = self.medians.targets
    cdef intp count = self.medians.count, width = self.n_groups + 1
    cdef intp step = max(8, count // MAX_CHECKPOINTS + 1), n_steps = (count - 1) // step + 1
    cdef intp subset, size, low, high, middle, rank, group
    cdef intp groups[32]
    cdef Mass whole, below
    cdef Mass* masses
    cdef double weight
    self.reserve(&self.checkpoints, (n_steps + 1) * width * sizeof(Mass))
    memset(self.checkpoints, 0, width * sizeof(Mass))
    for low in range(n_steps):
        masses = self.checkpoints + (low + 1) * width
        memcpy(masses, masses - width, width * sizeof(Mass))
        for rank in range(low * step, min((low + 1) * step, count)):
            masses[self.rank_groups[rank]].weight += targets[rank].weight
            masses[self.rank_groups[rank]].total += targets[rank].weight * targets[rank].deviation

    for subset in range(1, 1 << self.n_groups):
        size = 0
        for group in range(self.n_groups):
            groups[size] = group
            size += subset >> group & 1
        whole = sum_subset(self.checkpoints + n_steps * width, groups, size)
        low, high = 0, n_steps
        while high - low > 1:
            middle = (low + high) // 2
            below = sum_subset(self.checkpoints + middle * width, groups, size)
            if below.weight < whole.weight / 2:
                low = middle
            else:
                high = middle
        below, rank = sum_subset(self.checkpoints + low * width, groups, size), low * step
        while rank + 1 < count:
            weight = (subset >> self.rank_groups[rank] & 1) * targets[rank].weight
            if below.weight + weight >= whole.weight / 2:
                break
            below = add_masses(below, Mass(weight, weight * targets[rank].deviation))
            rank += 1
        self.scores[subset] += factor * score_about(targets[rank].deviation, below, whole)
        poll(self, step)
    return 0
