"""Kernels of k-means, k-median and k-center, for `fairk._objectives`.

`seeding` picks first centres. `lloyd`, `hartigan` and `breathing` improve centres that may lie anywhere, and
`swaps` those that lie on candidates. `cover` lets the swaps pay penalties for the cuts of the search for fair
centres, with `quorums` for those that ask for many centres. Most measure points a strip at a time (see
`geometry.strips`), and none holds a matrix of distances. `annealing` seeks centres that leave few points
unreached, among the sites that `dominance` keeps.
"""
