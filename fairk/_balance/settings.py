"""The constants of balance. No budget is a time, so results do not depend on the machine's load."""

import sys

from fairk._objectives.settings import Size

# Limits on a request. They are documented, and larger requests are refused.

MOST_LISTED_PAIRS = 10**10  # points × clusters, with loads alone
MOST_LISTED_CLUSTERS = 20_000
MOST_PAIRS = 300_000_000  # points × clusters, with bounds on groups, as are the next two
MOST_CELLS = 4000
MOST_PATH_WORK = 5 * 10**9  # points × clusters²: moving a point takes a shortest path over the clusters
MOST_PEOPLE = 1e100  # at one point
MOST_AUDIT_CELLS = 50_000_000  # clusters × (groups + 2), at about 40 bytes each
LARGEST_CLUSTER_NUMBER = 10_000  # or n, if more; larger labels are names, such as postcodes

# Tolerances on which verdicts and proofs rest. A tighter one could make a false claim.

COUNT_TOLERANCE = 1e-9  # a count this close to its bound meets it
LIGHT_TOLERANCE = 1e-8  # or this share of the mean weight, if that is less
PRODUCT_ROUNDING = 4e-16  # the relative error of share × size, which is more past millions of points
SUM_ROUNDING = 1e-15  # the relative error allowed for in each term of the lower bound
PRICE_ROUNDING = 1e-12  # likewise in each price of a proof of infeasibility
POOLED_TOLERANCE = 1e-4  # over the sum of all clusters' tolerances
BOUND_ROUNDING = 1e-9  # the most, as a share, by which rounding can put the lower bound over the cost
TIE = 1e-14  # distances this close, as a share, differ only by rounding

# The ranges of the number formats and of the solvers.

HUGE_COUNT = 1e15  # more than any count, and still finite when multiplied by 0
LONGEST = sys.float_info.max
LONGEST_IN_UNITS = 1e140  # so that sums of squares stay finite
LARGEST_ENTRY = 1e30  # of a table of regrets, well inside float32
COST_RANGE = 1e10  # solvers are unreliable on costs over this many of a program's units
ROWS_MET = 1e-7  # people; HiGHS meets rows to this

# Scaling, so that huge costs do not swamp small ones. Each is a ratio of two costs, unless it says otherwise.

HEADROOM = 1e4  # entries are lowered to this many times the cost of a known assignment
WIDEST_SPAN = 1e6  # an answer this far from its unit, or under its prices, is solved again
SWAMPING = 1e4  # a regret over this many times all smaller ones together is held while they are solved
HELD_PRICE = 3  # the length of a held regret, over the total length of the small ones
BASELINE_CAP = 100  # in tolerances, no point's least cost counts for more than this many typical ones
OFFSET_CAP = 1e3  # nor do all of them count for more than this many times the regret
BASELINE_ROOM = 10  # while regrets are held, a huge one is at least this many times any point's least cost
REMOTE = 10  # a point that pays over this many times what all typical points do is scored apart
UNREACHABLE = 1e3  # while centres are sought, an infinite distance is this many times the largest finite one
LEFT_OUT = 1e3  # with partial=True, a person who is not served costs this many of the dearest who could be

# When to stop: each is a share of the cost.

EXACT_GAP = 1e-9  # for the lower bound that is reported, and for integer programs
FINE_GAP = 1e-6  # for a fractional assignment that is rounded to an answer
STEP_GAP = 1e-4  # for one that is a step of a search
ROUGH_GAP = 1e-3  # for one that only breaks ties, or compares starts
CLOSE_COST = 5e-3  # a round of the local search that saves less is the last; a rounding this cheap is close
WIDE_GAP = 0.01  # one that is farther from it has its heavy points placed by an integer program
ROUGH_SAVING, FINE_SAVING = 2e-3, 1e-4  # a step that saves less is a descent's last; a swap is not kept
CLOSE_RADIUS, ROUGH_RADIUS = 1e-3, 1e-2  # for the largest distance: in an answer, in a step of a search

# Work budgets.

