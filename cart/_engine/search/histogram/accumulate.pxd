# The inner loops that add a chunk of rows to a histogram.
#
# Rows are first added to counters, which are smaller than records so that they stay in the fastest
# cache. The counters are then added to the records, and set back to zero.

from libc.math cimport floor, frexp, ldexp
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from cart._engine.criteria.criterion cimport (
    CLASSES,
    COUNT,
    SQUARES,
    SUM,
    WEIGHT,
    NodeStatistics,
    TargetScaling,
    add_records,
    add_target,
    deviation,
    weight_of,
)
from cart._engine.data.binning cimport N_CODES, ColumnBins
from cart._engine.node.context cimport Config, Rows
from cart._engine.node.records cimport add_row, has_plain_records, statistics_of, target_of
from cart._utils.common cimport intp, prefetch, vectorised_void

cdef enum:
    ROWS_AHEAD = 40
    VECTOR = 4  # The width of a record for regression or two classes, which adds as one vector.
    MAX_ADDED_WIDTH = 16  # Up to here, adding a whole record beats finding the fields that change.

# Some of a node's rows, in some columns.
cdef struct Chunk:
    const Config* config
    const NodeStatistics* node
    Rows rows
    const uint8_t* codes
    intp stride
    const ColumnBins* bins
    const uint32_t* columns
    intp n_columns


cdef inline void add_chunk(const Chunk* chunk, void* counters, double* records) noexcept nogil:
    if not has_plain_records(chunk.config, chunk.rows.weights):
        if chunk.config.output_width == VECTOR:
            add_by_output(chunk, <double*> counters, records)
        else:
            add_whole_records(chunk, <double*> counters, records)
    elif chunk.config.n_classes:
        add_unweighted_classes(chunk, <uint16_t*> counters, records)
    else:
        add_unweighted_targets(chunk, <double*> counters, records)


cdef inline const uint8_t* row_codes(const Chunk* chunk, intp i) noexcept nogil:
    cdef const uint8_t* later
    if i + ROWS_AHEAD < chunk.rows.count:
        later = chunk.codes + chunk.rows.ids[i + ROWS_AHEAD] * chunk.stride
        prefetch(later + chunk.columns[0])
        prefetch(later + chunk.columns[chunk.n_columns - 1])
    return chunk.codes + chunk.rows.ids[i] * chunk.stride


cdef inline bint are_adjacent(const Chunk* chunk) noexcept nogil:
    # The loops below take this as a constant, which gives adjacent columns a faster copy of each.
    return chunk.columns[chunk.n_columns - 1] - chunk.columns[0] == chunk.n_columns - 1


cdef inline intp code_at(
    const Chunk* chunk, bint adjacent, const uint8_t* codes, intp first, intp column
) noexcept nogil:
    return (codes + first)[column] if adjacent else codes[chunk.columns[column]]


cdef inline intp count_codes(const Chunk* chunk, intp column) noexcept nogil:
    return chunk.bins[chunk.columns[column]].n_bins + 1


cdef inline void count_labels(Chunk chunk, bint adjacent, uint16_t* counters) noexcept nogil:
    cdef intp first = chunk.columns[0], i, column
    cdef const uint8_t* codes
    cdef uint16_t* counts
    for i in range(chunk.rows.count):
        codes = row_codes(&chunk, i)
        counts = counters + <intp> chunk.rows.targets[i] * chunk.n_columns * N_CODES
        for column in range(chunk.n_columns):
            counts[code_at(&chunk, adjacent, codes, first, column)] += 1
            counts += N_CODES


cdef inline void add_unweighted_classes(
    const Chunk* chunk, uint16_t* counters, double* record
) noexcept nogil:
    cdef intp n_classes = chunk.config.n_classes, column, code, label, total
    cdef uint16_t* count
    if are_adjacent(chunk):
        count_labels(chunk[0], True, counters)
    else:
        count_labels(chunk[0], False, counters)
    for column in range(chunk.n_columns):
        for code in range(count_codes(chunk, column)):
            count, total = counters + column * N_CODES + code, 0
            for label in range(n_classes):
                record[CLASSES + label] += count[0]
                total += count[0]
                count[0] = 0
                count += chunk.n_columns * N_CODES
            record[COUNT] = record[WEIGHT] = record[COUNT] + total
            record += CLASSES + n_classes


cdef inline void sum_targets(
    Chunk chunk, bint adjacent, TargetScaling scaling, double unit, double* counters
) noexcept nogil:
    cdef intp first = chunk.columns[0], i, column
    cdef const uint8_t* codes
    cdef double* own
    cdef double* pair
    cdef double offset, packed
    for i in range(chunk.rows.count):
        codes, own = row_codes(&chunk, i), counters
        offset = deviation(scaling, chunk.rows.targets[i])
        packed = unit + offset * offset
        for column in range(chunk.n_columns):
            pair = own + 2 * code_at(&chunk, adjacent, codes, first, column)
            pair[0], pair[1] = pair[0] + offset, pair[1] + packed
            own += 2 * N_CODES


