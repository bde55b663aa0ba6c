"""The constants of the search for fair centres."""

from fairk._objectives.settings import Size

# Proof tolerances: `optimal` and `proved` rest on these.

COST_SCALE = 10**6  # HiGHS stops at an absolute gap of 1e-6, which this makes a relative 1e-12
RESOLVED = 10**8  # a solve is trusted to tell apart totals that differ by one part in this
SURELY_DESERVED = 1 + 5e-13  # half the allowance in "large", so that no rounding overstates a set's due
WHOLE_WEIGHTS = 1e9  # up to this total, whole weights enter the program as they are

# Work budgets

EXACT_PAIRS = 20_000  # of a point and a candidate, that `exact=True` takes
EXACT_CANDIDATES = 200
EXACT_NODES = 200_000  # for each solve
RESCUE_NODES = 500  # the same without `exact`, for a small instance on which the heuristic found nothing
EXACT_QUORUMS = 100  # the shortfall's rows that one failed audit adds
MOST_TIES = 200  # solutions that tie in their largest costs, and are compared one by one

ATTEMPTS_EFFORT = 2e9  # repair makes one attempt for each factor of four by which an audit is under this
ATTEMPTS = (2, 6)  # the fewest and the most
LOWERING_MOVES = 4000  # moves × centres that "best" may spend, since a move's time grows with k
FEWEST_LOWERING_MOVES = 30  # on top of those
LOWERING_ROUNDS = Size(16, 4)  # by the attempts
FIRST_MOVES, ROUND_MOVES = (10, 30), (11, 6)  # local and minimal: to meet the bounds, and in such a round
CHEAPENING_MOVES = 20  # minimal ones, after a thorough move
REACHING_ROUNDS = 50  # of annealing under the cuts, where they strand people
REACHING_PAIRS = 20_000_000  # reachable pairs × such rounds in a row that may find nothing
REACHING_PATIENCE = (2, 16)  # the fewest and the most of those rounds
REACHING_MOVES = 6  # local ones, to repair what a round finds
QUORUM_PATIENCE = 4  # multiplies the local moves: a quorum cut rules out little, and minimal moves are slow
MOST_FAILURES = 2  # moves that may miss their cuts before a start is given up
ACTIVE_CUTS = Size(100, 4)  # the cuts that a move must meet
REMEMBERED_CUTS = 3  # times as many are kept
CUT_MEMBERS = 128  # a longer cut is thinned to this many points
QUORUM_MEMBERS = Size(256, 12)  # the same for a quorum cut, by the centres that it deserves
PRICE_RAISES = 24
MEAN_STEPS = 40
SHAKES = 6  # of the means, in a thorough move
SHAKEN_CENTERS = 200  # shakes × centres at most: among many centres, one moved at random is of little use
SHAKE_STEPS = 8
ROUGH_SITES = Size(20, 1)  # of each kind, for swaps of means: a few will do, since steps find the exact place
SWAP_EFFORT, SWAP_PATIENCE = 2e7, 12  # for shaking centres on candidates
RELOCATIONS = 15  # in a thorough move under quorum cuts
RELOCATING_EFFORT = 2e8  # those × one round of the pool, at most
TIGHTENING, THOROUGH_TIGHTENING = (1e7, 20), (8e7, 100)  # the same for a move of k-center
SWAP_POOL = Size(300, 6)
QUORUM_POOL = Size(400, 8)  # the same under quorum cuts, which leave fewer sites of any use
MEMBER_SITES = Size(100, 2)  # candidates near the newest cuts' members, that join the pool
BISECTIONS = 24
RIVAL_MOVES = 3  # of a published local search, for each attempt

SEPARATION_SAMPLE = Size(60_000, 100)
SEPARATION_POINTS_PER_CENTER = 1500  # if that is fewer
SEPARATION_DRAWS = 12  # times that size, which are then thinned evenly in space
SEPARATION_POOL = Size(2000, 30)  # the sites at which violations are sought
SEPARATION_SITES = Size(400, 12)  # of those, in one round
FAR_POINTS = Size(64, 8)  # in one cut of individual fairness

