"""The cheapest fractional assignment with each cluster's mass of each stratum in a range, by shortest paths.

Every point always sits in clusters that minimise table[point, c] + price[stratum, c], which proves the
assignment the cheapest with its masses. An arc from cluster a to b moves the member of a that loses least by
it. Prices make every arc's length at least 0, so Dijkstra's search applies, and each path updates them.
A tournament tree over a cell's members keeps the cheapest move to each other cluster.

Points of mass 1 stay whole if the ranges are whole numbers. Others are split where a path takes only a part.
With shortlists a tree covers only the clusters that its members list, so memory does not grow with k.
"""

from libc.math cimport INFINITY, fabs
from libc.stdlib cimport calloc, free, realloc

from fairk._core.balance.settings cimport LEAF_MEMBERS, LEAST_MASS, POINTS_PER_POLL, PRICE_TIE
from fairk._core.runtime.control cimport NO_MEMORY, OK, check
from fairk._core.runtime.heap cimport Entry, pop, push

import numpy as np


cdef inline void join(Cell* cell, int64_t node) noexcept nogil:
    """Set a node of a tournament tree to the lesser of its children's costs, for each cluster."""
    cdef int64_t to, width = cell.width
    cdef double* parent = cell.tree + (node - 1) * width
    cdef const double* left = cell.tree + (2 * node - 1) * width
    for to in range(width):
        parent[to] = min(left[to], left[width + to])


cdef inline int resize(void** block, int64_t size) noexcept nogil:
    """Give a block this many bytes. Returns a status, and on failure leaves the block as it was."""
    cdef void* resized = realloc(block[0], size)
    if resized == NULL:
        return NO_MEMORY
    block[0] = resized
    return OK


