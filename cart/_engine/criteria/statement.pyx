"""A fit's `Problem`, from its table, sample and rules."""

cimport numpy as cnp
from libc.math cimport frexp, log

from cart._input.table cimport Table
from cart._utils.common cimport intp
from cart._engine.criteria.impurity cimport impurity_unit, part_width_for
from cart._engine.criteria.problem cimport ENTROPY

cnp.import_array()

cdef enum:
    MAX_COUNT_TERMS = 1 << 14


cdef void* address_of(cnp.ndarray array) noexcept:
    return NULL if array is None else cnp.PyArray_DATA(array)


cdef class Statement(Workspace):
    """Keeps alive all that its problem points to."""

    def __cinit__(self, Table table not None, sample, rules):
        cdef Problem* problem = &self.problem
        cdef intp k
        self.sources = table, sample.weights, sample.case_weights, sample.outputs, rules
        self.weights = <double*> address_of(sample.weights)
        self.case_weights = <double*> address_of(sample.case_weights)
        problem.columns, problem.n_columns = table.columns, table.n_columns
        problem.criterion, problem.n_classes = rules.criterion, sample.n_classes
        problem.outputs = <double*> address_of(sample.outputs)
        problem.n_outputs = 1 if sample.outputs is None else sample.outputs.shape[1]
        problem.part_width = part_width_for(problem.criterion, problem.n_classes)
        problem.record_width = problem.n_outputs * problem.part_width
        problem.max_depth, problem.max_features = rules.max_depth, rules.max_features
        problem.min_split_rows, problem.min_leaf_rows = rules.min_split_rows, rules.min_leaf_rows
        problem.min_leaf_weight, problem.max_p_value = rules.min_leaf_weight, rules.max_p_value
        problem.min_gain = frexp(rules.min_impurity_decrease, &problem.min_gain_exponent)
        problem.min_gain *= sample.total_weight * impurity_unit(problem.criterion)
        problem.gaps, problem.max_surrogates = rules.gaps, rules.max_surrogates
        problem.level_penalty, problem.one_vs_rest = rules.level_penalty, rules.one_vs_rest
        problem.cuts_at_random = rules.cuts_at_random
        problem.directions = <signed char*> address_of(rules.directions)
        for k in range(table.n_columns):
            problem.max_levels = max(problem.max_levels, table.columns[k].n_categories)
        if problem.criterion == ENTROPY and self.weights == NULL:
            problem.n_count_terms = min(len(sample.ids) + 1, MAX_COUNT_TERMS)
            self.reserve(&self.count_terms, problem.n_count_terms * sizeof(double))
            for k in range(problem.n_count_terms):
                self.count_terms[k] = k * log(max(k, 1))
            problem.count_terms = self.count_terms
