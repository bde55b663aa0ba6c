"""The kernels of balanced assignment.

`pricing` makes single passes over the points × clusters table of costs. `transport` keeps the cheapest
assignment that has given counts of each type of point in each cluster. `rebalance` varies those counts,
and asks `transport` what each step costs. Their constants are in `settings.pxd`.
"""
