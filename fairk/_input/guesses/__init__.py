"""Refusals of input that is valid, but almost certainly not what was meant. `as_given=True` skips them.

columns      a column that holds a frame's index, and a frame whose zeros may be gaps
long_tables  a table of pairs where a matrix is wanted
squares      a square matrix that holds similarities, or only a part of the distances
places       ids that name one place in two ways, and a table of pairs that leaves some out
"""
