"""Points, distances and the structures that group near points.

`rows` reads arrays of any stride and precision, and `sparse` sparse matrices. `metrics` holds all that the
kernels know of each metric, and `distances` applies it to many points at once, as `tables` does to very wide
ones. `splits` divides rows in two, from which `tree` builds the k-d tree of the counting engine, and `strips`
the near points that the searches for cheap centres scan. `_input` uses the rest: `scale` for the range of
coordinates that can be measured, `sphere` for unit vectors, and `snapping` for when a centre counts as lying
on a point.
"""
