"""Assigning points to given centres, so that the counts meet a rule and the cost is low.

1. `costs` turns the `distances` into a table of regrets, in a unit that `scaling` chooses. If only loads are
   bounded and the centres are many, the table holds just the shortlists that `listing` picks.
2. `relaxation` finds the best fractional assignment, and a lower bound. The `Transport` kernel finds it for
   given counts or loads. Counts come from linear programs over the sets of like points that `aggregation`
   forms: small ones by HiGHS (`programs`), large ones by `interior`.
3. `rounding` makes it whole and improves it, by one `local_search` over the points. `filling` gives that a
   start where the loads leave no room.

`assigner` runs these once, quickly, as a step of a longer search. `final` runs them to the end for an answer,
inside `bottleneck`'s search over radii if the cost is the largest distance. `partial` adds a cluster for
those who are left out. Tables of distances have shape (k, n), and tables of regrets (n, k).
"""
