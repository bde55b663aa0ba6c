"""The kernels of balanced assignment.

`pricing` makes single passes over the table of costs, and `shortlists` picks the entries of it that are worth
keeping. `transport` keeps the cheapest fractional assignment that gives each cluster a mass of each stratum.
Two local searches make such an assignment whole. Where every point is one person, `rebalance` varies the
counts and asks `transport` what each step costs. Where points differ, `exchange` moves them one by one.
Their constants are in `settings.pxd`.
"""
