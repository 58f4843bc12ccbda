"""The stored entries of a sparse table, sorted by column and then by value."""

from cart._engine.data.sorting cimport Sorter, index_of, rank_of
from cart._input.table cimport Column, Table, read_range
from cart._utils.common cimport ceil_divide
from cart._utils.thread_pool cimport ThreadPool, ThreadWorker, poll

cdef enum:
    TASK_COLUMNS = 64


cdef class SparseEntries(Buffers):
    def __cinit__(self, Table table not None, ThreadPool pool not None):
        cdef intp n_columns = table.n_columns, column
        self.reserve(&self.starts, 3 * (n_columns + 1) * sizeof(uint32_t))
        self.positive_starts = self.starts + n_columns + 1
        self.missing_starts = self.positive_starts + n_columns + 1
        self.starts[0] = 0
        for column in range(n_columns):
            self.starts[column + 1] = self.starts[column] + table.columns[column].n_stored
        self.n_rows, self.count = table.n_rows, self.starts[n_columns]
        self.reserve(&self.entries, self.count * sizeof(uint64_t))
        self.reserve(&self.values, self.count * sizeof(double))
        self.reserve(&self.columns, self.count * sizeof(uint32_t))
        cdef ColumnSorter sorter, owner = None
        for _ in range(pool.size):
            sorter = ColumnSorter()
            sorter.attach(pool, owner)
            sorter.table, sorter.result, sorter.sorter = table, self, Sorter(pool)
            owner = owner or sorter
        with nogil:
            owner.run_tasks(ceil_divide(n_columns, TASK_COLUMNS), 8.0 * self.count)


cdef class ColumnSorter(ThreadWorker):
    cdef Table table
    cdef SparseEntries result
    cdef Sorter sorter
    cdef double* values

    cdef int run_task(self, ThreadWorker owner, intp task) except -1 nogil:
        cdef intp column
        for column in range(
            task * TASK_COLUMNS, min((task + 1) * TASK_COLUMNS, self.table.n_columns)
        ):
            self.sort_column(self.result, column)
        return 0

    cdef int sort_column(self, SparseEntries result, intp index) except -1 nogil:
        cdef Column column = self.table.columns[index]
        cdef const uint32_t* rows = column.stored_rows
        cdef intp start = result.starts[index], count = column.n_stored, n_not_positive = 0, i, cell
        self.reserve(&self.values, count * sizeof(double))
        column.stored_rows = NULL  # This reads the stored cells as if they were a dense column.
        read_range(&column, 0, count, self.values)
        cdef uint64_t n_present = self.sorter.sort(self.values, count)
        for i in range(count):
            cell = index_of(self.sorter.entries[i])
            result.entries[start + i] = (
                (start + min(rank_of(self.sorter.entries[i]), n_present)) << 32 | rows[cell]
            )
            result.values[start + i], result.columns[start + i] = self.values[cell], index
            n_not_positive += self.values[cell] <= 0
        result.positive_starts[index] = start + n_not_positive
        result.missing_starts[index] = start + n_present
        return poll(self, 8 * count)
