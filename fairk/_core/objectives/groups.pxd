# The largest of some groups' mean costs, or a p-norm of them, and what a swap would do to it.
#
# A cell is a slot and a group, numbered slot x groups + group. Only the cells that would lose by the emptying of their
# slot are visited, which for groups that live apart are few.
from libc.math cimport sqrt
from libc.stdint cimport int64_t

cdef struct Groups:
    int64_t count  # 0 without any
    const int64_t* starts  # of each lane's entries
    const int64_t* indices  # for each entry, a group
    const double* shares  # and the lane's share of it
    double longest  # what a lane with no centre in reach counts as
    int squarings  # the norm's p is 2 to this power; with 0, the cost is the largest mean
    double* means
    double worst
    double cost
    double* losses  # for each cell, what emptying the slot would add to the group's mean
    double* largest_losses  # of each slot's cells
    int64_t* cells  # those with a loss
    int64_t cell_count

cdef struct Tally:  # what one site would save. Between sites, all of it is 0
    double* gains  # for each group, whichever centre closes
    double* spared  # for each cell, of its loss
    double* raised  # for each slot, the largest mean that its emptying raises, or what that adds to the terms


cdef inline void clear_means(Groups* groups, int64_t k) noexcept nogil:
    cdef int64_t j
    for j in range(groups.cell_count):
        groups.losses[groups.cells[j]] = 0
    for j in range(groups.count):
        groups.means[j] = 0
    for j in range(k):
        groups.largest_losses[j] = 0
    groups.cell_count, groups.worst = 0, 0


cdef inline void count_lane(Groups* groups, int64_t lane, int64_t slot, double first, double second) noexcept nogil:
    """Add a lane that has these costs at its two nearest centres, of which the nearest is in this slot."""
    cdef int64_t entry, group, cell
    cdef double loss
    first, second = min(first, groups.longest), min(second, groups.longest)
    for entry in range(groups.starts[lane], groups.starts[lane + 1]):
        group, loss = groups.indices[entry], groups.shares[entry] * (second - first)
        cell = slot * groups.count + group
        if groups.losses[cell] == 0 and loss > 0:
            groups.cells[groups.cell_count] = cell
            groups.cell_count += 1
        groups.losses[cell] += loss
        groups.means[group] += groups.shares[entry] * first
        groups.worst = max(groups.worst, groups.means[group])
        groups.largest_losses[slot] = max(groups.largest_losses[slot], groups.losses[cell])


cdef inline double term_of(const Groups* groups, double mean) noexcept nogil:
    """A mean's term in the norm. It is relative to the largest, so that only a hopeless swap overflows."""
    cdef double term = mean / groups.worst
    cdef int _step
    for _step in range(groups.squarings):
        term *= term
    return term


cdef inline double norm_of(const Groups* groups, double terms) noexcept nogil:
    cdef int _step
    for _step in range(groups.squarings):
        terms = sqrt(terms)
    return terms * groups.worst


cdef inline bint is_norm(const Groups* groups) noexcept nogil:
    return groups.squarings > 0 and groups.worst > 0


cdef inline void set_cost(Groups* groups) noexcept nogil:
    """Work out the cost, once every lane is counted."""
    cdef int64_t group
    cdef double terms = 0
    groups.cost = groups.worst
    if is_norm(groups):
        for group in range(groups.count):
            terms += term_of(groups, groups.means[group])
        groups.cost = norm_of(groups, terms)


cdef inline void tally_lane(const Groups* groups, Tally tally, int64_t lane, int64_t slot, double first,
                            double second, double cost) noexcept nogil:
    """Add what such a lane would save by a site at this cost."""
    cdef int64_t entry
    second = min(second, groups.longest)
    cost = min(cost, second)
    cdef double kept = max(cost, min(first, second))
    for entry in range(groups.starts[lane], groups.starts[lane + 1]):
        tally.gains[groups.indices[entry]] += groups.shares[entry] * (kept - cost)
        tally.spared[slot * groups.count + groups.indices[entry]] += groups.shares[entry] * (second - kept)


cdef inline void add_changes(const Groups* groups, Tally tally, int64_t k, double* changes) noexcept nogil:
    """Add to each slot's change that of the cost, were the tallied site put there. It clears the tally."""
    cdef int64_t j, cell, slot, group
    cdef double opened, swapped, elsewhere = 0  # a mean with the site open, and with the slot's centre closed too
    cdef bint has_terms = is_norm(groups)
    for j in range(groups.cell_count):
        cell = groups.cells[j]
        slot, group = cell // groups.count, cell % groups.count
        opened = groups.means[group] - tally.gains[group]
        swapped, tally.spared[cell] = opened + (groups.losses[cell] - tally.spared[cell]), 0
        if has_terms:
            tally.raised[slot] += term_of(groups, swapped) - term_of(groups, opened)
        else:
            tally.raised[slot] = max(tally.raised[slot], swapped)
    for group in range(groups.count):
        opened, tally.gains[group] = groups.means[group] - tally.gains[group], 0
        elsewhere = elsewhere + term_of(groups, opened) if has_terms else max(elsewhere, opened)
    for slot in range(k):
        if has_terms:
            changes[slot] += norm_of(groups, max(elsewhere + tally.raised[slot], 0.0)) - groups.cost
        else:
            changes[slot] += max(tally.raised[slot], elsewhere) - groups.cost
        tally.raised[slot] = 0
