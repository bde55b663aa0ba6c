# A strip is STRIP points, one in each lane, and a group is STRIP strips. A search gives each lane a limit, a raw
# length (see metrics.pxd), and wants the lanes that a site is under the limit of. `strips_in_range` rules out whole
# strips of a group by their pivots, and `lanes_within` measures each strip that is left.
from libc.stdint cimport int64_t, uint32_t

from fairk._core.geometry.distances cimport STRIP, Geometry, Sites, site_distance
from fairk._core.geometry.metrics cimport Space, distance_of_raw, has_coordinates, length_of, raw_of
from fairk._core.settings cimport LENGTH_SLACK


cdef extern from "scan.h" nogil:
    ctypedef struct ScanTiles:
        uint32_t (*within)(int, const double*, int64_t, const double*, const double*, double*) noexcept nogil
        void (*two_nearest)(int, const double*, int64_t, const double*, int64_t, int64_t*, double*,
                            double*) noexcept nogil
        void (*gaps)(const double*, const double*, double, double*) noexcept nogil
    const ScanTiles* scan_tiles(int)
    int lowest_bit "__builtin_ctz"(uint32_t)

cdef struct StripView:  # what a kernel reads of `Strips`
    const Space* space
    const ScanTiles* tiles
    int metric
    int64_t width  # 0 for a matrix
    int64_t count  # of strips
    int64_t groups
    const int64_t* rows  # the point in each lane
    double* values  # strip by strip; nothing for a matrix, which is read in place
    double* pivots  # the mean of each strip, laid out as strips themselves
    double* radii  # the length from each pivot to its farthest point

cdef class Strips:
    cdef StripView view
    cdef readonly Geometry geometry
    cdef readonly object order
    cdef object owners


cdef inline double distance_of(const StripView* view, double raw) noexcept nogil:
    """The distance that a raw length stands for."""
    return distance_of_raw(view.metric, view.space.radius, raw)


cdef inline uint32_t lanes_within(const StripView* view, int64_t strip, const Sites* sites, int64_t site,
                                  const double* limits, double* raw) noexcept nogil:
    """Write the raw lengths from a strip to a site, and return a bit for each that is under its lane's limit."""
    cdef uint32_t bits = 0
    cdef int lane
    if has_coordinates(view.metric):
        return view.tiles.within(view.metric, view.values + strip * STRIP * view.width, view.width,
                                 sites.vectors + site * view.width, limits + strip * STRIP, raw)
    for lane in range(STRIP):
        raw[lane] = site_distance(view.space, view.rows[strip * STRIP + lane], sites, site)
        bits |= <uint32_t>(raw[lane] < limits[strip * STRIP + lane]) << lane
    return bits


cdef inline double pivot_limit(const StripView* view, int64_t strip, const double* limits) noexcept nogil:
    """The raw length from a strip's pivot past which, by the triangle inequality, a site is under no lane's limit."""
    cdef double widest = 0
    cdef int lane
    for lane in range(STRIP):
        widest = max(widest, limits[strip * STRIP + lane])
    if not has_coordinates(view.metric) or widest == 0:
        return widest
    return raw_of(view.metric, (view.radii[strip] + length_of(view.metric, widest)) * (1 + LENGTH_SLACK))


cdef inline uint32_t strips_in_range(const StripView* view, int64_t group, const Sites* sites, int64_t site,
                                     const double* pivot_limits) noexcept nogil:
    """A bit for each strip of a group that a site is under the `pivot_limit` of. The limits past the last strip
    must be 0."""
    cdef double[STRIP] raw
    if not has_coordinates(view.metric):
        return (<uint32_t>-1) >> max(0, (group + 1) * STRIP - view.count)
    return view.tiles.within(view.metric, view.pivots + group * STRIP * view.width, view.width,
                             sites.vectors + site * view.width, pivot_limits + group * STRIP, raw)
