"""Absolute error: the loss of a side about its weighted median, as rows join it.

The node's targets are ranked once. A side is a tree of sums over those ranks, with a finger on
its median. The finger mostly moves a step or two, and crosses any distance in O(log n).
"""

from libc.string cimport memset

from cart._engine.criteria.problem cimport deviation, output_of, tie_width, weight_of
from cart._engine.data.sorting cimport index_of

cdef enum:
    TIER_BITS = 3


cdef inline Finger settle(Medians self, Finger finger, double weight) noexcept nogil:
    # Moves to the first rank at which the side's weight reaches `weight`.
    cdef intp tier, size
    cdef Mass block
    while finger.below.weight >= weight and finger.rank > 0:
        tier, size = 0, 1 << TIER_BITS
        while finger.rank & (size - 1) == 0 and finger.below.weight - self.tiers[tier + 1][
            (finger.rank >> (tier + 1) * TIER_BITS) - 1
        ].weight >= weight:
            tier, size = tier + 1, size << TIER_BITS
        finger.rank -= size >> TIER_BITS
        block = self.tiers[tier][finger.rank >> tier * TIER_BITS]
        finger.below = Mass(finger.below.weight - block.weight, finger.below.total - block.total)
    while (
        finger.below.weight + self.masses[finger.rank].weight < weight
        and finger.rank + 1 < self.count
    ):
        tier, size = 0, 1 << TIER_BITS
        while finger.rank & (size - 1) == 0 and finger.rank + size < self.count and (
            finger.below.weight + self.tiers[tier + 1][finger.rank >> (tier + 1) * TIER_BITS].weight
            < weight
        ):
            tier, size = tier + 1, size << TIER_BITS
        block = self.tiers[tier][finger.rank >> tier * TIER_BITS]
        finger.below = Mass(finger.below.weight + block.weight, finger.below.total + block.total)
        finger.rank += size >> TIER_BITS
    return finger


cdef inline Mass sum_of(const Mass* first, const Mass* end) noexcept nogil:
    cdef Mass mass = Mass(0, 0)
    while first < end:
        mass = Mass(mass.weight + first.weight, mass.total + first.total)
        first += 1
    return mass


cdef int lay_tiers(Medians self) except -1 nogil:
    cdef intp size = self.count, tier
    self.reserve(&self.masses, (2 * self.count + MAX_TIERS) * sizeof(Mass))
    self.n_masses = self.n_tiers = 0
    for tier in range(MAX_TIERS):
        self.tiers[tier] = self.masses + self.n_masses
        self.n_masses += size
        self.n_tiers += 1
        if size <= 1 << TIER_BITS:
            break
        size = ((size - 1) >> TIER_BITS) + 1
    return 0


cdef class Medians(Workspace):
    def __cinit__(self):
        self.sorter = Sorter()

    cdef int rank(self, const Summary* node, Rows rows, intp n_ids) except -1 nogil:
        # `ranks` is then indexed by id, or with no `n_ids` by position among the rows.
        cdef const Problem* problem = self.problem
        cdef intp output, i, row
        cdef uint32_t* ranks
        cdef Target* targets
        cdef const Summary* part
        if self.count == rows.count and self.seed == node.place.seed:
            return 0
        self.count, self.seed, self.n_ids = rows.count, node.place.seed, n_ids or rows.count
        self.reserve(&self.values, rows.count * sizeof(double))
        self.reserve(&self.all_ranks, problem.n_outputs * self.n_ids * sizeof(uint32_t))
        self.reserve(&self.all_targets, problem.n_outputs * rows.count * sizeof(Target))
        lay_tiers(self)
        for output in range(problem.n_outputs):
            part = node if problem.outputs == NULL else &node.parts[output]
            for i in range(rows.count):
                self.values[i] = output_of(problem, rows.targets[i], output)
            self.sorter.sort(self.values, rows.count)
            ranks = self.all_ranks + output * self.n_ids
            targets = self.all_targets + output * rows.count
            for i in range(rows.count):
                row = index_of(self.sorter.entries[i])
                ranks[<intp> rows.ids[row] if n_ids else row] = i
                targets[i].deviation = deviation(part.frame, self.values[row])
                targets[i].weight = weight_of(rows.weights, rows.ids[row])
        return 0

    cdef void open_side(self, intp output) noexcept nogil:
        self.ranks = self.all_ranks + output * self.n_ids
        self.targets = self.all_targets + output * self.count
        memset(self.masses, 0, self.n_masses * sizeof(Mass))
        self.finger.rank = self.count // 2
        self.whole = self.finger.below = Mass(0, 0)

    cdef void add(self, intp rank) noexcept nogil:
        cdef double weight = self.targets[rank].weight
        cdef double total = weight * self.targets[rank].deviation
        cdef double is_below = rank < self.finger.rank
        cdef intp tier
        self.whole = Mass(self.whole.weight + weight, self.whole.total + total)
        self.finger.below.weight += is_below * weight
        self.finger.below.total += is_below * total
        for tier in range(self.n_tiers):
            self.tiers[tier][rank].weight += weight
            self.tiers[tier][rank].total += total
            rank >>= TIER_BITS

    cdef void remove(self, const uint32_t* ranks, intp count) noexcept nogil:
        # Sums are made again from their parts, because subtraction could cancel.
        cdef intp i, rank, tier
        cdef Mass* end
        for i in range(count):
            rank = ranks[i]
            self.masses[rank] = Mass(0, 0)
            for tier in range(1, self.n_tiers):
                rank >>= TIER_BITS
                end = self.tiers[tier - 1] + ((rank + 1) << TIER_BITS)
                self.tiers[tier][rank] = sum_of(
                    self.tiers[tier - 1] + (rank << TIER_BITS), min(end, self.tiers[tier])
                )
        self.whole = sum_of(self.tiers[self.n_tiers - 1], self.masses + self.n_masses)
        self.finger.rank, self.finger.below = 0, Mass(0, 0)

    cdef double score(self) noexcept nogil:
        self.finger = settle(self, self.finger, self.whole.weight / 2)
        return score_about(self.targets[self.finger.rank].deviation, self.finger.below, self.whole)

    cdef double median(self) noexcept nogil:
        cdef double half = self.whole.weight / 2, slack = half * tie_width() / 64
        self.finger = settle(self, self.finger, half - slack)
        cdef intp upper = settle(self, self.finger, half + slack).rank
        return (self.targets[self.finger.rank].deviation + self.targets[upper].deviation) / 2
