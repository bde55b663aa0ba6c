"""Clear the candidates whose balls hold too little unrouted weight, by exact distances.

A node's *residual* is the weight of its points that the flow left unrouted. With coordinates, a walk down the
candidates' tree decides each residual for a whole box of candidates where it can. What is left at the end is measured,
against a strip of candidates at a time.
"""

from libc.stdint cimport uint32_t
from libc.stdlib cimport free, realloc

from fairk._core.audits.candidates cimport CLEARED, common_node, drop_cleared, take_left_part
from fairk._core.audits.radii cimport Radius, Span, lanes_between, lanes_within, set_radius, span_of
from fairk._core.geometry.distances cimport STRIP, load_strip
from fairk._core.geometry.metrics cimport Space, has_coordinates, is_sparse
from fairk._core.geometry.rows cimport Box, Rows, enclose, entry, load_row
from fairk._core.geometry.sparse cimport Compressed, value_at
from fairk._core.geometry.tree cimport LEAF, Node, Tree, box_of
from fairk._core.runtime.arena cimport Arena, release, take
from fairk._core.runtime.control cimport NO_MEMORY, OK, parallel
from fairk._core.settings cimport BOXES_PER_BALL, FEWEST_BALLS

cdef struct CountJob:
    const Residuals* residuals
    Radius radius
    int64_t fewest  # a box of no more candidates is left as it is, and so is any leaf; -1 to measure them all
    Candidates listed
    int64_t tasks
    double* scratch  # for each worker, LEAF candidates in strips, and two more rows

cdef struct Residual:
    int64_t node
    Weight amount

cdef struct Sieve:  # the residuals, sorted for one box of candidates
    Box box
    double size  # the box's. Nodes that are larger are divided
    Weight sure  # the weight that is in all the box's balls
    Weight undecided  # that of `items`, which may be in some
    Residual* items  # from malloc
    int64_t count
    int64_t room
    bint failed

cdef struct Batch:  # candidates that are being measured
    double* strips
    int64_t count
    double* point
    int64_t[LEAF] totals

cdef struct Parts:  # of a node: its two children, or its points
    int64_t first
    const Weight* most  # what each can bear
    bint are_points


cdef inline int64_t top_of(Weight weight) noexcept nogil:
    """A weight's upper 64 bits, rounded up, in which totals for single candidates are added."""
    return <int64_t>((weight - 1) >> 64) + 1


cdef inline Parts parts_of(const Residuals* residuals, int64_t node) noexcept nogil:
    cdef const Node* here = &residuals.index.points.nodes[node]
    cdef int division = WHOLE if residuals.divisions == NULL else residuals.divisions[node]
    if division == TO_POINTS:
        return Parts(first=here.start, most=residuals.of_point, are_points=True)
    if division == TO_CHILDREN:
        return Parts(first=here.left, most=residuals.of_node, are_points=False)
    if here.left:
        return Parts(first=here.left, most=residuals.index.node_weights, are_points=False)
    return Parts(first=here.start, most=residuals.index.weights, are_points=True)


cdef void spread_residuals(const Residuals* residuals, int64_t node, Weight amount, Weight* amounts) noexcept nogil:
    """Share out a node's residual to its points, in `amounts`, which is by position and starts as zeros."""
    cdef Parts parts = parts_of(residuals, node)
    cdef int64_t part = parts.first
    cdef Weight share
    while amount:
        share = min(amount, parts.most[part])
        if parts.are_points:
            amounts[part] = share
        else:
            spread_residuals(residuals, part, share, amounts)
        amount, part = amount - share, part + 1


# With coordinates

cdef inline void keep(Sieve* sieve, Residual residual) noexcept nogil:
    cdef Residual* items
    if sieve.count == sieve.room:
        items = <Residual*>realloc(sieve.items, 2 * (sieve.room + LEAF) * sizeof(Residual))
        if items == NULL:
            sieve.failed = True
            return
        sieve.items, sieve.room = items, 2 * (sieve.room + LEAF)
    sieve.items[sieve.count] = residual
    sieve.count += 1
    sieve.undecided += residual.amount


