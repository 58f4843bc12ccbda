"""Absolute error: the loss of one side about its weighted median, as rows are added to the side.

The node's targets are ranked once. A side is a tree of sums over those ranks, with a cursor at its
median. The cursor usually moves a step or two, and can cross any distance in O(log n).
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from cart._engine.criteria.criterion cimport SortedRows, deviation, index_at, weight_of
from cart._engine.data.sorting cimport index_of
from cart._engine.node.records cimport statistics_of, target_of
from cart._utils.common cimport TIE_TOLERANCE
from cart._utils.thread_pool cimport poll

cdef enum:
    TIER_BITS = 3


cdef class Medians(FitWorker):
    def __cinit__(self, *arguments):
        self.sorter = Sorter(self.pool)

    cdef int rank_targets(self, const NodeStatistics* node, Rows rows, intp n_ids) except -1 nogil:
        # `ranks` is then indexed by id, or if `n_ids` is 0 by position among the rows.
        cdef intp n_outputs = self.config.n_outputs, output, i, row
        cdef uint32_t* ranks
        cdef Target* targets
        if self.count == rows.count and self.seed == node.seed:  # It is the same node again.
            return 0
        self.count, self.seed, self.n_ids = rows.count, node.seed, n_ids or rows.count
        self.reserve(&self.values, rows.count * sizeof(double))
        self.reserve(&self.all_ranks, n_outputs * self.n_ids * sizeof(uint32_t))
        self.reserve(&self.all_targets, n_outputs * rows.count * sizeof(Target))
        reserve_tiers(self)
        for output in range(n_outputs):
            for i in range(rows.count):
                self.values[i] = target_of(self.config, rows.targets[i], output)
            self.sorter.sort(self.values, rows.count)
            ranks = self.all_ranks + output * self.n_ids
            targets = self.all_targets + output * rows.count
            for i in range(rows.count):
                row = index_of(self.sorter.entries[i])
                ranks[<intp> rows.ids[row] if n_ids else row] = i
                targets[i] = Target(
                    deviation(statistics_of(self.config, node, output).scaling, self.values[row]),
                    weight_of(rows.weights, rows.ids[row]),
                )
                poll(self, 4)
        return 0

    cdef void start_side(self, intp output) noexcept nogil:
        self.ranks = self.all_ranks + output * self.n_ids
        self.targets = self.all_targets + output * self.count
        memset(self.masses, 0, self.n_masses * sizeof(Mass))
        self.cursor.rank = self.count // 2
        self.whole = self.cursor.below = Mass(0, 0)

    cdef void add(self, intp rank) noexcept nogil:
        cdef double weight = self.targets[rank].weight
        cdef Mass mass = Mass(weight, weight * self.targets[rank].deviation)
        cdef double is_below = rank < self.cursor.rank  # A branch would often be mispredicted.
        cdef intp tier
        self.whole = add_masses(self.whole, mass)
        self.cursor.below.weight += is_below * mass.weight
        self.cursor.below.total += is_below * mass.total
        for tier in range(self.n_tiers):
            self.tiers[tier][rank] = add_masses(self.tiers[tier][rank], mass)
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
                self.tiers[tier][rank] = sum_masses(
                    self.tiers[tier - 1] + (rank << TIER_BITS), min(end, self.tiers[tier])
                )
        self.whole = sum_masses(self.tiers[self.n_tiers - 1], self.masses + self.n_masses)
        self.cursor.rank, self.cursor.below = 0, Mass(0, 0)

    cdef double score(self) noexcept nogil:
        self.cursor = seek(self, self.cursor, self.whole.weight / 2)
        return score_about(self.targets[self.cursor.rank].deviation, self.cursor.below, self.whole)

    cdef int sweep(self, const Sweep* sweep, bint wants_medians) except -1 nogil:
        # This does what sweep.pxd does. With `wants_medians`, each side's median is its score.
        cdef const SortedRows* rows = sweep.rows
        cdef intp count = rows.n_present, n_missing = rows.n_missing if sweep.with_missing else 0
        cdef intp i, k
        self.start_side(sweep.output)
        for i in range(n_missing - 1, -1, -1):
            self.add(self.ranks[index_at(rows, count + i)])
        for i in range(count + 1):
            k = count - i if sweep.from_right else i
            if i + n_missing < sweep.min_rows or self.whole.weight < sweep.min_weight:
                sweep.scores[k] = -INFINITY
            else:
                sweep.scores[k] = median(self) if wants_medians else self.score()
            if i < count:
                self.add(self.ranks[index_at(rows, k - sweep.from_right)])
            poll(self, 8)
        return 0


cdef double median(Medians self) noexcept nogil:
    cdef double half = self.whole.weight / 2, margin = half * TIE_TOLERANCE / 64
    self.cursor = seek(self, self.cursor, half - margin)
    cdef intp upper = seek(self, self.cursor, half + margin).rank
    return (self.targets[self.cursor.rank].deviation + self.targets[upper].deviation) / 2


cdef inline Cursor seek(Medians self, Cursor cursor, double weight) noexcept nogil:
    # Moves to the first rank at which the side's weight reaches `weight`, in the largest steps.
    cdef intp tier, size
    cdef Mass block
    while cursor.below.weight >= weight and cursor.rank > 0:
        tier, size = 0, 1 << TIER_BITS
        while cursor.rank & (size - 1) == 0 and cursor.below.weight - self.tiers[tier + 1][
            (cursor.rank >> (tier + 1) * TIER_BITS) - 1
        ].weight >= weight:
            tier, size = tier + 1, size << TIER_BITS
        cursor.rank -= size >> TIER_BITS
        block = self.tiers[tier][cursor.rank >> tier * TIER_BITS]
        cursor.below = Mass(cursor.below.weight - block.weight, cursor.below.total - block.total)
    while (
        cursor.below.weight + self.masses[cursor.rank].weight < weight
        and cursor.rank + 1 < self.count
    ):
        tier, size = 0, 1 << TIER_BITS
        while cursor.rank & (size - 1) == 0 and cursor.rank + size < self.count and (
            cursor.below.weight + self.tiers[tier + 1][cursor.rank >> (tier + 1) * TIER_BITS].weight
            < weight
        ):
            tier, size = tier + 1, size << TIER_BITS
        cursor.below = add_masses(cursor.below, self.tiers[tier][cursor.rank >> tier * TIER_BITS])
        cursor.rank += size >> TIER_BITS
    return cursor


cdef inline Mass sum_masses(const Mass* first, const Mass* end) noexcept nogil:
    cdef Mass mass = Mass(0, 0)
    while first < end:
        mass, first = add_masses(mass, first[0]), first + 1
    return mass


cdef int reserve_tiers(Medians self) except -1 nogil:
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