MEDIAN_SAMPLE = 1024  # values from which a typical one is taken
BLOCK_ENTRIES, FEWEST_IN_BLOCK = 2**20, 16  # distances worked on at once, and centres measured at once
MOST_RESCALINGS = 12
MOST_ROUNDS = 200  # linear programs in one relaxation
RESCALED_ROUNDS = 3  # that a shorter one may add, to repeat a program at a better scale
RADIUS_ROUNDS = 40  # in a relaxation that asks only for feasibility
STEP_ROUNDS = 2  # in one that is rounded for a step of a search
SAMPLE_ROUNDS = 4  # and on the sample that finds the first prices
SOLVER_ITERATIONS, ITERATIONS_PER_VARIABLE = 1000, 20  # together, what HiGHS may take on a linear program
FRESH_ROUNDS = 8  # rounds that aggregate afresh; later ones only split, which must end
MOST_NEWTON_STEPS = 60
ROUTES = 24, 96, 384  # into each cluster, and out of it, in the first, second and third round of a repair
SHARING_TYPES = 4  # where points are alike each type has its own routes, and this many share that count
PATIENCE = 100  # dead ends in a round, with no gain
# The rows and routes that a round may look at: to repair or descend; in trials for an answer; and in trials
# for a step of a search, if points are few.
REPAIR_EFFORT, FINAL_EFFORT, STEP_EFFORT = Size(10**8, 10**7), Size(10**7, 5 * 10**4), Size(0, 2000)
FINAL_EFFORT_PER_PAIR = 1000  # of a point and a cluster, if that comes to less
FILLING_ROOM = 0.05  # points a cluster, under which a start is made by knapsacks
FILLING_STEPS = 10**5  # the most that a weight may then be, in the step that all weights share
FILLING_TRADES, FILLING_SWING = 32, 4  # each way, in a knapsack; the heaviest points by which its sums stray
FILLING_ORDERS = 8  # in which the clusters are filled, until one succeeds
FILLING_MARGINS = 0.03, 0.2, 0.8  # shares of the way from the bounds on shares to the data's make-up
EXACT_TABLE = 600  # points × clusters, up to which an integer program seeks the optimum
EXACT_RADIUS_TABLE = 20_000  # points × clusters, up to which every radius is tried
# The routes in an integer program: for the optimum, for any way at all, and for any way within reach.
EXACT_ROUTES, PACKING_ROUTES, DECIDING_ROUTES = 120, 600, 5000
HEAVY, SETTLING_ROUTES = 0.25, 2000  # a heavy point's share of the mean load; the routes in its program
PATTERN_VARIABLES = 1000  # about, in the program over patterns of clusters
NODES = 500  # of any integer program
MOST_COMPARED = 2_000_000  # points × clusters, among which like points are sought for one
MOST_SIZE_TALLIES = 2**21  # sizes × groups, tried at once for one cluster
# Pairs of a point and a cell, for `Assigner.affordable`: in one step of every further start, in all swaps,
# and in all the search for a small core factor. Any step counts as LEAST_PAIRS more.
STARTS_PAIRS, SWAPS_PAIRS, CORE_PAIRS, LEAST_PAIRS = 2.4e6, 5e7, 3e8, 25_000
PROGRAM_PAIRS = 2e5  # in place of STARTS_PAIRS, where each step is a linear program
MOST_STARTS = 12
STARTS_PER_CENTER = 4  # the most, if that is more, where loads alone are bounded and whole points are few
MOST_STEPS = 40  # in one descent
UNCONSTRAINED_STARTS = 6  # for the first centres
PAIRS_PER_START = 100_000  # points × clusters, for each of those starts if the centres are means
SWAPS_PER_CLUSTER = 30  # in all
SWAPS_PER_CENTER = 2  # in one round
SWAP_PRICES = 0.2, 0.4, 0.6, 0.8  # quantiles of the gains at a new centre, each tried as its price
MOST_HELD_PAIRS = 10**7  # points × candidates, up to which re-centring tries them all, from one table
SAMPLED_MEMBERS, SHORTLISTED_SITES = 32, 16  # of a cluster, on which that many new centres are picked for it
WEISZFELD_STEPS = 3  # from a cluster's mean towards its geometric median, round which those are picked
FITTED_SITES = 64  # of the cheapest, the largest and the least demanding, that may take a centre's place
SPARE_ROOMS = 0, 0.01, 0.05, 0.25  # shares of the people, left in turn as room in the loads of a start
MOST_SUBSETS = 500  # of the candidates, tried in turn when no search reaches every point
CORE_ROUNDS, CORE_PATIENCE = 40, 8  # in all, and in a row with no gain
FEWEST_CORE_ASSIGNMENTS = 8  # half as much again goes to winning back cost
CHEAPENING_ROUNDS = 24
AUDITS_PER_ROUND = 2
MOST_SITES = 24  # kept from earlier audits

