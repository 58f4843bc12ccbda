# The tie rule: the winner is the first cut whose gain is within `tolerance` of the highest.
#
# Cuts are offered in the order in which they win ties. One pass nearly always finds the
# winner. When gains creep upwards by less than the tolerance it does not, and `reopen` sets up
# a second pass that takes the first cut over the bar, which is known by then.

from libc.math cimport INFINITY, nextafter

from cart._utils.common cimport intp
from cart._engine.criteria.problem cimport Summary, tie_width
from cart._utils.thread_pool cimport Team

cdef struct Split:
    double gain
    intp column  # -1 when there is no split.
    bint saw_missing
    bint missing_left
    intp position  # How many of the sorted rows lie at or below the cut.
    double limit  # Values up to this go left.
    bint missing_alone  # Every value goes left.
    # After a histogram search, the bins of the values on either side of the cut. Else -1.
    int low_bin
    int high_bin
    # On levels, once the split has won: their place in the splitter's list, and what was taken
    # off the gain to rank it.
    intp first_level
    intp n_categories
    double penalty

cdef struct Contest:
    double top
    double tolerance
    bint is_second_pass
    double first_top  # During the second pass, the highest gain of the first.
    Split split

# Offers one part of a node's cuts.
ctypedef int (*Heat)(void* context, intp part, int worker, Contest* contest) except -1 nogil

cdef int hold_heats(
    Team team, Heat heat, void* context, intp n_parts, int worker, double cells, Contest* contest
) except -1 nogil


cdef inline void open_contest(Contest* contest, const Summary* node) noexcept nogil:
    contest.top = contest.split.gain = -INFINITY
    contest.tolerance = tie_width() * node.loss
    contest.is_second_pass = False
    contest.split.column = -1
    contest.split.n_categories = 0
    contest.split.penalty = 0


cdef inline bint offer(
    Contest* contest, double gain, intp position, bint missing_left
) noexcept nogil:
    # Returns whether the cut took the lead. If so, the caller fills in the rest of the split.
    if not gain > contest.top:
        return False
    cdef bint leads = contest.is_second_pass or gain > contest.top + contest.tolerance
    contest.top = INFINITY if contest.is_second_pass else gain
    if leads:
        contest.split.gain = gain
        contest.split.position = position
        contest.split.missing_left = missing_left
    return leads


cdef inline void offer_column(Contest* contest, intp column, double gain) noexcept nogil:
    # For a column of levels, which is searched again for its split if it wins.
    if offer(contest, gain, 0, False):
        contest.split.column = column


cdef inline bint reopen(Contest* contest) noexcept nogil:
    cdef double bar = contest.top - contest.tolerance
    if contest.is_second_pass or contest.split.column < 0 or contest.split.gain >= bar:
        return False
    contest.first_top, contest.top = contest.top, nextafter(bar, -INFINITY)
    contest.is_second_pass = True
    return True
