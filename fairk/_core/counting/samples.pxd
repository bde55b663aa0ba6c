# Growing random samples of the points, on which most candidates are ruled out, and the bound on the risk of that.
#
# A search's answer rests on a *witness*: a candidate y and a large set S, which depend on the input alone. Whenever
# the search asks about y in a window that holds the witness's radius, all of S counts, because reaches and incumbents
# are never tighter than the true answer's. So the answer can differ from the exact one only if a sample says of some
# superset of S that it is not large, and then it says so of S too. Passing over any other candidate changes nothing.
#
# 1. A sample is s independent draws, each point with a chance in proportion to its weight. As S holds at least the
#    share p = quota / total, the number X of draws in S is at least Binomial(s, p).
# 2. For c < s p, Chernoff's bound is P(X <= c) <= exp(-s KL(c / s, p)), with
#    KL(a, p) = a log(a / p) + (1 - a) log((1 - a) / (1 - p)).
# 3. A sample rules a set out only if it holds at most c draws, for the largest c whose bound is at most a given d.
#    Boxes and float32 keys count too many draws, if anything. So one sample passes over one witness with a chance of
#    at most d, however many candidates and radii it is asked about.
# 4. A search with w witnesses (1, or one for each centre that it opens) takes at most MOST_SAMPLES samples, and
#    errs with a chance of at most w MOST_SAMPLES d. That the samples share their first draws does not matter to a sum.
# 5. The j-th set of samples that one call draws is given risk / (j (j + 1)) of this, and those add up to under `risk`.
#    Each set is drawn afresh, so the bound holds for it even if its S depends on the sets before.
#
# Two searches need one more step, since what they ask about depends on what has gone before.
#
# 6. Greedy Capture draws once for all its openings, so its later reaches could depend on the samples. Take as witnesses
#    those of the exact run, S_1, S_2, ..., which depend on the input alone and are at most w. Suppose that no sample
#    rules out any of them. If the first t - 1 openings are the exact run's, so are the reaches, and S_t is the witness
#    of the smallest violation. It is not ruled out, so opening t is the exact run's too. By induction all are. The
#    last search, which finds no violation, cannot err: whatever is reported has been counted on all the points.
# 7. The shortfall counts, for many candidates at once, the points U that one flow leaves unrouted, and earlier samples
#    have decided which flow that is. So each flow gets a set of samples of its own, drawn once U and the weight that is
#    needed are fixed. Let y be the exact answer's candidate, which depends on the input alone, and S the points of U in
#    its ball. In a window that holds the answer's radius, S weighs at least what y's own flow leaves unrouted, and so
#    at least what is needed. Given all earlier draws S is fixed, so steps 1 to 4 hold with w = 1, and step 5 adds up.
#
# Expanding approvals lowers the weights after the samples are drawn. A set that is large by what is left was large when
# they were drawn, so steps 1 and 6 hold there too.
#
# The discrepancy's witness holds some number l of quotas, which depends on the input alone. It is never asked to hold
# more, so steps 1 to 4 hold with l p in place of p.
from libc.stdint cimport int64_t

from fairk._core.counting.counter cimport Counter
from fairk._core.counting.index cimport Index
from fairk._core.counting.reaches cimport Reaches
from fairk._core.geometry.tree cimport Tree
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.control cimport Control
from fairk._core.runtime.weight cimport Weight
from fairk._core.settings cimport BOX_SAMPLE

cdef struct Sample:  # a small instance with the same candidates, whose weights are how often each point was drawn
    Index index
    Reaches reaches  # whose quota is c + 1 draws
    Counter* counters  # for each worker
    int64_t* sources  # for each of its positions, the position among all the points
    int64_t draws

cdef struct Samples:
    const Reaches* reaches  # of all the points
    const Tree* sites
    Sample* items  # from the smallest up
    int count  # 0 if nothing is sampled
    double exponent  # -log d
    Weight* ends  # the running sums of the points' weights
    Weight* times  # by position, how many of the draws so far fell on it
    int64_t drawn

cdef bint can_sample(const Reaches* reaches, int64_t sites, const Control* control) noexcept nogil
cdef int plan_samples(Samples* samples, const Reaches* reaches, const Tree* sites, double witnesses, Arena* arena,
                      Control* control) noexcept nogil
cdef int draw_sample(Samples* samples, int j, Arena* arena, Control* control) noexcept nogil
cdef int draw_samples(Samples* samples, const Reaches* reaches, const Tree* sites, double witnesses, Arena* arena,
                      Control* control) noexcept nogil
cdef int gather(Sample* sample, const Index* whole, const Tree* sites, const Weight* amounts, Weight quota,
                Arena* arena, Control* control) noexcept nogil
cdef Weight sampled_weight_for(const Samples* samples, int sample, int64_t quotas) noexcept nogil
cdef void copy_reaches(Sample* sample, const Reaches* reaches) noexcept nogil
cdef void follow_reaches(Samples* samples) noexcept nogil
cdef double sampling_effort(const Samples* samples, int worker) noexcept nogil


cdef inline Counter* counter_at(const Samples* samples, Counter* whole, int level, int worker) noexcept nogil:
    """The worker's counter at a *level*. The levels are the samples, and then all the points, where it is `whole`."""
    return &samples.items[level].counters[worker] if level < samples.count else whole


cdef inline Counter* counter_for_boxes(const Samples* samples, Counter* counters, int worker) noexcept nogil:
    """The worker's counter to ask about boxes of candidates. It is a sample's if there is one: one test stands for
    many candidates, so it can afford a larger sample than theirs, but not all the points."""
    return counter_at(samples, &counters[worker], min(BOX_SAMPLE, max(samples.count - 1, 0)), worker)
