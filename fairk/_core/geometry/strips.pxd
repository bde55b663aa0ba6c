from libc.math cimport INFINITY, asin, sqrt
from libc.stdint cimport int64_t, uint32_t

from fairk._core.geometry.distances cimport EUCLIDEAN, MATRIX, SPHERE, STRIP, Geometry, Sites, Space, entry


cdef extern from "scan.h" nogil:
    ctypedef struct ScanTiles:
        uint32_t (*within)(int, const double*, int64_t, const double*, const double*, double*) noexcept nogil
        void (*two_nearest)(int, const double*, int64_t, const double*, int64_t, int64_t*, double*,
                            double*) noexcept nogil
    const ScanTiles* scan_tiles(int)
    int lowest_bit "__builtin_ctz"(uint32_t)

cdef struct Laid:
    const Space* space
    const ScanTiles* tiles
    int metric
    int64_t width  # 0 for MATRIX
    int64_t count  # of strips
    int64_t groups  # of STRIP strips
    const int64_t* rows  # the point in each lane
    double* values  # strip by strip; nothing for MATRIX, which is read in place
    double* pivots  # the middle of each strip, laid out as strips themselves
    double* radii  # the distance (for SPHERE, the chord) from each pivot to its farthest point

cdef class Strips:
    cdef Laid laid
    cdef readonly Geometry geometry
    cdef readonly object order
    cdef object owners


cdef inline bint is_squared(const Laid* laid) noexcept nogil:
    return laid.metric == EUCLIDEAN or laid.metric == SPHERE


cdef inline double distance_of(const Laid* laid, double raw) noexcept nogil:
    """The distance that a raw distance stands for: exact, but on the SPHERE good to nine digits."""
    if laid.metric == EUCLIDEAN:
        return sqrt(raw)
    if laid.metric != SPHERE or raw == INFINITY:
        return raw
    if raw > 0.09:
        return 2 * asin(min(sqrt(raw) / 2, 1.0)) * laid.space.radius
    return sqrt(raw) * laid.space.radius * (
        1 + raw * (1 / 24.0 + raw * (3 / 640.0 + raw * (5 / 7168.0 + raw * (35 / 294912.0)))))


cdef inline uint32_t probe(const Laid* laid, int64_t strip, const Sites* sites, int64_t site,
                           const double* limits, double* raw) noexcept nogil:
    """Raw distances from a strip to a site, and a bit for each that is under its lane's limit."""
    cdef uint32_t bits = 0
    cdef int lane
    if laid.metric != MATRIX:
        return laid.tiles.within(laid.metric, laid.values + strip * STRIP * laid.width, laid.width,
                                 sites.vectors + site * laid.width, limits + strip * STRIP, raw)
    for lane in range(STRIP):
        raw[lane] = entry(&laid.space.points, laid.rows[strip * STRIP + lane], sites.columns[site])
        bits |= <uint32_t>(raw[lane] < limits[strip * STRIP + lane]) << lane
    return bits


cdef inline double horizon(const Laid* laid, int64_t strip, const double* limits) noexcept nogil:
    """The raw distance from a strip's pivot past which a site is under none of its lanes' limits."""
    cdef double widest = 0
    cdef int lane
    for lane in range(STRIP):
        widest = max(widest, limits[strip * STRIP + lane])
    if laid.metric == MATRIX or widest == 0:
        return widest
    widest = (laid.radii[strip] + (sqrt(widest) if is_squared(laid) else widest)) * (1 + 1e-9)
    return widest * widest if is_squared(laid) else widest


cdef inline uint32_t in_sight(const Laid* laid, int64_t group, const Sites* sites, int64_t site,
                              const double* horizons) noexcept nogil:
    """A bit for each strip of a group that the site is within the horizon of. Spare horizons must be 0."""
    cdef double[STRIP] raw
    if laid.metric == MATRIX:
        return (<uint32_t>-1) >> max(0, (group + 1) * STRIP - laid.count)
    return laid.tiles.within(laid.metric, laid.pivots + group * STRIP * laid.width, laid.width,
                             sites.vectors + site * laid.width, horizons + group * STRIP, raw)