FLOW_SAMPLE = Size(400, 20)  # the points among which short sets are sought
TABLE_PAIRS = 2_000_000  # the most entries in one table of points and centres, or of sites and cuts
RADII_SAMPLE = 20_000  # of those distances, from which the radii of one flow for all points are taken
ROUTING_STEPS = 40  # those radii
SWEPT_SITES = Size(40, 1)  # in one round
SWEEP_GROWTH = 0.03  # the share by which a ball's weight grows between two of its flows
POINTS_PER_TRY, MOST_TRIES = 8000, 12  # a round that finds nothing tries again once for so many points
NEW_QUORUMS = Size(20, 1)  # in one round

EXACT_RADII = 10_000  # with more points, radii are estimated, and found exactly only on demand
ROUGH_RADII_SAMPLE = 4000  # the points that an estimate is measured against
ROUGH_RADII_PAIRS = 100_000_000
REFINING_PAIRS = 1_000_000  # a round

# Calibrated on the benchmarks' kinds of data

NOT_LARGE = 1 - 1e-9  # the weight, in quotas, that a cut lets go unserved
CLOSE_ENOUGH = 5e-4  # a share of the cost that is not worth another audit
QUORUM_CLOSE_ENOUGH = 8e-3  # the same under quorum cuts, whose audit is slower; halved for each attempt
NOTICEABLE = 0.02  # while fairness adds more than this share to the cost, attempts count half
COSTLY_RESULT = 0.5  # past this share, Greedy Capture's centres are tried too
FIRST_PRICE = 2e-3  # of a cut, as a share of the cost
COSTLY_MOVE = 0.01  # a move of means that adds this share to the cost is worth trying again with swaps
FIRST_STEP, FINEST_STEP = 0.1, 2e-3  # the shares by which "best" tries to lower a factor
FIRST_MARGIN, WIDEST_MARGIN = 0.01, 0.06  # the shares by which moves tighten their cuts
STEP_SHRINKAGE, RESTART_STEP = 3, 5 * FINEST_STEP  # after a step fails, and after a restart gains
MARGIN_GROWTH, LEAST_MARGIN, MARGIN_SHRINKAGE = 1.5, 1e-4, 4  # after a move meets its cuts, or misses them
MEANS_RAISES, MEDOIDS_RAISES = (1, 5), (4, 3)  # the raises past any saving to try, and each one's factor
HIGH_PRICE, HIGH_PRICE_GROWTH = 10, 30  # past this many times the cost, a price rises by this factor
TIED = 1e-12  # distances this close, relatively, are a tie to separation
SUSPECT_RATIO, NEAR_RATIO = 0.95, 0.9  # of the individual bound: radii to refine, and points to put in a cut
JITTER = 0.8  # the least factor by which chance reorders those points
MEANS_MARGIN, MEDOIDS_MARGIN = 0.1, 0.5  # the shares of the margin that are worth a swap
QUORUM_MARGIN = 3  # the multiple of that by which quorum cuts are tightened
FEW_CANDIDATES = 100  # up to this many, every cut is soon known, and there is no margin
FEW_CENTERS, MANY_CENTERS = 20, 100  # with more centres, one more attempt is ever less likely to gain
STRIDES = (0.3, 0.05, 0)  # the share of the way to the means that a step takes, by steps without gain
STEP_SHARES = (1, 0.5, 0.2, 0.05)  # of the way to the means, at which swaps under quorum cuts get sites
LEAST_SLACK = 2e-4  # the share of a reach that a projection keeps in hand
FAR_SHARE = 0.8  # of the radius: while k-center meets cuts, only distance past this costs anything
LEAST_EXCESS = 0.05  # in quotas: penalties are scaled as if no cut were missed by less
SAMPLE_NOISE = 0.005  # in quotas: a smaller excess may be the error of separation's sample
FLOW_TOLERANCE = 0.2  # in quotas: by how much a flow on the small sample may understate a set's lack
RADIUS_TOLERANCE = 1.1  # and by what factor its radius
ROUGH_RADII_ERROR = 0.03
