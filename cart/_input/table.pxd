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

# The exact sum of two floats. It can hold any 64-bit integer, and any midpoint of two.
cdef struct Exact:
    double nearest
    double residual

cdef struct Threshold:
    double nearest
    double residual
    double margin  # No value in the node is nearer to the threshold than this.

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
    intp n_categories  # If not 0, the values are unordered categories, numbered from 0.
    # In a sparse column, the row of each stored cell, in order. Otherwise NULL.
    const uint32_t* stored_rows
    intp n_stored


cdef class Table:
    cdef Column* columns
    cdef readonly intp n_rows, n_columns
    # Whether one address and two strides reach every cell, as a cell_t and with no mask.
    cdef bint is_plain_matrix
    cdef bint has_long_integers, has_residuals  # Reading such cells as float64 may round them.
    cdef intp column_stride
    cdef list arrays
    cdef readonly bint is_csc
    cdef bint is_csr  # If so, the table's only `Column` holds every stored cell.
    cdef const int64_t* row_starts
    cdef const uint32_t* cell_columns


cdef void read_rows(
    const Column* column, const uint32_t* rows, intp count, double* values
) noexcept nogil
cdef void read_range(const Column* column, intp first, intp count, double* values) noexcept nogil
cdef Exact read_exact(Table table, intp row, intp column) noexcept nogil
cdef Threshold threshold_between(const Column* column, double low, double high) noexcept nogil


cdef inline double load_cell(const cell_t* address) noexcept nogil:
    # This uses memcpy because views of record arrays are not aligned.
    cdef cell_t cell
    memcpy(&cell, <const void*> address, sizeof(cell))
    return <double> cell
