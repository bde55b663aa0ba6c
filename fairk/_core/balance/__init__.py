"""The kernels of balanced assignment.

`pricing` makes single passes over the table of costs, and `shortlists` picks the entries of it that are worth
keeping. `transport` keeps the cheapest fractional assignment that gives each cluster a mass of each stratum.
`chains` is the local search that makes such an assignment whole, and then cheaper. `knapsack` gives it a
start where loads must be hit exactly. Their constants are in `settings.pxd`.
"""
