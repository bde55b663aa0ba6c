"""Draw the samples that samples.pxd describes. The rest of the engine works on a sample as it does on all the
points."""

from libc.math cimport ceil, log, log1p, sqrt

from fairk._core.counting.counter cimport bare_counters, complete_counters
from fairk._core.counting.index cimport WEIGHT_BITS, index_subset
from fairk._core.counting.reaches cimport allocate_reaches, summarise_reaches
from fairk._core.geometry.rows cimport Rows
from fairk._core.runtime.arena cimport take
from fairk._core.runtime.control cimport NO_MEMORY, OK, check
from fairk._core.runtime.random cimport Random, next_below, next_word
from fairk._core.runtime.weight cimport Weight
from fairk._core.settings cimport (
    BOUND_SLACK, FEW, FEWEST_DRAWS, FEWEST_SAMPLED_SITES, FIRST_SAMPLE, LARGEST_SAMPLE, MOST_SAMPLES, PLAINLY_LARGE,
    SAMPLE_GROWTH
)


cdef inline double share_of(const Reaches* reaches) noexcept nogil:
    """The proof's p, a hair low."""
    return min(<double>reaches.quota / reaches.index.node_weights[0], 1) * (1 - BOUND_SLACK)


cdef inline double exponent_for(const Control* control, double witnesses) noexcept nogil:
    """-log d, for the next set of samples that a call draws."""
    cdef double j = control.sample_sets + 1
    return (log(j * (j + 1) * witnesses * MOST_SAMPLES) - log(control.risk)) * (1 + BOUND_SLACK)


cdef inline double first_size(const Reaches* reaches, double exponent) noexcept nogil:
    """Somewhat more draws than the fewest at which even a count of 0 rules a set out."""
    return max(ceil(FIRST_SAMPLE * exponent / share_of(reaches)), FEWEST_DRAWS)


cdef bint can_sample(const Reaches* reaches, int64_t sites, const Control* control) noexcept nogil:
    """Whether the caller allows a risk, and samples are likely to save time on this many sites."""
    cdef const Rows* points = &reaches.index.points.rows
    return (control.risk > 0 and points.width > FEW and sites >= FEWEST_SAMPLED_SITES
            and first_size(reaches, exponent_for(control, 1)) <= LARGEST_SAMPLE * points.count)


cdef int64_t fewest_for_large(int64_t draws, double share, double exponent) noexcept nogil:
    """The proof's c + 1: a set with fewer of the draws is ruled out. It bisects, as KL falls towards the share."""
    cdef int64_t middle, low = 0, high = <int64_t>(draws * share)
    cdef double seen, divergence
    while low < high:
        middle = (low + high) // 2
        seen = <double>middle / draws
        divergence = (1 - seen) * (log1p(-seen) - log1p(-share)) + (seen * log(seen / share) if middle else 0)
        if draws * divergence >= exponent:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Weight weight_below(Random* random, Weight stop) noexcept nogil:
    """Each whole number under `stop` with the same chance."""
    cdef Weight drawn = stop
    while drawn >= stop:
        drawn = <Weight>next_below(random, (stop >> 64) + 1) << 64
        drawn += next_word(random)
    return drawn


