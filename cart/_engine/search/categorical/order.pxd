# Puts a categorical column's groups in an order along which good splits lie.

from libc.math cimport fabs, sqrt
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from cart._engine.criteria.criterion cimport CLASSES, SUM, WEIGHT, NodeStatistics
from cart._engine.data.sorting cimport index_of, sort_indices
from cart._engine.node.constraints cimport target_spread
from cart._engine.node.context cimport CATEGORY_ORDER_DRAW, random_bits
from cart._engine.node.records cimport statistics_of
from cart._engine.search.categorical.search cimport CategoricalSearch
from cart._engine.search.categorical.statistics cimport record_of
from cart._utils.common cimport TIE_TOLERANCE, hash_bits, intp, larger
from cart._utils.thread_pool cimport poll

cdef enum:
    POWER_ITERATIONS = 12


cdef inline bint has_optimal_order(CategoricalSearch search) noexcept nogil:
    # Breiman's theorem: if leaves may be of any size, the best split lies along the order of means.
    return search.config.outputs == NULL and search.node.criterion.is_concave and (
        not search.config.n_classes or search.node.n_classes_present <= 2
    )


cdef inline void key_by_odds(CategoricalSearch search) noexcept nogil:
    # These are the later class's odds. Unlike a proportion, they keep their digits at both ends.
    cdef intp majority = CLASSES + search.node.majority, group, label
    cdef const double* record
    cdef double minority
    cdef bint is_majority_later = False
    for group in range(search.n_groups):
        record, minority = record_of(search, group), 0
        for label in range(CLASSES, search.own_config.record_width):
            minority += 0 if label == majority else record[label]
            is_majority_later |= label < majority and record[label] > 0
        search.keys[group] = minority / record[majority]
    if is_majority_later:
        for group in range(search.n_groups):
            search.keys[group] = -search.keys[group]


cdef inline int find_profiles(CategoricalSearch search, intp size) except -1 nogil:
    # A group's profile is its mean targets or class proportions, less those of all the groups.
    cdef intp output_size = search.own_config.n_classes or 1, group, output, i
    cdef double* profiles = search.profiles
    cdef const NodeStatistics* node
    cdef const double* record
    cdef double total = 0, mean, unit
    for group in range(search.n_groups):
        total += record_of(search, group)[WEIGHT]
    for i in range(size):
        output, mean = i // output_size, 0
        node = statistics_of(search.config, &search.node, output)
        unit = node.output_factor if node.criterion.uses_medians else sqrt(node.output_factor)
        if node.inverse_class_weights != NULL:
            unit *= sqrt(node.inverse_class_weights[i % output_size] * node.weight)
        for group in range(search.n_groups):
            record = record_of(search, group) + output * search.own_config.output_width
            profiles[group * size + i] = unit * (record[SUM + i % output_size] / record[WEIGHT])
            mean += profiles[group * size + i] * (record[WEIGHT] / total)
        for group in range(search.n_groups):
            profiles[group * size + i] -= mean
        poll(search, 4 * search.n_groups)
    return 0


cdef inline int key_by_principal_component(CategoricalSearch search) except -1 nogil:
    # The first principal component of the profiles (Coppersmith, Hong and Hosking, 1999).
    cdef intp size = search.config.n_outputs * (search.own_config.n_classes or 1), group, i
    cdef intp n_varying = 0
    cdef double weighted_key, largest, key
    search.reserve(&search.profiles, (search.n_groups + 2) * size * sizeof(double))
    cdef double* axis = search.profiles + search.n_groups * size
    cdef double* next_axis = axis + size
    cdef const double* profile
    find_profiles(search, size)
    # The starting axis depends only on the classes that occur, however they are numbered.
    for i in range(size):
        largest = 0
        for group in range(search.n_groups):
            largest = larger(fabs(search.profiles[group * size + i]), largest)
        axis[i] = (hash_bits(n_varying) >> 44) / <double> (1 << 20) if largest else 0
        n_varying += largest > 0
        poll(search, 4 * search.n_groups)
    for _ in range(POWER_ITERATIONS):
        memset(next_axis, 0, size * sizeof(double))
        for group in range(search.n_groups):
            profile, key = search.profiles + group * size, 0
            for i in range(size):
                key += profile[i] * axis[i]
            search.keys[group] = key
            weighted_key = key * (record_of(search, group)[WEIGHT] / search.node.weight)
            for i in range(size):
                next_axis[i] += weighted_key * profile[i]
        largest = 1e-300
        for i in range(size):
            largest = larger(fabs(next_axis[i]), largest)
        for i in range(size):
            axis[i] = next_axis[i] / largest
        poll(search, size * search.n_groups)
    return 0


cdef inline int order_groups(CategoricalSearch search) except -1 nogil:
    # Fills `search.order`.
    cdef intp count = search.n_groups, first = 0, group
    cdef uint64_t seed
    cdef double scale = 0, low, high
    search.reserve(&search.keys, count * sizeof(double))
    search.reserve(&search.order, count * sizeof(uint32_t))
    cdef double* keys = search.keys
    if search.config.random_splits:
        seed = random_bits(search.node.seed, CATEGORY_ORDER_DRAW, search.column)
        for group in range(count):
            keys[group] = hash_bits(seed ^ search.categories[group]) >> 11
    elif search.config.outputs == NULL and not search.config.n_classes:
        scale = target_spread(&search.node)
        for group in range(count):
            keys[group] = record_of(search, group)[SUM] / record_of(search, group)[WEIGHT]
    elif has_optimal_order(search):
        key_by_odds(search)
    else:
        key_by_principal_component(search)
        for group in range(count):
            scale = larger(fabs(keys[group]), scale)
    search.sorter.sort(keys, count)
    for group in range(count):
        search.order[group] = index_of(search.sorter.entries[group])
    # Keys that tie up to rounding go in the order of their categories.
    for group in range(1, count + 1):
        if group < count:
            low, high = keys[search.order[group - 1]], keys[search.order[group]]
            if low == high or high - low < TIE_TOLERANCE * (scale + min(fabs(low), fabs(high))):
                continue
        if group - first > 1:
            sort_indices(search.order + first, group - first)
        first = group
    return 0
