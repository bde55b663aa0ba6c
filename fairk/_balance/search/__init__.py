"""Choosing the centres of a balanced clustering. All of it is heuristic.

`alternation` assigns and re-centres in turn, from the centres that `starts` proposes, and compares the
outcomes by their `score`. `moves` re-centres, with `medoids` for candidates that have coordinates. Where each
candidate has loads of its own, `openings` says which may open together, and `swaps` ranks trades of one for
another. `centers` is the entry, and ends with the final assignment. `core_factor` goes on from such a result,
to lower its core factor.
"""
