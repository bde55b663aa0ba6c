"""Assigning points to given centres, so that the counts meet a rule and the cost is low.

1. `costs` turns the distances into a table of regrets, in a unit that `scaling` chooses.
2. `relaxation` finds the best fractional assignment, and a lower bound. It solves linear programs over the
   sets of like points that `aggregation` forms: small ones by HiGHS (`programs`), large ones by `interior`.
3. `rounding` makes the counts whole by local search.
4. Given counts, the `Transport` kernel picks the cheapest points to fill them, exactly.

`assigner` runs these once, quickly, as a step of a longer search. `final` runs them to the end for an answer,
inside `bottleneck`'s search over radii if the cost is the largest distance. Tables of distances have shape
(k, n), and tables of regrets (n, k).
"""
