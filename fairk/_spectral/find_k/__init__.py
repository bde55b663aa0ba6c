"""The search for the number of clusters. Every method is a heuristic.

`count` picks the rows to search and their coordinates (`space`), runs one method, applies `min_weight`
(`postprocessing`), cuts the `tree`, labels all the rows (`labelling`) and builds the `result`. The `support`
for that is measured when it is first read.

- `nuclei`, the default, starts from many small clusters and joins those that no line tells apart (`merging`).
  That gives convex *pieces*. `levels` then makes clusters of them: it joins the pieces of curved `shapes`, or
  groups the pieces where they are only `families` of near-copies.
- `peeling` is the published algorithm, on the semidefinite relaxation.
- `baselines` are the elbow rule and the gap statistic.

All of them see the data through `cleaning`, whose samples follow the weights and have no outliers and none
of the `ties` of discrete or repeated values. All divide rows through `routing`, which records each rule for
`predict`. A cluster is an ascending array of searched rows throughout.
"""