# Calibrated by measurement. They change speed and cost, and never whether a result is valid.

FEW_LABELS = 4  # a table of numbers with no more values in any column is not taken for head counts
MANY_LABELS, CODE_GAPS = 20, 10  # numbers with this many values, and this many unused under them, are counts
STRATA, SAME_SHARE = 12, 1e-9  # of head counts; shares this close are not split
FEW_TO_LIST, LARGE_TO_LIST = 48, 500_000  # past these many clusters and pairs, loads alone get shortlists
COARSENING = 4  # times fewer points in the sample that finds the first prices of loads
COARSEST, COARSEST_PER_CLUSTER = 1000, 2  # the fewest points in such a sample
COARSE_LISTINGS = 4
FAR_FROM_LOADS = 0.15  # the share of the people by which the nearest centres miss loads that are far off
LOADS_GAIN = 0.8  # a start is scaled again while that share falls to this much of what it was
LISTED_ENTRIES = 100_000  # shortlists are longer than the next line says, if they then hold no more than this
SHORTLIST, KEPT_ENTRIES = 8, 3  # in a new list; of the last list, or across a cut
STEADY_LISTINGS = 3  # after which each list is longer than the last
LIST_LIFE = 4  # steps of a descent that share their shortlists
FIRST_WEIGHT = 0.25  # of a missed row in the local search, in typical reduced costs
SMALL_TABLE = 1500  # points × clusters, up to which one program over all of them is quickest
SMALL_PROGRAM = 900  # rows, up to which HiGHS is the quicker solver
SIMPLEX_ROWS = 12_000  # past this, HiGHS's own interior-point method is quicker than its simplex
ROW_PAIR_WORK = 50  # past SMALL_PROGRAM, HiGHS's time is about rows² × this much arithmetic a Newton step
ROUTES_IN = 6  # aggregates of each type that get a route to each cluster, whatever their next best
PENALTY_GROWTH = 100  # the cost of missing a row starts at this many points' cost, and grows by it
PENALTY_GAP = 0.1  # it grows once a program's gap is under this share of the penalties that it pays
LEVEL_DRIFT = 1e3  # a program whose value is this far from its unit is solved again
MANY_CELLS = 1000  # past which a linear program is too slow for every step with whole points
SAMPLED_START, START_SHARE = 200_000, 16  # past this many points, one in 16 finds the first prices
FEWEST_SAMPLED = 8  # of each type, on average
SAMPLE_BASE, SAMPLE_PER_CLUSTER = 20_000, 200  # the points on which starts are compared
FEW_POINTS, FEW_PER_CELL = 200, 16  # with no more, fractions say little about whole points
RELOCATED_SHARE = 0.05  # of the centres, that are at first moved together by their prices
CATCH_UP_STEPS = 10  # a descent that is more of its last savings than this behind the best one ends
# Near the optimum, terms of the Newton system grow without bound, and the last four digits would be lost.
# Holding them under 1 / DAMPING shortens some steps, and moves no optimum.
DAMPING = 1e-5
RIDGE = 1e-13  # the share by which the Newton system's diagonal is raised, since a Laplacian is singular
ACCEPTABLE_ERROR = 1e-8  # of an interior point, whatever was asked, once the steps gain no more
STEP_TO_BOUNDARY = 0.995
CORE_TARGETS = 0.95, 0.99, 0.85  # shares of the best factor that are aimed for, in turn
LARGEST_TARGET = 1e9  # stands for a larger or infinite factor, when a target is set
CORE_GAIN = 1e-3  # the share by which the factor must fall for a round to count as a gain
CORE_COST_WEIGHT = 0.02  # of distance against penalties, while the factor is lowered
CHEAPENING_WEIGHTS = 100, 3, 0.3  # the same, in turn, while cost is won back
MOVE_CHANCE = 0.5  # that a centre takes part in one such round, after the first
SHORTEST_MOVE, MOVE_DECAY = 0.2, 0.7  # of a centre towards its cluster's mean, as shares of the way
