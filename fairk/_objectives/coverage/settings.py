"""The constants of the covering problems. A pair is a site and a point that it covers."""

MOST_PAIRS = 2 * 10**8  # that `cover` takes; each needs about 20 bytes at the peak

# Floating point

ROUNDING = 1e-12  # the share by which a sum may miss a budget or a share, so that 0.1 + 0.2 fits in 0.3
WIDEST_RATIO = 1e9  # weights and costs are scaled to run from 1, but never to more than this
SOLVER_TOLERANCE = 1e-5  # on that scale, what HiGHS may miss. Values near it allow no proof
BOUND_ROUNDING = 1e-10  # the share of a bound that its sums may be off by
WEIGHT_BITS = 44  # the swap search rounds weights up to whole numbers that add up to this many bits

# Work budgets

STRANDING_PAIRS = 2**24  # past about these, `cluster` judges stranding on a sample of the points
SWEEPS = 2000  # steps of the swap search, for each site
ANNEALING_EFFORT = 1e9  # the most that they may take, in pairs and open sites visited
RELAXED_PAIRS = 5_000_000  # past these, the relaxation is solved on some of the sites
FIRST_STEPS, MOST_STEPS = 50, 1600  # of the relaxation's first round, and of its longest
RELAXED_EFFORT = 3e9  # the most that one round may take, in steps × pairs
LEAST_CLOSED = 0.05  # a round that closes a smaller share of the gap is the last
CORE_MULTIPLE = 4  # the sites that the relaxation adds to the core, for each centre that it opens
CORE_PAIRS = 20_000  # up to these, the core goes to the integer program
PROVED_PAIRS = 1_000_000  # up to these, all the sites then do, for the proof
SIMPLEX_EFFORT = 4 * 10**8  # but only if the relaxation takes at most this, in iterations × pairs
CORE_EFFORT, PROVING_EFFORT = 1e6, 1e7  # of those two programs, in nodes × pairs
MOST_NODES = 20_000
SHORTENING_ROUNDS = 10  # in each of which every centre may move
SHORTENING_EFFORT = 1e9  # of such a round, in the unit of `Problem.pair_effort`

# The swap search, calibrated on the benchmarks' kinds of data

LEAST_USEFUL = 0.1  # this quantile of the weights that one site alone covers is the unit of the temperatures
HOTTEST, COLDEST = 0.3, 0.015

# The relaxation, calibrated likewise

PRICE_STRIDE = 0.07  # the share of its scale that a price moves in a step, if its point is not covered at all
PRICED_SHARE = 0.1  # where the cost is to be least, about this share of the weight has a price
COVERED = 0.9  # a point whose sites are open by less in all is taken to be left by the exact solution too
LEAST_OPENING = 0.02  # a variable's stride is in proportion to its value plus this
