"""The searches behind Greedy Capture and the audits, built on the counting engine.

    capture            Greedy Capture and the JR audit, which both ask for the smallest violation
    violations         finds it, by best-first search over boxes of candidates
    radius             for that search: one candidate's smallest violation, bounded and then exact
    intervals          for that search: how far a sample clears a batch of candidates
    histogram_bounds   for that search: lower bounds that survive new centres, where distances are slow
    histograms         their storage: a histogram of keys for each candidate
    factors            the core factor and the individual factor, by branch and bound
    approvals          expanding approvals, on the search in `violations`
    shortfall          the shortfall, by branch and bound over windows of radii and lists of candidates
    candidates         for that search: the lists
    unrouted           for that search: the flow for one candidate, and what it leaves unrouted for the others
    residuals          weighs that in their balls, by exact distances
    residual_keys      and faster, on the counting engine
    atoms              the points as one flow sees them: whole nodes, where finer ones would not matter
    edges              the centres that each node or point has within a radius
    classes            numbers those sets of centres
    radii              exact comparisons with a radius
    flow               a maximum flow from classes of points to the centres
    discrepancy        the discrepancy, by branch and bound over the candidates
    ball_boxes         for that search: bounds on the balls round a box of candidates, in few dimensions
    ball_keys          for that search: bounds on one candidate's balls, in many dimensions or a matrix
    balls              for that search: one candidate's balls, counted exactly

The two rules need both the samples and the histograms. Without samples, Greedy Capture on the Bank data takes
3 times as long; without histograms, expanding approvals on the Debian embeddings takes 7 times as long.

Guesses and thread counts change the work that these do, and never the result. It is the exact one, but for
the risk that a caller allows: see `counting/samples.pxd`.
"""
