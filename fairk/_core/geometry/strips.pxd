# A strip is STRIP points, one in each lane, and a group is STRIP strips. A search gives each lane a limit, a raw
# length (see metrics.pxd), and wants the lanes that a site is under the limit of. `strips_in_range` rules out whole
# strips of a group by their pivots, and `lanes_within` measures each strip that is left.
#
# A sparse matrix has no pivots, and looking up its entries is slow. So a search of all the lanes goes down a site's
# column with `lane_within`. One that needs single strips has the entries under its limits listed by lane first.
from libc.stdint cimport int32_t, int64_t, uint32_t

from fairk._core.geometry.distances cimport STRIP, Geometry, Sites, site_distance
from fairk._core.geometry.metrics cimport Space, distance_of_raw, has_coordinates, length_of, raw_of
from fairk._core.geometry.sparse cimport Compressed, first_from, value_at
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
    # For a sparse matrix
    const int32_t* lane_of  # for each row, its lane or -1, where no row is repeated
    Compressed listed  # for each column, the lanes that `Strips.list_under` found; NULL starts before that

cdef class Strips:
    cdef StripView view
    cdef readonly Geometry geometry
    cdef readonly object order
    cdef object owners, lists


cdef inline double distance_of(const StripView* view, double raw) noexcept nogil:
    """The distance that a raw length stands for."""
    return distance_of_raw(view.metric, view.space.radius, raw)


cdef inline int64_t lane_within(const StripView* view, const Compressed* columns, int64_t stored,
                                const double* limits) noexcept nogil:
    """The lane of an entry in a sparse matrix's columns, if it has one whose limit the entry is under; else -1."""
    cdef int64_t lane = view.lane_of[columns.indices[stored]]
    return lane if lane >= 0 and value_at(columns, stored) < limits[lane] else -1


cdef inline uint32_t listed_bits(const StripView* view, int64_t column, int64_t part, int64_t size) noexcept nogil:
    """Of the `part`-th STRIP runs of `size` lanes, a bit for each run that has a lane listed for a column."""
    cdef int64_t first = part * STRIP * size, stored = first_from(&view.listed, column, first)
    cdef uint32_t bits = 0
    while stored < view.listed.starts[column + 1] and view.listed.indices[stored] < first + STRIP * size:
        bits |= <uint32_t>1 << ((view.listed.indices[stored] - first) // size)
        stored += 1
    return bits


cdef inline uint32_t lanes_within(const StripView* view, int64_t strip, const Sites* sites, int64_t site,
                                  const double* limits, double* raw) noexcept nogil:
    """Write the raw lengths from a strip to a site, and return a bit for each that is under its lane's limit.
    After `Strips.list_under`, the limits are those that it was given, and no lengths are written."""
    cdef uint32_t bits = 0
    cdef int lane
    if has_coordinates(view.metric):
        return view.tiles.within(view.metric, view.values + strip * STRIP * view.width, view.width,
                                 sites.vectors + site * view.width, limits + strip * STRIP, raw)
    if view.listed.starts != NULL:
        return listed_bits(view, sites.columns[site], strip, 1)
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
    if view.listed.starts != NULL:
        return listed_bits(view, sites.columns[site], group, STRIP)
    if not has_coordinates(view.metric):
        return (<uint32_t>-1) >> max(0, (group + 1) * STRIP - view.count)
    return view.tiles.within(view.metric, view.pivots + group * STRIP * view.width, view.width,
                             sites.vectors + site * view.width, pivot_limits + group * STRIP, raw)
