# A node that has yet to be split or made a leaf.

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from cart._engine.criteria.criterion cimport NodeStatistics
from cart._engine.node.context cimport Config
from cart._engine.search.histogram.search cimport KeptHistograms
from cart._engine.search.sparse cimport Span
from cart._utils.common cimport hash_bits, intp, larger, smaller

# What a node inherits from the path that leads to it.
cdef struct NodePath:
    intp start  # Where its rows start. A node's range of rows is divided among its children.
    intp depth
    uint64_t seed
    # Monotonic constraints keep the node's mean between these.
    double lowest_mean
    double highest_mean
    # Bounds on the node's priority in best-first growth. They differ by what ties could hide.
    double max_priority
    double min_priority

cdef struct OpenNode:
    NodePath path
    NodeStatistics statistics
    KeptHistograms histograms  # For the histogram search.
    Span span  # For the sparse search.
    intp parent  # For a right child in a presorted subtree, its parent's index. Otherwise -1.


cdef inline NodePath root_path(
    uint64_t seed, double lowest_mean, double highest_mean
) noexcept nogil:
    return NodePath(0, 0, seed, lowest_mean, highest_mean, INFINITY, INFINITY)


cdef inline NodePath child_path(NodePath parent, bint is_right, intp n_left) noexcept nogil:
    parent.start += n_left if is_right else 0
    parent.depth += 1
    parent.seed = hash_bits(~parent.seed - is_right)
    return parent


cdef inline bint may_split(const Config* config, const OpenNode* node) noexcept nogil:
    return (
        not node.statistics.is_pure
        and node.statistics.count >= config.min_samples_split
        and node.path.depth < config.max_depth
    )


cdef inline double clip_mean(const NodePath* path, double mean) noexcept nogil:
    return smaller(larger(mean, path.lowest_mean), path.highest_mean)