cdef void draw(Random* random, const Weight* ends, int64_t n, int64_t draws, Weight* times) noexcept nogil:
    """Add draws to `times`, which counts them by position. `ends` are the running sums of the weights."""
    cdef int64_t _draw, first, span
    cdef Weight target
    for _draw in range(draws):
        target, first, span = weight_below(random, ends[n - 1]), 0, n
        while span > 1:  # bisection without branches, for the first end that is over the target
            first += (ends[first + span // 2 - 1] <= target) * (span // 2)
            span -= span // 2
        times[first] += 1


cdef int gather(Sample* sample, const Index* whole, const Tree* sites, const Weight* amounts, Weight quota,
                Arena* arena, Control* control) noexcept nogil:
    """Make an instance of the points that have a positive amount, by position. Its weights are those amounts, and its
    quota the given one, all scaled by a power of two. Its counters are bare, and the caller fills in its reaches."""
    cdef int64_t position, count = 0, n = whole.points.rows.count
    cdef Weight total = 0, scale = 1
    for position in range(n):
        count, total = count + (amounts[position] > 0), total + amounts[position]
    while total * scale < <Weight>1 << (WEIGHT_BITS - 1):
        scale *= 2
    sample.sources = <int64_t*>take(arena, count + 1, sizeof(int64_t))
    if arena.failed:
        return NO_MEMORY
    count = 0
    for position in range(n):
        sample.sources[count] = position
        count += amounts[position] > 0
    cdef int status = index_subset(&sample.index, whole, sample.sources, count, amounts, scale, sites, arena)
    if status:
        return status
    allocate_reaches(&sample.reaches, &sample.index, 1, arena)
    sample.reaches.quota = quota * scale
    sample.counters = bare_counters(&sample.reaches, sites, control.workers, arena)
    return NO_MEMORY if arena.failed else OK


cdef void copy_reaches(Sample* sample, const Reaches* reaches) noexcept nogil:
    cdef int64_t position
    for position in range(sample.index.points.rows.count):
        sample.reaches.reach[position] = reaches.reach[sample.sources[position]]
    summarise_reaches(&sample.reaches)


cdef int plan_samples(Samples* samples, const Reaches* reaches, const Tree* sites, double witnesses, Arena* arena,
                      Control* control) noexcept nogil:
    """Choose the sizes of samples for questions about the rows of `sites`. There are none unless `can_sample`.

    They rule out sets under the quota that `reaches` has now.
    """
    samples[0] = Samples(reaches=reaches, sites=sites, items=NULL, count=0, exponent=0, ends=NULL, times=NULL, drawn=0)
    if not can_sample(reaches, sites.rows.count, control):
        return OK
    cdef int64_t position, n = reaches.index.points.rows.count
    cdef Weight total = 0
    samples.exponent = exponent_for(control, witnesses)
    samples.ends, samples.times = <Weight*>take(arena, n, sizeof(Weight)), <Weight*>take(arena, n, sizeof(Weight))
    samples.items = <Sample*>take(arena, MOST_SAMPLES, sizeof(Sample))
    if arena.failed:
        return NO_MEMORY
    for position in range(n):
        total += reaches.index.weights[position]
        samples.ends[position] = total
    cdef int64_t draws = <int64_t>first_size(reaches, samples.exponent)
    while samples.count < MOST_SAMPLES and draws <= LARGEST_SAMPLE * n:
        samples.items[samples.count].draws = draws
        samples.count, draws = samples.count + 1, SAMPLE_GROWTH * draws
    control.sample_sets += samples.count > 0
    return OK


cdef int draw_sample(Samples* samples, int j, Arena* arena, Control* control) noexcept nogil:
    """Draw a planned sample, larger than any so far. The arena owns it. Call `copy_reaches` before it is used."""
    cdef const Index* whole = samples.reaches.index
    cdef Sample* sample = &samples.items[j]
    cdef double share = share_of(samples.reaches)
    cdef int worker
    draw(&control.random, samples.ends, whole.points.rows.count, sample.draws - samples.drawn, samples.times)
    samples.drawn = sample.draws
    cdef int status = check(control) or gather(sample, whole, samples.sites, samples.times,
                                               fewest_for_large(sample.draws, share, samples.exponent), arena, control)
    if status:
        return status
    for worker in range(control.workers):
        sample.counters[worker].is_sampled = True
        sample.counters[worker].plainly_large = <Weight>(sample.index.node_weights[0]
                                                         * min(share + PLAINLY_LARGE * sqrt(share / sample.draws), 1))
    return OK


cdef int draw_samples(Samples* samples, const Reaches* reaches, const Tree* sites, double witnesses, Arena* arena,
                      Control* control) noexcept nogil:
    """Plan samples and draw them all. The arena owns them. Call `follow_reaches` before they are used."""
    cdef int j, status = plan_samples(samples, reaches, sites, witnesses, arena, control)
    for j in range(samples.count):
        status = status or draw_sample(samples, j, arena, control)
        if status == OK:
            complete_counters(samples.items[j].counters, control.workers, arena)
    return status or (NO_MEMORY if arena.failed else OK)


cdef Weight sampled_weight_for(const Samples* samples, int sample, int64_t quotas) noexcept nogil:
    """The weight in a sample under which a set is ruled out of holding this many quotas, from 1 to k."""
    cdef const Sample* item = &samples.items[sample]
    return (fewest_for_large(item.draws, quotas * share_of(samples.reaches), samples.exponent)
            * (item.index.node_weights[0] // item.draws))


cdef void follow_reaches(Samples* samples) noexcept nogil:
    """Give the sampled points the reaches that they have now."""
    cdef int j
    for j in range(samples.count):
        copy_reaches(&samples.items[j], samples.reaches)


cdef double sampling_effort(const Samples* samples, int worker) noexcept nogil:
    """A worker's effort on all the samples."""
    cdef double effort = 0
    cdef int j
    for j in range(samples.count):
        effort += samples.items[j].counters[worker].effort
    return effort
