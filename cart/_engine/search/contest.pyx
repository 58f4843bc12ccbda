"""A contest held in parts on several threads, with the winner that one thread would find."""

from libc.stdlib cimport free

from cart._utils.buffers cimport allocate


cdef struct Heats:
    Heat heat
    void* context
    Contest* contests


cdef int hold_heat(void* context, intp part, int worker) except -1 nogil:
    cdef Heats* heats = <Heats*> context
    cdef Contest contest = heats.contests[part]
    heats.heat(heats.context, part, worker, &contest)
    heats.contests[part] = contest
    return 0


cdef int hold_heats(
    Team team, Heat heat, void* context, intp n_parts, int worker, double cells, Contest* contest
) except -1 nogil:
    cdef intp part
    if not team.would_share(n_parts, cells):
        for part in range(n_parts):
            heat(context, part, worker, contest)
        return 0
    cdef Heats heats = Heats(heat, context, <Contest*> allocate(n_parts * sizeof(Contest)))
    try:
        for part in range(n_parts):
            heats.contests[part] = contest[0]
        team.run(hold_heat, &heats, n_parts, worker, cells)
        for part in range(n_parts):
            if heats.contests[part].top > contest.top + contest.tolerance:
                contest.split = heats.contests[part].split
            contest.top = max(contest.top, heats.contests[part].top)
    finally:
        free(heats.contests)
    return 0
