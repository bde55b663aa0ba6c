# Exact comparisons with a radius: of a box with a box, and of a strip of rows with a site.
from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int64_t, uint32_t, uint64_t

from fairk._core.geometry.distances cimport STRIP, exact_tiles
from fairk._core.geometry.metrics cimport (
    EUCLIDEAN, Space, distance_of_sums, greatest_length, is_curved, is_squared, least_length, length_above,
    length_below, length_of, raw_of
)
from fairk._core.geometry.rows cimport Box
from fairk._core.runtime.control cimport instruction_set
from fairk._core.settings cimport FEATURE_RUN


cdef extern from "scan.h" nogil:
    ctypedef struct ScanTiles:
        uint32_t (*within)(int, const double*, int64_t, const double*, const double*, double*) noexcept nogil
        uint32_t (*under)(const double*, double) noexcept nogil
        void (*add)(uint32_t, int64_t, int64_t*) noexcept nogil
    const ScanTiles* scan_tiles(int)
    int lowest_bit "__builtin_ctz"(uint32_t)

cdef struct Window:  # of radii, both ends included
    double low
    double high

cdef struct Radius:
    double distance
    double below  # a pair whose length is at most this is within the distance
    double above  # and one whose length is over this is not. They differ only on the sphere
    double raw_below  # the least raw lengths that are over those two
    double[STRIP] raw_above  # the same in each lane
    const ScanTiles* tiles

cdef struct Span:  # the least and the greatest length between two boxes
    double near
    double far


cdef inline double raw_over(int metric, double length) noexcept nogil:
    """The least raw length whose length is over this one."""
    cdef double raw = raw_of(metric, length)
    while raw > 0 and length_of(metric, raw) > length:
        raw = nextafter(raw, 0)
    while raw < INFINITY and length_of(metric, raw) <= length:
        raw = nextafter(raw, INFINITY)
    return raw


cdef inline void set_radius(Radius* radius, const Space* space, double distance) noexcept nogil:
    radius.distance, radius.below, radius.above = distance, length_below(space, distance), length_above(space, distance)
    radius.raw_below, radius.tiles = raw_over(space.metric, radius.below), scan_tiles(instruction_set())
    cdef double limit = raw_over(space.metric, radius.above)
    cdef int lane
    for lane in range(STRIP):
        radius.raw_above[lane] = limit


cdef inline Span span_of(int metric, int64_t width, Box a, Box b) noexcept nogil:
    if is_squared(metric) and width == 2:  # constants let the compiler unroll maps and the globe
        return Span(least_length(EUCLIDEAN, 2, a, b), greatest_length(EUCLIDEAN, 2, a, b))
    if is_squared(metric) and width == 3:
        return Span(least_length(EUCLIDEAN, 3, a, b), greatest_length(EUCLIDEAN, 3, a, b))
    return Span(least_length(metric, width, a, b), greatest_length(metric, width, a, b))


cdef inline uint32_t lanes_between(int64_t first, int64_t stop) noexcept nogil:
    """A set of a strip's rows is a word with a bit for each lane. This one has those in [first, stop)."""
    return <uint32_t>((<uint64_t>1 << min(stop, STRIP)) - (<uint64_t>1 << max(first, 0)))


cdef inline uint32_t arcs_within(const Space* space, const double* strip, const double* site, const Radius* radius,
                                 uint32_t lanes, const double* raw) noexcept nogil:
    """Of some lanes whose chords may be within a radius on the sphere, those whose arcs are."""
    cdef double[STRIP] opposite
    cdef double[FEATURE_RUN] antipode
    cdef int64_t lane, feature, run, start = 0, width = space.points.width
    cdef uint32_t close = lanes & ~radius.tiles.under(raw, radius.raw_below)
    if not close:
        return lanes
    for lane in range(STRIP):
        opposite[lane] = 0
    while start < width:
        run = min(FEATURE_RUN, width - start)
        for feature in range(run):
            antipode[feature] = -site[start + feature]
        exact_tiles(instruction_set()).extend(space.metric, strip + start * STRIP, run, antipode, opposite)
        start += run
    while close:
        lane, close = lowest_bit(close), close & (close - 1)
        lanes ^= <uint32_t>(distance_of_sums(space, raw[lane], opposite[lane]) > radius.distance) << lane
    return lanes


cdef inline uint32_t lanes_within(const Space* space, const double* strip, const double* site, const Radius* radius,
                                  uint32_t lanes, double* raw) noexcept nogil:
    """Those of some lanes whose exact distance to a site is within the radius. `raw` gets every lane's raw length."""
    lanes &= radius.tiles.within(space.metric, strip, space.points.width, site, radius.raw_above, raw)
    return arcs_within(space, strip, site, radius, lanes, raw) if is_curved(space.metric) else lanes


cdef inline uint32_t lanes_within_again(const Space* space, const double* strip, const double* site,
                                        const Radius* radius, uint32_t lanes, const double* raw) noexcept nogil:
    """The same for another radius, given `raw`."""
    lanes &= radius.tiles.under(raw, radius.raw_above[0])
    return arcs_within(space, strip, site, radius, lanes, raw) if is_curved(space.metric) else lanes
