"""The search for cheap centres that pass the audits.

The cheapest centres are usually fair already, so the search starts from them and pays only for the violations
that it meets. An audit is too slow to run after every move. Each violation therefore becomes a *cut*: some
points, each with a reach, of which not too many may lack a centre in reach. Moves are checked against the
cuts alone, and the audit has the last word.

    solve         from a request to a verified result, or to a ConstraintError
    constraints/  the shortfall, JR, the core and individual fairness: the only code that tells them apart
    repair        the heuristic's loop: cut, move, and audit again
    exact/        proved optima, from cuts in a mixed-integer program
    moves/        cheap centres that meet given cuts
    starts        the trials that repair starts from
    verifier      runs the exact audits, and keeps every set of centres that it saw as a `Trial`
    cut_set       cuts in the form that the kernels take
    constraint    what a file in `constraints/` must provide
    algorithms    published fair algorithms, as starting points and as the fallbacks that cannot fail
    separation    finds many cuts at a fraction of an audit's cost, with the points' `radii`
    flows         the same for the shortfall
    cuts          what a cut is
    settings      the constants

Results are only ever taken from the verifier's trials. So separation and moves may sample, round and fail
freely: that can make a result slow or costly, but it cannot break a constraint.
"""
