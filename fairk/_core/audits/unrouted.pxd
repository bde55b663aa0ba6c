from libc.stdint cimport int64_t, uint8_t

from fairk._core.audits.residuals cimport Residuals
from fairk._core.audits.candidates cimport Candidates
from fairk._core.audits.edges cimport Edges
from fairk._core.audits.flow cimport Network
from fairk._core.audits.atoms cimport Atoms
from fairk._core.audits.radii cimport Window
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.selection cimport Weighted
from fairk._core.runtime.weight cimport Weight

cdef struct Flows:
    Arena arena  # which owns the rest
    Atoms atoms
    Network network
    Weight* left  # for each class
    uint8_t* in_coalition  # for each class
    int64_t* by_tier  # the atoms, numbered as for `atom_at`
    Weighted* arrivals  # scratch in the memory of `left` and `by_tier`, which are scratch too
    Residuals residuals  # what `leave_unrouted` left

cdef struct Bounds:  # on the unrouted weight in the pivot's ball
    Weight lower  # at the window's lowest radius
    Weight upper  # at any of its radii
    Weight ring  # the weight of the coalition that surely arrives between the two

cdef int allocate_flows(Flows* flows, Edges* edges, Weight quota) noexcept nogil
cdef void free_flows(Flows* flows) noexcept nogil
cdef Bounds bound_ball(Flows* flows, int64_t pivot, Window window, Weight needed) noexcept nogil
cdef double middle_arrival(Flows* flows, Weight ring) noexcept nogil
cdef Weight leave_unrouted(Flows* flows, Candidates listed, Weight needed) noexcept nogil
cdef Weight find_coalition(Flows* flows, int64_t pivot, double radius, uint8_t* members) noexcept nogil
