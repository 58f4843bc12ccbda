from libc.stdint cimport uint32_t

from cart._engine.grow.best_first cimport Floor
from cart._engine.search.histogram.bin_search cimport BinSearch
from cart._engine.data.binning cimport Bins
from cart._input.table cimport Table
from cart._utils.common cimport intp
from cart._engine.search.contest cimport Split
from cart._engine.criteria.problem cimport Place, Problem, Summary
from cart._engine.search.sparse cimport Span, SparseSearch
from cart._engine.grow.strategy cimport Plan
from cart._engine.grow.surrogates cimport Surrogates
from cart._utils.thread_pool cimport Team
from cart._utils.buffers cimport Workspace

# The histograms that a node may keep for its children.
cdef enum:
    BINS, SLICES, N_GRAINS

# A node that may yet split.
cdef struct Bud:
    Place place
    Summary summary
    double* histograms[N_GRAINS]  # Of all columns, or NULL.
    double built_squares[N_GRAINS]  # Of the node whose rows were last tallied into each.
    Split split  # Once found.
    Span span  # In a sparse table.


cdef class Builder(Workspace):
    cdef Problem problem
    cdef Plan plan
    cdef Team team
    cdef Table table
    cdef list arrays
    # Nodes at even depths keep their rows in one pair of arrays, and their children in the other.
    cdef uint32_t* ids[2]
    cdef double* targets[2]
    cdef const double* weights
    cdef readonly Bins bins
    cdef BinSearch bin_search
    cdef bint keeps_histograms, is_sparse
    cdef Floor floor  # None unless growth is best first.
    cdef SparseSearch sparse_search
    cdef Surrogates surrogates
    cdef list splitters, presorters, stores, tests  # One of each for a worker.
    cdef Bud root

    cdef int grow_if_small(self, Bud* bud, int worker) except -1 nogil
    cdef int find_split(self, Bud* bud, int worker) except -1 nogil
    cdef int make_leaf(self, Bud* bud, int worker) except -1 nogil
    cdef int divide(self, Bud* bud, Bud* children, int worker) except -1 nogil
    cdef tuple finish(self)
