"""The exact search of a large node: bound each bin, then sort only those that could win.

survey   Finds the leads in the node's histogram.
tighten  Where many of a column's rows are in leads, as in a node with no signal, tallies it in
         slices of its bins. The slices have lower ceilings, which rule most of the leads out.
follow   Offers the leads to the contest in order, sorting the rows of each bin.
"""

from libc.math cimport sqrt
from libc.string cimport memset

from cart._engine.data.binning cimport ColumnBins
from cart._utils.common cimport larger, member, parts_of
from cart._engine.search.contest cimport hold_heats, offer, offer_column
from cart._engine.data.grid cimport N_CODES
from cart._engine.criteria.impurity cimport COUNT, add_records
from cart._engine.criteria.problem cimport LEARN, Problem
from cart._engine.search.scan cimport Run, whole_node
from cart._engine.search.histogram.sifting cimport Sifter
from cart._splitter cimport Splitter
from cart._engine.search.histogram.survey cimport (
    INSIDE,
    LEVELS,
    MAX_SLICES,
    Lead,
    Survey,
    accumulate,
    note_lead,
    sums_size,
    survey_column,
    survey_slices,
)
from cart._engine.criteria.terms cimport leave_out_records
from cart._utils.buffers cimport Workspace

cdef enum:
    MAX_HEATS = 64
    KEPT_USES = 6  # About how many nodes a set of kept slices serves.
    MIN_SLICES = 4
    # With a slice for each so much of the root of the rows, a slice's ceiling is within a quarter
    # of a standard deviation of noise.
    ROOT_ROWS_A_SLICE = 64

cdef struct Job:
    void* search
    const Summary* node
    Rows rows
    const uint32_t* columns
    intp n_columns
    double** slices  # Where the node keeps those of all columns for its children, or NULL.
    # Once surveyed.
    Lead* leads
    const intp* first_leads  # Of each heat, and then the end.
    double bar


cdef class Desk(Workspace):
    # For a survey, whose results other workers then read.
    cdef double* histogram
    cdef Lead* leads
    cdef uint32_t* loose_columns
    cdef double* slices
    # For one heat.
    cdef Sifter sifter
    cdef double* sums
    cdef double* surroundings
    cdef const double* surrounded  # The records that `surroundings` were summed from.

    def __cinit__(self, Histograms histograms):
        self.sifter = Sifter(histograms.bins, histograms.team, histograms.problem.record_width)


cdef int open_survey(
    BinSearch search, Desk desk, const Summary* node, Survey* survey
) except -1 nogil:
    survey.problem, survey.node, survey.n_leads = search.histograms.problem, node, 0
    desk.reserve(&desk.sums, sums_size(survey.problem.record_width, N_CODES) * sizeof(double))
    survey.sums = desk.sums
    return 0


cdef int surround(
    BinSearch search, Desk desk, const Summary* node, const Lead* lead, Run* run
) except -1 nogil:
    # Describes the lead's bin as a run.
    cdef const Problem* problem = search.histograms.problem
    cdef intp width = problem.record_width
    cdef intp n_bins = search.histograms.bins.columns[lead.column].n_bins
    cdef const double* missing = lead.records + n_bins * width
    desk.reserve(&desk.surroundings, (2 * n_bins + 4) * width * sizeof(double))
    cdef double* with_missing = desk.surroundings
    cdef double* below = with_missing + 2 * width
    cdef double* above = below + (n_bins + 1) * width
    if desk.surrounded != lead.records:
        desk.surrounded = lead.records
        memset(with_missing, 0, width * sizeof(double))
        accumulate(lead.records, n_bins, width, with_missing, with_missing, below, above)
    run[0] = whole_node(problem, node, lead.column)
    run.saw_missing = missing[COUNT] > 0
    run.tries_missing = run.saw_missing and problem.gaps == LEARN
    if run.saw_missing and not run.tries_missing:
        leave_out_records(&run.terms, problem, node, above, missing)
    run.before[0], run.after[0] = below + lead.code * width, above + (lead.code + 1) * width
    run.before[1], run.after[1] = with_missing, with_missing + width
    add_records(with_missing, run.before[0], missing, width)
    add_records(with_missing + width, run.after[0], missing, width)
    return 0


