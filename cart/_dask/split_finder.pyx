"""The engine's choice of split for a node that is known only by sums over its rows.

A column is known as cells: ranges of its values, with a record for each. Where those cannot
settle the choice, it is given up and the cells in doubt are named, to be made finer.
"""

import numpy as np

from libc.math cimport INFINITY, ldexp, log
from libc.stdint cimport uint8_t, uint32_t

from cart._input.table cimport Cut
from cart._utils.common cimport intp, larger
from cart._engine.search.contest cimport Contest, Split, offer, offer_column
from cart._engine.criteria.impurity cimport CLASSES, COUNT, poisson_score
from cart._engine.search.categorical.items cimport Draw, drawn_side
from cart._engine.criteria.problem cimport (
    POISSON,
    Criterion,
    Frame,
    Place,
    Problem,
    Rows,
    Summary,
    child_place,
    may_split,
)
from cart._engine.grow.sides cimport Neighbours, cut_of
from cart._engine.grow.significance cimport log_count, log_p_value
from cart._splitter cimport Splitter
from cart._engine.criteria.statement cimport Statement
from cart._engine.criteria.summary cimport Summariser, join_outputs, summarise_output
from cart._engine.search.histogram.survey cimport INSIDE, LEVELS, Lead, Survey, note_lead, sums_size, survey_column
from cart._engine.criteria.terms cimport share_out_limits
from cart._tree cimport Node, write_leaf, write_split
from cart._utils.buffers cimport Workspace

from cart._tree import NODE


cdef class Totals(Summariser):
    """Summarises the sums of a node, whatever rows it is given."""

    cdef object sums

    cdef int focus(
        self, Criterion criterion, Rows rows, const Place* place, Summary* node
    ) except -1 nogil:
        with gil:
            self.summarise_sums(criterion, node)
        node.place, node.min_error_gain, node.error_score = place, 0, 0
        return 0

    cdef int summarise_sums(self, Criterion criterion, Summary* node) except -1:
        cdef intp output
        for output in range(self.problem.n_outputs):
            if self.problem.n_classes:
                self.summarise_classes(criterion, output, self.sums.class_weights[output])
            else:
                self.summarise_numbers(&self.parts[output], output)
        node[0] = self.parts[0]
        if self.problem.outputs != NULL:
            join_outputs(self, criterion, node)
        node.count, node.row_weight = self.sums.count, self.sums.row_weight
        return 0

    cdef int summarise_classes(
        self, Criterion criterion, intp output, const double[::1] weights
    ) except -1:
        # Each class stands as one row.
        cdef uint32_t[::1] ids = np.flatnonzero(weights).astype(np.uint32)
        cdef double[::1] labels = np.asarray(ids, np.float64)
        return summarise_output(
            self, criterion, Rows(len(ids), &ids[0], &labels[0], &weights[0]), output
        )

    cdef int summarise_numbers(self, Summary* part, intp output) except -1:
        cdef double low = self.sums.lows[output], high = self.sums.highs[output], deviance
        exponent, centre = self.sums.frames[output]
        part.total, part.squares, deviance = self.sums.moments[output]
        part.criterion, part.weight, part.share = self.problem.criterion, self.sums.weight, 1
        part.frame, part.is_pure = Frame(ldexp(1, -exponent), centre, exponent), low == high
        part.mean = part.value = min(
            max(ldexp(centre + part.total / part.weight, exponent), low), high
        )
        part.score, part.exponent = part.total * (part.total / part.weight), 2 * exponent
        part.loss = part.squares - part.score
        if part.criterion == POISSON:
            part.score, part.exponent = poisson_score(part, part.weight, part.total), exponent
            part.loss = deviance - part.score
        if part.is_pure:
            part.loss = part.exponent = 0
        return 0


