"""X as the kernels see it: columns read in place as float64, with NaN for a missing cell."""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, isfinite, isinf, ldexp
from libc.stdlib cimport free

from cart._workspace cimport allocate

cnp.import_array()

CELL_TYPES = {
    ("f", sizeof(long double)): LONG_DOUBLE,
    ("f", 2): FLOAT16, ("f", 4): FLOAT32, ("f", 8): FLOAT64,
    ("i", 1): INT8, ("i", 2): INT16, ("i", 4): INT32, ("i", 8): INT64,
    ("u", 1): UINT8, ("u", 2): UINT16, ("u", 4): UINT32, ("u", 8): UINT64,
    ("b", 1): UINT8,
}


cdef CellType cell_type_of(cnp.ndarray array) except *:
    if not cnp.PyArray_ISNOTSWAPPED(array):
        raise ValueError("cells must be in native byte order")
    return CELL_TYPES[array.dtype.kind, cnp.PyArray_ITEMSIZE(array)]


cdef class Table:
    """The columns of a matrix, not copied. `mask` is true where a cell is missing."""

    def __cinit__(self, cnp.ndarray matrix not None, cnp.ndarray mask=None):
        if matrix.ndim != 2 or (mask is not None and not cnp.PyArray_SAMESHAPE(matrix, mask)):
            raise ValueError("a table needs a matrix, and a mask of its shape")
        cdef CellType cell_type = cell_type_of(matrix)
        cdef Column* column
        cdef intp index
        self.n_rows, self.n_columns = matrix.shape[0], matrix.shape[1]
        self.arrays = [matrix, mask]
        self.is_plain_matrix = mask is None and cell_type not in (FLOAT16, LONG_DOUBLE)
        self.has_wide_cells = cell_type in (INT64, UINT64, LONG_DOUBLE)
        self.column_stride = matrix.strides[1]
        self.columns = <Column*> allocate(self.n_columns * sizeof(Column))
        for index in range(self.n_columns):
            column = &self.columns[index]
            column.cells = cnp.PyArray_BYTES(matrix) + index * matrix.strides[1]
            column.stride = matrix.strides[0]
            column.cell_type = cell_type
            column.holds_integers = cell_type >= INT8
            column.mask = NULL
            column.ranked_values = NULL
            if mask is not None:
                column.mask = cnp.PyArray_BYTES(mask) + index * mask.strides[1]
                column.mask_stride = mask.strides[0]

    def __dealloc__(self):
        free(self.columns)

    def rank_column(self, intp index, cnp.ndarray ranks not None, cnp.ndarray values not None):
        """Stand `ranks` into the sorted `values` in for a column that float64 would blur."""
        if not 0 <= index < self.n_columns or ranks.ndim != 1 or len(ranks) != self.n_rows:
            raise ValueError("ranks must replace a whole column")
        cdef Column* column = &self.columns[index]
        cdef Table distinct = Table(values[:, None])
        cdef cnp.npy_intp[2] shape = [distinct.n_rows, 2]
        cdef cnp.ndarray pairs = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, False)
        cdef Exact* ranked_values = <Exact*> cnp.PyArray_DATA(pairs)
        cdef intp rank
        for rank in range(distinct.n_rows):
            ranked_values[rank] = read_exact(distinct.columns, rank)
        self.arrays += [ranks, pairs]
        self.is_plain_matrix = False
        column.cell_type = cell_type_of(ranks)
        column.cells = cnp.PyArray_BYTES(ranks)
        column.stride = ranks.strides[0]
        column.ranked_values = ranked_values


cdef inline double load_half(const char* address) noexcept nogil:
    cdef int bits = <int> load_cell(<const uint16_t*> address)
    cdef int exponent = (bits >> 10) & 31, fraction = bits & 1023
    cdef double size
    if exponent == 31:
        size = NAN if fraction else INFINITY
    elif exponent == 0:
        size = ldexp(fraction, -24)
    else:
        size = ldexp(fraction + 1024, exponent - 25)
    return -size if bits >> 15 else size


cdef inline long double load_long_double(const char* address) noexcept nogil:
    cdef long double cell
    memcpy(&cell, address, sizeof(cell))
    return cell