cdef inline intp rows_to_sort(
    const Lead* lead, const Lead* end, intp width, double bar
) noexcept nogil:
    cdef intp total = 0
    while lead < end:
        if lead.kind == INSIDE and lead.gain >= bar:
            total += <intp> lead.records[lead.code * width + COUNT]
        lead += 1
    return total


cdef intp list_loose_columns(
    BinSearch search, Desk desk, const Job* job, const Survey* survey, double share
) except -1 nogil:
    # Those with over that share of their rows to sort, and rows enough to slice. Returns how many.
    cdef const Lead* first = survey.leads
    cdef const Lead* end = first
    cdef intp width = survey.problem.record_width, n_loose = 0, size
    desk.reserve(&desk.loose_columns, (job.n_columns + 1) * sizeof(uint32_t))
    while first < survey.leads + survey.n_leads:
        while end < survey.leads + survey.n_leads and end.column == first.column:
            end += 1
        desk.loose_columns[n_loose] = first.column
        size = search.slices.size_of(desk.loose_columns + n_loose, 1)
        n_loose += job.rows.count >= size * search.min_slice_rows and (
            rows_to_sort(first, end, width, survey.best - survey.tolerance) > share * job.rows.count
        )
        first = end
    return n_loose


cdef int survey_sliced_columns(
    BinSearch search, Desk desk, Survey* survey, const uint32_t* columns, intp n_columns,
    const double* slices, double bar,
) except -1 nogil:
    cdef intp n_slices = search.slices.n_slices, size = n_slices * survey.problem.record_width, i
    cdef Lead* lead = survey.leads
    cdef Run run
    desk.surrounded = NULL
    for i in range(n_columns):
        lead = survey.leads
        while lead < survey.leads + survey.n_leads:
            if lead.column == <int> columns[i] and lead.kind == INSIDE and lead.gain >= bar:
                surround(search, desk, survey.node, lead, &run)
                lead.gain = survey_slices(survey, slices + lead.code * size, n_slices, &run)
            lead += 1
        slices += search.slices.size_of(columns + i, 1)
        bar = survey.best - survey.tolerance
    return 0


cdef int tighten(
    BinSearch search, Desk desk, const Job* job, Survey* survey, int worker
) except -1 nogil:
    # A node with no signal splits near an end, and its large child has none either. So slices
    # are kept for that child, while many columns need them.
    cdef double bar = survey.best - survey.tolerance, share = search.tighten_share
    cdef intp n_loose = list_loose_columns(search, desk, job, survey, share / KEPT_USES)
    cdef intp first = 0, count
    if job.slices != NULL and job.slices[0] == NULL and 2 * n_loose > job.n_columns + 2:
        job.slices[0] = search.slices.borrow()
        if job.slices[0] != NULL:
            search.slices.build(
                job.node, job.rows, job.columns, job.n_columns, job.slices[0], worker
            )
    if job.slices != NULL and job.slices[0] != NULL:
        survey_sliced_columns(search, desk, survey, job.columns, job.n_columns, job.slices[0], bar)
        if 4 * n_loose <= job.n_columns:
            search.slices.give_back(job.slices[0])
            job.slices[0] = NULL
        return 0
    n_loose = n_loose and list_loose_columns(search, desk, job, survey, share)
    cdef const uint32_t* columns = desk.loose_columns
    while first < n_loose:
        count = min(search.sliced_columns, n_loose - first)
        desk.reserve(&desk.slices, search.slices.size_of(columns + first, count) * sizeof(double))
        search.slices.build(job.node, job.rows, columns + first, count, desk.slices, worker)
        survey_sliced_columns(search, desk, survey, columns + first, count, desk.slices, bar)
        first += count
    return 0


