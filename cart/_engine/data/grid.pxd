# Finds a value's bin by rounding the value up to a point of a linear grid.
#
# If a column's edges are all points of its grid, a lookup table gives the bin at once. Otherwise it
# gives the bin from which a binary search takes a few more steps.

from libc.math cimport ceil, fabs, frexp, ldexp
from libc.stdint cimport uint8_t
from libc.string cimport memset

from cart._engine.data.binning cimport N_CODES
from cart._utils.common cimport intp, larger, smaller, vectorised_void

cdef enum:
    MIN_POINTS = 256
    MAX_POINTS = 4096
    ROWS_PER_POINT = 32
    MAX_EDGES_PER_POINT = 2
    ENCODED_AT_ONCE = 256  # So few rows stay in the cache from one column to the next.

cdef struct Grid:
    double scale  # A power of two, so that each point is an exact multiple of its inverse.
    double first_point
    double last_point
    int n_steps  # The steps of the binary search.
    uint8_t* first_bins  # The bin of each point, and then the code of a missing value.


cdef inline intp count_points(intp n_rows) noexcept nogil:
    return min(max(n_rows // ROWS_PER_POINT, <intp> MIN_POINTS), <intp> MAX_POINTS)


cdef inline double grid_scale(const double* edges, intp n_edges, intp n_points) noexcept nogil:
    # Returns the scale of the finest grid that spans the edges, or 0 if none would be exact.
    cdef double low = edges[0], high = edges[max(n_edges - 1, 0)]
    cdef double extent = larger(high - low, ldexp(larger(fabs(low), fabs(high)), -30))
    cdef int exponent
    if not (1e-290 < extent < 1e290 and -1e290 < low):
        return 0
    frexp((n_points - 6) / extent, &exponent)
    return ldexp(0.5, exponent)


cdef inline intp snap_edges(double* edges, intp n_edges, intp n_points) noexcept nogil:
    # Moves the edges up to grid points, unless that would merge many. Returns how many are left.
    cdef double scale = grid_scale(edges, n_edges, n_points - 8), point, last = 0
    cdef intp n_kept = 0, i
    if scale == 0:
        return n_edges
    for i in range(MAX_EDGES_PER_POINT, n_edges):
        if ceil(edges[i] * scale) == ceil(edges[i - MAX_EDGES_PER_POINT] * scale):
            return n_edges
    for i in range(n_edges):
        point = ceil(edges[i] * scale) or 1  # `make_grid` explains why zero is avoided.
        if n_kept == 0 or point > last:
            edges[n_kept], last = point / scale, point
            n_kept += 1
    return n_kept


cdef inline int point_of(const Grid* grid, double value) noexcept nogil:
    return <int> (
        smaller(larger(ceil(value * grid.scale), grid.first_point), grid.last_point)
        - grid.first_point
    )


cdef inline void make_grid(
    Grid* grid, const double* edges, intp n_edges, intp n_points, bint holds_integers
) noexcept nogil:
    cdef double scale = grid_scale(edges, n_edges, n_points)
    cdef bint is_exact = scale > 0
    cdef intp edge, point = 0, end, most_together = 0, n_together = 0
    grid.scale, grid.first_point, grid.last_point = scale, 0, 0
    if scale:
        grid.first_point = ceil(edges[0] * scale)
        grid.last_point = ceil(edges[n_edges - 1] * scale) + 1
    for edge in range(n_edges):
        # A tiny positive value could underflow to point zero, and so seem to be at an edge there.
        is_exact &= ceil(edges[edge] * scale) / scale == edges[edge] and (
            edges[edge] != 0 or scale >= 1 or holds_integers
        )
        end = point_of(grid, edges[edge]) + 1
        n_together = n_together + 1 if end == point else 1
        most_together = max(most_together, n_together)
        memset(grid.first_bins + point, edge, end - point)
        point = end
    end = <intp> (grid.last_point - grid.first_point) + 1
    memset(grid.first_bins + point, n_edges, end - point)
    grid.first_bins[end], grid.n_steps = n_edges + 1, 0
    while not is_exact and 1 << grid.n_steps <= most_together:
        grid.n_steps += 1
    for point in range(end):  # This keeps the search inside `edges`.
        grid.first_bins[point] = min(<int> grid.first_bins[point], N_CODES - (1 << grid.n_steps))


cdef inline vectorised_void encode_values(
    const Grid* grid, const double* edges, const double* values, intp count, uint8_t* codes,
    intp stride,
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
        for i in range(count):  # A missing value is above no edge, so it keeps its code.
            edge = edges[(points[i] + (1 << step) - 1) & N_CODES - 1]
            points[i] += (1 << step) * (values[i] > edge)
    for i in range(count):
        codes[i * stride] = points[i]
