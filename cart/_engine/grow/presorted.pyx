"""Grows the whole subtree of a small node, sorting each column only once.

Each column has a list of the rows in its order. A split parts every list and keeps the order,
so the children are sorted too. A column of levels has no order: its list holds each row's level.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy

from cart._input.table cimport Cut, cut_between, make_cut, read_rows
from cart._utils.common cimport either
from cart._engine.search.contest cimport Contest, Split, offer_column
from cart._engine.search.even_scan cimport can_scan, scan_even
from cart._engine.search.categorical.items cimport read_levels
from cart._engine.search.categorical.levels cimport UNSETTLED
from cart._engine.criteria.problem cimport ABSOLUTE_ERROR, child_place, may_split
from cart._engine.search.scan cimport Run, scan, whole_node
from cart._engine.data.sorting cimport index_of, rank_of
from cart._engine.criteria.terms cimport share_out_limits
from cart._tree cimport Node, has_values, lists_classes, write_leaf, write_split

cdef enum:
    MISSING_RANK = 0xFFFF
    MIN_CHECKED_ROWS = 16  # A checkpoint touches memory that the threads share.


cdef inline uint32_t* list_of(Presorter self, Place place, intp column) noexcept nogil:
    cdef intp half = (place.depth & 1) * self.problem.n_columns
    return self.lists + (half + column) * self.source.count + place.start


cdef inline uint32_t* levels_of(Presorter self, intp column) noexcept nogil:
    return self.lists + column * self.source.count


cdef inline Rows rows_in_hand(Presorter self) noexcept nogil:
    return rows_of(self, self.branch.place, self.branch.summary.count)


cdef inline Rows rows_of(Presorter self, Place place, intp count) noexcept nogil:
    cdef intp start = (place.depth & 1) * self.source.count + place.start
    cdef const double* weights = NULL if self.source.weights == NULL else self.weights
    return Rows(count, self.ids + start, self.targets + start, weights)


cdef inline intp count_present(const uint32_t* entries, intp count) noexcept nogil:
    while rank_of(entries[count - 1]) == MISSING_RANK:
        count -= 1
    return count


cdef inline bint is_constant(const uint32_t* entries, intp count) noexcept nogil:
    return rank_of(entries[0]) == rank_of(entries[count - 1])


cdef int load(Presorter self, Rows source, Place place) except -1 nogil:
    cdef intp count = source.count, column, i
    cdef uint32_t* entries
    cdef const uint64_t* wide
    self.source = source
    self.reserve(&self.lists, 2 * self.problem.n_columns * count * sizeof(uint32_t))
    self.reserve(&self.ids, 2 * count * sizeof(uint32_t))
    self.reserve(&self.targets, 2 * count * sizeof(double))
    self.reserve(&self.values, count * sizeof(double))
    self.reserve(&self.goes_right, count)
    if source.weights != NULL:
        self.reserve(&self.weights, count * sizeof(double))
        for i in range(count):
            self.weights[i] = source.weights[source.ids[i]]
    cdef Rows rows = rows_of(self, place, count)
    memcpy(rows.targets, source.targets, count * sizeof(double))
    for i in range(count):
        rows.ids[i] = i
    for column in range(self.problem.n_columns):
        if self.problem.columns[column].n_categories:
            read_levels(self.problem, column, source, levels_of(self, column))
            continue
        read_rows(&self.problem.columns[column], source.ids, count, self.values)
        self.splitter.sorter.sort(self.values, count)
        entries, wide = list_of(self, place, column), self.splitter.sorter.entries
        for i in range(count):
            entries[i] = <uint32_t> rank_of(wide[i]) << 16 | <uint16_t> wide[i]
        self.team.checkpoint(self.worker, 8 * count)
    return 0


cdef int load_levels(void* context, intp column) except -1 nogil:
    return (<Presorter> context).splitter.levels.load_rows(
        &(<Presorter> context).branch.summary, column, rows_in_hand(<Presorter> context),
        levels_of(<Presorter> context, column),
    )


cdef inline int scan_lists(
    Presorter self, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 nogil:
    cdef const Summary* node = &self.branch.summary
    cdef intp count = node.count, n_present, i
    cdef const uint32_t* entries
    cdef const signed char* directions = self.problem.directions
    cdef bint leads
    cdef Run run
    for i in range(n_columns):
        if self.problem.columns[columns[i]].n_categories:
            load_levels(<void*> self, columns[i])
            offer_column(contest, columns[i], self.splitter.levels.search(contest.top))
            leads = False
        else:
            entries = list_of(self, self.branch.place, columns[i])
            if is_constant(entries, count):
                continue
            n_present = count_present(entries, count)
            if can_scan(self.splitter.even_scanner, n_present < count) and not (
                directions != NULL and directions[columns[i]]
            ):
                leads = scan_even(self.splitter.even_scanner, entries, n_present, count, contest)
            else:
                run = whole_node(self.problem, node, columns[i])
                run.n_present, run.n_missing = n_present, count - n_present
                run.saw_missing = run.tries_missing = n_present < count
                run.targets = self.source.targets
                run.weights = NULL if self.source.weights == NULL else self.weights
                leads = scan(self.splitter.scanner, node, &run, entries, contest)
        if leads:
            contest.split.column, contest.split.saw_missing = columns[i], n_present < count
            contest.split.missing_alone = contest.split.position == n_present
        if contest.split.gain >= node.loss - contest.tolerance / 2:
            break  # Nothing is left to gain.
    return 0


cdef int search(
    void* context, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 nogil:
    return scan_lists(<Presorter> context, columns, n_columns, contest)


cdef intp mark_levels(Presorter self, const Split* split) noexcept nogil:
    # Returns how many rows go left.
    cdef Rows rows = rows_in_hand(self)
    cdef const uint32_t* levels = levels_of(self, split.column)
    cdef uint8_t* level_sides = self.splitter.levels.level_sides
    cdef intp missing = self.problem.columns[split.column].n_categories, n_left = rows.count, i
    self.splitter.levels.spread(split, True)
    level_sides[missing] = not split.missing_left
    for i in range(rows.count):
        self.goes_right[rows.ids[i]] = level_sides[levels[rows.ids[i]]]
        n_left -= self.goes_right[rows.ids[i]]
    level_sides[missing] = UNSETTLED
    self.splitter.levels.spread(split, False)
    return n_left


cdef intp mark_sides(Presorter self, const Split* split, Cut* cut) noexcept nogil:
    # Returns how many rows go left.
    cdef const uint32_t* entries = list_of(self, self.branch.place, split.column)
    cdef intp count = self.branch.summary.count, n_present = count_present(entries, count), i
    cdef intp position = split.position
    cdef uint8_t* goes_right = self.goes_right
    cdef uint32_t neighbours[2]
    cdef double values[2]
    for i in range(count):
        goes_right[index_of(entries[i])] = i >= position
    cut[0] = make_cut(INFINITY, 0, 0)
    if not split.missing_alone:
        for i in range(2):
            neighbours[i] = self.source.ids[index_of(entries[position - 1 + i])]
        read_rows(&self.problem.columns[split.column], neighbours, 2, values)
        cut[0] = cut_between(&self.problem.columns[split.column], values[0], values[1])
    if not split.missing_left:
        return position
    for i in range(n_present, count):
        goes_right[index_of(entries[i])] = False
    return position + count - n_present


cdef void part_rows(Presorter self, Place child, intp n_left) noexcept nogil:
    cdef Rows rows = rows_in_hand(self)
    cdef Rows parted = rows_of(self, child, rows.count)
    cdef const uint8_t* goes_right = self.goes_right
    cdef intp left = 0, right = n_left, side, slot, i
    for i in range(rows.count):
        side = goes_right[rows.ids[i]]
        slot = either(side, left, right)
        parted.ids[slot], parted.targets[slot] = rows.ids[i], rows.targets[i]
        left += 1 - side
        right += side


cdef void part_lists(Presorter self, Place child, intp n_left) noexcept nogil:
    cdef const uint32_t* entries = list_of(self, self.branch.place, 0)
    cdef uint32_t* parted = list_of(self, child, 0)
    cdef const uint8_t* goes_right = self.goes_right
    cdef intp count = self.branch.summary.count, stride = self.source.count, n_right, side, i
    cdef uint32_t entry
    cdef intp column
    for column in range(self.problem.n_columns):
        if self.problem.columns[column].n_categories:
            pass
        elif is_constant(entries, count):
            # The ends of a list are all that is read of it from here on.
            parted[0] = parted[n_left - 1] = parted[n_left] = parted[count - 1] = entries[0]
        else:
            n_right = 0
            for i in range(count):
                entry = entries[i]
                side = goes_right[index_of(entry)]
                parted[either(side, i - n_right, n_left + n_right)] = entry
                n_right += side
        entries += stride
        parted += stride


cdef int split_branch(Presorter self, Node* nodes, intp index, Branch* children) except -1 nogil:
    # Returns whether the node in hand splits. If so, `children` holds the right one first.
    cdef const Problem* problem = self.problem
    cdef Summary* summary = &self.branch.summary
    cdef Place place = self.branch.place
    cdef Rows rows = rows_in_hand(self)
    cdef Contest contest
    cdef Split* split = &contest.split
    cdef Cut cut = make_cut(NAN, 0, 0)
    cdef bint goes_on = False, splits
    cdef intp side, n_left
    if not may_split(problem, summary, place.depth):
        return False
    if self.floor is not None and not self.floor.reaches(&place):
        return False
    self.splitter.summariser.focus(problem.criterion, rows, &self.branch.place, summary)
    if problem.criterion == ABSOLUTE_ERROR:
        self.splitter.medians.rank(summary, rows, self.source.count)
    self.splitter.even_scanner.prepare(summary, rows, self.source.count)
    splits = self.splitter.choose(summary, rows, search, load_levels, <void*> self, &contest)
    if split.n_categories:
        self.splitter.levels.release(split)
    if not splits:
        return False
    if self.floor is not None:
        if not self.floor.admits(&place, split.gain, summary.loss, summary.exponent):
            return False
        self.store.note_rank(index, self.splitter.summariser, rows, summary, split)

    if split.n_categories:
        n_left = mark_levels(self, split)
        self.store.note_levels(index, 0, self.splitter.levels, split)
    else:
        n_left = mark_sides(self, split, &cut)
    part_rows(self, child_place(place, False, n_left), n_left)
    cdef Branch* left = &children[1]
    cdef Branch* right = &children[0]
    cdef Branch* child
    for side in range(2):
        child = right if side else left
        child.place, child.parent = child_place(place, side, n_left), index if side else -1
        self.splitter.summariser.summarise(
            rows_of(self, child.place, summary.count - n_left if side else n_left),
            summary.frame, &child.summary,
        )
        goes_on |= may_split(problem, &child.summary, child.place.depth)
    share_out_limits(
        problem, split.column, &left.place, &right.place, left.summary.mean, right.summary.mean
    )
    if goes_on:
        part_lists(self, left.place, n_left)
    write_split(&nodes[index], problem, split, cut, &left.summary, &right.summary)
    if summary.count >= MIN_CHECKED_ROWS:
        self.team.checkpoint(self.worker, summary.count * problem.n_columns)
    return True


cdef class Presorter(Workspace):
    def __cinit__(self, Splitter splitter, NodeStore store, Floor floor, Team team, int worker):
        self.problem, self.splitter = splitter.problem, splitter
        self.store, self.floor, self.team, self.worker = store, floor, team, worker

    cdef int grow(self, Rows rows, const Summary* summary, Place place) except -1 nogil:
        cdef Node* nodes = self.store.open_fragment(place, 2 * rows.count - 1)
        cdef intp n_nodes = 0, n_waiting = 0
        cdef Branch* branch = &self.branch
        place.start = 0
        load(self, rows, place)
        branch.place = place
        branch.summary = summary[0]
        branch.parent = -1
        while True:
            if n_waiting + 2 > self.stack_capacity:
                self.stack_capacity = 2 * n_waiting + 64
                self.reserve(&self.stack, self.stack_capacity * sizeof(Branch))
            if branch.parent >= 0:
                nodes[branch.parent].to_right = n_nodes - branch.parent
            write_leaf(&nodes[n_nodes], self.problem, &branch.summary, branch.place)
            if has_values(self.problem):
                self.store.note_values(
                    n_nodes, self.splitter.summariser, rows_in_hand(self), &branch.summary,
                    branch.place,
                )
            if split_branch(self, nodes, n_nodes, self.stack + n_waiting):
                n_waiting += 2
            elif lists_classes(self.problem, &branch.summary):
                self.store.note_classes(n_nodes, self.splitter.summariser, rows_in_hand(self))
            n_nodes += 1
            if n_waiting == 0:
                break
            n_waiting -= 1
            branch[0] = self.stack[n_waiting]
        self.store.close_fragment(n_nodes)
        return 0