cdef inline double packing_unit(Rows rows, TargetScaling scaling) noexcept nogil:
    # Returns a power of two that is at least twice the sum of the squared deviations.
    cdef double squares = 1e-290, offset
    cdef int exponent
    cdef intp i
    for i in range(rows.count):
        offset = deviation(scaling, rows.targets[i])
        squares += offset * offset
    frexp(squares, &exponent)
    return ldexp(2, exponent)


cdef inline vectorised_void add_unweighted_targets(
    const Chunk* chunk, double* counters, double* record
) noexcept nogil:
    # One float holds count * unit + squares, so a code needs only two. That changes the squares by
    # at most 2 ** -23 of the chunk's own, which `squares_of` in bounds.pxd allows for.
    cdef TargetScaling scaling = chunk.node.scaling
    cdef double unit = packing_unit(chunk.rows, scaling), inverse_unit = 1 / unit, count
    cdef intp column, code
    cdef double* pair
    if are_adjacent(chunk):
        sum_targets(chunk[0], True, scaling, unit, counters)
    else:
        sum_targets(chunk[0], False, scaling, unit, counters)
    for column in range(chunk.n_columns):
        for code in range(count_codes(chunk, column)):
            pair = counters + 2 * (column * N_CODES + code)
            count = floor(pair[1] * inverse_unit)
            record[COUNT] = record[WEIGHT] = record[COUNT] + count
            record[SUM] += pair[0]
            record[SQUARES] += pair[1] - count * unit
            pair[0] = pair[1] = 0
            record += SQUARES + 1


cdef inline void sum_output(
    Chunk chunk, bint adjacent, intp output, double* counters
) noexcept nogil:
    cdef const NodeStatistics* node = statistics_of(chunk.config, chunk.node, output)
    cdef intp first = chunk.columns[0], i, column
    cdef const uint8_t* codes
    cdef double* own
    cdef double* counter
    cdef double row[VECTOR + 1]
    cdef double target, weight
    for i in range(chunk.rows.count):
        codes, own = row_codes(&chunk, i), counters
        memset(row, 0, VECTOR * sizeof(double))
        target = target_of(chunk.config, chunk.rows.targets[i], output)
        weight = weight_of(chunk.rows.weights, chunk.rows.ids[i])
        add_target(node, row, chunk.config.n_classes, target, weight)
        for column in range(chunk.n_columns):
            counter = own + VECTOR * code_at(&chunk, adjacent, codes, first, column)
            add_records(counter, counter, row, VECTOR)
            own += VECTOR * N_CODES


cdef inline vectorised_void add_by_output(
    const Chunk* chunk, double* counters, double* records
) noexcept nogil:
    # Taking one output at a time keeps the counters in the cache.
    cdef intp output, column, code
    cdef double* record
    cdef double* counter
    for output in range(chunk.config.n_outputs):
        if are_adjacent(chunk):
            sum_output(chunk[0], True, output, counters)
        else:
            sum_output(chunk[0], False, output, counters)
        record = records + output * VECTOR
        for column in range(chunk.n_columns):
            for code in range(count_codes(chunk, column)):
                counter = counters + VECTOR * (column * N_CODES + code)
                add_records(record, record, counter, VECTOR)
                memset(counter, 0, VECTOR * sizeof(double))
                record += chunk.config.record_width


cdef inline vectorised_void add_whole_records(
    const Chunk* chunk, double* counters, double* records
) noexcept nogil:
    cdef const Config* config = chunk.config
    cdef const NodeStatistics* node = chunk.node
    cdef intp width = config.record_width, column, size, i
    cdef const uint8_t* codes
    cdef double* counter
    cdef double target, weight
    cdef double row[MAX_ADDED_WIDTH]
    for i in range(chunk.rows.count):
        codes = row_codes(chunk, i)
        target, weight = chunk.rows.targets[i], weight_of(chunk.rows.weights, chunk.rows.ids[i])
        if width <= MAX_ADDED_WIDTH:
            memset(row, 0, width * sizeof(double))
            add_row(config, node, row, target, weight)
        for column in range(chunk.n_columns):
            counter = counters + width * (column * N_CODES + codes[chunk.columns[column]])
            if width <= MAX_ADDED_WIDTH:
                add_records(counter, counter, row, width)
            else:
                add_row(config, node, counter, target, weight)
    for column in range(chunk.n_columns):
        size = count_codes(chunk, column) * width
        add_records(records, records, counters, size)
        memset(counters, 0, size * sizeof(double))
        records, counters = records + size, counters + width * N_CODES
