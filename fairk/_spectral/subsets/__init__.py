"""Sets of points with small σ.

`tight_subset` finds one by `local_search`, or by solving a semidefinite `relaxation` and `rounding` its
solution, or among `balls`. The subset is a heuristic's, and its lower bound is proved. `tight_partition`
divides all the points, with the local search's score of what each point adds to a set's σ.
"""
