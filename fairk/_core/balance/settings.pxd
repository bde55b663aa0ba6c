# The constants of the balance kernels. No proof rests on them; those that one does are in _balance/settings.py.
#
# A .pxd cannot give a float a value, so each is declared with its value as its C name.

# ROUNDING. Differences under these are taken for rounding errors, so that ties stay ties and searches end.
cdef extern from *:
    const double PRICE_TIE "1e-14"  # relative: between what a point pays in two clusters
    const double LEAST_MASS "1e-15"  # relative to the total: a mass that is worth moving
    const double LEAST_SAVING "1e-10"  # relative to a price: a fall in cost
    const double HEAVIEST "1e200"  # the weight of a missed row at which a repair gives up, well before overflow
    const double LONGEST_LISTED "1e140"  # a distance in units, so that its square is finite

# WORK BUDGETS.
cdef enum:
    ENTRIES_PER_POLL = 1 << 24  # of a table, between two looks for Ctrl-C; a power of two
    POINTS_PER_POLL = 4096
    MOST_TRIAL_STEPS = 256  # in one trial of a perturbation
    TRIALS_PER_ROUTE = 3  # the most
    TRIAL_PATIENCE = 16  # dead ends in its repair

# CALIBRATED VALUES.
cdef enum:
    LEAF_MEMBERS = 8  # under one leaf of a tournament tree, at least
    POINTS_PER_TILE = 256  # whose shortlists are worked on together
    LONGER_CHAINS = 16  # chains of two moves or more that one search grows further

cdef extern from *:
    const double LEAST_GROWTH "1.25"  # of a missed bound's weight at a dead end; up to 1 more is drawn
    const double LEAST_MISS "0.05"  # added to any miss of a row, in typical points, so that slight ones count
