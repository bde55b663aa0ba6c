"""The *cells*, or sets of neighbouring candidates, that the shortfall's search still has to clear.

A cell is a node of the candidates' tree, or below its leaves a part of one. Candidates on which a centre stands are
*occupied*, and are no witnesses, so a cell that has no others is never listed.
"""

from libc.stdlib cimport free, malloc

from fairk._core.geometry.metrics cimport greatest_length, has_coordinates
from fairk._core.geometry.rows cimport Box, enclose, entry
from fairk._core.geometry.tree cimport LEAF, Node, Tree, box_of, distinct_rows
from fairk._core.runtime.control cimport NO_MEMORY, OK
from fairk._core.runtime.selection cimport Keyed, sort_keyed


cdef bint is_at(const Tree* tree, int64_t position, const double* site) noexcept nogil:
    cdef int64_t feature
    for feature in range(tree.rows.width):
        if entry(&tree.rows, tree.order[position], feature) != site[feature]:
            return False
    return True


cdef void occupy(const Tree* tree, int64_t node, const double* site, uint8_t* occupied) noexcept nogil:
    """Flag the candidates under a node that are at a site."""
    cdef const Node* here = &tree.nodes[node]
    cdef Box box = box_of(tree, node)
    cdef int64_t feature, position
    for feature in range(tree.rows.width):
        if not box.lower[feature] <= site[feature] <= box.upper[feature]:
            return
    if here.left:
        occupy(tree, here.left, site, occupied)
        occupy(tree, here.left + 1, site, occupied)
        return
    for position in range(here.start, here.stop):
        occupied[tree.order[position]] |= is_at(tree, position, site)


cdef void find_occupied(const Index* index, const Sites* centers, uint8_t* occupied) noexcept nogil:
    """Set the flag, by row, of each candidate on which a centre stands."""
    cdef int64_t center
    for center in range(centers.count):
        if has_coordinates(index.space.metric):
            occupy(&index.candidates, 0, centers.vectors + center * index.candidates.rows.width, occupied)
        else:
            occupied[centers.columns[center]] = True


cdef void append(const FlowBounds* bounds, const uint8_t* occupied, int64_t start, int64_t stop, int64_t node,
                 double size, CellList* cells) noexcept nogil:
    """Add a cell to a list that has room, unless all its candidates are occupied."""
    cdef const int64_t* rows = bounds.index.candidates.order
    cdef int64_t j, position, chosen = -1
    for j in range(start, stop):
        position = bounds.order[j]
        if not occupied[rows[position]] and (chosen < 0 or rows[position] < rows[chosen]):
            chosen = position
            if size > 0:
                break
    if chosen >= 0:
        cells.items[cells.count] = Cell(start=start, stop=stop, node=node, size=size, position=chosen, bound=-1)
        cells.count += 1


cdef void append_node(const FlowBounds* bounds, const uint8_t* occupied, int64_t node,
                      CellList* cells) noexcept nogil:
    cdef const Node* here = &bounds.index.candidates.nodes[node]
    append(bounds, occupied, here.start, here.stop, node, here.size, cells)


cdef void append_places(const FlowBounds* bounds, const uint8_t* occupied, int64_t node,
                        CellList* cells) noexcept nogil:
    """Add each distinct place under a node as a cell of its own, in the tree's order."""
    cdef const Tree* tree = &bounds.index.candidates
    cdef int64_t[LEAF] positions
    cdef int64_t j, left = tree.nodes[node].left
    if left:
        append_places(bounds, occupied, left, cells)
        append_places(bounds, occupied, left + 1, cells)
        return
    for j in range(distinct_rows(tree, node, positions)):
        append(bounds, occupied, positions[j], positions[j] + 1, -1, 0, cells)


cdef int all_cells(FlowBounds* bounds, const uint8_t* occupied, CellList* cells) noexcept nogil:
    """Start `order`, and a new list of all the candidates: as one box where boxes are used, and else one by one."""
    cdef int64_t position, m = bounds.index.candidates.rows.count
    cells[0] = CellList(items=<Cell*>malloc((1 if bounds.uses_boxes else m) * sizeof(Cell)), count=0)
    if cells.items == NULL:
        return NO_MEMORY
    for position in range(m):
        bounds.order[position] = position
    if bounds.uses_boxes:
        append_node(bounds, occupied, 0, cells)
    else:
        append_places(bounds, occupied, 0, cells)
    return OK


