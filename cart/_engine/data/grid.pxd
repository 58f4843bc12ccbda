from libc.stdint cimport uint8_t

from cart._utils.common cimport intp

cdef enum:
    N_CODES = 256
    ENCODED_AT_ONCE = 256  # Few enough rows that their cells stay in cache between columns.

cdef struct Grid:
    double scale  # A power of two, so that a point is an exact multiple of its inverse.
    double first_point
    double last_point
    int n_steps  # Of a search among the edges, from the bin that the point gives.
    uint8_t* first_bins  # For each point, and then the code of a missing value.


cdef intp points_for(intp n_rows) noexcept nogil
cdef intp snap_edges(double* edges, intp n_edges, intp n_points) noexcept nogil
cdef void lay_grid(
    Grid* grid, const double* edges, intp n_edges, intp n_points, bint holds_integers
) noexcept nogil
cdef void encode(
    const Grid* grid, const double* edges, const double* values, intp count, uint8_t* codes,
    intp stride,
) noexcept nogil
