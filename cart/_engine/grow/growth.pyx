"""The order in which nodes are grown, and their sharing out among threads."""

from cart._engine.grow.builder cimport Bud, Builder
from cart._utils.common cimport intp, member
from cart._engine.criteria.problem cimport may_split
from cart._utils.buffers cimport Workspace

cdef enum:
    SHARES_A_WORKER = 128


cdef class Pile(Workspace):
    cdef Bud* buds
    cdef intp count, capacity

    cdef int push(self, const Bud* bud) except -1 nogil:
        if self.count == self.capacity:
            self.reserve(&self.buds, (2 * self.count + 8) * sizeof(Bud))
            self.capacity = 2 * self.count + 8
        self.buds[self.count] = bud[0]
        self.count += 1
        return 0

    cdef Bud take(self, intp index) noexcept nogil:
        cdef Bud bud = self.buds[index]
        self.count -= 1
        self.buds[index] = self.buds[self.count]
        return bud


cdef class Growth:
    """All threads work on one node while it holds most rows, and then each on its own."""

    cdef Builder builder
    cdef Pile shared
    cdef list own_piles
    cdef intp min_shared_rows
    cdef intp rows_left  # In the buds that are shared or in hand.

    def __cinit__(self, Builder builder):
        self.builder, self.shared = builder, Pile()
        self.own_piles = [Pile() for _ in range(builder.team.size)]
        self.rows_left = builder.root.summary.count
        self.min_shared_rows = self.rows_left // (SHARES_A_WORKER * builder.team.size)

    def progress(self):
        self.builder.team.lock()
        cdef double rows_left = self.rows_left
        self.builder.team.unlock()
        return 1 - rows_left / self.builder.root.summary.count

    cdef intp next_shared(self) noexcept nogil:
        # The newest; but in best-first growth the most promising, which raises the floor soonest.
        cdef intp best = self.shared.count - 1, i
        for i in range(best if self.builder.floor is not None else 0):
            if self.shared.buds[i].place.promise > self.shared.buds[best].place.promise:
                best = i
        return best

    cdef int expand(self, Bud* bud, Bud* children, int worker) except -1 nogil:
        # Returns how many buds it leaves in `children`.
        if self.builder.grow_if_small(bud, worker):
            return 0
        if not self.builder.find_split(bud, worker):
            self.builder.make_leaf(bud, worker)
            return 0
        cdef int n_buds = self.builder.divide(bud, children, worker)
        if n_buds == 2 and children[0].summary.count < children[1].summary.count:
            # Taking the smaller first keeps few buds waiting, and so few histograms.
            children[0], children[1] = children[1], children[0]
        return n_buds

    cdef int advance(self, Bud bud, int worker) except -1 nogil:
        # Grows a shared bud: by one level if it is large, else to its leaves.
        cdef void* pile = member(self.own_piles, worker)
        cdef intp rows_done = bud.summary.count, i
        cdef Bud children[2]
        cdef int n_buds = self.expand(&bud, children, worker)
        while rows_done < self.min_shared_rows:
            for i in range(n_buds):
                (<Pile> pile).push(&children[i])
            n_buds = 0
            if (<Pile> pile).count == 0:
                break
            bud = (<Pile> pile).take((<Pile> pile).count - 1)
            n_buds = self.expand(&bud, children, worker)
        self.builder.team.lock()
        try:
            for i in range(n_buds):
                self.shared.push(&children[i])
                rows_done -= children[i].summary.count
            self.rows_left -= rows_done
        finally:
            self.builder.team.unlock()
        return 0

    cdef int work(self, int worker) except -1 nogil:
        cdef Bud bud
        cdef bint has_bud, is_done = False
        while not is_done:
            self.builder.team.lock()
            has_bud, is_done = self.shared.count > 0, self.rows_left == 0
            if has_bud:
                bud = self.shared.take(self.next_shared())
            self.builder.team.unlock()
            if has_bud:
                self.advance(bud, worker)
            elif not is_done:
                self.builder.team.pause(worker)
        return 0

    cdef int run(self) except -1 nogil:
        cdef intp n_workers = self.builder.team.size, largest, i
        self.shared.push(&self.builder.root)
        while self.shared.count:
            largest = 0
            for i in range(self.shared.count):
                if self.shared.buds[i].summary.count > self.shared.buds[largest].summary.count:
                    largest = i
            if 2 * n_workers * self.shared.buds[largest].summary.count < 3 * self.rows_left:
                break
            self.advance(self.shared.take(largest), 0)
        return self.builder.team.run(
            work, <void*> self, n_workers, 0,
            16.0 * self.rows_left * self.builder.problem.max_features,
        )


cdef int work(void* context, intp index, int worker) except -1 nogil:
    return (<Growth> context).work(worker)


def grow(Builder builder not None, report):
    """Return a tree's nodes and annexes, calling `report` with the share done at times."""
    cdef Growth growth = Growth(builder)
    if report is not None:
        builder.team.on_poll = lambda: report(growth.progress())
    try:
        with nogil:
            if may_split(&builder.problem, &builder.root.summary, 0):
                growth.run()
            else:
                builder.make_leaf(&builder.root, 0)
    finally:
        builder.team.on_poll = None
    return builder.finish()
