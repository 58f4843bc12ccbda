"""The order in which nodes are grown, and their sharing out among threads."""

from libc.math cimport ldexp

from cart._builder cimport Bud, Builder
from cart._common cimport intp, member
from cart._problem cimport may_split, tie_width
from cart._team cimport Team
from cart._workspace cimport Workspace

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


cdef class DepthFirst:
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
        return 1 - self.rows_left / <double> self.builder.root.summary.count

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
                bud = self.shared.take(self.shared.count - 1)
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
    return (<DepthFirst> context).work(worker)


cdef inline bint goes_before(const Bud* first, const Bud* second) noexcept nogil:
    # By gain, each in its own node's units, and then by age.
    cdef int shift = second.summary.exponent - first.summary.exponent
    cdef int first_shift = min(-shift, 0), second_shift = min(shift, 0)
    cdef double lead = ldexp(first.split.gain, first_shift) - ldexp(second.split.gain, second_shift)
    cdef double tolerance = tie_width() * max(
        ldexp(first.summary.loss, first_shift), ldexp(second.summary.loss, second_shift)
    )
    return lead > tolerance or (lead >= -tolerance and first.birth < second.birth)


cdef class BestFirst:
    """Splits the leaf that gains most, until there are `max_leaves`."""

    cdef Builder builder
    cdef Pile heap
    cdef intp n_leaves, max_leaves, n_born

    def __cinit__(self, Builder builder, intp max_leaves):
        self.builder, self.heap, self.n_leaves, self.max_leaves = builder, Pile(), 1, max_leaves

    def progress(self):
        return self.n_leaves / <double> self.max_leaves

    cdef int enter(self, Bud* bud) except -1 nogil:
        if self.n_leaves == self.max_leaves or not self.builder.find_split(bud, 0):
            return self.builder.make_leaf(bud, 0)
        bud.birth = self.n_born
        self.n_born += 1
        self.heap.push(bud)
        cdef Bud* buds = self.heap.buds
        cdef intp slot = self.heap.count - 1
        while slot and goes_before(bud, &buds[(slot - 1) // 2]):
            buds[slot] = buds[(slot - 1) // 2]
            slot = (slot - 1) // 2
        buds[slot] = bud[0]
        return 0

    cdef Bud take_best(self) noexcept nogil:
        cdef Bud best = self.heap.take(0)
        cdef Bud* buds = self.heap.buds
        cdef intp slot = 0, child = 1
        while child < self.heap.count:
            child += child + 1 < self.heap.count and goes_before(&buds[child + 1], &buds[child])
            if not goes_before(&buds[child], &buds[slot]):
                break
            buds[slot], buds[child] = buds[child], buds[slot]
            slot, child = child, 2 * child + 1
        return best

    cdef int run(self) except -1 nogil:
        cdef Bud bud = self.builder.root
        cdef Bud children[2]
        cdef intp i, n_buds
        self.enter(&bud)
        while self.heap.count and self.n_leaves < self.max_leaves:
            bud = self.take_best()
            self.n_leaves += 1
            n_buds = self.builder.divide(&bud, children, 0)
            for i in range(n_buds):
                self.enter(&children[i])
        for i in range(self.heap.count):
            self.builder.make_leaf(&self.heap.buds[i], 0)
        return 0


def grow(Builder builder not None, max_leaves, report):
    """Return a tree's nodes and annexes, calling `report` with the share done at times."""
    cdef Team team = builder.team
    cdef BestFirst best_first
    cdef DepthFirst depth_first
    if max_leaves is None:
        growth = depth_first = DepthFirst(builder)
    else:
        growth = best_first = BestFirst(builder, max_leaves)
    if report is not None:
        team.on_poll = lambda: report(growth.progress())
    cdef bint by_gain = max_leaves is not None
    try:
        with nogil:
            if not may_split(&builder.problem, &builder.root.summary, 0):
                builder.make_leaf(&builder.root, 0)
            elif by_gain:
                best_first.run()
            else:
                depth_first.run()
    finally:
        team.on_poll = None
    return builder.finish()
