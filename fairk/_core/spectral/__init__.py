"""The inner loops of `fairk._spectral`.

`projections` scans sorted values, for the proved bounds on σ and for concentration. The test of one cluster
against two (`evidence`) projects both groups on a line (`fisher`) and judges their histogram (`unimodality`).
For `find_k`, `bisection` cuts the first nuclei, `merging` joins them between fits of a `mixture`, `valleys`
finds curved shapes, and `linkage` builds the tree. `centering` measures clusters from their means.
`triangular.pxd` has the small matrix routines, and `settings.pxd` the constants.
"""
