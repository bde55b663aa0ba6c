"""The cheapest assignment with given cluster x type counts, by shortest paths over the k clusters.

Every point always sits in a cluster that minimises table[point, c] + price[type, c], which proves the
assignment the cheapest with its counts. An arc from cluster a to b moves the member of a that loses least by
it. Prices make every arc's length at least 0, so Dijkstra's search applies, and each path updates them.
A tournament tree over a cell's members keeps the cheapest move to each of the k clusters.
"""

from libc.math cimport INFINITY, fabs
from libc.stdlib cimport calloc, free, realloc

from fairk._core.balance.settings cimport LEAF_MEMBERS, POINTS_PER_POLL, PRICE_TIE
from fairk._core.runtime.control cimport NO_MEMORY, OK, check

import numpy as np


cdef inline void join(double* tree, int64_t node, int64_t k) noexcept nogil:
    """Set a node of a tournament tree to the lesser of its children's costs, for each cluster."""
    cdef double* parent = tree + (node - 1) * k
    cdef const double* left = tree + (2 * node - 1) * k
    cdef int64_t to
    for to in range(k):
        parent[to] = min(left[to], left[k + to])


cdef class Transport:
    """Points at their cheapest clusters under `prices`, of shape (types, k). `labels` break ties.

    `table` has shape (n, k), and `types` holds each point's type. Every row of the table must have a finite entry.
    """

    def __cinit__(self, const float[:, ::1] table, const int64_t[::1] types, prices,
                  const int64_t[::1] labels, Run run):
        cdef int64_t n = table.shape[0], k = table.shape[1], point, cluster, best, index
        cdef double value, least
        cdef const double* price
        cdef Cell* cell
        cdef int status = OK
        cdef bint hinted = labels is not None
        self.table, self.k, self.type_count, self.run = table, k, len(prices), run
        self.price = np.array(prices, dtype=np.float64, order="C")
        self.label, self.slot = np.empty(n, np.int64), np.empty(n, np.int64)
        self.order, self.previous, self.length = np.empty(k, np.int64), np.empty(k, np.int64), np.empty(k)
        self.cells = <Cell*>calloc(self.type_count * k, sizeof(Cell))
        if self.cells == NULL:
            run.finish(NO_MEMORY)
        with nogil:
            for point in range(n):
                price, least, best = &self.price[types[point], 0], INFINITY, 0
                for cluster in range(k):
                    value = table[point, cluster] + price[cluster]
                    if value < least:
                        least, best = value, cluster
                cluster = labels[point] if hinted else best
                if table[point, cluster] + price[cluster] <= least + PRICE_TIE * fabs(least):
                    best = cluster
                cell = &self.cells[types[point] * k + best]
                status = self.reserve(cell, cell.size + 1)
                if status == OK and point % POINTS_PER_POLL == 0:
                    status = check(&run.control)
                if status != OK:
                    break
                self.label[point], self.slot[point], cell.members[cell.size] = best, cell.size, point
                cell.size += 1
                self.total += table[point, best]
            for index in range(self.type_count * k):
                if status == OK:
                    self.rebuild(&self.cells[index], index % k)
                    status = check(&run.control)
        run.finish(status)

    def __dealloc__(self):
        cdef int64_t index
        if self.cells != NULL:
            for index in range(self.type_count * self.k):
                free(self.cells[index].members)
                free(self.cells[index].tree)
            free(self.cells)

    @property
    def labels(self):
        return np.array(self.label)

    @property
    def prices(self):
        return np.array(self.price)

    @property
    def counts(self):
        """How many points of each type are in each cluster, of shape (k, types)."""
        cdef int64_t[:, ::1] counts = np.empty((self.k, self.type_count), np.int64)
        cdef int64_t index
        for index in range(self.type_count * self.k):
            counts[index % self.k, index // self.k] = self.cells[index].size
        return counts.base

    @property
    def cost(self):
        """The sum of the table's entries under the labels."""
        cdef int64_t point
        self.total = 0  # afresh: the running sum loses small terms to a large one that came and went
        for point in range(self.label.shape[0]):
            self.total += self.table[point, self.label[point]]
        return self.total

    def meet(self, const int64_t[:, ::1] counts):
        """Move points until the counts are these. False if forbidden pairs leave some of them unmet."""
        cdef int64_t type_, source, end
        cdef Cell* cells
        cdef bint met = True
        cdef int status = OK
        with nogil:
            for type_ in range(self.type_count):
                cells = self.cells + type_ * self.k
                for source in range(self.k):
                    while status == OK and cells[source].size > counts[source, type_]:
                        self.begin_paths(source)
                        end = self.scan(type_, False)
                        while end >= 0 and cells[end].size >= counts[end, type_]:
                            end = self.scan(type_, False)
                        if end < 0:
                            met = False
                            break
                        status = self.augment(type_, end)
        self.run.finish(status)
        return met

    cdef void refresh_leaf(self, Cell* cell, int64_t home, int64_t leaf) noexcept nogil:
        """Recompute the cheapest move to each cluster among one leaf's members. The cell is in cluster `home`."""
        cdef int64_t k = self.k, slot, to
        cdef double* node = cell.tree + (cell.leaves + leaf - 1) * k
        cdef const float* row
        cdef double here
        for to in range(k):
            node[to] = INFINITY
        for slot in range(leaf * LEAF_MEMBERS, min((leaf + 1) * LEAF_MEMBERS, cell.size)):
            row = &self.table[cell.members[slot], 0]
            here = row[home]
            for to in range(k):
                node[to] = min(node[to], row[to] - here)

    cdef void refresh(self, Cell* cell, int64_t home, int64_t slot) noexcept nogil:
        """Bring the tree up to date after the member in this slot changed."""
        cdef int64_t node = (cell.leaves + slot // LEAF_MEMBERS) // 2
        self.refresh_leaf(cell, home, slot // LEAF_MEMBERS)
        while node:
            join(cell.tree, node, self.k)
            node //= 2

    cdef int reserve(self, Cell* cell, int64_t size) noexcept nogil:
        """Make room for one more member. If `leaves` grows, the tree must be rebuilt."""
        cdef int64_t leaves = max(1, 2 * cell.leaves)
        cdef void* block
        if size <= cell.leaves * LEAF_MEMBERS:
            return OK
        block = realloc(cell.members, leaves * LEAF_MEMBERS * sizeof(int64_t))
        if block == NULL:
            return NO_MEMORY
        cell.members = <int64_t*>block
        block = realloc(cell.tree, (2 * leaves - 1) * self.k * sizeof(double))
        if block == NULL:
            return NO_MEMORY
        cell.tree, cell.leaves = <double*>block, leaves
        return OK

    cdef void rebuild(self, Cell* cell, int64_t home) noexcept nogil:
        """Recompute a cell's whole tree."""
        cdef int64_t node
        for node in range(cell.leaves):
            self.refresh_leaf(cell, home, node)
        for node in range(cell.leaves - 1, 0, -1):
            join(cell.tree, node, self.k)

    cdef int64_t cheapest_member(self, Cell* cell, int64_t home, int64_t to) noexcept nogil:
        """The member that loses least by moving from `home` to `to`."""
        cdef int64_t node = 1, slot, point, best = -1
        cdef double value, least = INFINITY
        while node < cell.leaves:
            node = 2 * node + (cell.tree[2 * node * self.k + to] <= cell.tree[to])
        node -= cell.leaves
        for slot in range(node * LEAF_MEMBERS, min((node + 1) * LEAF_MEMBERS, cell.size)):
            point = cell.members[slot]
            value = <double>self.table[point, to] - self.table[point, home]
            if value <= least:
                least, best = value, point
        return best

    cdef int move(self, int64_t type_, int64_t point, int64_t to) noexcept nogil:
        """Move one point to cluster `to`. Returns a status."""
        cdef int64_t home = self.label[point], slot = self.slot[point]
        cdef Cell* source = &self.cells[type_ * self.k + home]
        cdef Cell* target = &self.cells[type_ * self.k + to]
        cdef int64_t leaves = target.leaves
        if self.reserve(target, target.size + 1) != OK:
            return NO_MEMORY
        source.size -= 1
        source.members[slot] = source.members[source.size]
        self.slot[source.members[slot]] = slot
        self.refresh(source, home, slot)
        if slot // LEAF_MEMBERS != source.size // LEAF_MEMBERS:
            self.refresh(source, home, source.size)
        self.label[point], self.slot[point], target.members[target.size] = to, target.size, point
        target.size += 1
        if target.leaves == leaves:
            self.refresh(target, to, target.size - 1)
        else:
            self.rebuild(target, to)
        self.total += <double>self.table[point, to] - self.table[point, home]
        return OK

    cdef void begin_paths(self, int64_t source) noexcept nogil:
        """Start a search from one cluster, or with -1 from those whose `length` the caller then sets."""
        cdef int64_t cluster
        self.scanned = 0
        for cluster in range(self.k):
            self.order[cluster], self.previous[cluster] = cluster, -1
            self.length[cluster] = 0 if cluster == source else INFINITY

    cdef int64_t scan(self, int64_t type_, bint inward) noexcept nogil:
        """One step of Dijkstra's search: the next nearest cluster, or -1. Inward paths end at the source."""
        cdef const Cell* cells = self.cells + type_ * self.k
        cdef const double* price = &self.price[type_, 0]
        cdef double* length = &self.length[0]
        cdef int64_t* order = &self.order[0]
        cdef int64_t position, cluster, nearest = -1, last = order[self.scanned - 1] if self.scanned else -1
        cdef double arc, least = INFINITY
        for position in range(self.scanned, self.k):
            cluster = order[position]
            arc = INFINITY
            if last >= 0 and inward and cells[cluster].size:
                arc = cells[cluster].tree[last] + (price[last] - price[cluster])
            elif last >= 0 and not inward and cells[last].size:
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

    cdef int augment(self, int64_t type_, int64_t end) noexcept nogil:
        """Move one point along each arc of the outward path to `end`, a scanned cluster."""
        cdef int64_t position, cluster, home
        for position in range(self.scanned):
            cluster = self.order[position]
            self.price[type_, cluster] += max(self.length[end] - self.length[cluster], 0.0)
        while self.previous[end] >= 0:
            home = self.previous[end]
            if self.move(type_, self.cheapest_member(&self.cells[type_ * self.k + home], home, end), end) != OK:
                return NO_MEMORY
            end = home
        return check(&self.run.control)

    cdef int shift(self, int64_t type_, int64_t source, int64_t end) noexcept nogil:
        """Take one point from `source` and give one to `end`, by the cheapest path. There must be a path."""
        cdef int64_t found = source
        self.begin_paths(source)
        while found >= 0 and found != end:
            found = self.scan(type_, False)
        return self.augment(type_, end)
