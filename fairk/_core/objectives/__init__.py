"""Kernels of k-means, k-median and k-center, for `fairk._objectives`.

`seeding` picks first centres. `lloyd` and `breathing` improve centres that may lie anywhere, and `swaps`
those that lie on candidates. `penalties` charges the swaps for the cuts of the search for fair centres, and
`groups` for the worst group's mean. `earnings` and `prices` serve the relaxation that bounds the cost. Most
measure points a strip at a time (see `geometry.strips`), and none holds a matrix of distances.
"""
