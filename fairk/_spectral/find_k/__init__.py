"""The search for the number of clusters. Every method is a heuristic.

`count` runs one method, applies `min_weight` (`postprocessing`), cuts the `tree` and builds the `result`.

- `nuclei`, the default, starts from many small clusters and joins those that no line tells apart (`merging`).
  That gives convex *pieces*. `levels` then makes clusters of them: it joins the pieces of curved `shapes`, or
  groups the pieces where they are only `families` of near-copies.
- `peeling` is the published algorithm, on the semidefinite relaxation.
- `baselines` are the elbow rule and the gap statistic.

All of them see the data through `cleaning`, which takes outliers and the `ties` of discrete or repeated
values out of each sample. A cluster is an ascending array of rows of X throughout.
"""
