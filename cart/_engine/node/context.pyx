"""What all the kernels that grow one tree have in common."""

import weakref

cimport numpy as cnp
from libc.math cimport ceil, frexp, log

from cart._engine.criteria.criterion cimport CLASSES, POSITIVES
from cart._engine.criteria.table cimport criterion_named
from cart._utils.common cimport TIE_TOLERANCE

cnp.import_array()

cdef enum:
    MAX_X_LOG_X = 1 << 14


cdef void* address_of(cnp.ndarray array) noexcept:
    return NULL if array is None else cnp.PyArray_DATA(array)


cdef class Context(Buffers):
    """Holds the `Config`, and keeps alive what it points to. `parameters` must be resolved."""

    def __init__(self, Table table not None, sample, parameters, ThreadPool pool not None):
        cdef Config* config = &self.config
        cdef intp k
        outputs = sample.targets if sample.targets.ndim == 2 else None
        self.arrays = sample.weights, sample.case_weights, outputs, parameters.monotonic_cst
        self.table, self.pool, self.first_workers = table, pool, {}
        self.weights = <double*> address_of(sample.weights)
        self.case_weights = <double*> address_of(sample.case_weights)

        config.columns, config.n_columns = table.columns, table.n_columns
        self.reserve(&config.all_columns, table.n_columns * sizeof(uint32_t))
        for k in range(table.n_columns):
            config.all_columns[k] = k
            config.max_categories = max(config.max_categories, table.columns[k].n_categories)
        config.criterion = criterion_named(parameters.criterion)
        config.gini = criterion_named("gini")
        config.n_classes, config.n_outputs = sample.n_classes, sample.n_outputs
        config.outputs = <double*> address_of(outputs)
        config.output_width = POSITIVES + 1 if config.criterion.needs_positive_mean else POSITIVES
        if config.n_classes:
            config.output_width = CLASSES + config.n_classes
        config.record_width = config.n_outputs * config.output_width
        if config.criterion.uses_x_log_x and self.weights == NULL:
            config.n_x_log_x = min(sample.n_rows + 1, MAX_X_LOG_X)
            self.reserve(&config.x_log_x, config.n_x_log_x * sizeof(double))
            for k in range(config.n_x_log_x):
                config.x_log_x[k] = k * log(max(k, 1))

        config.max_depth, config.max_features = parameters.max_depth, parameters.max_features
        config.max_leaf_nodes = parameters.max_leaf_nodes or 0
        config.min_samples_leaf = parameters.min_samples_leaf
        config.min_weight_leaf = parameters.min_weight_fraction_leaf * sample.total_weight
        # A leaf with exactly the least weight must pass, however the sums round.
        config.min_weight_leaf *= 1 - TIE_TOLERANCE / 16
        if self.weights == NULL:
            config.min_samples_leaf = max(
                config.min_samples_leaf, <intp> ceil(config.min_weight_leaf)
            )
            config.min_weight_leaf = 0
        config.min_samples_split = max(parameters.min_samples_split, 2 * config.min_samples_leaf)
        config.min_gain = frexp(parameters.min_impurity_decrease, &config.min_gain_exponent)
        config.min_gain *= sample.total_weight * config.criterion.unit
        config.max_p_value = parameters.max_p_value or 0
        config.missing = LEARN if parameters.missing == "learn" else LEAVE_OUT
        config.max_surrogates = parameters.max_surrogates
        config.categorical_penalty = parameters.categorical_penalty
        config.one_vs_rest = parameters.categorical_split == "one_vs_rest"
        config.random_splits = parameters.splitter == "random"
        config.monotonic_cst = <int8_t*> address_of(parameters.monotonic_cst)


cdef class FitWorker(ThreadWorker):
    """The base of the engine's workers.

    The first instance of a class belongs to thread 0, the second to thread 1, and so on.
    """

    def __cinit__(self, Context context not None, *arguments):
        first = context.first_workers.setdefault(type(self), weakref.ref(self))()
        self.attach(context.pool, None if first is self else first)
        self.context, self.config = context, &context.config
