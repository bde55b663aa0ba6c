"""Choosing the centres of a balanced clustering. All of it is heuristic.

`alternation` assigns and re-centres in turn, from the centres that `starts` proposes, and compares the
outcomes by their `score`. `core_factor` goes on from such a result, to lower its core factor.
"""
