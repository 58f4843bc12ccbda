"""Finds each value's bin by rounding it up to a linear grid.

Where a column's edges are all points of the grid, a table gives the bin at once. Elsewhere it
gives the bin from which to search a few steps further.
"""

from libc.math cimport ceil, fabs, frexp, ldexp
from libc.string cimport memset

from cart._utils.common cimport larger, smaller, vectorised_void

cdef enum:
    MIN_POINTS = 256
    MAX_POINTS = 4096
    ROWS_A_POINT = 32
    MAX_SNAPPED_TOGETHER = 2


cdef intp points_for(intp n_rows) noexcept nogil:
    # The room that a column's table needs.
    return min(max(n_rows // ROWS_A_POINT, <intp> MIN_POINTS), <intp> MAX_POINTS)


cdef double scale_for(const double* edges, intp n_edges, intp n_points) noexcept nogil:
    # The finest that spans the edges, or 0 if none would be exact.
    cdef double low = edges[0], high = edges[max(n_edges - 1, 0)]
    cdef double extent = larger(high - low, ldexp(larger(fabs(low), fabs(high)), -30))
    cdef int exponent
    if not (1e-290 < extent < 1e290 and -1e290 < low):
        return 0
    frexp((n_points - 6) / extent, &exponent)
    return ldexp(0.5, exponent)


cdef intp snap_edges(double* edges, intp n_edges, intp n_points) noexcept nogil:
    # Moves the edges up to points, unless that would merge many. Returns how many are left.
    cdef double scale = scale_for(edges, n_edges, n_points - 8), point, last = 0
    cdef intp n_kept = 0, i
    for i in range(MAX_SNAPPED_TOGETHER, n_edges if scale else 0):
        if ceil(edges[i] * scale) == ceil(edges[i - MAX_SNAPPED_TOGETHER] * scale):
            return n_edges
    for i in range(n_edges if scale else 0):
        point = ceil(edges[i] * scale) or 1  # See lay_grid for zero.
        if n_kept == 0 or point > last:
            edges[n_kept], last = point / scale, point
            n_kept += 1
    return n_kept if scale else n_edges


cdef inline int point_of(Grid grid, double value) noexcept nogil:
    return <int> (
        smaller(larger(ceil(value * grid.scale), grid.first_point), grid.last_point)
        - grid.first_point
    )


cdef void lay_grid(
    Grid* grid, const double* edges, intp n_edges, intp n_points, bint holds_integers
) noexcept nogil:
    cdef double scale = scale_for(edges, n_edges, n_points)
    cdef bint is_exact = scale > 0
    cdef intp edge, point = 0, end, most = 0, n_together = 0
    grid.scale, grid.first_point, grid.last_point = scale, 0, 0
    if scale:
        grid.first_point = ceil(edges[0] * scale)
        grid.last_point = ceil(edges[n_edges - 1] * scale) + 1
    for edge in range(n_edges):
        # A tiny value could underflow to a point of zero, and so seem to be at that edge.
        is_exact &= ceil(edges[edge] * scale) / scale == edges[edge] and (
            edges[edge] != 0 or scale >= 1 or holds_integers
        )
        end = point_of(grid[0], edges[edge]) + 1
        n_together = 1 + n_together * (end == point)
        most = max(most, n_together)
        memset(grid.first_bins + point, edge, end - point)
        point = end
    end = <intp> (grid.last_point - grid.first_point) + 1
    memset(grid.first_bins + point, n_edges, end - point)
    grid.first_bins[end], grid.n_steps = n_edges + 1, 0
    while not is_exact and 1 << grid.n_steps <= most:
        grid.n_steps += 1
    for point in range(end):  # Keeps the search inside `edges`.
        grid.first_bins[point] = min(<int> grid.first_bins[point], N_CODES - (1 << grid.n_steps))


cdef vectorised_void encode_block(
    Grid grid, const double* edges, const double* values, intp count, uint8_t* codes, intp stride
) noexcept nogil:
    cdef int points[ENCODED_AT_ONCE]
    cdef int missing = <int> (grid.last_point - grid.first_point) + 1, point, step
    cdef double edge
    cdef intp i
    for i in range(count):
        point = point_of(grid, values[i])
        points[i] = point if values[i] == values[i] else missing
    if grid.n_steps == 0:
        for i in range(count):
            codes[i * stride] = grid.first_bins[points[i]]
        return
    for i in range(count):
        points[i] = grid.first_bins[points[i]]
    for step in range(grid.n_steps - 1, -1, -1):
        for i in range(count):  # A missing value looks anywhere, and stays put.
            edge = edges[(points[i] + (1 << step) - 1) & N_CODES - 1]
            points[i] += (1 << step) * (values[i] > edge)
    for i in range(count):
        codes[i * stride] = points[i]


cdef void encode(
    const Grid* grid, const double* edges, const double* values, intp count, uint8_t* codes,
    intp stride,
) noexcept nogil:
    # Other modules cannot call a function that has clones.
    encode_block(grid[0], edges, values, count, codes, stride)
