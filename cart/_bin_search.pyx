"""The exact search of a large node: bound each bin, then sort only those that could win.

survey   Scores the cuts between bins and puts a ceiling on the cuts inside each. It looks at
         blocks of bins first, and opens only the blocks whose ceiling reaches the bar.
bar      The best gain known, less the width of a tie. Nothing under it can win.
lead     A cut between bins, or a bin, that reached the bar when it was surveyed.
follow   Offers a column's leads to the contest in order, sorting the rows of each bin.
variant  0: the rows that lack the column go right. 1: they go left.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from cart._binning cimport N_CODES, ColumnBins
from cart._common cimport larger, member, parts_of
from cart._contest cimport hold_heats, offer
from cart._impurity cimport COUNT, WEIGHT, add_records, ceiling, score_record
from cart._problem cimport Problem
from cart._splitter cimport Run, Splitter, whole_node
from cart._workspace cimport Workspace

cdef enum:
    BLOCK_BINS = 8
    MAX_CELLS = N_CODES // BLOCK_BINS  # Surveyed at once: blocks, or bins.
    INSIDE = 2
    GATHER_ROWS = 1024

cdef struct Lead:
    double gain  # Of the cut above the bin, or the ceiling of the cuts inside it.
    int code
    int kind  # The cut's variant, or INSIDE.

# A column's part of a histogram, and its leads.
cdef struct Prospect:
    intp column
    const double* records
    intp first_lead
    intp end_lead

cdef struct Survey:
    const Problem* problem
    const Summary* node
    const ColumnBins* bins
    const double* records
    int n_variants
    double best
    double tolerance
    Lead* leads
    intp n_leads

cdef struct Job:
    void* search
    const Summary* node
    Rows rows
    const uint32_t* columns
    intp n_columns
    # Once surveyed.
    const Prospect* prospects
    const Lead* leads
    double bar


cdef class Desk(Workspace):
    # For a survey, whose results other workers then read.
    cdef double* histogram
    cdef double* sums
    cdef Lead* leads
    cdef Prospect* prospects
    # For following one column.
    cdef double* surroundings
    cdef uint32_t* ids
    cdef double* targets


cdef inline void accumulate(
    const double* cells, intp n_cells, intp width, const double* before, const double* after,
    double* below, double* above,
) noexcept nogil:
    # The records of the two sides of each boundary, the outer two included.
    cdef intp k
    memcpy(below, before, width * sizeof(double))
    memcpy(above + n_cells * width, after, width * sizeof(double))
    for k in range(n_cells):
        add_records(below + (k + 1) * width, below + k * width, cells + k * width, width)
    for k in range(n_cells - 1, -1, -1):
        add_records(above + k * width, above + (k + 1) * width, cells + k * width, width)


cdef inline bint are_leaves(
    const Problem* problem, const double* left, const double* right
) noexcept nogil:
    return (
        min(left[COUNT], right[COUNT]) >= problem.min_leaf_rows
        and min(left[WEIGHT], right[WEIGHT]) >= problem.min_leaf_weight
    )


cdef inline void note_lead(Survey* survey, double gain, int code, int kind) noexcept nogil:
    if gain >= survey.best - survey.tolerance and gain > -INFINITY:
        survey.leads[survey.n_leads] = Lead(gain, code, kind)
        survey.n_leads += 1


cdef void survey_cells(
    Survey* survey, const double* cells, intp n_cells, int first_code, bint are_blocks,
    const double** before, const double** after, double* sums,
) noexcept nogil:
    cdef const Problem* problem = survey.problem
    cdef const Summary* node = survey.node
    cdef intp width = problem.record_width, k, code
    cdef double left[2][MAX_CELLS + 1]
    cdef double right[2][MAX_CELLS + 1]
    cdef double valid_gains[2][MAX_CELLS + 1]
    cdef const double* below[2]
    cdef const double* above[2]
    cdef const double* cell_before[2]
    cdef const double* cell_after[2]
    cdef const double* cell
    cdef double highest
    cdef int v

    for v in range(survey.n_variants):
        below[v], above[v] = sums, sums + (n_cells + 1) * width
        accumulate(cells, n_cells, width, before[v], after[v], sums, sums + (n_cells + 1) * width)
        sums += 2 * (n_cells + 1) * width
        for k in range(n_cells + 1):
            left[v][k] = score_record(problem, node, below[v] + k * width)
            right[v][k] = score_record(problem, node, above[v] + k * width) - node.score
            valid_gains[v][k] = -INFINITY
            if are_leaves(problem, below[v] + k * width, above[v] + k * width):
                valid_gains[v][k] = left[v][k] + right[v][k]
                survey.best = larger(valid_gains[v][k], survey.best)

    for k in range(n_cells):
        cell, code = cells + k * width, first_code + k
        if cell[COUNT] == 0:
            continue
        highest = -INFINITY
        if are_blocks or (cell[COUNT] > 1 and not survey.bins.is_single[code]):
            for v in range(survey.n_variants):
                cell_before[v], cell_after[v] = below[v] + k * width, above[v] + (k + 1) * width
                if are_leaves(problem, cell_before[v] + width, cell_after[v] - width):
                    highest = larger(highest, ceiling(
                        problem, node, cell_before[v], cell, cell_after[v],
                        left[v][k] + right[v][k + 1],
                        larger(left[v][k] + right[v][k], left[v][k + 1] + right[v][k + 1]),
                        survey.best - survey.tolerance,
                    ))
        if not are_blocks:
            note_lead(survey, highest, code, INSIDE)
            for v in range(survey.n_variants):
                note_lead(survey, valid_gains[v][k + 1], code, v)
        elif highest >= survey.best - survey.tolerance and highest > -INFINITY:
            code = k * BLOCK_BINS
            survey_cells(
                survey, survey.records + code * width, min(BLOCK_BINS, survey.bins.n_bins - code),
                code, False, cell_before, cell_after, sums,
            )


cdef inline intp sums_size(intp width) noexcept nogil:
    # An empty record, the blocks, and both sides in both variants at two levels.
    return (1 + MAX_CELLS + 4 * (MAX_CELLS + 1) + 4 * (BLOCK_BINS + 1)) * width


cdef void survey_column(Survey* survey, double* sums) noexcept nogil:
    cdef intp width = survey.problem.record_width, n_bins = survey.bins.n_bins, code
    cdef intp n_blocks = parts_of(n_bins, BLOCK_BINS)
    cdef const double* missing = survey.records + n_bins * width
    cdef double* blocks = sums + width
    cdef double* block
    cdef const double* before[2]
    cdef const double* after[2]
    before[0], before[1], after[0], after[1] = sums, missing, missing, sums
    survey.n_variants = 2 if missing[COUNT] else 1
    memset(sums, 0, (1 + n_blocks) * width * sizeof(double))
    if n_bins <= 2 * BLOCK_BINS:
        survey_cells(survey, survey.records, n_bins, 0, False, before, after, blocks)
        return
    for code in range(n_bins):
        block = blocks + code // BLOCK_BINS * width
        add_records(block, block, survey.records + code * width, width)
    survey_cells(survey, blocks, n_blocks, 0, True, before, after, blocks + n_blocks * width)


cdef inline bint needs_rows(const Job* job, const Lead* lead) noexcept nogil:
    return lead.kind == INSIDE and lead.gain >= job.bar


cdef intp gather(
    BinSearch search, Desk desk, const Job* job, const Prospect* prospect, intp first_lead,
    intp* ends,
) except -1 nogil:
    # Groups by bin the rows of as many leads as fit, and returns the first lead left out.
    # ends[code] is where the rows of that bin end.
    cdef intp width = search.histograms.problem.record_width, stride = search.histograms.bins.stride
    cdef const uint8_t* codes = search.histograms.bins.codes + prospect.column
    cdef const uint32_t* ids = job.rows.ids
    cdef uint8_t is_wanted[N_CODES]
    cdef uint32_t found[GATHER_ROWS]
    cdef intp total = 0, lead = first_lead, first = 0, count, code, n_found, i
    memset(is_wanted, 0, N_CODES)
    while lead < prospect.end_lead:
        if needs_rows(job, &job.leads[lead]):
            code = job.leads[lead].code
            count = <intp> prospect.records[code * width + COUNT]
            if total and total + count > search.max_gathered_rows:
                break
            is_wanted[code], ends[code] = True, total
            total += count
        lead += 1
    desk.reserve(&desk.ids, total * sizeof(uint32_t))
    desk.reserve(&desk.targets, total * sizeof(double))

    while first < job.rows.count:
        n_found = 0
        for i in range(first, min(first + GATHER_ROWS, job.rows.count)):
            found[n_found] = i
            n_found += is_wanted[codes[ids[i] * stride]]
        for i in range(n_found):
            code = codes[ids[found[i]] * stride]
            desk.ids[ends[code]] = ids[found[i]]
            desk.targets[ends[code]] = job.rows.targets[found[i]]
            ends[code] += 1
        first += GATHER_ROWS
    return lead


cdef void offer_boundary(
    const ColumnBins* bins, const Prospect* prospect, intp width, Lead lead, Contest* contest
) noexcept nogil:
    cdef int above = lead.code + 1
    if not offer(contest, lead.gain, 0, lead.kind):
        return
    while above < bins.n_bins and prospect.records[above * width + COUNT] == 0:
        above += 1
    contest.split.column = prospect.column
    contest.split.saw_missing = prospect.records[bins.n_bins * width + COUNT] > 0
    contest.split.missing_alone = above == bins.n_bins
    contest.split.limit = bins.edges[lead.code]
    contest.split.low_bin, contest.split.high_bin = lead.code, above


cdef int follow_leads(
    BinSearch search, Desk desk, const Job* job, const Prospect* prospect, int worker,
    Contest* contest,
) except -1 nogil:
    cdef const ColumnBins* bins = &search.histograms.bins.columns[prospect.column]
    cdef intp width = search.histograms.problem.record_width, n_bins = bins.n_bins
    cdef intp index, gathered_until = 0
    cdef intp ends[N_CODES]
    cdef const double* missing = prospect.records + n_bins * width
    cdef Rows rows = job.rows
    cdef Run run = whole_node(prospect.column)
    cdef Lead lead
    desk.reserve(&desk.surroundings, (2 * n_bins + 4) * width * sizeof(double))
    cdef double* with_missing = desk.surroundings
    cdef double* below = with_missing + 2 * width
    cdef double* above = below + (n_bins + 1) * width

    for index in range(prospect.first_lead, prospect.end_lead):
        lead = job.leads[index]
        if lead.gain < job.bar or lead.gain <= contest.top:
            continue
        if lead.kind != INSIDE:
            offer_boundary(bins, prospect, width, lead, contest)
            continue
        if gathered_until == 0:
            memset(with_missing, 0, width * sizeof(double))
            accumulate(prospect.records, n_bins, width, with_missing, with_missing, below, above)
        if index >= gathered_until:
            gathered_until = gather(search, desk, job, prospect, index, ends)
            search.histograms.team.checkpoint(worker, job.rows.count)

        rows.count = <intp> prospect.records[lead.code * width + COUNT]
        rows.ids = desk.ids + ends[lead.code] - rows.count
        rows.targets = desk.targets + ends[lead.code] - rows.count
        run.saw_missing = missing[COUNT] > 0
        run.before[0], run.after[0] = below + lead.code * width, above + (lead.code + 1) * width
        run.before[1], run.after[1] = with_missing, with_missing + width
        add_records(with_missing, run.before[0], missing, width)
        add_records(with_missing + width, run.after[0], missing, width)
        if (<Splitter> member(search.splitters, worker)).sort_and_scan(
            job.node, rows, &run, contest
        ):
            contest.split.low_bin = contest.split.high_bin = lead.code
        search.histograms.team.checkpoint(worker, 16 * rows.count)
    return 0


cdef int follow(void* context, intp index, int worker, Contest* contest) except -1 nogil:
    cdef const Job* job = <Job*> context
    cdef void* desk = member((<BinSearch> job.search).desks, worker)
    return follow_leads(
        <BinSearch> job.search, <Desk> desk, job, &job.prospects[index], worker, contest
    )


cdef int search_histogram(
    BinSearch search, Desk desk, Job job, const double* histogram, int worker, Contest* contest
) except -1 nogil:
    cdef const Problem* problem = search.histograms.problem
    cdef intp width = problem.record_width, n_prospects = 0, i, lead, first_lead
    cdef double cells = 0
    cdef Survey survey = Survey(
        problem, job.node, NULL, histogram, 1, contest.top, contest.tolerance, NULL, 0
    )
    desk.reserve(&desk.sums, sums_size(width) * sizeof(double))
    desk.reserve(&desk.prospects, job.n_columns * sizeof(Prospect))
    for i in range(job.n_columns):
        first_lead = survey.n_leads
        desk.reserve(&desk.leads, (first_lead + 3 * N_CODES) * sizeof(Lead))
        survey.leads, survey.bins = desk.leads, &search.histograms.bins.columns[job.columns[i]]
        survey_column(&survey, desk.sums)
        if survey.n_leads > first_lead:
            desk.prospects[n_prospects] = Prospect(
                job.columns[i], survey.records, first_lead, survey.n_leads
            )
            n_prospects += 1
        survey.records += (survey.bins.n_bins + 1) * width

    job.prospects, job.leads, job.bar = desk.prospects, desk.leads, survey.best - survey.tolerance
    for i in range(n_prospects):
        for lead in range(job.prospects[i].first_lead, job.prospects[i].end_lead):
            if needs_rows(&job, &job.leads[lead]):
                cells += job.rows.count
                break
    return hold_heats(search.histograms.team, follow, &job, n_prospects, worker, cells, contest)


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
    """A worker holds about `batch_bytes` of histograms at a time, and as much of gathered rows."""

    def __cinit__(self, Histograms histograms not None, list splitters, intp batch_bytes):
        cdef intp column_bytes = histograms.full_size * sizeof(double) // histograms.bins.stride
        self.histograms, self.splitters = histograms, splitters
        self.desks = [Desk() for _ in splitters]
        self.batch_columns = max(1, batch_bytes // column_bytes)
        self.max_gathered_rows = batch_bytes // 4

    cdef int search(
        self, const Summary* node, Rows rows, const uint32_t* columns, intp n_columns,
        const double* histogram, int worker, Contest* contest,
    ) except -1 nogil:
        # Without a histogram of the columns, builds one for a batch of them at a time.
        cdef Job job = Job(<void*> self, node, rows, columns, n_columns, NULL, NULL, 0)
        if histogram != NULL:
            return search_histogram(
                self, <Desk> member(self.desks, worker), job, histogram, worker, contest
            )
        return hold_heats(
            self.histograms.team, search_batch, &job, parts_of(n_columns, self.batch_columns),
            worker, <double> rows.count * n_columns, contest,
        )
