"""A node's rows in one column, as items that a split keeps whole, with a record for each.

The items of a categorical column are its levels, in order, and then its missing rows. Those of
a random cut are its two sides.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, ldexp
from libc.string cimport memmove, memset

from cart._input.table cimport read_rows
from cart._utils.common cimport larger, smaller, vectorised_void
from cart._engine.criteria.impurity cimport CLASSES, COUNT, SUM, WEIGHT, add_records, add_to_record
from cart._engine.criteria.problem cimport (
    ABSOLUTE_ERROR,
    CHI_SQUARE,
    LEARN,
    Frame,
    deviation,
    is_plain,
    THRESHOLD_DRAW,
    random_bits,
    weight_of,
)
from cart._engine.criteria.summary cimport sort_indices

cdef enum:
    BLOCK_ROWS = 512
    MIN_CLASSES_TO_NARROW = 8
    LEVELS_SCANNED_A_ROW = 8  # In a tiny node with more levels to a row, those present are sorted.


cdef void read_levels(
    const Problem* problem, intp column, Rows rows, uint32_t* levels
) noexcept nogil:
    # A missing row gets the number of levels.
    cdef double values[BLOCK_ROWS]
    cdef double missing = problem.columns[column].n_categories
    cdef intp first = 0, count, i
    while first < rows.count:
        count = min(<intp> BLOCK_ROWS, rows.count - first)
        read_rows(&problem.columns[column], rows.ids + first, count, values)
        for i in range(count):
            levels[first + i] = <int> smaller(values[i], missing)
        first += count


cdef inline int open_column(Items self, const Summary* node, intp column) except -1 nogil:
    self.problem, self.node, self.column = self.whole_problem[0], node[0], column
    self.row_ids = NULL
    return 0


cdef inline void count_items(Items self) noexcept nogil:
    cdef bint has_missing = self.records[self.n_categories * self.problem.record_width + COUNT] > 0
    self.n_items = self.n_categories + (has_missing and self.problem.gaps == LEARN)


cdef void keep_present(Items self, const double* records, intp n_records) noexcept nogil:
    cdef intp width = self.problem.record_width, n_categories = 0, level, i
    cdef bint is_present
    for level in range(n_records):
        is_present, self.levels[n_categories] = records[level * width + COUNT] > 0, level
        for i in range(width):
            self.records[n_categories * width + i] = records[level * width + i]
        n_categories += is_present
    memmove(self.records + n_categories * width, records + n_records * width, width * sizeof(double))
    self.levels[n_categories], self.n_categories = n_records, n_categories
    count_items(self)


cdef int narrow_classes(Items self, Rows rows) except -1 nogil:
    cdef intp present = self.summariser.count_classes(rows), label, i
    self.reserve(&self.class_slots, self.problem.n_classes * sizeof(uint32_t))
    self.reserve(&self.per_class, present * sizeof(double))
    for i in range(present):
        label = self.summariser.labels[i]
        self.class_slots[label] = i
        if self.node.criterion == CHI_SQUARE:
            self.per_class[i] = self.node.per_class[label]
    self.node.majority, self.node.per_class = self.class_slots[self.node.majority], self.per_class
    self.problem.n_classes = present
    self.problem.part_width = self.problem.record_width = CLASSES + present
    return 0


cdef int tally_plainly(Items self, Rows rows, intp size) except -1 nogil:
    # Of unweighted rows, leaving out SQUARES. Rows take turns in several banks of records, so
    # that one need not wait for the last.
    cdef intp n_banks = 4 if rows.count > 16 * size else 1, width = self.problem.record_width, i
    cdef const uint32_t* items = self.row_items
    cdef Frame frame = self.node.frame
    cdef double* record
    self.reserve(&self.records, n_banks * size * sizeof(double))
    cdef double* records = self.records
    memset(records, 0, n_banks * size * sizeof(double))
    if self.problem.n_classes:
        for i in range(rows.count):
            record = records + (i & n_banks - 1) * size + items[i] * width
            record[CLASSES + <intp> rows.targets[i]] += 1
    else:
        for i in range(rows.count):
            record = records + (i & n_banks - 1) * size + items[i] * width
            record[WEIGHT] += 1
            record[SUM] += deviation(frame, rows.targets[i])
    for i in range(1, n_banks):
        add_records(records, records, records + i * size, size)
    for _ in range(self.n_categories + 1):
        for i in range(self.problem.n_classes):
            records[WEIGHT] += records[CLASSES + i]
        records[COUNT] = records[WEIGHT]
        records += width
    count_items(self)
    return 0


cdef vectorised_void find_drawn_sides(
    Draw draw, bint learns, const double* values, intp count, uint32_t* sides
) noexcept nogil:
    cdef intp i
    for i in range(count):
        sides[i] = drawn_side(draw, learns, values[i])


cdef bint find_range(const double* values, intp count, double* ends) noexcept nogil:
    # Returns whether a value is missing. Four at a time, so that none waits for the last.
    cdef double lows[4]
    cdef double highs[4]
    cdef double value
    cdef bint has_missing = False
    cdef intp i, lane
    for lane in range(4):
        lows[lane], highs[lane] = INFINITY, -INFINITY
    for i in range(0, count, 4):
        for lane in range(4):
            value = values[min(i + lane, count - 1)]
            lows[lane], highs[lane] = smaller(value, lows[lane]), larger(value, highs[lane])
            has_missing |= value != value
    ends[0] = smaller(smaller(lows[0], lows[1]), smaller(lows[2], lows[3]))
    ends[1] = larger(larger(highs[0], highs[1]), larger(highs[2], highs[3]))
    return has_missing


cdef int tally(Items self, Rows rows) except -1 nogil:
    cdef bint narrows = (
        self.problem.n_classes >= MIN_CLASSES_TO_NARROW
        and self.problem.outputs == NULL
        and self.problem.n_classes >= 2 * self.node.n_classes_present
    )
    if narrows:
        narrow_classes(self, rows)
    elif is_plain(&self.problem, rows.weights != NULL):
        return tally_plainly(self, rows, (self.n_categories + 1) * self.problem.record_width)
    cdef Problem problem = self.problem  # Copies can stay in registers.
    cdef Summary node = self.node
    cdef size_t size = (self.n_categories + 1) * problem.record_width * sizeof(double)
    cdef const uint32_t* items = self.row_items
    cdef double target
    cdef intp i
    self.reserve(&self.records, size)
    cdef double* records = self.records
    memset(records, 0, size)
    for i in range(rows.count):
        target = self.class_slots[<intp> rows.targets[i]] if narrows else rows.targets[i]
        add_to_record(
            &problem, &node, records + items[i] * problem.record_width, target,
            weight_of(rows.weights, rows.ids[i]),
        )
    count_items(self)
    return 0


cdef class Items(Workspace):
    cdef int load_records(
        self, const Summary* node, intp column, const double* records
    ) except -1 nogil:
        # From a record for every level, or for each side, and one for the missing rows.
        open_column(self, node, column)
        cdef intp n_records = self.problem.columns[column].n_categories or 2
        self.reserve(&self.records, (n_records + 1) * self.problem.record_width * sizeof(double))
        keep_present(self, records, n_records)
        return 0

    cdef int load_rows(
        self, const Summary* node, intp column, Rows rows, const uint32_t* levels_by_id
    ) except -1 nogil:
        # `levels_by_id`, unless it is NULL, stands in for the column.
        open_column(self, node, column)
        self.reserve(&self.row_items, rows.count * sizeof(uint32_t))
        cdef intp missing = self.problem.columns[column].n_categories, present = 0, i
        cdef uint32_t* items = self.row_items
        cdef uint32_t* slots = self.slots
        cdef uint32_t* levels = self.levels
        if levels_by_id == NULL:
            read_levels(&self.problem, column, rows, items)
        else:
            self.row_ids = rows.ids
            for i in range(rows.count):
                items[i] = levels_by_id[rows.ids[i]]
        if missing <= rows.count and self.node.criterion != ABSOLUTE_ERROR:
            # Most levels are likely present, so all are tallied and the empty ones dropped.
            self.n_categories = missing
            tally(self, rows)
            keep_present(self, self.records, missing)
            return 0
        if missing <= rows.count * max(LEVELS_SCANNED_A_ROW, rows.count // 2):
            for i in range(rows.count):
                slots[items[i]] = 1
            for i in range(missing):
                levels[present] = i
                present += slots[i]
        else:
            slots[missing] = 1
            for i in range(rows.count):
                levels[present] = items[i]
                present += 1 - slots[items[i]]
                slots[items[i]] = 1
            sort_indices(levels, present)
        levels[present], self.n_categories = missing, present
        for i in range(present + 1):
            slots[levels[i]] = i
        for i in range(rows.count):
            items[i] = slots[items[i]]
        for i in range(present + 1):
            slots[levels[i]] = 0
        return tally(self, rows)

    cdef int load_sides(
        self, const Summary* node, intp column, Rows rows, const double* values, Draw draw
    ) except -1 nogil:
        open_column(self, node, column)
        self.reserve(&self.row_items, rows.count * sizeof(uint32_t))
        find_drawn_sides(draw, self.problem.gaps == LEARN, values, rows.count, self.row_items)
        self.n_categories = 2
        return tally(self, rows)

    cdef Draw draw_cut(
        self, const Summary* node, intp column, const double* values, intp count
    ) noexcept nogil:
        # Uniform between the lowest and highest finite values.
        cdef unsigned long long bits = random_bits(node.place.seed, THRESHOLD_DRAW, column)
        cdef double share = ldexp(bits >> 11, -53)
        cdef double ends[2]
        cdef intp i
        cdef Draw draw
        draw.saw_missing = find_range(values, count, ends)
        cdef double lowest = ends[0], highest = ends[1], low = lowest, high = highest
        if lowest == -INFINITY or highest == INFINITY:
            low, high = INFINITY, -INFINITY
            for i in range(count):
                if -DBL_MAX <= values[i] <= DBL_MAX:
                    low, high = smaller(values[i], low), larger(values[i], high)
        draw.limit = low * (1 - share) + high * share
        if not lowest <= draw.limit < highest:
            draw.limit = lowest
        draw.missing_alone = not lowest < highest
        draw.missing_left = bits & 1 and not draw.missing_alone
        return draw
