from libc.stdint cimport (
    int8_t,
    int16_t,
    int32_t,
    int64_t,
    uint8_t,
    uint16_t,
    uint32_t,
    uint64_t,
)
from libc.string cimport memcpy

from cart._utils.common cimport intp

ctypedef fused cell_t:
    float
    double
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum CellType:
    FLOAT16, FLOAT32, FLOAT64
    INT8, INT16, INT32, INT64
    UINT8, UINT16, UINT32, UINT64

# The unevaluated sum of two floats, which holds any 64-bit integer and any midpoint of two.
cdef struct Exact:
    double nearest
    double residual

cdef struct Cut:
    Exact at
    double margin  # No value of the node is nearer to it than this.

cdef struct Column:
    const char* cells
    intp stride
    CellType cell_type
    bint holds_integers
    const char* residuals  # What rounding took from each float64 cell, or NULL. Same stride.
    const char* mask  # Non-zero where a cell is missing, or NULL.
    intp mask_stride
    const Exact* ranked_values  # If not NULL, the cells are ranks into this array.
    # If not NULL, a cell is an index into this array, and is missing if it is outside it.
    const double* lookup
    intp n_lookup
    bint is_coded  # Whether every value is missing, or a whole number up to highest_code.
    intp highest_code
    intp n_categories  # If not 0, the values are unordered levels from 0.
    # If not NULL, the rows of the cells, in order. Other rows hold zero.
    const uint32_t* stored_rows
    intp n_stored


cdef class Table:
    cdef Column* columns
    cdef readonly intp n_rows, n_columns
    # Whether one address and two strides reach every cell, as a cell_t and with no mask.
    cdef bint is_plain_matrix
    cdef bint has_long_integers, has_residuals  # Which float64 may round.
    cdef intp column_stride
    cdef list arrays
    cdef readonly bint is_sparse  # By columns.
    cdef bint by_rows  # If so, it is sparse and its one `Column` holds every cell.
    cdef const int64_t* row_starts
    cdef const uint32_t* cell_columns


cdef void read_rows(
    const Column* column, const uint32_t* rows, intp count, double* values
) noexcept nogil
cdef void read_range(const Column* column, intp first, intp count, double* values) noexcept nogil
cdef Exact read_exact(Table table, intp row, intp column) noexcept nogil
cdef Cut cut_between(const Column* column, double low, double high) noexcept nogil


cdef inline double load_cell(const cell_t* address) noexcept nogil:
    # By memcpy, because views of record arrays are not aligned.
    cdef cell_t cell
    memcpy(&cell, <const void*> address, sizeof(cell))
    return <double> cell


cdef inline bint at_most(Exact value, Exact limit) noexcept nogil:
    if value.nearest == limit.nearest:
        return value.residual <= limit.residual
    return value.nearest < limit.nearest


cdef inline Cut make_cut(double nearest, double residual, double margin) noexcept nogil:
    cdef Cut cut
    cut.at.nearest, cut.at.residual, cut.margin = nearest, residual, margin
    return cut
