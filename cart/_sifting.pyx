"""Picks out the rows of some bins, for many columns in one pass over a node's codes."""

from libc.math cimport INFINITY
from libc.string cimport memset

from cart._columns cimport read_rows
from cart._common cimport prefetch, smaller
from cart._impurity cimport COUNT, add_to_record
from cart._problem cimport weight_of
from cart._survey cimport INSIDE

cdef enum:
    MAX_SIEVES = 32
    ROWS_AHEAD = 64
    BLOCK_ROWS = 256  # Few enough that their codes stay in cache from one sieve to the next.

# What becomes of the rows picked out.
cdef struct Outlet:
    const Problem* problem
    const Summary* node
    intp n_slices  # 0 to gather the rows.


cdef Lead* set_sieves(
    Sifter self, Outlet outlet, Lead* lead, Lead* end, double bar, intp limit, intp* total
) except NULL nogil:
    # Gives places to as many leads as fit in `limit`, and returns the first left out.
    cdef intp width = outlet.problem.record_width, count, size
    cdef intp unwanted = outlet.n_slices * width  # Unwanted rows may be tallied at place 0.
    cdef const double* edges
    cdef double origin = 0, scale = 0
    cdef Sieve* sieve = NULL
    self.n_sieves, total[0] = 0, unwanted
    self.reserve(&self.sieves, MAX_SIEVES * sizeof(Sieve))
    lead -= 1
    while lead + 1 < end:
        lead += 1
        lead.place = -1
        if lead.kind != INSIDE or lead.gain < bar:
            continue
        size = count = <intp> lead.records[lead.code * width + COUNT]
        if outlet.n_slices:
            edges, size = self.bins.columns[lead.column].edges, outlet.n_slices * width
            origin = edges[max(lead.code - 1, 0)]
            scale = outlet.n_slices / (edges[lead.code] - origin)
            if count < size * self.min_slice_rows or not 0 < scale < INFINITY:
                continue
        if total[0] > unwanted and total[0] + size > limit:
            return lead
        if sieve == NULL or sieve.column != lead.column:
            if self.n_sieves == MAX_SIEVES:
                return lead
            sieve = &self.sieves[self.n_sieves]
            self.n_sieves += 1
            memset(sieve, 0, sizeof(Sieve) if outlet.n_slices else N_CODES)
            sieve.column, sieve.n_rows = lead.column, 0
        sieve.n_rows += count
        sieve.is_wanted[lead.code] = True
        sieve.origins[lead.code], sieve.scales[lead.code] = origin, scale
        sieve.places[lead.code] = lead.place = total[0]
        total[0] += size
    return end


cdef void tally_slices(Sifter self, Outlet outlet, const Sieve* sieve, Rows rows) noexcept nogil:
    cdef Summary node = outlet.node[0]
    cdef const uint8_t* codes = self.bins.codes + sieve.column
    cdef Problem problem = outlet.problem[0]  # Copies can stay in registers.
    cdef intp width = problem.record_width, stride = self.bins.stride, i, code
    cdef double* slices = self.slices
    cdef double last_slice = outlet.n_slices - 1
    cdef double values[BLOCK_ROWS]
    cdef double* records[BLOCK_ROWS]
    read_rows(&outlet.problem.columns[sieve.column], rows.ids, rows.count, values)
    for i in range(rows.count):
        code = codes[rows.ids[i] * stride]
        records[i] = slices + sieve.places[code] + width * <intp> smaller(
            (values[i] - sieve.origins[code]) * sieve.scales[code], last_slice
        )
        prefetch(records[i])
    for i in range(rows.count):
        add_to_record(
            &problem, &node, records[i], rows.targets[i], weight_of(rows.weights, rows.ids[i])
        )


cdef void gather_rows(Sifter self, Sieve* sieve, Rows rows) noexcept nogil:
    cdef intp i, code, place
    for i in range(rows.count):
        code = self.bins.codes[rows.ids[i] * self.bins.stride + sieve.column]
        place = sieve.places[code]
        self.ids[place], self.targets[place] = rows.ids[i], rows.targets[i]
        sieve.places[code] = place + 1


cdef inline intp pick_rows(
    Sifter self, const Sieve* sieve, Rows rows, intp ahead, Rows picked
) noexcept nogil:
    cdef const uint8_t* codes = self.bins.codes + sieve.column
    cdef uint8_t found[BLOCK_ROWS + 1]
    cdef intp stride = self.bins.stride, n_found = 0, i
    for i in range(rows.count):
        if ahead:
            prefetch(codes + rows.ids[i + ahead] * stride)
            prefetch(rows.targets + i + ahead)
        found[n_found] = i
        n_found += sieve.is_wanted[codes[rows.ids[i] * stride]]
    for i in range(n_found):
        picked.ids[i], picked.targets[i] = rows.ids[found[i]], rows.targets[found[i]]
    return n_found


cdef int sift(Sifter self, Outlet outlet, Rows rows, int worker) except -1 nogil:
    cdef uint32_t ids[BLOCK_ROWS]
    cdef double targets[BLOCK_ROWS]
    cdef Rows block = rows, picked = Rows(0, &ids[0], &targets[0], rows.weights)
    cdef intp rows_left = rows.count, ahead, index
    cdef Sieve* sieve
    while rows_left and self.n_sieves:
        block.count = min(rows_left, <intp> BLOCK_ROWS)
        ahead = ROWS_AHEAD if rows_left >= block.count + ROWS_AHEAD else 0
        for index in range(self.n_sieves):
            sieve = &self.sieves[index]
            if outlet.n_slices and 2 * sieve.n_rows > rows.count:
                tally_slices(self, outlet, sieve, block)  # Cheaper than picking so many out.
                continue
            picked.count = pick_rows(self, sieve, block, 0 if index else ahead, picked)
            if outlet.n_slices:
                tally_slices(self, outlet, sieve, picked)
            else:
                gather_rows(self, sieve, picked)
        block.ids += block.count
        block.targets += block.count
        rows_left -= block.count
        self.team.checkpoint(worker, block.count * self.n_sieves)
    return 0


cdef class Sifter(Workspace):
    def __cinit__(self, Bins bins, Team team, intp min_slice_rows):
        self.bins, self.team, self.min_slice_rows = bins, team, min_slice_rows

    cdef Lead* gather_bins(
        self, const Problem* problem, Rows rows, Lead* first, Lead* end, double bar, intp limit,
        int worker,
    ) except NULL nogil:
        # Groups by bin the rows of the leads that reach the bar, some `limit` rows at most.
        # Returns the first lead left out.
        cdef Outlet outlet = Outlet(problem, NULL, 0)
        cdef intp total
        end = set_sieves(self, outlet, first, end, bar, limit, &total)
        self.reserve(&self.ids, total * sizeof(uint32_t))
        self.reserve(&self.targets, total * sizeof(double))
        sift(self, outlet, rows, worker)
        return end

    cdef Lead* slice_bins(
        self, const Problem* problem, const Summary* node, Rows rows, Lead* first, Lead* end,
        double bar, intp n_slices, intp limit, int worker,
    ) except NULL nogil:
        # Likewise, but tallies each bin in slices of equal width. A bin that is too small or has
        # no finite width gets no place.
        cdef Outlet outlet = Outlet(problem, node, n_slices)
        cdef intp total
        end = set_sieves(self, outlet, first, end, bar, limit, &total)
        self.reserve(&self.slices, total * sizeof(double))
        memset(self.slices, 0, total * sizeof(double))
        sift(self, outlet, rows, worker)
        return end
