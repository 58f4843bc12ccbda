"""The choice of a node's split among its columns, and the search of one column from its rows."""

from libc.math cimport INFINITY, ldexp
from libc.string cimport memcpy

from cart._input.table cimport read_rows
from cart._engine.search.contest cimport offer_column, open_contest, reopen
from cart._engine.search.categorical.items cimport Draw
from cart._engine.criteria.problem cimport ABSOLUTE_ERROR, ERROR_RATE, GINI, LEARN, COLUMN_DRAW, random_bits
from cart._engine.search.scan cimport scan, whole_node
from cart._engine.data.sorting cimport index_of, rank_of


cdef inline void draw_column(
    uint32_t* columns, intp n_columns, uint64_t seed, intp draw
) noexcept nogil:
    # One step of a shuffle. Doing it again undoes it.
    cdef intp other = draw + (((random_bits(seed, COLUMN_DRAW, draw) >> 32) * (n_columns - draw)) >> 32)
    columns[draw], columns[other] = columns[other], columns[draw]


cdef inline int hold_contest(
    ColumnSearch search, void* context, const uint32_t* columns, intp n_columns, Contest* contest
) except -1 nogil:
    search(context, columns, n_columns, contest)
    if reopen(contest):
        search(context, columns, n_columns, contest)
    return 0


cdef int search_drawn_columns(
    Splitter self, uint64_t seed, ColumnSearch search, void* context, Contest* contest
) except -1 nogil:
    cdef uint32_t* shuffled = self.shuffled_columns
    cdef intp n_drawn = self.problem.max_features, n_columns = self.problem.n_columns, draw
    cdef bint takes_any = contest.top == -INFINITY
    if n_drawn == n_columns:
        return hold_contest(search, context, self.all_columns, n_columns, contest)
    for draw in range(n_drawn):
        draw_column(shuffled, n_columns, seed, draw)
    memcpy(self.drawn_columns, shuffled, n_drawn * sizeof(uint32_t))
    hold_contest(search, context, self.drawn_columns, n_drawn, contest)
    # An unlucky draw must not make a leaf: go on until some column can split.
    while takes_any and contest.split.column < 0 and n_drawn < n_columns:
        draw_column(shuffled, n_columns, seed, n_drawn)
        hold_contest(search, context, shuffled + n_drawn, 1, contest)
        n_drawn += 1
    for draw in range(n_drawn - 1, -1, -1):
        draw_column(shuffled, n_columns, seed, draw)
    return 0


cdef int hold_final(
    Splitter self, const Summary* node, ColumnSearch search, LevelLoad load, void* context,
    Contest* contest,
) except -1 nogil:
    open_contest(contest, node)
    search_drawn_columns(self, node.place.seed, search, context, contest)
    if contest.split.column >= 0 and self.problem.columns[contest.split.column].n_categories:
        load(context, contest.split.column)
        self.levels.search(-INFINITY)
        self.levels.keep_split(&contest.split)
    return 0


cdef int break_error_ties(
    Splitter self, Summary* node, Rows rows, ColumnSearch search, LevelLoad load, void* context,
    Contest* contest,
) except -1 nogil:
    # Finds how many errors a cut can save, and then the best by Gini of those that save as many.
    cdef Summary original = node[0]
    open_contest(contest, node)
    cdef double tolerance = contest.tolerance
    contest.top = 2 * tolerance
    search_drawn_columns(self, node.place.seed, search, context, contest)
    cdef double gain = contest.first_top if contest.is_second_pass else contest.top
    gain = gain if gain > 2 * tolerance else 0
    self.summariser.focus(GINI, rows, original.place, node)
    node.min_error_gain, node.error_score = gain - tolerance if gain else 0, original.score
    hold_final(self, node, search, load, context, contest)
    contest.split.gain, contest.tolerance = gain, tolerance
    contest.split.penalty = self.levels.error_penalty if gain and contest.split.n_categories else 0
    node[0] = original
    return 0


