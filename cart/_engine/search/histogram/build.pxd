from libc.stdint cimport uint32_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.data.binning cimport Bins
from cart._engine.node.context cimport FitWorker, Rows
from cart._utils.common cimport intp
from cart._utils.thread_pool cimport ThreadWorker


cdef class HistogramCache(ThreadWorker):
    cdef intp size, capacity, n_made, n_free
    cdef double** free
    cdef double** made

    cdef double* borrow(self) noexcept nogil
    cdef void give_back(self, double** histogram) noexcept nogil


cdef class HistogramBuilder(FitWorker):
    cdef Bins bins
    cdef HistogramCache cache
    cdef intp n_sub_bins  # The records for each code.
    cdef intp group_columns
    cdef void* counters  # All zero between chunks.
    # The histogram in progress. A task sums one block of its rows in one group of its columns.
    cdef const NodeStatistics* node
    cdef Rows rows
    cdef const uint32_t* columns
    cdef intp n_columns, n_blocks, size
    cdef double* histogram  # The first block's sums.
    cdef double* block_histograms  # The other blocks' sums.

    cdef intp size_of(self, const uint32_t* columns, intp n_columns) noexcept nogil
    cdef int build(
        self, const NodeStatistics* node, Rows rows, const uint32_t* columns, intp n_columns,
        double* histogram,
    ) except -1 nogil


cdef class SubBinBuilder(HistogramBuilder):
    pass
