"""Picks out the rows of some bins, for many columns in one pass over a node's codes."""

from libc.string cimport memset

from cart._utils.common cimport prefetch
from cart._engine.criteria.impurity cimport COUNT
from cart._engine.search.histogram.survey cimport INSIDE

cdef enum:
    MAX_SIEVES = 32
    STACK = 4  # Sieves that a row is put through at once. Most rows pass none.
    BLOCK_ROWS = 256  # Few enough that their codes stay in cache from one stack to the next.
    ROWS_AHEAD = 160


cdef Lead* set_sieves(Sifter self, Lead* lead, Lead* end, double bar, intp limit) except NULL nogil:
    # Gives places to as many leads as fit in `limit`, and returns the first left out.
    cdef intp count, total = 0
    cdef Sieve* sieve = NULL
    self.n_sieves = 0
    self.reserve(&self.sieves, MAX_SIEVES * sizeof(Sieve))
    while lead < end:
        if lead.kind == INSIDE and lead.gain >= bar:
            count = <intp> lead.records[lead.code * self.record_width + COUNT]
            if total and total + count > limit:
                break
            if sieve == NULL or sieve.column != lead.column:
                if self.n_sieves == MAX_SIEVES:
                    break
                sieve = &self.sieves[self.n_sieves]
                self.n_sieves += 1
                memset(sieve.is_wanted, 0, N_CODES)
                sieve.column = lead.column
            sieve.is_wanted[lead.code] = True
            sieve.places[lead.code] = lead.place = total
            total += count
        lead += 1
    self.reserve(&self.ids, total * sizeof(uint32_t))
    self.reserve(&self.targets, total * sizeof(double))
    return lead


cdef inline intp shake(
    Sifter self, const Sieve* sieves, intp n_sieves, Rows rows, intp ahead, uint8_t* found
) noexcept nogil:
    # Lists the rows that some sieve wants.
    cdef const uint8_t* codes = self.bins.codes
    cdef const uint8_t* row
    cdef intp stride = self.bins.stride, n_found = 0, i, k
    cdef intp columns[STACK]
    cdef uint8_t is_wanted
    for k in range(n_sieves):
        columns[k] = sieves[k].column
    for i in range(rows.count):
        prefetch(codes + columns[0] + rows.ids[i + ahead] * stride)
        row, is_wanted = codes + rows.ids[i] * stride, 0
        for k in range(n_sieves):
            is_wanted |= sieves[k].is_wanted[row[columns[k]]]
        found[n_found] = i
        n_found += is_wanted
    return n_found


cdef void gather(
    Sifter self, Sieve* sieve, Rows rows, const uint8_t* found, intp n_found
) noexcept nogil:
    cdef const uint8_t* codes = self.bins.codes + sieve.column
    cdef uint8_t own[BLOCK_ROWS + 1]
    cdef intp stride = self.bins.stride, n_own = 0, i, code, place
    for i in range(n_found):
        own[n_own] = found[i]
        n_own += sieve.is_wanted[codes[rows.ids[found[i]] * stride]]
    for i in range(n_own):
        code = codes[rows.ids[own[i]] * stride]
        place = sieve.places[code]
        self.ids[place], self.targets[place] = rows.ids[own[i]], rows.targets[own[i]]
        sieve.places[code] = place + 1


cdef void sift_block(Sifter self, Rows rows, intp ahead) noexcept nogil:
    cdef uint8_t found[BLOCK_ROWS + 1]
    cdef intp first = 0, size, n_found, k
    cdef Sieve* sieves
    for k in range(0, rows.count, 8):
        prefetch(rows.targets + k)
    while first < self.n_sieves:
        sieves, size = self.sieves + first, min(<intp> STACK, self.n_sieves - first)
        # A constant count unrolls the loop.
        if size == 1:
            n_found = shake(self, sieves, 1, rows, ahead, found)
        elif size == 2:
            n_found = shake(self, sieves, 2, rows, ahead, found)
        elif size == 3:
            n_found = shake(self, sieves, 3, rows, ahead, found)
        else:
            n_found = shake(self, sieves, STACK, rows, ahead, found)
        for k in range(size):
            gather(self, sieves + k, rows, found, n_found)
        first += size


cdef class Sifter(Workspace):
    def __cinit__(self, Bins bins, Team team, intp record_width):
        self.bins, self.team, self.record_width = bins, team, record_width

    cdef Lead* gather_bins(
        self, Rows rows, Lead* first, Lead* end, double bar, intp limit, int worker
    ) except NULL nogil:
        # Groups by bin the rows of the leads that reach the bar, some `limit` rows at most.
        # Returns the first lead left out.
        cdef intp rows_left = rows.count
        end = set_sieves(self, first, end, bar, limit)
        while rows_left:
            rows.count = min(rows_left, <intp> BLOCK_ROWS)
            rows_left -= rows.count
            sift_block(self, rows, min(rows_left, <intp> ROWS_AHEAD))
            rows.ids += rows.count
            rows.targets += rows.count
            self.team.checkpoint(worker, rows.count * self.n_sieves)
        return end
