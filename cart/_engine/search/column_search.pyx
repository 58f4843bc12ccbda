"""The search of some columns of a node, as the splitter sees it, and its simplest strategy."""

from cart._engine.search.best_split cimport Split, offer_categorical
from cart._engine.search.random_threshold cimport draw_threshold
from cart._engine.search.scan cimport Run, new_run
from cart._input.table cimport read_rows
from cart._utils.thread_pool cimport ThreadWorker, poll


cdef class ColumnSearch(FitWorker):
    """Searches each column by reading and sorting the node's rows.

    The other strategies are subclasses, and they all find the same split. They take their tools
    from `sorted_search`, which is the same thread's instance of this class.
    """

    def __cinit__(self, context, ColumnSearch sorted_search=None, *arguments):
        if sorted_search is not None:
            self.calculator, self.scanner = sorted_search.calculator, sorted_search.scanner
            self.categorical = sorted_search.categorical
            return
        self.calculator, self.scanner = StatisticsCalculator(context), Scanner(context)
        if self.config.max_categories or self.config.random_splits:
            self.categorical = CategoricalSearch(context, self.calculator, self.scanner)

    cdef int start_node(self) except -1 nogil:
        # This is called once for each node, before any of its columns are searched.
        return 0

    cdef int search(self, const uint32_t* columns, intp n_columns, BestSplit* best) except -1 nogil:
        # Offers the splits of these columns to `best`, in order.
        self.columns = columns
        return self.search_parts(n_columns, 16.0 * self.rows.count * n_columns, best)

    cdef int load_categories(self, intp column) except -1 nogil:
        # Gives `categorical` the statistics of a categorical column's categories.
        if self.scanner.medians is not None:
            self.scanner.medians.rank_targets(self.node, self.rows, 0)
        return self.categorical.load_rows(self.node, column, self.rows, NULL)

    cdef int search_parts(self, intp n_parts, double work, BestSplit* best) except -1 nogil:
        # Runs `search_part` in parallel, and ends with the split that one thread would find.
        cdef BestSplit* result
        cdef intp part
        if not self.pool.is_parallel(n_parts, work):  # Each part can then skip more candidates.
            for part in range(n_parts):
                self.search_part(self, part, best)
            return 0
        self.reserve(&self.part_results, n_parts * sizeof(BestSplit))
        for part in range(n_parts):
            self.part_results[part] = best[0]
        self.run_tasks(n_parts, work)
        for part in range(n_parts):
            result = &self.part_results[part]
            if result.highest > best.highest + best.tolerance:
                best.split = result.split
            best.highest = max(best.highest, result.highest)
        return 0

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        cdef BestSplit best = (<ColumnSearch> owner).part_results[task]
        if owner is not self:
            self.node, self.rows = (<ColumnSearch> owner).node, (<ColumnSearch> owner).rows
        self.search_part(<ColumnSearch> owner, task, &best)
        (<ColumnSearch> owner).part_results[task] = best
        return 0

    cdef int search_part(self, ColumnSearch owner, intp part, BestSplit* best) except -1 nogil:
        # Here a part is one column.
        cdef intp column = owner.columns[part], count = self.rows.count
        cdef Run run
        cdef Split split
        if self.scanner.medians is not None:
            self.scanner.medians.rank_targets(self.node, self.rows, 0)
        if self.config.columns[column].n_categories:
            self.load_categories(column)
            offer_categorical(best, column, self.categorical.search(best.highest))
        elif self.config.random_splits:
            self.scanner.reserve(&self.scanner.values, count * sizeof(double))
            read_rows(&self.config.columns[column], self.rows.ids, count, self.scanner.values)
            split = draw_threshold(self.node.seed, column, self.scanner.values, count)
            self.categorical.load_sides(self.node, self.rows, self.scanner.values, &split)
            self.categorical.offer_threshold(&split, best)
        else:
            run = new_run(self.config, self.node, column)
            self.scanner.sort_and_scan(self.node, self.rows, &run, best)
        return poll(self, 4 * count)