cdef class Splitter(Workspace):
    cdef int attach(self, const Problem* problem) except -1:
        cdef intp column
        self.problem = problem
        self.sorter, self.summariser, self.scanner = Sorter(), Summariser(), Scanner()
        self.even_scanner = EvenScanner()
        self.even_scanner.problem = problem
        if problem.criterion == ABSOLUTE_ERROR:
            self.medians = Medians()
            self.medians.problem = problem
        if problem.max_levels or problem.cuts_at_random:
            self.levels = LevelSearch()
            self.levels.attach(problem, self.sorter, self.summariser, self.medians)
        self.summariser.attach(problem)
        self.scanner.attach(problem, self.medians)
        self.reserve(&self.all_columns, problem.n_columns * sizeof(uint32_t))
        self.reserve(&self.shuffled_columns, problem.n_columns * sizeof(uint32_t))
        self.reserve(&self.drawn_columns, problem.n_columns * sizeof(uint32_t))
        for column in range(problem.n_columns):
            self.all_columns[column] = self.shuffled_columns[column] = column
        return 0

    cdef int choose(
        self, Summary* node, Rows rows, ColumnSearch search, LevelLoad load, void* context,
        Contest* contest,
    ) except -1 nogil:
        # Of a node in the summariser's focus. Returns whether it has a split worth making,
        # which is then contest.split.
        cdef const Problem* problem = self.problem
        if problem.criterion == ERROR_RATE:
            break_error_ties(self, node, rows, search, load, context, contest)
        else:
            hold_final(self, node, search, load, context, contest)
        if contest.split.column < 0:
            return False
        return problem.min_gain == 0 or (
            contest.split.gain + contest.split.penalty + contest.tolerance
            >= ldexp(problem.min_gain, problem.min_gain_exponent - node.exponent)
        )

    cdef int search_column(
        self, const Summary* node, Rows rows, intp column, Contest* contest
    ) except -1 nogil:
        cdef Run run
        cdef Draw draw
        if self.problem.criterion == ABSOLUTE_ERROR:
            self.medians.rank(node, rows, 0)
        if self.problem.columns[column].n_categories:
            self.levels.load_rows(node, column, rows, NULL)
            offer_column(contest, column, self.levels.search(contest.top))
        elif self.problem.cuts_at_random:
            self.reserve(&self.values, rows.count * sizeof(double))
            read_rows(&self.problem.columns[column], rows.ids, rows.count, self.values)
            draw = self.levels.draw_cut(node, column, self.values, rows.count)
            self.levels.load_sides(node, column, rows, self.values, draw)
            self.levels.offer_draw(draw, contest)
        else:
            run = whole_node(self.problem, node, column)
            self.sort_and_scan(node, rows, &run, contest)
        return 0

    cdef int sort_and_scan(
        self, const Summary* node, Rows rows, Run* run, Contest* contest
    ) except -1 nogil:
        # `rows` make up the run, of which the caller gives the column and the surroundings.
        # Returns whether a cut took the lead.
        cdef intp i
        self.reserve(&self.values, rows.count * sizeof(double))
        read_rows(&self.problem.columns[run.column], rows.ids, rows.count, self.values)
        run.n_present = self.sorter.sort(self.values, rows.count)
        run.n_missing = rows.count - run.n_present
        run.saw_missing |= run.n_missing > 0
        run.tries_missing = run.saw_missing and self.problem.gaps == LEARN
        cdef const uint64_t* entries = self.sorter.entries
        if rank_of(entries[0]) == rank_of(entries[rows.count - 1]):
            return False

        run.targets, run.weights = rows.targets, NULL
        if rows.weights != NULL:
            self.reserve(&self.weights, rows.count * sizeof(double))
            for i in range(rows.count):
                self.weights[i] = rows.weights[rows.ids[i]]
            run.weights = self.weights
        if not scan(self.scanner, node, run, entries, contest):
            return False
        contest.split.column = run.column
        contest.split.saw_missing = run.saw_missing
        contest.split.missing_alone = contest.split.position == run.n_present
        contest.split.limit = self.values[index_of(entries[contest.split.position - 1])]
        contest.split.low_bin = contest.split.high_bin = -1
        return True
