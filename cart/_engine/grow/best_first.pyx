"""Best-first growth, as ordinary growth above a rising floor and then a trim.

A split's promise is the least gain on its path from the root. Best-first growth makes the splits
of highest promise, so once there are enough above some floor, none below it need be searched. What
is grown depends on the threads, but what the trim keeps does not.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, ldexp
from libc.stdint cimport uint8_t

from cart._utils.common cimport smaller
from cart._engine.criteria.problem cimport tie_width
from cart._tree cimport Node

cnp.import_array()

cdef enum:
    TIES_OF_MARGIN = 64  # An older node goes before one that gains a tie more, and ties can chain.

cdef struct Candidate:
    double gain
    double loss
    int exponent  # Of both.
    int node
    intp birth


cdef class Floor:
    """Shared by the threads that grow a tree on `n_rows` rows."""

    def __cinit__(self, intp max_leaves, intp n_rows, int exponent, Team team):
        self.team, self.n_splits, self.exponent = team, min(max_leaves - 1, n_rows), exponent
        self.array = np.full(self.n_splits, -INFINITY)
        self.sureties = <double*> cnp.PyArray_DATA(self.array)

    cdef bint reaches(self, const Place* place) noexcept nogil:
        self.team.lock()
        cdef double floor = self.sureties[0]
        self.team.unlock()
        return place.promise >= floor

    cdef bint admits(self, Place* place, double gain, double loss, int exponent) noexcept nogil:
        # Counts a split that is about to be made, and lowers the place's figures to its gain.
        cdef double* sureties = self.sureties
        cdef double margin = TIES_OF_MARGIN * tie_width() * loss
        cdef intp slot = 0, child = 1
        place.promise = smaller(ldexp(gain + margin, exponent - self.exponent), place.promise)
        place.surety = smaller(ldexp(gain - margin, exponent - self.exponent), place.surety)
        self.team.lock()
        if place.surety > sureties[0]:
            while child < self.n_splits:
                child += child + 1 < self.n_splits and sureties[child + 1] < sureties[child]
                if sureties[child] >= place.surety:
                    break
                sureties[slot] = sureties[child]
                slot, child = child, 2 * child + 1
            sureties[slot] = place.surety
        self.team.unlock()
        return self.reaches(place)


cdef inline bint goes_before(Candidate first, Candidate second) noexcept nogil:
    # By gain, each in its own node's units, and then by age.
    cdef int shift = second.exponent - first.exponent
    if shift > 0:
        first.gain, first.loss = ldexp(first.gain, -shift), ldexp(first.loss, -shift)
    elif shift < 0:
        second.gain, second.loss = ldexp(second.gain, shift), ldexp(second.loss, shift)
    cdef double lead = first.gain - second.gain
    cdef double tolerance = tie_width() * max(first.loss, second.loss)
    return lead > tolerance or (lead >= -tolerance and first.birth < second.birth)


cdef void push(Candidate* heap, intp count, Candidate candidate) noexcept nogil:
    cdef intp slot = count
    while slot and goes_before(candidate, heap[(slot - 1) // 2]):
        heap[slot] = heap[(slot - 1) // 2]
        slot = (slot - 1) // 2
    heap[slot] = candidate


cdef intp pop(Candidate* heap, intp count) noexcept nogil:
    # `count` is how many will be left.
    cdef intp node = heap[0].node, slot = 0, child = 1
    while child < count:
        child += child + 1 < count and goes_before(heap[child + 1], heap[child])
        if not goes_before(heap[child], heap[count]):
            break
        heap[slot] = heap[child]
        slot, child = child, 2 * child + 1
    heap[slot] = heap[count]
    return node


cdef uint8_t[::1] above_the_floor(const Node[::1] nodes, const double[::1] gains, intp max_leaves):
    # Splits that are grown under any schedule, since this floor has half the margin.
    cdef intp n_nodes = len(nodes), node, right
    cdef Floor floor = Floor(max_leaves, n_nodes, nodes[0].exponent, Team(1, 0))
    cdef double[::1] promises = np.full(n_nodes, INFINITY), sureties = np.full(n_nodes, INFINITY)
    cdef uint8_t[::1] is_above = np.zeros(n_nodes, np.uint8)
    cdef double loss
    cdef Place place
    for node in range(n_nodes):
        if nodes[node].to_right:
            right, loss = node + nodes[node].to_right, nodes[node].weight * nodes[node].impurity
            place.promise, place.surety = promises[node], sureties[node]
            floor.admits(&place, gains[node], loss / 2, nodes[node].exponent)
            promises[node + 1] = promises[right] = place.promise
            sureties[node + 1] = sureties[right] = place.surety
    for node in range(n_nodes):
        if nodes[node].to_right:
            place.promise = promises[node + 1]
            is_above[node] = floor.reaches(&place)
    return is_above


def best_first_splits(const Node[::1] nodes, const double[::1] gains, intp max_leaves):
    """Return which nodes are split, if the leaf that gains most is until there are `max_leaves`."""
    cdef uint8_t[::1] may_split = above_the_floor(nodes, gains, max_leaves)
    cdef uint8_t[::1] is_split = np.zeros(len(nodes), np.uint8)
    cdef uint8_t[::1] room = np.empty(min(len(nodes), max_leaves) * sizeof(Candidate), np.uint8)
    cdef Candidate* heap = <Candidate*> &room[0]
    cdef intp count = may_split[0], n_born = 1, node, child, side
    heap[0] = Candidate(0, 0, 0, 0, 0)
    with nogil:
        while count and max_leaves > 1:
            count, max_leaves = count - 1, max_leaves - 1
            node = pop(heap, count)
            is_split[node] = True
            for side in range(2):
                child = node + (nodes[node].to_right if side else 1)
                if may_split[child]:
                    push(heap, count, Candidate(
                        gains[child], nodes[child].weight * nodes[child].impurity,
                        nodes[child].exponent, child, n_born,
                    ))
                    count, n_born = count + 1, n_born + 1
    return np.asarray(is_split).view(bool)
