"""The record of each group of a node's rows that a split must keep whole.

The groups of a categorical column are its categories, in order, and then its missing rows. A random
threshold has two groups, its sides, so the same code can score it.
"""

from libc.string cimport memmove, memset

from cart._engine.criteria.criterion cimport (
    CLASSES,
    COUNT,
    SUM,
    WEIGHT,
    TargetScaling,
    add_records,
    deviation,
    weight_of,
)
from cart._engine.data.sorting cimport sort_indices
from cart._engine.node.context cimport LEARN
from cart._engine.node.records cimport add_row, has_plain_records
from cart._engine.search.best_split cimport threshold_rule
from cart._input.table cimport read_rows
from cart._tree cimport Rule, side_of
from cart._utils.common cimport smaller, vectorised_void
from cart._utils.thread_pool cimport poll

cdef enum:
    BLOCK_ROWS = 512
    MIN_CLASSES_TO_RENUMBER = 8
    CATEGORIES_SCANNED_PER_ROW = 8  # With more, sorting those present is cheaper than scanning all.


cdef class CategoryStatistics(FitWorker):
    def __cinit__(self, context, StatisticsCalculator calculator, *arguments):
        self.calculator = calculator
        self.reserve(&self.categories, (self.config.max_categories + 3) * sizeof(uint32_t))
        self.reserve_zeroed(
            &self.category_groups, (self.config.max_categories + 3) * sizeof(uint32_t)
        )

    cdef int load_records(
        self, const NodeStatistics* node, intp column, const double* records
    ) except -1 nogil:
        # `records` has one for every category, or for each side, and then one for the missing rows.
        start_column(self, node, column)
        cdef intp n_records = self.config.columns[column].n_categories or 2
        self.reserve(&self.records, (n_records + 1) * self.config.record_width * sizeof(double))
        return keep_present(self, records, n_records)

    cdef int load_rows(
        self, const NodeStatistics* node, intp column, Rows rows, const uint32_t* categories_by_id
    ) except -1 nogil:
        # If `categories_by_id` is not NULL, it is read in place of the column.
        start_column(self, node, column)
        self.reserve(&self.row_groups, rows.count * sizeof(uint32_t))
        cdef intp n_all = self.config.columns[column].n_categories, i
        cdef uint32_t* groups = self.row_groups
        if categories_by_id == NULL:
            read_categories(&self.config.columns[column], rows, groups)
        else:
            self.row_ids = rows.ids
            for i in range(rows.count):
                groups[i] = categories_by_id[rows.ids[i]]
        if n_all > rows.count or node.criterion.uses_medians:
            number_present_categories(self, n_all, rows.count)
            return sum_groups(self, rows)
        # Most categories are probably present, so all are summed and the empty ones dropped.
        self.n_categories = n_all
        sum_groups(self, rows)
        return keep_present(self, self.records, n_all)

    cdef int load_sides(
        self, const NodeStatistics* node, Rows rows, const double* values, const Split* split
    ) except -1 nogil:
        start_column(self, node, split.column)
        self.reserve(&self.row_groups, rows.count * sizeof(uint32_t))
        group_by_side(threshold_rule(self.config, split), values, rows.count, self.row_groups)
        self.n_categories = 2
        return sum_groups(self, rows)


cdef void read_categories(const Column* column, Rows rows, uint32_t* categories) noexcept nogil:
    # A missing value is read as the number of categories.
    cdef double values[BLOCK_ROWS]
    cdef double missing = column.n_categories
    cdef intp first = 0, count, i
    while first < rows.count:
        count = min(<intp> BLOCK_ROWS, rows.count - first)
        read_rows(column, rows.ids + first, count, values)
        for i in range(count):
            categories[first + i] = <int> smaller(values[i], missing)
        first += count


cdef vectorised_void group_by_side(
    Rule rule, const double* values, intp count, uint32_t* groups
) noexcept nogil:
    cdef intp i
    rule.category_sides = NULL
    for i in range(count):
        groups[i] = side_of(rule, values[i])


cdef inline void start_column(
    CategoryStatistics self, const NodeStatistics* node, intp column
) noexcept nogil:
    self.own_config, self.node, self.column, self.row_ids = self.config[0], node[0], column, NULL


cdef inline void count_groups(CategoryStatistics self) noexcept nogil:
    cdef bint has_missing = record_of(self, self.n_categories)[COUNT] > 0
    self.n_groups = self.n_categories + (has_missing and self.config.missing == LEARN)


cdef int keep_present(
    CategoryStatistics self, const double* records, intp n_records
) except -1 nogil:
    cdef intp width = self.own_config.record_width, n_present = 0, category, i
    cdef bint is_present
    for category in range(n_records):
        is_present, self.categories[n_present] = records[category * width + COUNT] > 0, category
        for i in range(width):
            self.records[n_present * width + i] = records[category * width + i]
        n_present += is_present
    memmove(record_of(self, n_present), records + n_records * width, width * sizeof(double))
    self.categories[n_present], self.n_categories = n_records, n_present
    count_groups(self)
    return poll(self, n_records * width)


