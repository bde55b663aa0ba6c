"""Kernels of the covering problems, for `fairk._objectives.coverage`.

`reach` lists the points that each site covers. `dominance` finds the sites that others make needless,
`greedy` a first plan and `annealing` a better one. Those read such lists as SciPy arrays, by `lists.pxd`.
`fractions` solves the linear relaxation roughly.
"""
