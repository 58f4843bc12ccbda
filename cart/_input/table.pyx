"""X as the kernels see it: columns read in place as float64, with NaN for a missing cell."""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, isfinite, isinf, ldexp
from libc.stdlib cimport free
from libc.string cimport memset

from cart._utils.common cimport CACHE_LINE, prefetch, select, vectorised_void
from cart._utils.buffers cimport allocate

cnp.import_array()

cdef enum:
    ROWS_AHEAD = 64

CELL_TYPES = {
    ("f", 2): FLOAT16, ("f", 4): FLOAT32, ("f", 8): FLOAT64,
    ("i", 1): INT8, ("i", 2): INT16, ("i", 4): INT32, ("i", 8): INT64,
    ("u", 1): UINT8, ("u", 2): UINT16, ("u", 4): UINT32, ("u", 8): UINT64,
    ("b", 1): UINT8,
}


cdef CellType cell_type_of(cnp.ndarray array) except *:
    if not cnp.PyArray_ISNOTSWAPPED(array):
        raise ValueError("cells must be in native byte order")
    return CELL_TYPES[array.dtype.kind, cnp.PyArray_ITEMSIZE(array)]


cdef double NO_CELL = NAN


cdef class Table:
    """Columns that are read in place. They are all missing until they are set.

    With `is_csr`, the table takes only a CSR matrix.
    """

    def __cinit__(self, intp n_rows, intp n_columns, bint is_csr=False):
        self.n_rows, self.n_columns, self.arrays, self.is_csr = n_rows, n_columns, [], is_csr
        n_columns = 1 if is_csr else n_columns
        self.columns = <Column*> allocate(max(n_columns, 1) * sizeof(Column))
        memset(self.columns, 0, max(n_columns, 1) * sizeof(Column))
        for index in range(n_columns):
            self.columns[index].cells, self.columns[index].cell_type = <char*> &NO_CELL, FLOAT64
            self.columns[index].is_coded = True

    def __dealloc__(self):
        free(self.columns)

    def set_matrix(self, cnp.ndarray matrix not None, cnp.ndarray mask=None):
        """Set every column. `mask` is true where a cell is missing."""
        if matrix.ndim != 2 or matrix.shape[0] != self.n_rows or matrix.shape[1] != self.n_columns:
            raise ValueError("the matrix must have the table's shape")
        cdef Column column = describe(self, matrix, mask)
        matrix = self.arrays[len(self.arrays) - 1]
        for index in range(self.n_columns):
            self.columns[index] = column
            column.cells += matrix.strides[1]
            if column.residuals != NULL:
                column.residuals += matrix.strides[1]
            if mask is not None:
                column.mask += mask.strides[1]
        self.is_plain_matrix = mask is None and column.cell_type != FLOAT16
        self.column_stride = matrix.strides[1]

    def set_column(
        self, intp index, cnp.ndarray cells not None, cnp.ndarray mask=None,
        const double[::1] lookup=None, intp n_categories=0, cnp.ndarray residuals=None,
    ):
        """Set one column. With `lookup`, a cell is an index into that.

        With `residuals`, a value is the exact sum of its float64 cell and its residual, and the
        cell must be that sum rounded.
        """
        if not 0 <= index < self.n_columns or cells.ndim != 1 or len(cells) != self.n_rows:
            raise ValueError("the cells must make a whole column")
        cdef Column* column = &self.columns[index]
        column[0] = describe(self, cells, mask, residuals)
        self.is_plain_matrix = False
        if lookup is not None:
            self.arrays.append(np.append(NAN, lookup))  # So that index -1 is missing.
            column.lookup = <double*> cnp.PyArray_DATA(self.arrays[len(self.arrays) - 1]) + 1
            column.n_lookup = len(lookup)
            column.n_categories, column.holds_integers, column.is_coded = n_categories, True, True
            for index in range(len(lookup)):
                if lookup[index] == lookup[index]:
                    if not 0 <= lookup[index] < (n_categories or 1 << 30):
                        raise ValueError("a lookup must hold indices of categories")
                    column.highest_code = max(column.highest_code, <intp> lookup[index])

    def rank_column(self, intp index, cnp.ndarray ranks, cnp.ndarray mask, cnp.ndarray values):
        """Replace a column that float64 would round by its `ranks` among the sorted `values`."""
        cdef Table distinct = Table(len(values), 1)
        cdef double[:, ::1] pairs = np.empty((len(values), 2))
        cdef Exact* ranked_values = <Exact*> &pairs[0, 0]
        cdef intp first, rank
        distinct.set_column(0, values)
        for first in range(0, distinct.n_rows, 1 << 20):
            PyErr_CheckSignals()
            with nogil:
                for rank in range(first, min(first + (1 << 20), distinct.n_rows)):
                    ranked_values[rank] = read_exact(distinct, rank, 0)
        self.set_column(index, ranks, mask)
        self.arrays.append(pairs)
        self.columns[index].ranked_values = ranked_values

    def set_sparse(
        self, cnp.ndarray cells not None, const uint32_t[::1] indices, const int64_t[::1] starts
    ):
        """Set every column from a CSR or CSC matrix, if it is canonical. Return whether it is."""
        cdef const uint32_t* first = &indices[0] if len(indices) else <uint32_t*> &NO_CELL
        cdef intp n_lines = self.n_rows if self.is_csr else self.n_columns
        cdef intp index
        cdef bint is_canonical = cells.ndim == 1 and len(starts) == n_lines + 1
        if is_canonical:
            check_indices(
                first, min(len(indices), len(cells)), &starts[0], n_lines,
                self.n_rows + self.n_columns - n_lines, &is_canonical,
            )
        if not is_canonical:
            return False
        cdef Column column = describe(self, cells, None)
        self.arrays += [indices, starts]
        if self.is_csr:
            self.columns[0], self.row_starts, self.cell_columns = column, &starts[0], first
            return True
        self.is_csc = True
        for index in range(self.n_columns):
            self.columns[index] = column
            self.columns[index].cells += starts[index] * column.stride
            self.columns[index].stored_rows = first + starts[index]
            self.columns[index].n_stored = starts[index + 1] - starts[index]
        return True