cdef void number_present_categories(CategoryStatistics self, intp n_all, intp count) noexcept nogil:
    # Replaces each row's category by its index among those that are present.
    cdef uint32_t* groups = self.row_groups
    cdef uint32_t* numbers = self.category_groups
    cdef uint32_t* categories = self.categories
    cdef intp n_present = 0, i
    if n_all <= count * max(CATEGORIES_SCANNED_PER_ROW, count // 2):
        for i in range(count):
            numbers[groups[i]] = 1
        for i in range(n_all):
            categories[n_present] = i
            n_present += numbers[i]
    else:
        numbers[n_all] = 1
        for i in range(count):
            categories[n_present] = groups[i]
            n_present += 1 - numbers[groups[i]]
            numbers[groups[i]] = 1
        sort_indices(categories, n_present)
    categories[n_present], self.n_categories = n_all, n_present
    for i in range(n_present + 1):
        numbers[categories[i]] = i
    for i in range(count):
        groups[i] = numbers[groups[i]]
    for i in range(n_present + 1):
        numbers[categories[i]] = 0


cdef int renumber_classes(CategoryStatistics self, Rows rows) except -1 nogil:
    # Makes records that hold only the classes that the node has.
    cdef intp n_present = self.calculator.count_classes(rows), i
    cdef const uint32_t* labels = self.calculator.labels
    self.reserve(&self.class_indices, self.config.n_classes * sizeof(uint32_t))
    for i in range(n_present):
        self.class_indices[labels[i]] = i
    if self.node.inverse_class_weights != NULL:
        self.reserve(&self.inverse_class_weights, n_present * sizeof(double))
        for i in range(n_present):
            self.inverse_class_weights[i] = self.node.inverse_class_weights[labels[i]]
        self.node.inverse_class_weights = self.inverse_class_weights
    self.node.majority = self.class_indices[self.node.majority]
    self.own_config.n_classes = n_present
    self.own_config.output_width = self.own_config.record_width = CLASSES + n_present
    return 0


cdef int sum_groups(CategoryStatistics self, Rows rows) except -1 nogil:
    cdef bint renumbers = (
        self.config.outputs == NULL
        and self.config.n_classes >= MIN_CLASSES_TO_RENUMBER
        and self.config.n_classes >= 2 * self.node.n_classes_present
    )
    if renumbers:
        renumber_classes(self, rows)
    elif has_plain_records(self.config, rows.weights):
        return sum_plain_groups(self, rows)
    cdef Config config = self.own_config  # Copies can stay in registers.
    cdef NodeStatistics node = self.node
    cdef intp size = (self.n_categories + 1) * config.record_width, i
    cdef const uint32_t* groups = self.row_groups
    cdef double target
    self.reserve(&self.records, size * sizeof(double))
    cdef double* records = self.records
    memset(records, 0, size * sizeof(double))
    for i in range(rows.count):
        target = self.class_indices[<intp> rows.targets[i]] if renumbers else rows.targets[i]
        add_row(
            &config, &node, records + groups[i] * config.record_width, target,
            weight_of(rows.weights, rows.ids[i]),
        )
    count_groups(self)
    return poll(self, size + rows.count)


cdef int sum_plain_groups(CategoryStatistics self, Rows rows) except -1 nogil:
    # This leaves out SQUARES. In a large node, consecutive rows go to different copies of the
    # records, so that one addition need not wait for the last.
    cdef intp width = self.config.record_width, size = (self.n_categories + 1) * width, i
    cdef intp n_copies = 4 if rows.count > 16 * size else 1
    cdef const uint32_t* groups = self.row_groups
    cdef TargetScaling scaling = self.node.scaling
    cdef double* record
    self.reserve(&self.records, n_copies * size * sizeof(double))
    cdef double* records = self.records
    memset(records, 0, n_copies * size * sizeof(double))
    if self.config.n_classes:
        for i in range(rows.count):
            record = records + (i & n_copies - 1) * size + groups[i] * width
            record[CLASSES + <intp> rows.targets[i]] += 1
    else:
        for i in range(rows.count):
            record = records + (i & n_copies - 1) * size + groups[i] * width
            record[WEIGHT] += 1
            record[SUM] += deviation(scaling, rows.targets[i])
    for i in range(1, n_copies):
        add_records(records, records, records + i * size, size)
    for _ in range(self.n_categories + 1):
        for i in range(self.config.n_classes):
            records[WEIGHT] += records[CLASSES + i]
        records[COUNT] = records[WEIGHT]
        records += width
    count_groups(self)
    return poll(self, size + rows.count)