cdef void offer_boundary(
    const ColumnBins* bins, intp width, const Lead* lead, Contest* contest
) noexcept nogil:
    cdef int above = lead.code + 1
    if not offer(contest, lead.gain, 0, lead.kind):
        return
    while above < bins.n_bins and lead.records[above * width + COUNT] == 0:
        above += 1
    contest.split.column = lead.column
    contest.split.saw_missing = lead.records[bins.n_bins * width + COUNT] > 0
    contest.split.missing_alone = above == bins.n_bins
    contest.split.limit = bins.edges[lead.code]
    contest.split.low_bin, contest.split.high_bin = lead.code, above


cdef int follow_leads(
    BinSearch search, Desk desk, const Job* job, Lead* lead, Lead* end, int worker, Contest* contest
) except -1 nogil:
    cdef intp width = search.histograms.problem.record_width
    cdef Lead* gathered_until = lead
    cdef double bar = job.bar
    cdef Rows rows = job.rows
    cdef Run run
    desk.surrounded = NULL
    while lead < end:
        if lead.gain < bar or lead.gain <= contest.top:
            pass
        elif lead.kind == LEVELS:
            offer_column(contest, lead.column, lead.gain)
        elif lead.kind != INSIDE:
            offer_boundary(&search.histograms.bins.columns[lead.column], width, lead, contest)
        else:
            if lead >= gathered_until:
                gathered_until = desk.sifter.gather_bins(
                    job.rows, lead, end, larger(bar, contest.top), search.max_gathered, worker
                )
            rows.count = <intp> lead.records[lead.code * width + COUNT]
            rows.ids, rows.targets = desk.sifter.ids + lead.place, desk.sifter.targets + lead.place
            surround(search, desk, job.node, lead, &run)
            if (<Splitter> member(search.splitters, worker)).sort_and_scan(
                job.node, rows, &run, contest
            ):
                contest.split.low_bin = contest.split.high_bin = lead.code
            search.histograms.team.checkpoint(worker, 16 * rows.count)
        lead += 1
    return 0


cdef int follow(void* context, intp heat, int worker, Contest* contest) except -1 nogil:
    cdef const Job* job = <Job*> context
    cdef void* desk = member((<BinSearch> job.search).desks, worker)
    return follow_leads(
        <BinSearch> job.search, <Desk> desk, job, job.leads + job.first_leads[heat],
        job.leads + job.first_leads[heat + 1], worker, contest,
    )


cdef int survey_levels(Splitter splitter, Survey* survey, Rows rows) except -1 nogil:
    if survey.n_bins == survey.problem.columns[survey.column].n_categories:
        splitter.levels.load_records(survey.node, survey.column, survey.records)
    else:
        splitter.levels.load_rows(survey.node, survey.column, rows, NULL)
    cdef double gain = splitter.levels.search(survey.best - survey.tolerance)
    survey.best = larger(gain, survey.best)
    note_lead(survey, gain, 0, LEVELS)
    return 0


cdef int search_histogram(
    BinSearch search, Desk desk, Job job, const double* histogram, int worker, Contest* contest
) except -1 nogil:
    cdef Survey survey
    open_survey(search, desk, job.node, &survey)
    cdef intp width = survey.problem.record_width, n_heats = 1, done = 0, i
    cdef intp first_leads[MAX_HEATS + 1]
    survey.best, survey.tolerance, survey.records = contest.top, contest.tolerance, histogram
    for i in range(job.n_columns):
        desk.reserve(&desk.leads, (survey.n_leads + 3 * N_CODES) * sizeof(Lead))
        survey.leads, survey.column = desk.leads, job.columns[i]
        survey.n_bins = search.histograms.bins.columns[survey.column].n_bins
        survey.is_single = search.histograms.bins.columns[survey.column].is_single
        if survey.problem.columns[survey.column].n_categories:
            survey_levels(<Splitter> member(search.splitters, worker), &survey, job.rows)
        else:
            survey_column(&survey)
        survey.records += (survey.n_bins + 1) * width
    tighten(search, desk, &job, &survey, worker)
    job.leads, job.first_leads, job.bar = desk.leads, first_leads, survey.best - survey.tolerance

    # Each heat passes over all the node's rows, so there are no more of them than threads.
    cdef intp total = rows_to_sort(job.leads, job.leads + survey.n_leads, width, job.bar)
    cdef intp most_heats = min(search.histograms.team.size, <int> MAX_HEATS)
    first_leads[0] = 0
    if search.histograms.team.would_share(most_heats, 16.0 * total):
        for i in range(survey.n_leads):
            if done * most_heats >= total * n_heats and done < total:
                first_leads[n_heats] = i
                n_heats += 1
            done += rows_to_sort(job.leads + i, job.leads + i + 1, width, job.bar)
    first_leads[n_heats] = survey.n_leads
    return hold_heats(search.histograms.team, follow, &job, n_heats, worker, 16.0 * total, contest)


