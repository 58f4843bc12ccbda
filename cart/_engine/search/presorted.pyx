"""The search of the nodes of a small subtree, which sorts each column only once.

Each numeric column has a list of the rows in its order. A split partitions every list and keeps the
order, so the children are sorted too. A categorical column's list holds each row's category.
"""

from libc.math cimport NAN
from libc.stdint cimport int8_t, uint16_t, uint64_t

from cart._engine.data.sorting cimport index_of
from cart._engine.node.context cimport LEARN
from cart._engine.search.best_split cimport BestSplit, offer_categorical, set_split
from cart._engine.search.categorical.statistics cimport read_categories
from cart._engine.search.scan cimport Run, new_run
from cart._engine.search.unweighted_scan cimport (
    MANY_CLASSES,
    ONE_SUM,
    prepare_unweighted_scan,
    scan_classes,
    scan_sums,
)
from cart._input.table cimport read_rows
from cart._utils.common cimport select
from cart._utils.thread_pool cimport poll


cdef class PresortedSearch(ColumnSearch):
    cdef int sort_columns(self, Rows source) except -1 nogil:
        # Makes the lists for a subtree whose root is at `depth`.
        cdef intp count = source.count, column, i
        cdef uint32_t* entries
        cdef const uint64_t* wide  # The sorter's entries have twice as many bits.
        self.source, self.start = source, 0
        self.reserve(&self.lists, 2 * self.config.n_columns * count * sizeof(uint32_t))
        self.scanner.reserve(&self.scanner.values, count * sizeof(double))
        for column in range(self.config.n_columns):
            if self.config.columns[column].n_categories:
                read_categories(&self.config.columns[column], source, categories_of(self, column))
                continue
            read_rows(&self.config.columns[column], source.ids, count, self.scanner.values)
            self.scanner.sorter.sort(self.scanner.values, count)
            entries, wide = list_of(self, self.depth, column), self.scanner.sorter.entries
            for i in range(count):
                entries[i] = <uint32_t> rank_of(wide[i]) << 16 | <uint16_t> wide[i]
            poll(self, 8 * count)
        return 0

    cdef int start_node(self) except -1 nogil:
        if self.scanner.medians is not None:
            self.scanner.medians.rank_targets(self.node, self.rows, self.source.count)
        return prepare_unweighted_scan(
            &self.unweighted, self, self.node, self.rows, self.source.count
        )

    cdef int load_categories(self, intp column) except -1 nogil:
        return self.categorical.load_rows(self.node, column, self.rows, categories_of(self, column))

    cdef int search(self, const uint32_t* columns, intp n_columns, BestSplit* best) except -1 nogil:
        cdef const uint32_t* lists = list_of(self, self.depth, 0)
        cdef const uint32_t* entries
        cdef intp count = self.rows.count, i
        for i in range(n_columns):
            entries = lists + columns[i] * self.source.count
            if self.config.columns[columns[i]].n_categories:
                self.load_categories(columns[i])
                offer_categorical(best, columns[i], self.categorical.search(best.highest))
            elif is_constant(entries, count):
                continue
            else:
                scan_list(self, columns[i], entries, count, best)
            if best.split.gain >= self.node.loss - best.tolerance / 2:
                break  # Nothing is left to gain.
        return poll(self, count * n_columns)

    cdef void partition_lists(self, const uint8_t* sides_by_id, intp n_left) noexcept nogil:
        cdef const uint32_t* entries = list_of(self, self.depth, 0)
        cdef uint32_t* result = list_of(self, self.depth + 1, 0)
        cdef intp count = self.rows.count, stride = self.source.count, column, n_right, side, i
        cdef uint32_t entry
        for column in range(self.config.n_columns):
            if self.config.columns[column].n_categories:
                pass
            elif is_constant(entries, count):
                # From here on, only the ends of this list are read.
                result[0] = result[n_left - 1] = result[n_left] = result[count - 1] = entries[0]
            else:
                n_right = 0
                for i in range(count):
                    entry = entries[i]
                    side = sides_by_id[index_of(entry)]
                    result[select(side, n_left + n_right, i - n_right)] = entry
                    n_right += side
            entries, result = entries + stride, result + stride


cdef inline bint is_constant(const uint32_t* entries, intp count) noexcept nogil:
    return rank_of(entries[0]) == rank_of(entries[count - 1])


cdef inline int scan_list(
    PresortedSearch self, intp column, const uint32_t* entries, intp count, BestSplit* best
) except -1 nogil:
    cdef const int8_t* monotonic_cst = self.config.monotonic_cst
    cdef const UnweightedScan* scan = &self.unweighted
    cdef intp n_present = count_present(entries, count)
    cdef bint is_free = monotonic_cst == NULL or not monotonic_cst[column], found
    cdef Run run
    if is_free and scan.kind == ONE_SUM and n_present == count:
        found = scan_sums(scan, False, entries, count, count, best)
    elif is_free and scan.kind == ONE_SUM and self.config.missing == LEARN:
        found = scan_sums(scan, True, entries, n_present, count, best)
    elif is_free and scan.kind == MANY_CLASSES and n_present == count:
        found = scan_classes(scan, entries, count, best)
    else:
        run = new_run(self.config, self.node, column)
        run.rows.short_entries, run.saw_missing = entries, n_present < count
        run.rows.n_present, run.rows.n_missing = n_present, count - n_present
        run.rows.targets, run.rows.weights = self.source.targets, self.rows.weights
        return self.scanner.scan(self.node, &run, best)
    if found:  # The threshold is found from `position`, once a split has won.
        set_split(&best.split, column, NAN, n_present < count, best.split.position == n_present)
    return found