cdef int search_cells(
    void* context, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 with gil:
    cdef Arbiter arbiter = <Arbiter> context
    if arbiter.wanted:
        return 0
    if arbiter.problem.cuts_at_random:
        return arbiter.draw_cuts(columns, n_columns, contest)
    return arbiter.survey(columns, n_columns, contest)


cdef int load_levels(void* context, intp column) except -1 with gil:
    cdef Arbiter arbiter = <Arbiter> context
    cdef const double[:, ::1] records = arbiter.cells[column].records
    return arbiter.splitter.levels.load_records(&arbiter.node, column, &records[0, 0])


cdef class Arbiter(Workspace):
    """One node. Without a parent it is the root."""

    cdef Statement statement
    cdef const Problem* problem
    cdef Splitter splitter
    cdef Place place
    cdef Summary node
    cdef Split split
    cdef list cells
    cdef double* sums
    cdef Lead* leads
    cdef readonly dict wanted  # For each column in doubt: its cells, a limit to cut at, or None.

    def __cinit__(self, Statement statement not None, seed, Arbiter parent=None, is_right=False):
        self.statement, self.problem, self.splitter = statement, &statement.problem, Splitter()
        self.splitter.attach(self.problem)
        self.splitter.summariser = Totals()
        self.splitter.summariser.attach(self.problem)
        self.place = Place(0, 0, seed, -INFINITY, INFINITY, INFINITY, INFINITY)
        if parent is not None:
            self.place = child_place(parent.place, is_right, 0)

    def summarise(self, sums):
        (<Totals> self.splitter.summariser).sums = sums
        self.splitter.summariser.focus(
            self.problem.criterion, Rows(0, NULL, NULL, NULL), &self.place, &self.node
        )

    @property
    def where(self):
        """The depth, the seed, and the lowest and highest prediction allowed."""
        return self.place.depth, self.place.seed, self.place.lowest, self.place.highest

    @property
    def predictions(self):
        """For each output the mean, or the share of class 1."""
        cdef const Summary* parts = self.splitter.summariser.parts
        return [parts[output].mean for output in range(self.problem.n_outputs)]

    @property
    def may_split(self):
        return may_split(self.problem, &self.node, self.place.depth)

    def choose(self, list cells):
        """Return the best split's column, limit, sides of levels, missing_left and gain, or None.

        The result means nothing if `wanted` is then not empty.
        """
        cdef Contest contest
        cdef intp i
        self.cells, self.wanted = cells, {}
        self.summarise((<Totals> self.splitter.summariser).sums)
        if not self.splitter.choose(
            &self.node, Rows(0, NULL, NULL, NULL), search_cells, load_levels, <void*> self, &contest
        ):
            return None
        self.split, level_sides = contest.split, None
        if self.split.n_categories:
            level_sides = np.full(self.problem.columns[self.split.column].n_categories, 2, np.uint8)
            for i in range(self.split.first_level, self.split.first_level + self.split.n_categories):
                level_sides[self.splitter.levels.placements[i].level] = (
                    self.splitter.levels.placements[i].side
                )
            self.splitter.levels.release(&self.split)
        cdef const Split* split = &self.split
        return split.column, split.limit, level_sides, split.missing_left, split.gain

    def forget_cells(self):
        self.cells = None

    cdef double search_levels(self, intp column, double bar) except? -1:
        if len(self.cells[column].records) != self.problem.columns[column].n_categories + 1:
            self.wanted[column] = None
            return -INFINITY
        load_levels(<void*> self, column)
        return self.splitter.levels.search(bar)

    cdef int survey(self, const uint32_t* columns, intp n_columns, Contest* contest) except -1:
        cdef const double[:, ::1] records
        cdef const uint8_t[::1] is_single
        cdef Survey survey
        cdef Lead* lead
        cdef double gain
        cdef intp i
        survey.problem, survey.node, survey.n_leads = self.problem, &self.node, 0
        survey.best, survey.tolerance = contest.top, contest.tolerance
        for i in range(n_columns):
            cells = self.cells[columns[i]]
            records, is_single = cells.records, (cells.lows == cells.highs).view(np.uint8)
            survey.column, survey.n_bins, survey.records = (
                columns[i], len(is_single), &records[0, 0]
            )
            self.reserve(&self.sums, sums_size(records.shape[1], survey.n_bins) * sizeof(double))
            self.reserve(&self.leads, (survey.n_leads + 3 * survey.n_bins + 1) * sizeof(Lead))
            survey.sums, survey.leads = self.sums, self.leads
            if self.problem.columns[survey.column].n_categories:
                gain = self.search_levels(survey.column, survey.best - survey.tolerance)
                survey.best = larger(gain, survey.best)
                note_lead(&survey, gain, 0, LEVELS)
            elif survey.n_bins:
                survey.is_single = &is_single[0]
                survey_column(&survey)
        for i in range(survey.n_leads):
            lead = &self.leads[i]
            if lead.gain < survey.best - survey.tolerance or lead.gain <= contest.top:
                continue
            if lead.kind == INSIDE:
                self.wanted.setdefault(lead.column, []).append(lead.code)
            elif lead.kind == LEVELS:
                offer_column(contest, lead.column, lead.gain)
            elif offer(contest, lead.gain, 0, lead.kind):
                cells = self.cells[lead.column]
                counts = cells.records[:, COUNT]
                contest.split.column, contest.split.limit = lead.column, cells.highs[lead.code]
                contest.split.saw_missing = counts[len(counts) - 1] > 0
                contest.split.missing_alone = not counts[lead.code + 1:len(counts) - 1].any()
        return 0

    cdef int draw_cuts(self, const uint32_t* columns, intp n_columns, Contest* contest) except -1:
        cdef const double[::1] values
        cdef double[:, ::1] sides
        cdef Draw draw
        cdef intp column, i
        for i in range(n_columns):
            column, cells = columns[i], self.cells[columns[i]]
            if self.problem.columns[column].n_categories:
                offer_column(contest, column, self.search_levels(column, contest.top))
                continue
            if not cells.is_tight:
                self.wanted[column] = None
                continue
            present, missing = cells.records[:len(cells.lows)], cells.records[len(cells.lows)]
            values = np.concatenate([cells.lows, cells.highs, [np.nan] * bool(missing[COUNT])])
            draw = self.splitter.levels.draw_cut(&self.node, column, &values[0], len(values))
            if ((cells.lows <= draw.limit) & (draw.limit < cells.highs)).any():
                self.wanted[column] = draw.limit
                continue
            is_left = cells.highs <= draw.limit
            sums = np.array([present[is_left].sum(0), present[~is_left].sum(0), 0 * missing])
            sums[drawn_side(draw, True, np.nan)] += missing
            sides = sums
            self.splitter.levels.load_records(&self.node, column, &sides[0, 0])
            self.splitter.levels.offer_draw(draw, contest)
        return 0

    def log_splits_allowed(self, const double[:, ::1] sides):
        """Return the log of how many splits may have been tried, for this one to be significant."""
        cdef double[:, ::1] table = np.ascontiguousarray(sides[:, CLASSES:]) / self.node.weight
        return log(self.problem.max_p_value) - log_p_value(
            &table[0, 0], self.problem.n_classes, self.node.weight / self.node.row_weight
        )

    def log_splits(self, intp column, double distinct, bint has_missing):
        return log_count(self.problem, column, distinct, has_missing and distinct > 0)

    def as_leaf(self):
        result = np.empty(1, NODE)
        cdef Node[::1] nodes = result
        write_leaf(&nodes[0], self.problem, &self.node, self.place)
        return result

    def as_split(self, Arbiter left, Arbiter right, double low, double high):
        """Return the node, and pass any constraint on to its summarised children."""
        result = self.as_leaf()
        cdef Node[::1] nodes = result
        cdef Cut cut = cut_of(self.problem, &self.split, Neighbours(low, high))
        write_split(&nodes[0], self.problem, &self.split, cut, &left.node, &right.node)
        share_out_limits(
            self.problem, self.split.column, &left.place, &right.place, left.node.mean,
            right.node.mean,
        )
        return result
