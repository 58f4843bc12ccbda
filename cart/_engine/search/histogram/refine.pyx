"""Offers the candidates of a histogram scan, sorting the rows of each bin that could still win.

One pass over the node's codes gathers the rows of many such bins.
"""

from libc.string cimport memset

from cart._engine.criteria.criterion cimport add_records
from cart._engine.node.constraints cimport leave_out_missing
from cart._engine.node.context cimport LEARN
from cart._engine.search.histogram.scan cimport cutoff_of, offer_candidate, sum_both_sides
from cart._engine.search.scan cimport new_run
from cart._utils.common cimport larger, prefetch
from cart._utils.thread_pool cimport poll

cdef enum:
    MAX_GATHERED_COLUMNS = 32
    COLUMNS_AT_ONCE = 4  # A row is tested against this many together. Most rows match none.
    BLOCK_ROWS = 256  # So few rows stay in the cache from one set of columns to the next.
    ROWS_AHEAD = 160


cdef class BinRefiner(ColumnSearch):
    def __cinit__(self, context, sorted_search, Bins bins, intp max_gathered):
        self.bins, self.max_gathered = bins, max_gathered

    cdef int refine(self, HistogramScanner scanned, BestSplit* best) except -1 nogil:
        # Each part passes over all the node's rows, so there are no more parts than cores.
        cdef intp width = self.config.record_width, total = 0, done = 0, n_parts = 1, i
        cdef intp max_parts = min(self.pool.n_cores, <int> MAX_PARTS)
        self.cutoff, self.part_starts[0] = cutoff_of(scanned), scanned.candidates
        for i in range(scanned.n_candidates):
            total += rows_to_sort(scanned.candidates + i, width, self.cutoff)
        if self.pool.is_parallel(max_parts, 16.0 * total):
            for i in range(scanned.n_candidates):
                if done * max_parts >= total * n_parts and done < total:
                    self.part_starts[n_parts] = scanned.candidates + i
                    n_parts += 1
                done += rows_to_sort(scanned.candidates + i, width, self.cutoff)
        self.part_starts[n_parts] = scanned.candidates + scanned.n_candidates
        return self.search_parts(n_parts, 16.0 * total, best)

    cdef int search_part(self, ColumnSearch owner, intp part, BestSplit* best) except -1 nogil:
        cdef Candidate* candidate = (<BinRefiner> owner).part_starts[part]
        cdef Candidate* end = (<BinRefiner> owner).part_starts[part + 1]
        cdef Candidate* gathered_end = candidate
        cdef double cutoff = (<BinRefiner> owner).cutoff
        cdef intp width = self.config.record_width
        cdef Rows rows
        cdef Run run
        self.summed_records = NULL
        while candidate < end:
            if candidate.gain < cutoff or candidate.gain <= best.highest:
                pass
            elif candidate.kind != INSIDE_BIN:
                offer_candidate(candidate, width, best)
            else:
                if candidate >= gathered_end:
                    gathered_end = choose_bins(self, candidate, end, larger(cutoff, best.highest))
                    gather_rows(self)
                rows = Rows(
                    rows_to_sort(candidate, width, cutoff), self.gathered.ids + candidate.first_row,
                    self.gathered.targets + candidate.first_row, self.rows.weights,
                )
                self.describe_bin(candidate, &run)
                if self.scanner.sort_and_scan(self.node, rows, &run, best):
                    best.split.low_bin = best.split.high_bin = candidate.bin
            candidate += 1
        return 0

    cdef int describe_bin(self, const Candidate* candidate, Run* run) except -1 nogil:
        # Sets up `run` with the records of the rows around the candidate's bin.
        cdef intp width = self.config.record_width, n_bins = candidate.histogram.n_bins
        cdef const double* records = candidate.histogram.records
        cdef const double* missing = records + n_bins * width
        self.reserve(&self.side_sums, (2 * n_bins + 4) * width * sizeof(double))
        cdef double* with_missing = self.side_sums
        cdef double* below = with_missing + 2 * width
        cdef double* above = below + (n_bins + 1) * width
        if self.summed_records != records:
            self.summed_records = records
            memset(with_missing, 0, width * sizeof(double))
            sum_both_sides(records, n_bins, width, with_missing, with_missing, below, above)
        run[0] = new_run(self.config, self.node, candidate.histogram.column)
        run.saw_missing = missing[COUNT] > 0
        if run.saw_missing and self.config.missing != LEARN:
            leave_out_missing(&run.constraints, self.config, self.node, above, missing)
        run.before[0], run.before[1] = below + candidate.bin * width, with_missing
        run.after[0], run.after[1] = above + (candidate.bin + 1) * width, with_missing + width
        add_records(with_missing, run.before[0], missing, width)
        add_records(with_missing + width, run.after[0], missing, width)
        return 0