cdef class Transport:
    """Points at their cheapest clusters under `prices`, of shape (strata, k). `labels` break ties.

    `table` holds what a unit of each point's mass pays: in every cluster, or in those that its row of `ends`
    lists. Every row must have a finite entry. Without `masses`, each point has mass 1.
    """

    def __cinit__(self, const float[:, ::1] table, const int32_t[:, ::1] ends, const int64_t[::1] strata,
                  const double[::1] masses, prices, const int64_t[::1] labels, Run run):
        cdef int status
        self.table, self.ends, self.run = table, ends, run
        self.listed, self.weighted = ends is not None, masses is not None
        self.price = np.array(prices, dtype=np.float64, order="C")
        self.stratum_count, self.k = self.price.shape[0], self.price.shape[1]
        self.negligible = LEAST_MASS * np.sum(masses) if self.weighted else 0
        self.parts = np.ones(table.shape[0] if self.weighted else 0, np.int32)
        self.order, self.previous, self.leaver, self.column = np.zeros((4, self.k), np.int64)
        self.length, self.lowest, self.highest, self.target, self.blocked = np.zeros((5, self.k))
        self.cells = <Cell*>calloc(self.stratum_count * self.k, sizeof(Cell))
        if self.cells == NULL:
            run.finish(NO_MEMORY)
        with nogil:
            status = self.place(strata, masses, labels)
        run.finish(status)

    def __dealloc__(self):
        cdef int64_t index
        free(self.frontier.entries)
        if self.cells != NULL:
            for index in range(self.stratum_count * self.k):
                free(self.cells[index].members)
                free(self.cells[index].tree)
                free(self.cells[index].neighbors)
            free(self.cells)

    @property
    def labels(self):
        """Each point's cluster: if it is split, the one that has most of it."""
        cdef int64_t[::1] labels = np.empty(self.table.shape[0], np.int64)
        cdef double[::1] largest = np.full(self.parts.shape[0], -1.0)
        cdef int64_t index, slot
        cdef Member member
        for index in range(self.stratum_count * self.k):
            for slot in range(self.cells[index].size):
                member = self.cells[index].members[slot]
                if not self.weighted:
                    labels[member.point] = index % self.k
                elif member.mass > largest[member.point]:
                    labels[member.point], largest[member.point] = index % self.k, member.mass
        return labels.base

    @property
    def prices(self):
        return np.array(self.price)

    @property
    def counts(self):
        """The mass of each stratum in each cluster, of shape (k, strata); as integers, without `masses`."""
        cdef double[:, ::1] counts = np.empty((self.k, self.stratum_count))
        cdef int64_t index
        for index in range(self.stratum_count * self.k):
            counts[index % self.k, index // self.k] = max(self.cells[index].mass, 0.0)
        return counts.base if self.weighted else counts.base.astype(np.int64)

    @property
    def cost(self):
        """What all the members pay."""
        cdef int64_t index, slot
        cdef double total = 0
        for index in range(self.stratum_count * self.k):
            for slot in range(self.cells[index].size):
                total += self.cells[index].members[slot].mass * self.cells[index].members[slot].regret
        return total

    @property
    def cut(self):
        """Why the last stratum's ranges were not met, with 0 for the clusters that have no part in it.

        Clusters at 1 hold too much, and none of it can leave them. Those at -1 hold too little, and no more can come.
        """
        return np.array(self.blocked)

    def meet(self, const double[:, :] lowest, const double[:, :] highest, double tolerance):
        """Move mass until it is within these (k, strata) ranges. False if forbidden pairs leave some unmet.

        Where a range is more than one number, the cluster ends at its top if its price is over 0, and at its
        bottom if that is under 0. So no mass within the ranges is cheaper.
        """
        cdef int64_t stratum, cluster
        cdef const Cell* cells
        cdef bint met = True, drained
        cdef int status = OK
        with nogil:
            for stratum in range(self.stratum_count):
                cells, drained = self.cells + stratum * self.k, True
                for cluster in range(self.k):
                    self.lowest[cluster], self.highest[cluster] = lowest[cluster, stratum], highest[cluster, stratum]
                    self.blocked[cluster], self.target[cluster] = 0, self.lowest[cluster]
                    if self.price[stratum, cluster] > 0:
                        self.target[cluster] = self.highest[cluster]
                    elif self.price[stratum, cluster] == 0:
                        self.target[cluster] = min(max(cells[cluster].mass, self.lowest[cluster]),
                                                   self.highest[cluster])
                for cluster in range(self.k):
                    if status == OK:
                        status = self.drain(stratum, cluster, tolerance)
                    drained &= self.blocked[cluster] == 0
                if status == OK and drained:
                    status = self.fill(stratum, tolerance)
                for cluster in range(self.k):
                    met &= self.blocked[cluster] == 0
        self.run.finish(NO_MEMORY if self.out_of_memory else status)
        return met

    cdef int place(self, const int64_t[::1] strata, const double[::1] masses,
                   const int64_t[::1] labels) noexcept nogil:
        """Put every point in its cheapest cluster, and build the trees. Returns a status."""
        cdef int64_t point, slot, cluster, best, index
        cdef double value, least
        cdef const double* price
        cdef Cell* cell
        cdef Member member
        cdef int status = OK
        for point in range(self.table.shape[0]):
            price, least, best = &self.price[strata[point], 0], INFINITY, 0
            for slot in range(self.table.shape[1]):
                cluster = self.ends[point, slot] if self.listed else slot
                value = self.table[point, slot] + price[cluster]
                if value < least:
                    least, best = value, cluster
            cluster = best if labels is None else labels[point]
            if cluster != best and self.regret(point, cluster) + price[cluster] <= least + PRICE_TIE * fabs(least):
                best = cluster
            member = Member(point=point, regret=self.regret(point, best), mass=masses[point] if self.weighted else 1)
            cell = &self.cells[strata[point] * self.k + best]
            if cell.size & (cell.size - 1) == 0:  # the room doubles
                status = resize(<void**>&cell.members, (2 * cell.size + 1) * sizeof(Member))
            if status == OK and point % POINTS_PER_POLL == 0:
                status = check(&self.run.control)
            if status != OK:
                return status
            cell.members[cell.size] = member
            cell.size, cell.mass = cell.size + 1, cell.mass + member.mass
        for index in range(self.stratum_count * self.k):
            cell = &self.cells[index]
            cell.width = 0 if self.listed else self.k
            if self.listed:
                for slot in range(cell.size):
                    if self.add_neighbors(cell, cell.members[slot].point) != OK:
                        return NO_MEMORY
            if cell.size and self.rebuild(cell) != OK:
                return NO_MEMORY
            status = check(&self.run.control)
            if status != OK:
                break
        return status

    cdef inline float regret(self, int64_t point, int64_t cluster) noexcept nogil:
        """A point's entry for a cluster; infinite if it does not list it."""
        cdef int64_t slot
        if not self.listed:
            return self.table[point, cluster]
        for slot in range(self.table.shape[1]):
            if self.ends[point, slot] == cluster:
                return self.table[point, slot]
        return INFINITY

    cdef inline void index_neighbors(self, const Cell* cell) noexcept nogil:
        cdef int64_t column
        for column in range(cell.degree):
            self.column[cell.neighbors[column]] = column

    cdef int add_neighbors(self, Cell* cell, int64_t point) noexcept nogil:
        """Add the clusters that a point lists to an indexed cell's. If `width` grows, the tree must be rebuilt."""
        cdef int64_t slot, end
        for slot in range(self.table.shape[1]):
            end = self.ends[point, slot]
            if self.column[end] < cell.degree and cell.neighbors[self.column[end]] == end:
                continue
            if cell.degree == cell.width:
                if resize(<void**>&cell.neighbors, (cell.width * 3 // 2 + 8) * sizeof(int32_t)) != OK:
                    return NO_MEMORY
                cell.width = cell.width * 3 // 2 + 8
            cell.neighbors[cell.degree], self.column[end] = end, cell.degree
            cell.degree += 1
        return OK

    cdef void refresh_leaf(self, Cell* cell, int64_t leaf) noexcept nogil:
        """Recompute the cheapest move to each cluster among one leaf's members. The cell must be indexed."""
        cdef int64_t width = cell.width, slot, to, column
        cdef double* node = cell.tree + (cell.leaves + leaf - 1) * width
        cdef const float* row
        cdef const int32_t* ends
        cdef double here
        for to in range(width):
            node[to] = INFINITY
        for slot in range(leaf * cell.leaf_members, min((leaf + 1) * cell.leaf_members, cell.size)):
            row, here = &self.table[cell.members[slot].point, 0], cell.members[slot].regret
            if not self.listed:
                for to in range(width):
                    node[to] = min(node[to], row[to] - here)
                continue
            ends = &self.ends[cell.members[slot].point, 0]
            for to in range(self.table.shape[1]):
                column = self.column[ends[to]]
                node[column] = min(node[column], row[to] - here)

    cdef void refresh(self, Cell* cell, int64_t slot) noexcept nogil:
        """Bring an indexed cell's tree up to date after the member in this slot changed."""
        cdef int64_t node = (cell.leaves + slot // cell.leaf_members) // 2
        self.refresh_leaf(cell, slot // cell.leaf_members)
        while node:
            join(cell, node)
            node //= 2

    cdef int rebuild(self, Cell* cell) noexcept nogil:
        """Size an indexed cell's tree to its members and width, and compute it. Returns a status."""
        cdef int64_t node
        # Leaves that grow with the width keep the tree within a multiple of the members' shortlists.
        cell.leaf_members = max(<int64_t>LEAF_MEMBERS, 2 * cell.width // self.table.shape[1])
        cell.leaves = 1
        while cell.leaves * cell.leaf_members < cell.size:
            cell.leaves *= 2
        if resize(<void**>&cell.members, (cell.leaves * cell.leaf_members + 1) * sizeof(Member)) != OK:
            return NO_MEMORY
        if resize(<void**>&cell.tree, (2 * cell.leaves - 1) * cell.width * sizeof(double)) != OK:
            return NO_MEMORY
        for node in range(cell.leaves):
            self.refresh_leaf(cell, node)
        for node in range(cell.leaves - 1, 0, -1):
            join(cell, node)
        return OK

    cdef int64_t cheapest_member(self, const Cell* cell, int64_t to) noexcept nogil:
        """The slot of the member that loses least by moving to `to`, which some member must list."""
        cdef int64_t node = 1, column = 0 if self.listed else to, slot, best = 0
        cdef double value, least = INFINITY
        while self.listed and cell.neighbors[column] != to:
            column += 1
        while node < cell.leaves:
            node = 2 * node + (cell.tree[2 * node * cell.width + column] <= cell.tree[column])
        node -= cell.leaves
        for slot in range(node * cell.leaf_members, min((node + 1) * cell.leaf_members, cell.size)):
            value = <double>self.regret(cell.members[slot].point, to) - cell.members[slot].regret
            if value <= least:
                least, best = value, slot
        return best

    cdef int64_t find_part(self, const Cell* cell, int64_t point, int64_t other) noexcept nogil:
        """The slot of a cell's part of a point that also has a part in the cluster `other`, or -1."""
        cdef int64_t slot
        if self.parts[point] == 1 or cell.size == 0:
            return -1
        if not self.listed:  # it could go there at no loss, so only a tie can hide it
            slot = self.cheapest_member(cell, other)
            if cell.members[slot].point == point:
                return slot
        for slot in range(cell.size - 1, -1, -1):
            if cell.members[slot].point == point:
                return slot
        return -1

    cdef int join_cell(self, Cell* cell, Member member) noexcept nogil:
        """Add a member, and bring the tree up to date. Returns a status."""
        cdef int64_t width = cell.width
        if cell.leaves == 0 and resize(<void**>&cell.members, sizeof(Member)) != OK:
            return NO_MEMORY
        cell.members[cell.size] = member  # there is always room for one more than the tree holds
        cell.size += 1
        self.index_neighbors(cell)
        if self.listed and self.add_neighbors(cell, member.point) != OK:
            return NO_MEMORY
        if cell.width != width or cell.size > cell.leaves * cell.leaf_members:
            return self.rebuild(cell)
        self.refresh(cell, cell.size - 1)
        return OK

    cdef int move(self, int64_t stratum, int64_t home, int64_t slot, int64_t to, double mass) noexcept nogil:
        """Move this much of a member of `home` to the cluster `to`. Returns a status."""
        cdef Cell* source = &self.cells[stratum * self.k + home]
        cdef Cell* target = &self.cells[stratum * self.k + to]
        cdef Member member = source.members[slot]
        cdef int64_t part = self.find_part(target, member.point, home) if self.weighted else -1
        cdef bint whole = mass >= member.mass
        cdef float regret = self.regret(member.point, to)
        source.mass, target.mass = source.mass - mass, target.mass + mass
        if self.weighted:
            self.parts[member.point] += (part < 0) - whole
        if whole:
            source.size -= 1
            source.members[slot] = source.members[source.size]
            self.index_neighbors(source)
            self.refresh(source, slot)
            if slot // source.leaf_members != source.size // source.leaf_members:
                self.refresh(source, source.size)
        else:
            source.members[slot].mass -= mass
        if part < 0:
            return self.join_cell(target, Member(point=member.point, regret=regret, mass=mass))
        target.members[part].mass += mass
        return OK

    cdef void begin_paths(self, int64_t source) noexcept nogil:
        """Start a search from one cluster, or with -1 from those that the caller then passes to `reach`."""
        cdef int64_t cluster
        self.scanned = self.frontier.count = 0
        for cluster in range(self.k):
            self.order[cluster], self.previous[cluster], self.length[cluster] = cluster, -1, INFINITY
        if source >= 0:
            self.reach(source, 0, -1)

    cdef inline void reach(self, int64_t cluster, double length, int64_t previous) noexcept nogil:
        """Record a shorter path to a cluster."""
        if self.listed and self.frontier.count == self.frontier_room:
            if resize(<void**>&self.frontier.entries, (2 * self.frontier_room + self.k) * sizeof(Entry)) != OK:
                self.out_of_memory = True
                return
            self.frontier_room = 2 * self.frontier_room + self.k
        self.length[cluster], self.previous[cluster] = length, previous
        if self.listed:  # of equal lengths, the path found first is likely to have the fewest arcs
            push(&self.frontier, Entry(bound=length, rank=self.scanned, node=cluster))

    cdef int64_t scan(self, int64_t stratum) noexcept nogil:
        """One step of Dijkstra's search: the next nearest cluster, or -1."""
        if self.listed:
            return self.scan_listed(stratum)
        cdef const Cell* cells = self.cells + stratum * self.k
        cdef const double* price = &self.price[stratum, 0]
        cdef double* length = &self.length[0]
        cdef int64_t* order = &self.order[0]
        cdef int64_t position, cluster, nearest = -1, last = order[self.scanned - 1] if self.scanned else -1
        cdef double arc, least = INFINITY
        for position in range(self.scanned, self.k):
            cluster = order[position]
            arc = INFINITY
            if last >= 0 and cells[last].size:
                arc = cells[last].tree[cluster] + (price[cluster] - price[last])
            if arc < INFINITY and length[last] + max(arc, 0.0) < length[cluster]:
                length[cluster], self.previous[cluster] = length[last] + max(arc, 0.0), last
            if length[cluster] < least:
                least, nearest = length[cluster], position
        if nearest < 0:
            return -1
        order[self.scanned], order[nearest] = order[nearest], order[self.scanned]
        self.scanned += 1
        return order[self.scanned - 1]

    cdef int64_t scan_listed(self, int64_t stratum) noexcept nogil:
        """`scan` over the few arcs that shortlists leave, with a heap of the clusters reached."""
        cdef const double* price = &self.price[stratum, 0]
        cdef int64_t column, cluster, last
        cdef const Cell* cell
        cdef double length
        cdef Entry nearest
        if self.scanned:
            last = self.order[self.scanned - 1]
            cell = &self.cells[stratum * self.k + last]
            for column in range(cell.degree):
                cluster = cell.neighbors[column]
                length = self.length[last] + max(cell.tree[column] + (price[cluster] - price[last]), 0.0)
                if length < self.length[cluster]:
                    self.reach(cluster, length, last)
        while self.frontier.count:
            nearest = pop(&self.frontier)
            if nearest.bound == self.length[nearest.node]:
                self.order[self.scanned] = nearest.node
                self.scanned += 1
                return nearest.node
        return -1

    cdef void raise_prices(self, int64_t stratum, double length) noexcept nogil:
        """Make the last search's paths free, as far as this length."""
        cdef int64_t position, cluster
        for position in range(self.scanned):
            cluster = self.order[position]
            self.price[stratum, cluster] += max(length - self.length[cluster], 0.0)

    cdef int augment(self, int64_t stratum, int64_t end, double* mass) noexcept nogil:
        """Move `mass` along the outward path to `end`, having lowered it to what the path can carry."""
        cdef const Cell* cells = self.cells + stratum * self.k
        cdef int64_t to = end, later = -1, home, point = -1
        while self.previous[to] >= 0:
            home = self.previous[to]
            self.leaver[to] = self.cheapest_member(&cells[home], to)
            # A point that would only pass through a cluster skips it, or its part there would limit every path.
            if cells[home].members[self.leaver[to]].point == point:
                self.previous[later], self.leaver[later] = home, self.leaver[to]
            else:
                later, point = to, cells[home].members[self.leaver[to]].point
            to = home
        to = end
        while self.previous[to] >= 0:
            mass[0] = min(mass[0], cells[self.previous[to]].members[self.leaver[to]].mass)
            to = self.previous[to]
        while self.previous[end] >= 0:
            if self.move(stratum, self.previous[end], self.leaver[end], end, mass[0]) != OK:
                return NO_MEMORY
            end = self.previous[end]
        return check(&self.run.control)

    cdef int drain(self, int64_t stratum, int64_t source, double tolerance) noexcept nogil:
        """Send what a cluster holds over its target to clusters that are under theirs, or that can raise theirs.

        A cluster can raise its target once its price has risen to 0. Returns a status.
        """
        cdef const Cell* cells = self.cells + stratum * self.k
        cdef double* price = &self.price[stratum, 0]
        cdef int64_t cluster, end, position
        cdef double length, mass
        cdef bint is_short
        cdef int status = OK
        while status == OK and not self.blocked[source] and cells[source].mass - self.target[source] > self.negligible:
            self.begin_paths(source)
            cluster, end, length, is_short = self.scan(stratum), -1, INFINITY, False
            while cluster >= 0 and self.length[cluster] < length:
                if self.target[cluster] - cells[cluster].mass > self.negligible:
                    end, length, is_short = cluster, self.length[cluster], True
                elif self.target[cluster] < self.highest[cluster] and self.length[cluster] - price[cluster] < length:
                    end, length = cluster, self.length[cluster] - min(price[cluster], 0.0)
                if self.length[cluster] < length:
                    cluster = self.scan(stratum)
            mass = cells[source].mass - self.target[source]
            if end < 0:
                if mass > tolerance:
                    for position in range(self.scanned):
                        self.blocked[self.order[position]] = 1
                break
            self.raise_prices(stratum, length)
            mass = min(mass, self.target[end] - cells[end].mass if is_short else self.highest[end] - self.target[end])
            status = self.augment(stratum, end, &mass)
            if not is_short:
                price[end], self.target[end] = 0, self.target[end] + mass
                if self.highest[end] - self.target[end] <= self.negligible:
                    self.target[end] = self.highest[end]
        return status

    cdef int fill(self, int64_t stratum, double tolerance) noexcept nogil:
        """Bring every cluster up to its target, from those that can lower theirs once their price falls to 0."""
        cdef const Cell* cells = self.cells + stratum * self.k
        cdef double* price = &self.price[stratum, 0]
        cdef int64_t cluster, source, end
        cdef double mass, largest_lack, length
        cdef int status = OK
        while status == OK:
            self.begin_paths(-1)
            largest_lack = 0
            for cluster in range(self.k):
                largest_lack = max(largest_lack, self.target[cluster] - cells[cluster].mass)
                if self.target[cluster] > self.lowest[cluster]:
                    self.reach(cluster, max(price[cluster], 0.0), -1)
            if largest_lack <= self.negligible:
                break
            end = self.scan(stratum)
            while end >= 0 and self.target[end] - cells[end].mass <= self.negligible:
                end = self.scan(stratum)
            if end < 0:
                if largest_lack > tolerance:
                    for cluster in range(self.k):
                        self.blocked[cluster] = -(self.length[cluster] == INFINITY)
                break
            source, length = end, self.length[end]
            while self.previous[source] >= 0:
                source = self.previous[source]
            for cluster in range(self.k):
                price[cluster] -= min(self.length[cluster], length)
            mass = min(self.target[end] - cells[end].mass, self.target[source] - self.lowest[source])
            status = self.augment(stratum, end, &mass)
            self.target[source] -= mass
            if self.target[source] - self.lowest[source] <= self.negligible:
                self.target[source] = self.lowest[source]
        return status
