"""Proved optima on small instances: solve a program with the cuts met so far, audit its answer, and add more.

Every cut holds for all centres that pass the audits, so a program's optimum is a lower bound, and one that
passes them is optimal. `optimum` runs that loop. `model` holds the instance in the form that the constraints
write their cuts in, `program` is the mixed-integer program itself, and `minimize` makes up for the solver's
limited precision where costs span many magnitudes.
"""
