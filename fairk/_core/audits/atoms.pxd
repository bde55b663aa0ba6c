from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from fairk._core.audits.candidates cimport Candidates
from fairk._core.audits.classes cimport Classes
from fairk._core.audits.edges cimport Edges
from fairk._core.audits.radii cimport Radius, Window
from fairk._core.geometry.rows cimport Box
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.weight cimport Weight

cdef enum Zone:  # where a point lies, seen from the pivot
    INNER  # within the window's lowest radius
    RING  # within its highest
    OUTER
    ZONES

cdef enum:
    LEVELS = 6  # tiers on each side of the highest radius, each half as thick as the one that is farther from it
    TIERS = 2 * LEVELS + 1  # the lowest radius divides one of those inside in two

cdef struct Atom:
    int64_t at  # a node, or a point's position
    double raw  # its least raw length from the pivot
    int32_t which  # its class, by the centres that all its points have
    uint8_t zone
    uint8_t tier
    uint8_t straddles  # whether it may reach into another zone

cdef struct Atoms:
    Edges* edges
    Classes classes
    Atom* nodes
    int64_t node_count
    Atom* points
    int64_t point_count
    uint8_t* divisions  # for each node, its Division
    int64_t* divided  # the nodes that are no longer atoms, each after its parent
    int64_t divided_count
    Weight* supplies  # for each zone, a row of each class's weight
    int64_t room  # for classes, in such a row

    int64_t pivot  # its row
    double* site  # its coordinates
    Radius high  # the lowest radius is that of the edges
    double raw_high
    int first_ring_tier
    Box extent  # nodes farther than `high` from it are left out; NULL for none
    double* corners
    char* is_listed  # for a sparse matrix, by row

cdef void allocate_atoms(Atoms* atoms, Edges* edges, Arena* arena) noexcept nogil
cdef void start_atoms(Atoms* atoms, int64_t pivot, Window window) noexcept nogil
cdef void cover_balls(Atoms* atoms, Candidates listed) noexcept nogil
cdef bint is_doubtful(const Atoms* atoms, const Atom* node, const uint64_t* overfull) noexcept nogil
cdef void divide_doubtful(Atoms* atoms, const uint64_t* overfull, int stop_zone, Weight lightest) noexcept nogil


cdef inline bint is_subset(const uint64_t* mask, const uint64_t* of, int64_t words) noexcept nogil:
    cdef uint64_t others = 0
    cdef int64_t word
    for word in range(words):
        others |= mask[word] & ~of[word]
    return not others


cdef inline bint is_confined(const Atoms* atoms, int64_t which, const uint64_t* centers) noexcept nogil:
    """Whether a class has no centres but these."""
    return is_subset(atoms.classes.masks + which * atoms.classes.words, centers, atoms.classes.words)