cdef int build_and_search(
    BinSearch search, Desk desk, Job job, intp batch, int worker, Contest* contest
) except -1 nogil:
    job.columns += batch * search.batch_columns
    job.n_columns = min(search.batch_columns, job.n_columns - batch * search.batch_columns)
    cdef intp size = search.histograms.size_of(job.columns, job.n_columns)
    desk.reserve(&desk.histogram, size * sizeof(double))
    search.histograms.build(job.node, job.rows, job.columns, job.n_columns, desk.histogram, worker)
    search.histograms.team.checkpoint(worker, size)
    return search_histogram(search, desk, job, desk.histogram, worker, contest)


cdef int search_batch(void* context, intp batch, int worker, Contest* contest) except -1 nogil:
    cdef const Job* job = <Job*> context
    cdef void* desk = member((<BinSearch> job.search).desks, worker)
    return build_and_search(<BinSearch> job.search, <Desk> desk, job[0], batch, worker, contest)


cdef class BinSearch:
    """A worker holds some `tuning.batch_bytes` each of histograms and of slices.

    Nodes may keep `pool_bytes` of slices for their children.
    """

    def __cinit__(self, Histograms histograms not None, list splitters, tuning, intp pool_bytes):
        cdef intp batch_bytes = tuning.batch_bytes
        cdef intp column_bytes = histograms.full_size * sizeof(double) // histograms.bins.stride
        self.histograms, self.splitters = histograms, splitters
        self.desks = [Desk(histograms) for _ in splitters]
        self.batch_columns = max(1, batch_bytes // column_bytes)
        cdef intp n_slices = <intp> sqrt(histograms.bins.table.n_rows) // ROOT_ROWS_A_SLICE
        n_slices = min(max(n_slices, <intp> MIN_SLICES), <intp> MAX_SLICES)
        self.slices = Slices()
        self.slices.attach(
            histograms.problem, histograms.bins, histograms.team, pool_bytes, n_slices
        )
        self.sliced_columns = max(1, batch_bytes // (column_bytes * n_slices))
        # Each gathering is a pass over the node, so it must grow with the table.
        self.max_gathered = max(
            batch_bytes // 4, histograms.bins.table.n_rows // (8 * len(splitters))
        )
        self.tighten_share, self.min_slice_rows = tuning.tighten_share, tuning.min_slice_rows

    cdef int search(
        self, const Summary* node, Rows rows, const uint32_t* columns, intp n_columns,
        const double* histogram, double** slices, int worker, Contest* contest,
    ) except -1 nogil:
        # Without a histogram of the columns, builds one for a batch of them at a time.
        cdef Job job = Job(<void*> self, node, rows, columns, n_columns, NULL, NULL, NULL, 0)
        if histogram != NULL:
            job.slices = slices
            return search_histogram(
                self, <Desk> member(self.desks, worker), job, histogram, worker, contest
            )
        return hold_heats(
            self.histograms.team, search_batch, &job, parts_of(n_columns, self.batch_columns),
            worker, <double> rows.count * n_columns, contest,
        )
