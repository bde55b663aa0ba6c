"""Unconstrained k-means, k-median and k-center. The searches are heuristics, and take input that is checked.

An `Objective` says what a distance costs and how costs add up; `catalog` lists the three and reads their
names. A `Problem` joins one to the data, k and the fixed centres, and ranks solutions (`rank`). `cheapest`
solves it: by `k_means` if centres may lie anywhere, and otherwise by the objective's own solver, `k_medoids`
or `k_center`. Those two run a `SwapSearch`, which sets a `Sample` of the points against a pool of candidates.
In many dimensions, `wide` gives `k_medoids` its start from k-means, and a table of distances to swap on.

`sampling` draws the coresets on which large inputs are explored, and `recentering` finds the best centre of a
given cluster. `relaxation` takes a swap search out of its local optima, and on all the points gives the
proved `bound`. `rescaling` repeats a search where huge values would hide its savings. Where a matrix has
unreachable pairs, `coverage`, which also serves `cover`, seeks centres that strand few.

A problem may scale each point's distances, may bound the centres in each of some `regions`, and may count
only the worst of some `groups`. `places` tells which rows are copies.

Searches are bounded by counted *effort* (see `Problem.pair_effort`) and not by the clock, so a result depends
on the seed alone. The budgets are in `settings`.
"""
