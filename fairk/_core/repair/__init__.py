"""Kernels of the search for fair centres, `fairk._proportional.search`. They guide it and prove nothing.

`coalitions` weighs the coalitions at many sites, and `sweep` finds sets that are short of centres: both are
separation. `supports` measures what sites lend to the cuts that come of those. `radii` gives fair radii.
"""
