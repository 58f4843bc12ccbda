from libc.stdint cimport uint32_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.node.context cimport Config, FitWorker, Rows
from cart._engine.node.statistics cimport StatisticsCalculator
from cart._engine.search.best_split cimport Split
from cart._input.table cimport Column
from cart._utils.common cimport intp


cdef class CategoryStatistics(FitWorker):
    cdef StatisticsCalculator calculator
    # Copies of the config and the node, which may know only the classes that the node has.
    cdef Config own_config
    cdef NodeStatistics node
    cdef intp column
    cdef intp n_categories  # Those present. The record of the missing rows follows theirs.
    cdef intp n_groups  # The categories, and the missing rows too if the split must place any.
    cdef uint32_t* categories
    cdef double* records
    cdef uint32_t* row_groups  # After a load from rows. A missing row's group is n_categories.
    cdef const uint32_t* row_ids  # NULL unless the caller knows rows by id.
    cdef uint32_t* category_groups  # For each category of the column. All zero between loads.
    cdef uint32_t* class_indices
    cdef double* inverse_class_weights

    cdef int load_records(
        self, const NodeStatistics* node, intp column, const double* records
    ) except -1 nogil
    cdef int load_rows(
        self, const NodeStatistics* node, intp column, Rows rows, const uint32_t* categories_by_id
    ) except -1 nogil
    cdef int load_sides(
        self, const NodeStatistics* node, Rows rows, const double* values, const Split* split
    ) except -1 nogil


cdef void read_categories(const Column* column, Rows rows, uint32_t* categories) noexcept nogil


cdef inline double* record_of(CategoryStatistics groups, intp group) noexcept nogil:
    return groups.records + group * groups.own_config.record_width
