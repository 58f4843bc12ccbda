"""Absolute error of sides that are made of whole items: the rows of a level."""

from libc.string cimport memcpy, memset

from cart._engine.search.medians cimport Target, score_about
from cart._engine.criteria.problem cimport tie_width

cdef enum:
    MAX_CHECKPOINTS = 256


cdef inline Mass sum_of(const Mass* masses, const intp* items, intp count) noexcept nogil:
    cdef Mass mass = Mass(0, 0)
    cdef intp i
    for i in range(count):
        mass = Mass(mass.weight + masses[items[i]].weight, mass.total + masses[items[i]].total)
    return mass


cdef class LevelMedians(Workspace):
    def __cinit__(self, Medians medians):
        self.medians = medians

    cdef int group(
        self, intp output, const uint32_t* items, const uint32_t* ids, intp n_items
    ) except -1 nogil:
        # `items` has each row's. `ids` is NULL if the medians know rows by position.
        cdef intp count = self.medians.count, i, item
        self.output, self.n_items = output, n_items
        self.reserve(&self.item_at, count * sizeof(uint32_t))
        self.reserve(&self.members, count * sizeof(uint32_t))
        self.reserve(&self.starts, (n_items + 3) * sizeof(uint32_t))
        self.open_side()
        memset(self.starts, 0, (n_items + 3) * sizeof(uint32_t))
        for i in range(count):
            self.item_at[self.medians.ranks[i if ids == NULL else <intp> ids[i]]] = items[i]
            self.starts[items[i] + 2] += 1
        for item in range(n_items + 1):
            self.starts[item + 2] += self.starts[item + 1]
        for i in range(count):
            item = self.item_at[i]
            self.members[self.starts[item + 1]] = i
            self.starts[item + 1] += 1
        return 0

    cdef void open_side(self) noexcept nogil:
        self.medians.open_side(self.output)

    cdef void add(self, intp item) noexcept nogil:
        cdef intp i
        for i in range(self.starts[item], self.starts[item + 1]):
            self.medians.add(self.members[i])

    cdef void remove(self, intp item) noexcept nogil:
        cdef intp first = self.starts[item]
        self.medians.remove(self.members + first, self.starts[item + 1] - first)

    cdef double median_of(self, intp item, double weight) noexcept nogil:
        cdef const uint32_t* member = self.members + self.starts[item]
        cdef const uint32_t* last = self.members + self.starts[item + 1] - 1
        cdef const Target* targets = self.medians.targets
        cdef double below = targets[member[0]].weight, slack = weight * tie_width() / 128
        while below < weight / 2 - slack and member < last:
            member += 1
            below += targets[member[0]].weight
        if below <= weight / 2 + slack and member < last:
            return (targets[member[0]].deviation + targets[member[1]].deviation) / 2
        return targets[member[0]].deviation

    cdef int score_subsets(self, double share, double* scores) except -1 nogil:
        # Adds `share` of each subset's score to scores[its bits]. Checkpoints hold each item's
        # mass below some rank, so that a median is found by bisection and a short walk.
        cdef const Target* targets = self.medians.targets
        cdef intp count = self.medians.count, width = self.n_items + 1
        cdef intp step = max(8, count // MAX_CHECKPOINTS + 1), n_steps = (count - 1) // step + 1
        cdef intp subset, n_members, low, high, middle, rank, item
        cdef intp members[32]
        cdef Mass whole, below
        cdef Mass* masses
        cdef double weight
        self.reserve(&self.checkpoints, (n_steps + 1) * width * sizeof(Mass))
        memset(self.checkpoints, 0, width * sizeof(Mass))
        for low in range(n_steps):
            masses = self.checkpoints + (low + 1) * width
            memcpy(masses, masses - width, width * sizeof(Mass))
            for rank in range(low * step, min((low + 1) * step, count)):
                masses[self.item_at[rank]].weight += targets[rank].weight
                masses[self.item_at[rank]].total += targets[rank].weight * targets[rank].deviation

        for subset in range(1, 1 << self.n_items):
            n_members = 0
            for item in range(self.n_items):
                members[n_members] = item
                n_members += subset >> item & 1
            whole = sum_of(self.checkpoints + n_steps * width, members, n_members)
            low, high, below = 0, n_steps, Mass(0, 0)
            while high - low > 1:
                middle = (low + high) // 2
                if sum_of(self.checkpoints + middle * width, members, n_members).weight < (
                    whole.weight / 2
                ):
                    low = middle
                else:
                    high = middle
            below, rank = sum_of(self.checkpoints + low * width, members, n_members), low * step
            while rank + 1 < count:
                weight = (subset >> self.item_at[rank] & 1) * targets[rank].weight
                if below.weight + weight >= whole.weight / 2:
                    break
                below = Mass(below.weight + weight, below.total + weight * targets[rank].deviation)
                rank += 1
            scores[subset] += share * score_about(targets[rank].deviation, below, whole)
        return 0