cdef void sift(const CountJob* job, Sieve* sieve, Residual residual) noexcept nogil:
    """Drop a residual in none of the box's balls, count one in all, and else keep it or sift its parts."""
    cdef const Index* index = job.residuals.index
    cdef const Tree* tree = &index.points
    cdef Span span = span_of(index.space.metric, tree.rows.width, box_of(tree, residual.node), sieve.box)
    if span.near > job.radius.above or not residual.amount:
        return
    if span.far <= job.radius.below:
        sieve.sure += residual.amount
        return
    cdef Parts parts = parts_of(job.residuals, residual.node)
    if parts.are_points or tree.nodes[residual.node].size < sieve.size:
        keep(sieve, residual)
        return
    cdef Weight share = min(residual.amount, parts.most[parts.first])
    sift(job, sieve, Residual(node=parts.first, amount=share))
    sift(job, sieve, Residual(node=parts.first + 1, amount=residual.amount - share))


cdef inline void measure_point(const CountJob* job, Batch* batch, Weight amount) noexcept nogil:
    cdef const Space* space = &job.residuals.index.space
    cdef double[STRIP] raw
    cdef int64_t strip
    cdef uint32_t near
    for strip in range((batch.count + STRIP - 1) // STRIP):
        near = lanes_within(space, batch.strips + strip * STRIP * space.points.width, batch.point, &job.radius,
                            lanes_between(0, batch.count - strip * STRIP), raw)
        job.radius.tiles.add(near, top_of(amount), batch.totals + strip * STRIP)


cdef void measure_residual(const CountJob* job, Batch* batch, Residual residual) noexcept nogil:
    """Add each point's part of a residual to the totals of the candidates whose balls hold it."""
    cdef const Index* index = job.residuals.index
    cdef Parts parts = parts_of(job.residuals, residual.node)
    cdef int64_t part = parts.first
    cdef Weight share
    cdef const Node* here = &index.points.nodes[residual.node]
    cdef bint are_copies = not here.left and here.stop - here.start > LEAF  # so the first may stand for all
    while residual.amount:
        share = residual.amount if are_copies else min(residual.amount, parts.most[part])
        if not parts.are_points:
            measure_residual(job, batch, Residual(node=part, amount=share))
        elif share:
            load_row(&index.points.rows, index.points.order[part], batch.point)
            measure_point(job, batch, share)
        residual.amount, part = residual.amount - share, part + 1


cdef void measure(const CountJob* job, const Sieve* sieve, Candidates listed, const int64_t* rows,
                  double* scratch) noexcept nogil:
    """Clear up to LEAF candidates, which are in these rows, one by one."""
    cdef const Rows* candidates = &job.residuals.index.candidates.rows
    cdef Batch batch
    cdef int64_t j
    batch.strips, batch.count, batch.point = scratch, listed.count, scratch + LEAF * candidates.width
    for j in range(LEAF):
        batch.totals[j] = top_of(sieve.sure)
    for j in range((listed.count + STRIP - 1) // STRIP):
        load_strip(candidates, rows + j * STRIP, min(STRIP, listed.count - j * STRIP),
                   scratch + j * STRIP * candidates.width)
    for j in range(sieve.count):
        measure_residual(job, &batch, sieve.items[j])
    for j in range(listed.count):
        if batch.totals[j] < top_of(job.residuals.needed):
            listed.positions[j] = CLEARED


cdef int clear_box(const CountJob* job, int64_t node, Candidates listed, const Sieve* outer,
                   double* scratch) noexcept nogil:
    """Clear some candidates under a node, given the sieve of a box that holds them."""
    cdef const Index* index = job.residuals.index
    cdef const Tree* tree = &index.candidates
    node = common_node(tree, node, listed)
    cdef Box box = box_of(tree, node)
    cdef bint is_batch = not tree.nodes[node].left or listed.count <= STRIP
    cdef int64_t[LEAF] rows
    cdef int64_t j
    if is_batch:
        for j in range(listed.count):
            rows[j] = tree.order[listed.positions[j]]
        box = enclose(&tree.rows, rows, listed.count, scratch + LEAF * tree.rows.width)
    cdef Sieve sieve = Sieve(box=box, size=span_of(index.space.metric, tree.rows.width, box, box).far, sure=outer.sure,
                             undecided=0, items=NULL, count=0, room=0, failed=False)
    for j in range(outer.count):
        sift(job, &sieve, outer.items[j])
    cdef int status = NO_MEMORY if sieve.failed else OK
    cdef bint is_in_doubt = status == OK and sieve.sure < job.residuals.needed and listed.count > job.fewest
    cdef Candidates first
    if sieve.sure + sieve.undecided < job.residuals.needed:
        for j in range(listed.count):
            listed.positions[j] = CLEARED
    elif is_in_doubt and not is_batch:
        first = take_left_part(tree, node, &listed)
        status = clear_box(job, node, first, &sieve, scratch) or clear_box(job, node, listed, &sieve, scratch)
    elif is_in_doubt and job.fewest < 0:
        measure(job, &sieve, listed, rows, scratch)
    free(sieve.items)
    return status


# From a matrix, where positions are rows and columns

cdef void clear_dense_columns(const CountJob* job, Candidates listed) noexcept nogil:
    """Clear up to LEAF candidates."""
    cdef Rows matrix = job.residuals.index.space.points
    cdef int64_t[LEAF] totals
    cdef int64_t j, row, amount
    cdef double radius = job.radius.distance
    for j in range(listed.count):
        totals[j] = 0
    for row in range(matrix.count):
        amount = top_of(job.residuals.of_point[row])
        for j in range(listed.count if amount else 0):
            totals[j] += amount & -<int64_t>(entry(&matrix, row, listed.positions[j]) <= radius)
    for j in range(listed.count):
        if totals[j] < top_of(job.residuals.needed):
            listed.positions[j] = CLEARED


cdef void clear_sparse_columns(const CountJob* job, Candidates listed) noexcept nogil:
    cdef Compressed matrix = job.residuals.index.space.sparse.by_column
    cdef const Weight* amounts = job.residuals.of_point
    cdef int64_t j, stored
    cdef Weight total
    for j in range(listed.count):
        total = 0
        for stored in range(matrix.starts[listed.positions[j]], matrix.starts[listed.positions[j] + 1]):
            total += amounts[matrix.indices[stored]] & -<int64_t>(value_at(&matrix, stored) <= job.radius.distance)
        if total < job.residuals.needed:
            listed.positions[j] = CLEARED


cdef int count_task(void* context, int64_t item, int worker) noexcept nogil:
    cdef const CountJob* job = <CountJob*>context
    cdef const Index* index = job.residuals.index
    cdef int64_t start = item * job.listed.count // job.tasks, stop = (item + 1) * job.listed.count // job.tasks
    cdef Candidates listed = Candidates(positions=job.listed.positions + start, count=stop - start)
    cdef Residual root = Residual(node=0, amount=job.residuals.of_node[0])
    cdef Sieve everything
    if has_coordinates(index.space.metric):
        everything.sure, everything.items, everything.count = 0, &root, 1
        return clear_box(job, 0, listed, &everything, job.scratch + worker * (LEAF + 2) * index.points.rows.width)
    if is_sparse(&index.space):
        clear_sparse_columns(job, listed)
    else:
        clear_dense_columns(job, listed)
    return OK


cdef int run_count(const Residuals* residuals, double radius, int64_t fewest, int64_t tasks, Candidates* listed,
                   Control* control) noexcept nogil:
    cdef const Index* index = residuals.index
    cdef Arena arena = Arena(newest=NULL, failed=False)
    cdef CountJob job
    job.residuals, job.listed, job.fewest, job.tasks = residuals, listed[0], fewest, tasks
    job.scratch = <double*>take(&arena, control.workers * (LEAF + 2) * index.points.rows.width, sizeof(double))
    set_radius(&job.radius, &index.space, radius)
    cdef int status = NO_MEMORY
    if not arena.failed:
        status = parallel(control, count_task, &job, tasks, 0.1 * listed.count * index.points.rows.count)
    drop_cleared(listed)
    release(&arena)
    return status


cdef int clear_by_boxes(const Residuals* residuals, double radius, Candidates* listed, Control* control) noexcept nogil:
    """Drop from a list some of the candidates that have too little unrouted weight within a radius: those that a
    limited number of boxes can tell of. A weight that would fill many balls takes more boxes. It needs coordinates."""
    cdef double balls = max(<double>residuals.of_node[0] / <double>residuals.needed, FEWEST_BALLS)
    cdef double boxes = BOXES_PER_BALL * balls / residuals.index.points.rows.width
    return run_count(residuals, radius, <int64_t>(listed.count / boxes), min(control.workers, listed.count), listed,
                     control)


cdef int clear_exactly(const Residuals* residuals, double radius, Candidates* listed, Control* control) noexcept nogil:
    """Drop from a list every candidate that has too little unrouted weight within a radius."""
    return run_count(residuals, radius, -1, (listed.count + LEAF - 1) // LEAF, listed, control)
