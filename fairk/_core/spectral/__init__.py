"""The inner loops of `fairk._spectral`.

`windows` scans sorted values, for the proved bounds on σ and for concentration. The test of one cluster
against two projects both groups on a line (`fisher`) and judges their histogram (`unimodality`). `mixture` is
the model that `find_k` fits between merges. `triangular.pxd` has their small matrix routines, and
`settings.pxd` their constants. `bisection` places its first nuclei, and `valleys` finds curved shapes.
`centering` prepares the clusters of `tight_partition`.
"""