cdef int copy_cells(CellList cells, CellList* copy) noexcept nogil:
    """Make a new list of the same cells, with no bounds."""
    cdef int64_t j
    copy[0] = CellList(items=<Cell*>malloc(cells.count * sizeof(Cell)), count=cells.count)
    if copy.items == NULL:
        return NO_MEMORY
    for j in range(cells.count):
        copy.items[j] = cells.items[j]
        copy.items[j].bound = -1
    return OK


cdef bint is_single(CellList cells) noexcept nogil:
    """Whether every cell is one place."""
    cdef int64_t j
    for j in range(cells.count):
        if cells.items[j].size > 0:
            return False
    return True


cdef void drop_cleared(CellList* cells, Weight needed) noexcept nogil:
    """Remove the cells that have a bound under `needed`, and keep the others in order."""
    cdef int64_t j, kept = 0
    for j in range(cells.count):
        cells.items[kept] = cells.items[j]
        kept += not 0 <= cells.items[j].bound < needed
    cells.count = kept


cdef Box box_of_part(FlowBounds* bounds, int64_t start, int64_t stop) noexcept nogil:
    """The box round part of a leaf. It lies in the first workspace's `corners`."""
    cdef int64_t[LEAF] rows
    cdef int64_t j
    for j in range(stop - start):
        rows[j] = bounds.index.candidates.order[bounds.order[start + j]]
    return enclose(&bounds.index.candidates.rows, rows, stop - start, bounds.workspaces[0].corners)


cdef void append_part(FlowBounds* bounds, const uint8_t* occupied, int64_t start, int64_t stop,
                      CellList* cells) noexcept nogil:
    cdef Box box = box_of_part(bounds, start, stop)
    cdef double size = greatest_length(bounds.index.space.metric, bounds.index.candidates.rows.width, box, box)
    append(bounds, occupied, start, stop, -1, size, cells)


cdef void halve_part(FlowBounds* bounds, const uint8_t* occupied, Cell cell, CellList* cells) noexcept nogil:
    """Add the two halves of a leaf, or of part of one, along its widest feature. This reorders only the cell's own
    range of `order`, so every cell that contains it keeps its members."""
    cdef const Tree* tree = &bounds.index.candidates
    cdef Box box = box_of_part(bounds, cell.start, cell.stop)
    cdef Keyed[LEAF] members
    cdef int64_t j, position, feature, widest = 0, count = cell.stop - cell.start
    for feature in range(tree.rows.width):
        if box.upper[feature] - box.lower[feature] > box.upper[widest] - box.lower[widest]:
            widest = feature
    for j in range(count):
        position = bounds.order[cell.start + j]
        members[j] = Keyed(value=entry(&tree.rows, tree.order[position], widest), index=position)
    sort_keyed(members, count)
    for j in range(count):
        bounds.order[cell.start + j] = members[j].index
    append_part(bounds, occupied, cell.start, cell.start + count // 2, cells)
    append_part(bounds, occupied, cell.start + count // 2, cell.stop, cells)


cdef int split_wide(FlowBounds* bounds, const uint8_t* occupied, CellList* cells, double widest,
                    bint* is_split) noexcept nogil:
    """Replace a list by one in which each cell whose size is over `widest` is halved, and say whether any was."""
    cdef CellList parts = CellList(items=<Cell*>malloc((2 * cells.count + 1) * sizeof(Cell)), count=0)
    cdef Cell cell
    cdef int64_t j, left
    if parts.items == NULL:
        return NO_MEMORY
    is_split[0] = False
    for j in range(cells.count):
        cell = cells.items[j]
        if cell.size <= widest:
            parts.items[parts.count] = cell
            parts.count += 1
            continue
        is_split[0] = True
        left = bounds.index.candidates.nodes[cell.node].left if cell.node >= 0 else 0
        if left:
            append_node(bounds, occupied, left, &parts)
            append_node(bounds, occupied, left + 1, &parts)
        else:
            halve_part(bounds, occupied, cell, &parts)
    free(cells.items)
    cells[0] = parts
    return OK