cdef vectorised_void check_indices(
    const uint32_t* indices, intp count, const int64_t* starts, intp n_lines, uint32_t end,
    bint* is_canonical,
) noexcept nogil:
    # A line is a row of CSR or a column of CSC. Its indices must rise and stay below `end`.
    cdef uint32_t n_falls = 0, highest = 0
    cdef intp i
    is_canonical[0] = False
    if starts[0] != 0 or starts[n_lines] != count:
        return
    for i in range(n_lines):
        if not starts[i] <= starts[i + 1] <= count:
            return
        if 0 < starts[i] < starts[i + 1]:
            n_falls -= indices[starts[i]] <= indices[starts[i] - 1]
    for i in range(1, count):
        n_falls += indices[i] <= indices[i - 1]
        highest = max(indices[i], highest)
    is_canonical[0] = count == 0 or (n_falls == 0 and max(indices[0], highest) < end)


def count_codes(cnp.ndarray codes not None, intp n_codes):
    """Return how many cells hold each whole number below `n_codes`."""
    cdef Table table = Table(len(codes), 1)
    cdef double values[1024]
    cdef intp first, count, code, i
    # Alternate cells use different counters, so that an increment need not wait for the last.
    cdef intp[:, ::1] counts = np.zeros((2, n_codes + 1), np.intp)
    table.set_column(0, codes)
    with nogil:
        for first in range(0, table.n_rows, 1024):
            count = min(1024, table.n_rows - first)
            read_range(table.columns, first, count, values)
            for i in range(count):
                code = <intp> values[i]
                counts[i & 1, code if 0 <= code < n_codes else n_codes] += 1
    return counts.base.sum(axis=0)[:n_codes]


cdef Column describe(Table table, cnp.ndarray cells, cnp.ndarray mask, residuals=None):
    cdef Column column
    memset(&column, 0, sizeof(column))
    if cells.dtype.itemsize > 8:
        with np.errstate(all="ignore"):
            nearest = cells.astype(np.float64)
            cells, residuals = nearest, cells - nearest
    if residuals is not None:
        cells, residuals = np.array([cells, residuals], np.float64)
        column.residuals, table.has_residuals = cnp.PyArray_BYTES(residuals), True
    column.cells, column.stride = cnp.PyArray_BYTES(cells), cells.strides[0]
    column.cell_type = cell_type_of(cells)
    column.holds_integers = column.cell_type >= INT8
    if mask is not None:
        if not cnp.PyArray_SAMESHAPE(cells, mask):
            raise ValueError("a mask must have the shape of its cells")
        column.mask, column.mask_stride = cnp.PyArray_BYTES(mask), mask.strides[0]
    table.has_long_integers |= column.cell_type in (INT64, UINT64)
    table.arrays += [mask, residuals, cells]
    return column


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


