"""The search for cheap centres that pass the audits.

The cheapest centres are usually fair already, so the search starts from them and pays only for the violations
that it meets. An audit is too slow to run after every move. So *separation* looks for wronged sets on a
sample, and each becomes a *cut*: a linear condition on the open sites. A *move* swaps centres to lower the
cost plus a penalty for each broken cut, whose *rate* rises until separation finds nothing more. Then the
rates drop and rise again, a few times, while that saves. The audit has the last word on the best centres,
and its witness is one more cut. "best" bisects on the bound.

    solve         from a request to a verified result, or to a ConstraintError
    request       the constraints that a user asked for
    constraints/  the shortfall, JR, the core and individual fairness: the only code that tells them apart
    heuristic     the attempts, the bisection, and the published rules to which they fall back
    repair        the loop above, for one set of bounds
    exact/        proved optima, from cuts in a mixed-integer program
    moves         one descent by swaps under the cuts, among the `sites` that it draws
    verifier      runs the exact audits, and keeps every set of centres that it saw as a `Trial`
    constraint    what a file in `constraints/` must provide
    separation    finds many wronged sets at a fraction of an audit's cost
    cuts          what a cut is, and the pool of those that were met
    settings      the constants

Results are only ever taken from the verifier's trials. So separation and moves may sample, round and fail
freely: that can make a result slow or costly, but it cannot break a constraint.
"""
