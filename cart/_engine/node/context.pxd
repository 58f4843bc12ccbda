from libc.stdint cimport int8_t, uint32_t, uint64_t

from cart._engine.criteria.criterion cimport Criterion
from cart._input.table cimport Column, Table
from cart._utils.buffers cimport Buffers
from cart._utils.common cimport hash_bits, intp
from cart._utils.thread_pool cimport ThreadPool, ThreadWorker

# What a split does with the rows whose value is missing.
cdef enum MissingRows:
    LEARN  # It tries them left, right and alone.
    LEAVE_OUT  # It is judged without them, and surrogates place them afterwards.
    COUNT_AS_ERRORS  # Surrogates themselves are judged in this way.

# What the kernels read of the data's shape and of `Parameters`, whose names it keeps.
cdef struct Config:
    const Column* columns
    intp n_columns
    uint32_t* all_columns  # The numbers from 0 to n_columns - 1.
    intp max_categories  # The most that any column has.
    intp n_classes  # 0 for regression. With several outputs, the most that any has.
    intp n_outputs
    const double* outputs  # With several outputs, their matrix. A row's target is its index there.
    intp output_width  # The length of one output's part of a record.
    intp record_width
    const Criterion* criterion
    const Criterion* gini
    double* x_log_x
    intp n_x_log_x
    intp max_depth
    intp max_features
    intp max_leaf_nodes  # 0 for no limit.
    intp min_samples_split
    intp min_samples_leaf
    double min_weight_leaf
    double min_gain  # min_impurity_decrease as a loss, in units of 2 ** min_gain_exponent.
    int min_gain_exponent
    double max_p_value  # 0 for no test.
    MissingRows missing
    intp max_surrogates
    double categorical_penalty
    bint one_vs_rest
    bint random_splits
    const int8_t* monotonic_cst  # NULL if there are no constraints.

# The rows of a node.
cdef struct Rows:
    intp count
    uint32_t* ids
    double* targets  # In the order of `ids`. A class's target is its index.
    const double* weights  # Indexed by id. It is NULL if every weight is 1.

cdef enum RandomStream:
    COLUMN_DRAW, THRESHOLD_DRAW, CATEGORY_ORDER_DRAW, CATEGORY_COUNT_DRAW


cdef class Context(Buffers):
    cdef Config config
    cdef Table table
    cdef ThreadPool pool
    cdef const double* weights
    cdef const double* case_weights
    cdef tuple arrays
    cdef dict first_workers  # For each class, a weak reference to thread 0's instance.


cdef class FitWorker(ThreadWorker):
    cdef Context context
    cdef const Config* config
    cdef object __weakref__


cdef inline uint64_t random_bits(uint64_t seed, RandomStream stream, uint64_t index) noexcept nogil:
    # A draw depends only on the node's seed, so threads and strategies cannot change it.
    return hash_bits(hash_bits(seed + stream) ^ index)