cdef inline void convert(
    const cell_t* cells, intp stride, const uint32_t* rows, intp count, double* values
) noexcept nogil:
    cdef intp i
    if rows == NULL and stride == sizeof(cell_t):  # Vectorises.
        for i in range(count * sizeof(cell_t) // CACHE_LINE):
            # Fetch the next range, since the processor cannot follow many columns at once.
            prefetch(<const char*> (cells + count) + i * CACHE_LINE)
        for i in range(count):
            values[i] = load_cell(cells + i)
    elif rows == NULL:
        for i in range(count):
            values[i] = load_cell(<const cell_t*> (<const char*> cells + i * stride))
    else:
        for i in range(count):
            prefetch(<const char*> cells + rows[min(i + ROWS_AHEAD, count - 1)] * stride)
            values[i] = load_cell(<const cell_t*> (<const char*> cells + rows[i] * stride))


cdef vectorised_void read(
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
            values[i] = load_half(cells + row * stride)
    if column.lookup != NULL:
        for i in range(count):
            row = <intp> values[i]
            values[i] = column.lookup[select(<size_t> row < <size_t> column.n_lookup, row, -1)]
    if column.mask != NULL:
        for i in range(count):
            row = first + (i if rows == NULL else <intp> rows[i])
            values[i] = NAN if column.mask[row * column.mask_stride] else values[i]


cdef inline intp count_below(const uint32_t* indices, intp count, intp index) noexcept nogil:
    cdef intp low = 0, half
    while count:
        half = count // 2
        if indices[low + half] < index:
            low, count = low + half + 1, count - half - 1
        else:
            count = half
    return low


cdef void read_sparse(
    const Column* column, intp first, const uint32_t* rows, intp count, double* values
) noexcept nogil:
    cdef const uint32_t* stored = column.stored_rows
    cdef intp cell = 0, i, row
    for i in range(count):
        row = first + i if rows == NULL else <intp> rows[i]
        # Rows come in order, so the position found for one nearly always serves the next.
        if (cell < column.n_stored and stored[cell] < row) or (cell and stored[cell - 1] >= row):
            cell = count_below(stored, column.n_stored, row)
        values[i] = 0
        if cell < column.n_stored and stored[cell] == row:
            read(column, cell, NULL, 1, values + i)
            cell += 1


cdef void read_rows(
    const Column* column, const uint32_t* rows, intp count, double* values
) noexcept nogil:
    if column.stored_rows != NULL:
        read_sparse(column, 0, rows, count, values)
    else:
        read(column, 0, rows, count, values)


cdef void read_range(const Column* column, intp first, intp count, double* values) noexcept nogil:
    if column.stored_rows != NULL:
        read_sparse(column, first, NULL, count, values)
    else:
        read(column, first, NULL, count, values)


cdef inline Exact add_exactly(double first, double second) noexcept nogil:
    cdef double total = first + second
    cdef double second_part = total - first
    return Exact(total, (first - (total - second_part)) + (second - second_part))


cdef Exact read_exact(Table table, intp row, intp index) noexcept nogil:
    cdef const Column* column = &table.columns[0 if table.is_csr else index]
    cdef Exact value = Exact(0, 0)
    cdef intp first, end
    if table.is_csr:
        first, end = table.row_starts[row], table.row_starts[row + 1]
        row = first + count_below(table.cell_columns + first, end - first, index)
        if row == end or table.cell_columns[row] != index:
            return value
    cdef const char* address = column.cells + row * column.stride
    cdef uint64_t bits
    cdef double upper
    read_range(column, row, 1, &value.nearest)
    if not isfinite(value.nearest) or column.lookup != NULL or column.stored_rows != NULL:
        return value
    if column.ranked_values != NULL:
        return column.ranked_values[<intp> value.nearest]
    if column.residuals != NULL:
        value.residual = load_cell(<const double*> (column.residuals + row * column.stride))
    elif column.cell_type == INT64 or column.cell_type == UINT64:
        memcpy(&bits, address, sizeof(bits))
        upper = <uint32_t> (bits >> 32)
        if column.cell_type == INT64:
            upper = <int32_t> (bits >> 32)
        value = add_exactly(upper * 4294967296.0, <uint32_t> bits)
    return value


cdef inline bint is_less(Exact first, Exact second) noexcept nogil:
    if first.nearest == second.nearest:
        return first.residual < second.residual
    return first.nearest < second.nearest


cdef Threshold threshold_between(const Column* column, double low, double high) noexcept nogil:
    # The midpoint of two neighbouring values, or the lower if the midpoint is not below `high`.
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
    if isfinite(middle.nearest) and not is_less(middle, below) and is_less(middle, above):
        return Threshold(
            middle.nearest, middle.residual,
            min(middle.nearest - below.nearest, above.nearest - middle.nearest),
        )
    return Threshold(below.nearest, below.residual, 0)
