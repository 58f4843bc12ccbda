from libc.stdint cimport uint32_t

from cart._engine.data.binning cimport Bins
from cart._engine.search.best_split cimport BestSplit
from cart._engine.search.column_search cimport ColumnSearch
from cart._engine.search.histogram.build cimport HistogramBuilder
from cart._engine.search.histogram.refine cimport BinRefiner
from cart._engine.search.histogram.scan cimport HistogramScanner
from cart._utils.common cimport intp

# A histogram of all columns that a node keeps, so that a child can get its own by subtraction.
cdef struct KeptHistogram:
    double* records  # NULL if it has none.
    double built_squares  # The squares of the ancestor whose rows were summed to make it.

cdef struct KeptHistograms:
    KeptHistogram bins
    KeptHistogram sub_bins


cdef class HistogramSearch(ColumnSearch):
    cdef Bins bins
    cdef HistogramBuilder builder, sub_bin_builder
    cdef HistogramScanner histogram_scanner
    cdef BinRefiner refiner
    cdef intp batch_columns, sub_bin_batch_columns, min_sub_bin_rows
    cdef double sub_bin_fraction
    cdef readonly intp n_sub_bin_scans
    cdef KeptHistograms* kept  # The node's, or NULL. The caller sets it.
    cdef intp n_columns
    cdef double* histogram
    cdef double* sub_bins
    cdef uint32_t* listed_columns
    # These are indexed by column.
    cdef intp* offsets
    cdef intp* first_candidates

    cdef const double* build(self, const uint32_t* columns, intp n_columns) except NULL nogil
    cdef int load_from(self, const double* histogram, intp column) except -1 nogil
    cdef int search_histogram(
        self, const double* histogram, const uint32_t* columns, intp n_columns, BestSplit* best
    ) except -1 nogil
