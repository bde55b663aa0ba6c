"""Kernels of the search for fair centres, `fairk._proportional.search`. They guide it and prove nothing.

`separation` weighs the coalitions at many sites, to find cuts, and `sweep` does so for the shortfall.
`linearization` and `projection` are the two halves of a step that moves means to meet the cuts. `quantiles`
gives the points' fair radii.
"""