cdef Candidate* choose_bins(
    BinRefiner self, Candidate* candidate, Candidate* end, double cutoff
) except NULL nogil:
    # Makes room for the rows of as many candidates as fit, and returns the first that is left out.
    cdef intp count, total = 0
    cdef WantedBins* wanted = NULL
    self.n_wanted = 0
    self.reserve(&self.wanted, MAX_GATHERED_COLUMNS * sizeof(WantedBins))
    while candidate < end:
        count = rows_to_sort(candidate, self.config.record_width, cutoff)
        if count:
            if total and total + count > self.max_gathered:
                break
            if wanted == NULL or wanted.column != candidate.histogram.column:
                if self.n_wanted == MAX_GATHERED_COLUMNS:
                    break
                wanted = &self.wanted[self.n_wanted]
                self.n_wanted += 1
                memset(wanted.is_wanted, 0, N_CODES)
                wanted.column = candidate.histogram.column
            wanted.is_wanted[candidate.bin] = True
            wanted.next_row[candidate.bin] = candidate.first_row = total
            total += count
        candidate += 1
    self.reserve(&self.gathered.ids, total * sizeof(uint32_t))
    self.reserve(&self.gathered.targets, total * sizeof(double))
    return candidate


cdef int gather_rows(BinRefiner self) except -1 nogil:
    cdef Rows block = self.rows
    cdef intp rows_left = block.count
    while rows_left:
        block.count = min(rows_left, <intp> BLOCK_ROWS)
        rows_left -= block.count
        gather_block(self, block, min(rows_left, <intp> ROWS_AHEAD))
        block.ids, block.targets = block.ids + block.count, block.targets + block.count
        poll(self, block.count * self.n_wanted)
    return 0


cdef void gather_block(BinRefiner self, Rows rows, intp ahead) noexcept nogil:
    cdef uint8_t found[BLOCK_ROWS + 1]
    cdef intp first = 0, size, n_found, k
    cdef WantedBins* wanted
    for k in range(0, rows.count, 8):
        prefetch(rows.targets + k)
    while first < self.n_wanted:
        wanted, size = self.wanted + first, min(<intp> COLUMNS_AT_ONCE, self.n_wanted - first)
        # A constant count unrolls the loop over columns.
        if size == 1:
            n_found = find_rows(self, wanted, 1, rows, ahead, found)
        elif size == 2:
            n_found = find_rows(self, wanted, 2, rows, ahead, found)
        elif size == 3:
            n_found = find_rows(self, wanted, 3, rows, ahead, found)
        else:
            n_found = find_rows(self, wanted, COLUMNS_AT_ONCE, rows, ahead, found)
        for k in range(size):
            copy_rows(self, wanted + k, rows, found, n_found)
        first += size


cdef inline intp find_rows(
    BinRefiner self, const WantedBins* wanted, intp n_columns, Rows rows, intp ahead, uint8_t* found
) noexcept nogil:
    # Lists the rows that any of the columns wants, and returns how many there are.
    cdef const uint8_t* codes = self.bins.codes
    cdef const uint8_t* row
    cdef intp stride = self.bins.stride, n_found = 0, i, k
    cdef intp columns[COLUMNS_AT_ONCE]
    cdef uint8_t is_wanted
    for k in range(n_columns):
        columns[k] = wanted[k].column
    for i in range(rows.count):
        prefetch(codes + columns[0] + rows.ids[i + ahead] * stride)
        row, is_wanted = codes + rows.ids[i] * stride, 0
        for k in range(n_columns):
            is_wanted |= wanted[k].is_wanted[row[columns[k]]]
        found[n_found] = i
        n_found += is_wanted
    return n_found


cdef void copy_rows(
    BinRefiner self, WantedBins* wanted, Rows rows, const uint8_t* found, intp n_found
) noexcept nogil:
    cdef const uint8_t* codes = self.bins.codes + wanted.column
    cdef uint8_t own[BLOCK_ROWS + 1]
    cdef intp stride = self.bins.stride, n_own = 0, i, code, slot
    for i in range(n_found):
        own[n_own] = found[i]
        n_own += wanted.is_wanted[codes[rows.ids[found[i]] * stride]]
    for i in range(n_own):
        code = codes[rows.ids[own[i]] * stride]
        slot = wanted.next_row[code]
        self.gathered.ids[slot] = rows.ids[own[i]]
        self.gathered.targets[slot] = rows.targets[own[i]]
        wanted.next_row[code] = slot + 1
