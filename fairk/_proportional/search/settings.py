"""The constants of the search for fair centres."""

from fairk._objectives.settings import Size

# Proof tolerances: `optimal` and `proved` rest on these.

COST_SCALE = 10**6  # HiGHS stops at an absolute gap of 1e-6, which this makes a relative 1e-12
MEAN_SCALE = 1000  # of a limit on a group's mean, which HiGHS meets to an absolute 1e-6
RESOLVED = 10**8  # a solve is trusted to tell apart totals that differ by one part in this
SURELY_DESERVED = 1 + 5e-13  # half the allowance in "large", so that no rounding overstates a set's due
WHOLE_WEIGHTS = 1e9  # up to this total, whole weights enter the program as they are

# The exact search

EXACT_PAIRS = 20_000  # of a point and a candidate, that `exact=True` takes
EXACT_CANDIDATES = 200
REDUCIBLE_PAIRS = 10**7  # that it takes of a sum, whose reduced costs rule out most of them
REDUCED_PAIRS, REDUCED_TABLE = 50_000, 2 * 10**6  # that may then be left; and points × the candidates left
EXACT_NODES = 200_000  # for each solve
RESCUE_NODES = 500  # the same without `exact`, for a small instance on which the heuristic found nothing
MOST_TIES = 200  # solutions that tie in their largest costs, and are compared one by one

# Separation

NOT_LARGE = 1 - 1e-6  # the quotas that a cut lets go unserved
SAMPLE_ERROR = 0.08  # by how much a sample may understate a set's lack, times the root of its quotas
SWEEP_ERROR = 0.001  # and for each quota of a set that deserves several centres
MOST_ERROR = 0.8
OUTSIDE_SHARE = 0.05  # of the weight outside a set: neither that error nor its cut's margin is more
TIED = 1e-12  # distances this close, relatively, are a tie
COALITION_SAMPLE = Size(4000, 100)  # the points among which violations are sought
FLOW_SAMPLE = Size(2000, 15)  # the same with the shortfall, whose flows cost more
FLOW_PAIRS = 2**24  # those × centres at most, since each pair is stored
COALITION_SITES = Size(100, 4)  # the sites at which violations are sought in a round
SWEPT_SITES = Size(8, 0.25)  # the same for the shortfall
SWEEP_DEPTH = 3  # of those, the ones whose balls grow to hold everyone
LEAST_DEPTH = 64  # quotas: balls are always swept to this weight,
DEPTH_RATIO = 5  # and to this many times the centres that have moved, or the weight of a short set
KNOWN_WORK = Size(100, 3)  # the quotas in all the balls that are swept round known cuts
KNOWN_GROWTH = 1.4  # each such ball's weight, over its cut's
TIGHT = 0.4  # quotas to spare, under which a cut's neighbourhood is searched again
RADII_POPULATION = Size(20_000, 50)  # the points that fair radii are measured against
RADII_PAIRS = 5 * 10**8  # those × the points whose radii are measured
NEAR_RATIO = 0.95  # of the individual bound: from here on, a point gets a cut

# Moves

CUTS = Size(150, 3)  # that are kept
MOVE_SITES = Size(60, 3)  # about how many a move tries
CUT_SITES = 8  # and how many more for each broken cut
BACK_STEPS = Size(40, 1)  # of centres that lie anywhere, towards their means
SMALL_NEED = 2  # quotas, under which a cut's own site is among them
SHORTEST_STEP = 0.02  # of a centre towards a place, as a share of the way
FIRST_MARGIN, MARGIN = 0.1, 0.03  # quotas to spare in a cut of one: to end the first repair soon, and later
FIRST_RATE = 0.1  # of a quota's deficit, as a share of one centre's cost
MARGIN_RATE = Size(2, 0.03)  # the same for the most that is paid for a margin
RISES, RATE_GROWTH = 2, 2.5  # of a broken cut's rate in one move, and each one's factor
LEAST_RATE_GROWTH = 1.3  # in each move
RATE_DECAY = 0.02  # of that rate, at the start of an attempt
FAR_SHARE = 0.8  # of the radius: while k-center meets cuts, only distance past this costs anything
TIGHTENING_EFFORT = 1e7  # with which a free move then shortens the radius
TIGHTENING_PATIENCE = 20  # its steps in a row that may fail to

# The search

REPAIR_ROUNDS = 200  # moves and separations in one repair
QUIET_ROUNDS = 2  # separations in a row that must find nothing, to end a repair or an attempt
MOST_FAILURES = 3  # moves in a row that may leave a cut broken at the highest rate
FREE_MOVES = 12  # in an attempt, at most
SMALL_GAIN = 1e-3  # a move that saves less than this share of the cost is no reason for another
ATTEMPTS = 5  # at most
ATTEMPTS_EFFORT = 1500  # moves × centres × `Problem.pair_effort`, past which one starts only
LARGE_GAIN = 0.04  # if the last saved this share of the cost
CLOSE_ENOUGH = 8e-3  # a share over the cost without constraints that is not worth an attempt
REACHING_ROUNDS = 12  # of covering under the cuts, where they strand people
BISECTIONS = 10  # for "best"
