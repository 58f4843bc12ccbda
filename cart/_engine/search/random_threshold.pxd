# The threshold that splitter="random" draws for a numeric column.

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, ldexp
from libc.stdint cimport uint64_t
from libc.string cimport memset

from cart._engine.node.context cimport THRESHOLD_DRAW, random_bits
from cart._engine.search.best_split cimport Split, set_split
from cart._utils.common cimport intp, larger, smaller


cdef inline bint find_range(
    const double* values, intp count, double* lowest, double* highest
) noexcept nogil:
    # Returns whether a value is missing. With four running ranges, none waits for the last.
    cdef double[4] lows = [INFINITY, INFINITY, INFINITY, INFINITY]
    cdef double[4] highs = [-INFINITY, -INFINITY, -INFINITY, -INFINITY]
    cdef double value
    cdef bint has_missing = False
    cdef intp i, lane
    for i in range(0, count, 4):
        for lane in range(4):
            value = values[min(i + lane, count - 1)]
            lows[lane], highs[lane] = smaller(value, lows[lane]), larger(value, highs[lane])
            has_missing |= value != value
    lowest[0] = smaller(smaller(lows[0], lows[1]), smaller(lows[2], lows[3]))
    highest[0] = larger(larger(highs[0], highs[1]), larger(highs[2], highs[3]))
    return has_missing


cdef inline Split draw_threshold(
    uint64_t seed, intp column, const double* values, intp count
) noexcept nogil:
    # The threshold is uniform between the lowest and the highest finite values.
    cdef uint64_t bits = random_bits(seed, THRESHOLD_DRAW, column)
    cdef double fraction = ldexp(bits >> 11, -53), lowest, highest
    cdef bint has_missing = find_range(values, count, &lowest, &highest)
    cdef double low = lowest, high = highest
    cdef Split split
    cdef intp i
    if lowest == -INFINITY or highest == INFINITY:
        low, high = INFINITY, -INFINITY
        for i in range(count):
            if -DBL_MAX <= values[i] <= DBL_MAX:
                low, high = smaller(values[i], low), larger(values[i], high)
    cdef double threshold = low * (1 - fraction) + high * fraction
    if not lowest <= threshold < highest:
        threshold = lowest
    memset(&split, 0, sizeof(split))
    set_split(&split, column, threshold, has_missing, not lowest < highest)
    split.missing_left = bits & 1 and not split.missing_alone
    return split
