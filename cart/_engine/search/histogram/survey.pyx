"""Scores the cuts between the bins of a histogram, and puts a ceiling on the cuts inside each.

cell     A block of bins, a bin, or a slice of one. A block is opened only if it reaches the bar.
bar      The best gain known, less the width of a tie. Nothing under it can win.
variant  0: the rows that lack the column go right. 1: they go left.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from cart._engine.search.histogram.ceiling cimport Bracket, ceiling, may_be_allowed
from cart._utils.common cimport larger, parts_of
from cart._engine.criteria.impurity cimport COUNT, add_records, score_record
from cart._engine.criteria.problem cimport LEARN
from cart._engine.criteria.terms cimport are_leaves, is_allowed, leave_out_records, terms_for

cdef enum:
    BLOCK_BINS = 8
    MAX_CELLS = 32  # Of blocks or bins, surveyed at once.


cdef void accumulate(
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


cdef void note_lead(Survey* survey, double gain, int code, int kind) noexcept nogil:
    if gain >= survey.best - survey.tolerance and gain > -INFINITY:
        survey.leads[survey.n_leads] = Lead(gain, survey.records, survey.column, code, kind, 0)
        survey.n_leads += 1


cdef double survey_cells(
    Survey* survey, const double* cells, intp n_cells, intp first_code, intp span,
    const double** before, const double** after, double* sums,
) noexcept nogil:
    # A cell spans that many bins, or for slices 0. For slices, returns a ceiling on every cut
    # among them.
    cdef const Problem* problem = survey.problem
    cdef const Summary* node = survey.node
    cdef intp width = problem.record_width, k, code
    cdef double left[2][MAX_SLICES + 1]
    cdef double right[2][MAX_SLICES + 1]
    cdef double valid_gains[2][MAX_SLICES + 1]
    cdef const double* below[2]
    cdef const double* above[2]
    cdef const double* cell_before[2]
    cdef const double* cell_after[2]
    cdef const double* cell
    cdef const Terms* terms = &survey.terms
    cdef Bracket bracket
    cdef double own, bar, highest, overall = -INFINITY
    cdef int v

    for v in range(survey.n_variants):
        below[v], above[v] = sums, sums + (n_cells + 1) * width
        accumulate(cells, n_cells, width, before[v], after[v], sums, sums + (n_cells + 1) * width)
        sums += 2 * (n_cells + 1) * width
        for k in range(n_cells + 1):
            left[v][k] = score_record(node.criterion, problem, node, below[v] + k * width)
            right[v][k] = score_record(node.criterion, problem, node, above[v] + k * width)
            right[v][k] -= terms.base
            valid_gains[v][k] = -INFINITY
            if v and below[0][k * width + COUNT] == 0:
                continue  # Missing rows alone are only ever offered on the right.
            if is_allowed(terms, problem, node, below[v] + k * width, above[v] + k * width):
                valid_gains[v][k] = left[v][k] + right[v][k]
                overall = larger(valid_gains[v][k], overall)
    # A slice's cuts are summed again from their rows if they are offered, and may round lower.
    survey.best = larger(overall - (span == 0) * survey.tolerance, survey.best)
    overall += survey.tolerance

    for k in range(n_cells):
        cell, code = cells + k * width, first_code + k * span
        if cell[COUNT] == 0:
            continue
        highest = -INFINITY
        if span != 1 or (cell[COUNT] > 1 and not survey.is_single[code]):
            for v in range(survey.n_variants):
                cell_before[v], cell_after[v] = below[v] + k * width, above[v] + (k + 1) * width
                if not are_leaves(problem, cell_before[v] + width, cell_after[v] - width):
                    continue
                bracket = Bracket(
                    cell_before[v], cell, cell_after[v], terms.base, left[v][k] + right[v][k + 1],
                    larger(left[v][k] + right[v][k], left[v][k + 1] + right[v][k + 1]),
                )
                bar = survey.best - survey.tolerance
                own = ceiling(node.criterion, problem, node, bracket, bar, sums)
                if own < bar or may_be_allowed(terms, problem, node, bracket, sums):
                    highest = larger(highest, own)
        if span == 0:
            overall = larger(highest, overall)
        elif span == 1:
            note_lead(survey, highest, code, INSIDE)
            for v in range(survey.n_variants):
                note_lead(survey, valid_gains[v][k + 1], code, v)
        elif highest >= survey.best - survey.tolerance and highest > -INFINITY:
            survey_bins(
                survey, code, min(span, survey.n_bins - code), cell_before, cell_after, sums
            )
    return overall


cdef void survey_bins(
    Survey* survey, intp first, intp count, const double** before, const double** after,
    double* sums,
) noexcept nogil:
    cdef intp width = survey.problem.record_width, span = BLOCK_BINS, block, code
    cdef const double* records = survey.records + first * width
    if count <= 2 * BLOCK_BINS:
        survey_cells(survey, records, count, first, 1, before, after, sums)
        return
    while span * MAX_CELLS < count:
        span *= BLOCK_BINS
    cdef intp n_blocks = parts_of(count, span)
    memset(sums, 0, n_blocks * width * sizeof(double))
    for block in range(n_blocks):
        for code in range(block * span, min((block + 1) * span, count)):
            add_records(sums + block * width, sums + block * width, records + code * width, width)
    survey_cells(survey, sums, n_blocks, first, span, before, after, sums + n_blocks * width)


cdef intp sums_size(intp width, intp n_bins) noexcept nogil:
    # An empty record and a spare; at each level the cells, and both sides in both variants.
    cdef intp n_categories = 2
    while n_bins > BLOCK_BINS * MAX_CELLS:
        n_bins, n_categories = parts_of(n_bins, BLOCK_BINS), n_categories + 1
    return (2 + max(n_categories * 5 * (MAX_CELLS + 1), 4 * (MAX_SLICES + 1))) * width


cdef void survey_column(Survey* survey) noexcept nogil:
    # Adds the column's leads, in the order in which they win ties: at most three a bin.
    cdef intp width = survey.problem.record_width, n_bins = survey.n_bins, code
    cdef const double* missing = survey.records + n_bins * width
    cdef double* empty = survey.sums
    cdef double* present = empty + width
    cdef const double* before[2]
    cdef const double* after[2]
    before[0], before[1], after[0], after[1] = empty, missing, missing, empty
    survey.terms = terms_for(survey.problem, survey.node, survey.column)
    survey.n_variants = 2 if missing[COUNT] else 1
    if missing[COUNT] and survey.problem.gaps != LEARN:
        memset(present, 0, width * sizeof(double))
        for code in range(n_bins):
            add_records(present, present, survey.records + code * width, width)
        leave_out_records(&survey.terms, survey.problem, survey.node, present, missing)
        after[0], survey.n_variants = empty, 1
        if survey.terms.base == -INFINITY:
            return
    memset(empty, 0, width * sizeof(double))
    survey_bins(survey, 0, n_bins, before, after, empty + width)


cdef double survey_slices(
    Survey* survey, const double* slices, intp n_slices, const Run* run
) noexcept nogil:
    # Returns a ceiling on the cuts inside the bin that the slices make up.
    cdef const double* after[2]
    survey.terms, survey.n_variants = run.terms, 1 + run.tries_missing
    after[0], after[1] = run.after[run.tries_missing], run.after[0]
    return survey_cells(
        survey, slices, n_slices, 0, 0, <const double**> run.before, after, survey.sums
    )
