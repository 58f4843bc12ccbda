"""Puts a column's items in an order along which good splits lie."""

from libc.math cimport fabs, sqrt
from libc.string cimport memset

from cart._utils.common cimport intp, larger
from cart._engine.criteria.impurity cimport CLASSES, SUM, WEIGHT
from cart._engine.criteria.problem cimport ABSOLUTE_ERROR, CHI_SQUARE, Summary, CATEGORY_ORDER_DRAW, part_of, random_bits, scramble, tie_width
from cart._engine.data.sorting cimport index_of
from cart._engine.criteria.summary cimport sort_indices

cdef enum:
    POWER_ITERATIONS = 12


cdef bint has_optimal_order(Items items) noexcept nogil:
    # By Breiman's theorem, with no limit on the leaves.
    return items.problem.outputs == NULL and items.node.criterion != ABSOLUTE_ERROR and (
        not items.problem.n_classes or items.node.n_classes_present <= 2
    )


cdef void key_by_odds(Items items, double* keys) noexcept nogil:
    # Of the later of two classes. Odds keep their digits at both ends, as shares do not.
    cdef intp width = items.problem.record_width, majority = CLASSES + items.node.majority
    cdef intp item, label
    cdef const double* record
    cdef double minority
    cdef bint is_majority_later = False
    for item in range(items.n_items):
        record, minority = items.records + item * width, 0
        for label in range(CLASSES, width):
            minority += 0 if label == majority else record[label]
            is_majority_later |= label < majority and record[label] > 0
        keys[item] = minority / record[majority]
    for item in range(items.n_items if is_majority_later else 0):
        keys[item] = -keys[item]


cdef void draw_profiles(Items items, intp size, double* profiles) noexcept nogil:
    # Each item's mean targets or class shares, less the node's.
    cdef intp n_classes = items.problem.n_classes, own_size = n_classes or 1, item, output, i
    cdef const Summary* part
    cdef const double* record
    cdef double total = 0, mean, unit
    for item in range(items.n_items):
        total += items.records[item * items.problem.record_width + WEIGHT]
    for i in range(size):
        output, mean = i // own_size, 0
        part = part_of(&items.problem, &items.node, output)
        unit = part.share if part.criterion == ABSOLUTE_ERROR else sqrt(part.share)
        if part.criterion == CHI_SQUARE:
            unit *= sqrt(part.per_class[i % own_size] * part.weight)
        for item in range(items.n_items):
            record = items.records + item * items.problem.record_width
            record += output * items.problem.part_width
            profiles[item * size + i] = unit * (record[SUM + i % own_size] / record[WEIGHT])
            mean += profiles[item * size + i] * (record[WEIGHT] / total)
        for item in range(items.n_items):
            profiles[item * size + i] -= mean


cdef int key_by_component(LevelOrder self, Items items) except -1 nogil:
    # The first principal component of the profiles (Coppersmith, Hong and Hosking, 1999).
    cdef intp size = items.problem.n_outputs * (items.problem.n_classes or 1), item, i, turn
    cdef double pull, largest, key
    self.reserve(&self.profiles, items.n_items * size * sizeof(double))
    self.reserve(&self.axes, 2 * size * sizeof(double))
    cdef double* axis = self.axes
    cdef double* next_axis = axis + size
    cdef const double* profile
    draw_profiles(items, size, self.profiles)
    # The start depends only on the classes that occur, however they are numbered.
    turn = 0
    for i in range(size):
        largest = 0
        for item in range(items.n_items):
            largest = larger(fabs(self.profiles[item * size + i]), largest)
        axis[i] = (scramble(turn) >> 44) / <double> (1 << 20) if largest else 0
        turn += largest > 0
    for _ in range(POWER_ITERATIONS):
        memset(next_axis, 0, size * sizeof(double))
        for item in range(items.n_items):
            profile, key = self.profiles + item * size, 0
            for i in range(size):
                key += profile[i] * axis[i]
            self.keys[item] = key
            pull = key * (
                items.records[item * items.problem.record_width + WEIGHT] / items.node.weight
            )
            for i in range(size):
                next_axis[i] += pull * profile[i]
        largest = 1e-300
        for i in range(size):
            largest = larger(fabs(next_axis[i]), largest)
        for i in range(size):
            axis[i] = next_axis[i] / largest
    return 0


cdef class LevelOrder(Workspace):
    def __cinit__(self, Sorter sorter):
        self.sorter = sorter

    cdef int arrange(self, Items items) except -1 nogil:
        cdef intp count = items.n_items, width = items.problem.record_width, item, first = 0
        cdef double scale = 0, low, high
        self.reserve(&self.keys, count * sizeof(double))
        self.reserve(&self.order, count * sizeof(uint32_t))
        cdef double* keys = self.keys
        if items.problem.cuts_at_random:
            for item in range(count):
                keys[item] = scramble(
                    random_bits(items.node.place.seed, CATEGORY_ORDER_DRAW, items.column) ^ items.levels[item]
                ) >> 11
        elif items.problem.outputs == NULL and not items.problem.n_classes:
            scale = items.node.loss / items.node.weight
            if items.node.criterion != ABSOLUTE_ERROR:
                scale = sqrt(items.node.squares / items.node.weight)
            for item in range(count):
                keys[item] = (
                    items.records[item * width + SUM] / items.records[item * width + WEIGHT]
                )
        elif has_optimal_order(items):
            key_by_odds(items, keys)
        else:
            key_by_component(self, items)
            for item in range(count):
                scale = larger(fabs(keys[item]), scale)
        self.sorter.sort(keys, count)
        for item in range(count):
            self.order[item] = index_of(self.sorter.entries[item])
        # Keys that are equal but for rounding go in the order of their levels.
        for item in range(1, count + 1):
            if item < count:
                low, high = keys[self.order[item - 1]], keys[self.order[item]]
                if low == high or high - low < tie_width() * (scale + min(fabs(low), fabs(high))):
                    continue
            if item - first > 1:
                sort_indices(self.order + first, item - first)
            first = item
        return 0
