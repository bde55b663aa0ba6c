"""The search for cheap centres that pass the audits.

The cheapest centres are usually fair already, so the search starts from them and pays only for the violations
that it meets. An audit is too dear to run after every move. Each violation therefore becomes a *cut*: some
points, each with a reach, of which not too many may lack a centre in reach. Moves are checked against the
cuts alone, and the audit has the last word.

    _search      from a request to a verified result, or to a ConstraintError
    _examiner    runs the exact audits, and keeps every set of centres that it saw as a `Trial`
    _repair      the heuristic's loop: cut, move, and audit again
    _cuts        what a cut is, and how a violation becomes one
    _scouting    finds many cuts at a fraction of an audit's cost, with the points' radii from `_radii`
    _swapping    moves centres that lie on candidates
    _pulling     moves centres that may lie anywhere; both build on `_moves`
    _starts      published fair algorithms, as starting points and as the fallback that makes JR certain
    _exact       proved optima, from the same cuts in the mixed-integer program of `_program`

Results are only ever taken from the examiner's trials. So the scouts and moves may sample, round and fail
freely: that can make a result slow or dear, but it cannot break a constraint.
"""