cdef inline void convert(
    const cell_t* cells, intp stride, const uint32_t* rows, intp count, double* values
) noexcept nogil:
    cdef intp i
    if rows == NULL:
        for i in range(count):
            values[i] = load_cell(<const cell_t*> (<const char*> cells + i * stride))
    else:
        for i in range(count):
            values[i] = load_cell(<const cell_t*> (<const char*> cells + rows[i] * stride))


cdef void read(
    const Column* column, intp first, const uint32_t* rows, intp count, double* values
) noexcept nogil:
    cdef intp i, row, stride = column.stride
    cdef const char* cells = column.cells + first * stride
    cdef CellType cell_type = column.cell_type
    if cell_type == FLOAT32:
        convert(<const float*> cells, stride, rows, count, values)
    elif cell_type == FLOAT64:
        convert(<const double*> cells, stride, rows, count, values)
    elif cell_type == INT8:
        convert(<const int8_t*> cells, stride, rows, count, values)
    elif cell_type == INT16:
        convert(<const int16_t*> cells, stride, rows, count, values)
    elif cell_type == INT32:
        convert(<const int32_t*> cells, stride, rows, count, values)
    elif cell_type == INT64:
        convert(<const int64_t*> cells, stride, rows, count, values)
    elif cell_type == UINT8:
        convert(<const uint8_t*> cells, stride, rows, count, values)
    elif cell_type == UINT16:
        convert(<const uint16_t*> cells, stride, rows, count, values)
    elif cell_type == UINT32:
        convert(<const uint32_t*> cells, stride, rows, count, values)
    elif cell_type == UINT64:
        convert(<const uint64_t*> cells, stride, rows, count, values)
    else:
        for i in range(count):
            row = i if rows == NULL else <intp> rows[i]
            if cell_type == FLOAT16:
                values[i] = load_half(cells + row * stride)
            else:
                values[i] = <double> load_long_double(cells + row * stride)
    if column.mask != NULL:
        for i in range(count):
            row = first + (i if rows == NULL else <intp> rows[i])
            values[i] = NAN if column.mask[row * column.mask_stride] else values[i]


cdef void read_rows(
    const Column* column, const uint32_t* rows, intp count, double* values
) noexcept nogil:
    read(column, 0, rows, count, values)


cdef void read_range(const Column* column, intp first, intp count, double* values) noexcept nogil:
    read(column, first, NULL, count, values)


cdef inline Exact add_exactly(double first, double second) noexcept nogil:
    cdef double total = first + second
    cdef double second_part = total - first
    return Exact(total, (first - (total - second_part)) + (second - second_part))


cdef Exact read_exact(const Column* column, intp row) noexcept nogil:
    cdef const char* address = column.cells + row * column.stride
    cdef Exact value = Exact(0, 0)
    cdef uint64_t bits
    cdef double upper
    read(column, row, NULL, 1, &value.nearest)
    if not isfinite(value.nearest):
        return value
    if column.cell_type == LONG_DOUBLE:
        value.residual = <double> (load_long_double(address) - value.nearest)
    elif column.cell_type == INT64 or column.cell_type == UINT64:
        memcpy(&bits, address, sizeof(bits))
        upper = <uint32_t> (bits >> 32)
        if column.cell_type == INT64:
            upper = <int32_t> (bits >> 32)
        value = add_exactly(upper * 4294967296.0, <uint32_t> bits)
    return value


cdef Exact cut_between(const Column* column, double low, double high) noexcept nogil:
    # The midpoint of two neighbouring values, or the lower where that would not part them.
    cdef Exact below = Exact(low + 0.0, 0), above = Exact(high, 0), middle
    if column.ranked_values != NULL:
        below, above = column.ranked_values[<intp> low], column.ranked_values[<intp> high]
    if isinf(below.nearest + above.nearest):
        middle = Exact(below.nearest / 2 + above.nearest / 2, 0)
    elif column.holds_integers or column.ranked_values != NULL:
        middle = add_exactly(below.nearest, above.nearest)
        middle = add_exactly(middle.nearest, middle.residual + below.residual + above.residual)
        middle = Exact(middle.nearest / 2, middle.residual / 2)
    else:
        middle = Exact((low + high) / 2, 0)
    if isfinite(middle.nearest) and at_most(below, middle) and not at_most(above, middle):
        return middle
    return below
