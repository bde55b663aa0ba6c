"""The constants of the unconstrained searches. None can make a result invalid, only slow or costly."""

from typing import NamedTuple


class Size(NamedTuple):
    """A count that grows with the number of centres."""

    base: int
    per_center: float

    def at(self, k: int) -> int:
        return self.base + int(self.per_center * k)


# Floating point

TIE = 1e-9  # costs that differ by a smaller share are tied, since their rounding depends on the units
TIE_BREAKING = 1e-6  # what everyone's mean counts for in a swap search, beside the worst group's
BOUND_ROUNDING = 1e-7  # of a bound's sums. Arcs are good to 1e-8, and a sum of 1e8 terms to about as much
SWAMPING = 1e6  # a term this many times another hides it from a search that adds them up
SAFE_LENGTHS = (1e-60, 1e60)  # outside these, distances are rescaled before they are squared and summed
LARGEST_COST = 1e280  # sums of such costs, and penalties far above them, stay finite
WIDEST_WEIGHTS = 1e8  # the largest ratio of weights that the cost of an unreached point makes up for
LEAST_SHARE = 1e-30  # of the cost or the heaviest weight: less counts as this in the relaxation's steps
CLIP_HEADROOM = 100  # `rescaling` clips costs at this multiple of the sum of those that it is to lower

# Work budgets. Effort is in the unit of `Problem.pair_effort`, about a nanosecond.

STARTS = 6
PART_COORDINATES = 1 << 18  # of the candidates, that are held in float64 at once
PAIR_EFFORT, FEATURE_EFFORT = 0.4, 0.03  # of a swap search, for a point and a site; and more for each feature
MATRIX_PAIR_EFFORT = 1.5  # the same, for an entry of a dense matrix
STORED_PAIR_EFFORT = 2.5  # and of a sparse one
SITE_OVERHEAD = 100  # trying a site counts as this many more pairs
LONE_PAIR = 10  # a pair that is measured by itself, not in a strip, counts as this many
SAMPLING_PAYS = 1.5  # a sample is drawn only from this many times its size
SPREAD_DRAWS = 12  # times a spread sample's size, which are then thinned evenly in space
EXACT_TERMS = 1000  # of a wide sum, the largest terms that the heuristics' ranks add exactly

LLOYD_STEPS = 300
LLOYD_STEP_WORK = 10**9  # points × centres × features, past which k-means explores on fewer points
MEANS_SAMPLE = Size(8000, 200)
LEAST_MEANS_SAMPLE = Size(8000, 40)
WIDE_SEEDING_SAMPLE = Size(500, 20)  # that the starts are seeded on
WIDE_FEATURES = (
    64  # from this many, k-means uses that sample and halves its starts, and medoids start from it
)
SMALL_WORK = 2e6  # points × centres × features, under which k-means takes more starts
SMALL_STARTS = 12  # but no more than this many
FEW_MOVED = 6  # a trial that follows a failure may still move up to this many centres
CONVERGE_FULLY = 10_000  # up to this many points, the last run of Lloyd goes on until no point moves

SWAP_SAMPLE = Size(4000, 60)
SWAP_POOL = Size(400, 12)
POOL_EFFORT = 3e6  # a pool is larger than that if a round of it still takes no more than this
TABLE_SITES = Size(400, 20)  # in many dimensions, the candidates whose distances are measured once and kept
TABLE_ENTRIES = 1 << 24  # but no more distances than this, in float32
REGION_SITES = 8  # of each region, that join a pool
REFINING_MULTIPLE = 12  # of SWAP_SAMPLE, for the last descents of k-medoids
REFINING_ROUNDS = 4
RELAXING_EFFORT = 1e7  # for each start; a round of the relaxation counts as one of swaps
DESCENT_EFFORT = 2e9  # past this, a descent stops after its second round
REFINING_EFFORT = 2e8 / STARTS  # for each start, in a round of the last descents
MOST_ROUND_EFFORT = 1e9  # past this much a round, centres are re-centred instead of swapped
DESCENT_ROUNDS = 20  # of its sites, after which a descent stops

WORKING_SITES = Size(10, 4)  # that the relaxation keeps from round to round, and that may enter
ROUND_STEPS = 40
BOUND_ROUNDS = 30  # for `bound=True` and `exact=True`
BOUND_PAIRS = 10**9  # of a point and a candidate for each centre, that `bound=True` takes
GROUP_CELLS = 10**7  # groups × centres, that `WorstGroup` takes

ACTIVE_SET = Size(1000, 20)  # the points that k-center searches on
TIGHTENING_EFFORT = 4e7  # for each start
TIGHTENING_CENTERS = 20  # past this many, that effort grows in proportion
FAILURES_PER_HALVING = 8  # of RADIUS_STEP
TIGHTENING_STEP_EFFORT = 4e4  # what a step costs besides its swaps
TIGHTENING_SITES = 48  # tried in a step
TIGHTENING_PATIENCE = 25  # for each start

RECENTERING_PAIRS = 2_000_000  # points × candidates, up to which every candidate is tried for every cluster
SHORTLIST = 12  # candidates of each kind that are otherwise tried
SHORTLIST_POOL = 300  # the candidates that a shortlist is picked from
SHORTLIST_COLUMNS = 4096  # the same for a matrix
SHORTLIST_MEMBERS = 200  # the members that they are measured against

# Calibrated on the benchmarks' kinds of data

EXPLORING_TOLERANCE = 2e-4  # a step of Lloyd that saves less than this share of the cost ends a trial
FINAL_TOLERANCE = 1e-5  # the same for the centres that are returned
REFINING_TOLERANCE = 3e-3  # the same for a round of swaps
NORM_SQUARINGS = (2, 4, 6)  # `WorstGroup` first lowers p-norms of the means, for p = 2 to these powers
RELAXED_GAP = 1e-4  # the relaxation stops when its bound is within this share of the cost
BOUND_GAP = 1e-5  # the same for `bound=True` and `exact=True`
PRICE_STRIDE = 0.2  # the most that a price moves in a step, as a share of the most that it rises in a round
LEAST_EARNINGS = 0.05  # the share of the cost that the centres are taken to earn, so that no stride is 0
MIXING_RATE = (
    10  # a group's weight in the relaxation grows by this times the share by which its mean is too long
)
MIXING_STEP = 0.5  # but its logarithm by no more than this
ROUNDING_NOISE = (
    0.2  # the most that chance adds to a site's opening, when the most open are picked for a start
)
RADIUS_STEP = 0.03  # the share by which k-center first tries to shorten its radius
FAR_MULTIPLE = 1.5  # of the median distance: past this, k-means for medians takes a point to be an outlier
FAR_BIAS = 8  # k-center draws points in proportion to this power of their distance
