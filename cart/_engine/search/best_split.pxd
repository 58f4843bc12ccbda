# A split, and the rule for ties: the first candidate within `tolerance` of the highest gain wins.
#
# Candidates are offered in the order in which they win ties, and one pass nearly always finds the
# winner. It may not if gains rise in steps smaller than the tolerance. `needs_second_pass` then
# sets up a pass that takes the first candidate near the highest gain, which is known by then.

from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport uint8_t, uint32_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.node.context cimport LEARN, Config
from cart._input.table cimport Column, Threshold, read_rows, threshold_between
from cart._tree cimport UNDECIDED, Rule, side_of
from cart._utils.common cimport TIE_TOLERANCE, intp, larger, smaller

cdef enum:
    SIDES_AT_ONCE = 1024

cdef struct Split:
    double gain
    intp column  # -1 if there is no split.
    double threshold  # It selects the rows. The midpoint is found when they are partitioned.
    intp position  # How many of the sorted rows are at or below the threshold.
    bint saw_missing
    bint missing_left
    bint missing_alone  # Whether every row that has a value goes left.
    # After a histogram search, the bins of the nearest values on each side. Otherwise -1.
    int low_bin
    int high_bin
    # Once a categorical split has won: where CategoricalSearch lists its categories, and what
    # was taken off its gain to rank it.
    intp first_category
    intp n_categories
    double penalty

cdef struct BestSplit:
    Split split
    double highest  # A candidate must gain more than this to matter.
    double tolerance
    bint is_second_pass
    double first_pass_highest

# The highest value that goes left, and the lowest that goes right.
cdef struct Neighbours:
    double low
    double high


cdef inline void reset_best(BestSplit* best, const NodeStatistics* node) noexcept nogil:
    best.highest = best.split.gain = -INFINITY
    best.tolerance, best.is_second_pass = TIE_TOLERANCE * node.loss, False
    best.split.column, best.split.n_categories, best.split.penalty = -1, 0, 0


cdef inline bint offer(
    BestSplit* best, double gain, intp position, bint missing_left
) noexcept nogil:
    # Returns whether this candidate is now the best. If so, the caller must call `set_split`.
    if not gain > best.highest:
        return False
    cdef bint wins = best.is_second_pass or gain > best.highest + best.tolerance
    best.highest = INFINITY if best.is_second_pass else gain
    if wins:
        best.split.gain, best.split.position, best.split.missing_left = gain, position, missing_left
    return wins


cdef inline void set_split(
    Split* split, intp column, double threshold, bint saw_missing, bint missing_alone
) noexcept nogil:
    split.column, split.threshold = column, threshold
    split.saw_missing, split.missing_alone = saw_missing, missing_alone
    split.low_bin = split.high_bin = -1


cdef inline void offer_categorical(BestSplit* best, intp column, double gain) noexcept nogil:
    # If the column wins, it is searched again to find which categories go left.
    if offer(best, gain, 0, False):
        set_split(&best.split, column, NAN, False, False)


cdef inline bint needs_second_pass(BestSplit* best) noexcept nogil:
    cdef double cutoff = best.highest - best.tolerance
    if best.is_second_pass or best.split.column < 0 or best.split.gain >= cutoff:
        return False
    best.first_pass_highest, best.highest = best.highest, nextafter(cutoff, -INFINITY)
    best.is_second_pass = True
    return True


cdef inline Rule threshold_rule(const Config* config, const Split* split) noexcept nogil:
    if config.missing != LEARN:
        return Rule(split.threshold, NULL, UNDECIDED)
    return Rule(split.threshold, NULL, not split.missing_left)


cdef inline void find_sides(
    const Column* column, Rule rule, const uint32_t* ids, intp count, uint8_t* sides,
    Neighbours* neighbours,
) noexcept nogil:
    # Writes the side of each row, and brings `neighbours` up to date.
    cdef double values[SIDES_AT_ONCE]
    cdef double low = neighbours.low, high = neighbours.high
    cdef intp size, i
    while count > 0:
        size = min(count, <intp> SIDES_AT_ONCE)
        read_rows(column, ids, size, values)
        for i in range(size):
            sides[i] = side_of(rule, values[i])
        if rule.category_sides == NULL:
            for i in range(size):
                low = larger(values[i] if values[i] <= rule.threshold else -INFINITY, low)
                high = smaller(values[i] if values[i] > rule.threshold else INFINITY, high)
        ids, sides, count = ids + size, sides + size, count - size
    neighbours[0] = Neighbours(low, high)


cdef inline Threshold final_threshold(
    const Config* config, const Split* split, Neighbours neighbours
) noexcept nogil:
    # Returns the threshold that the model keeps.
    cdef const Column* column = &config.columns[split.column]
    if split.n_categories:
        return Threshold(NAN, 0, 0)
    if split.missing_alone:
        return Threshold(INFINITY, 0, 0)
    if not config.random_splits or column.ranked_values != NULL:
        return threshold_between(column, neighbours.low, neighbours.high)
    cdef double at = split.threshold
    return Threshold(at, 0, larger(smaller(at - neighbours.low, neighbours.high - at), 0.0))
