"""The counting engine. Greedy Capture and the audits all ask it one question:

    Can the ball round a candidate, at some radius in a window [low, high], hold a large set of points
    that count for it?

A point *counts* for a candidate at radius r when distance <= r < reach. Its *reach* is how near a candidate
must be to interest it: for JR, the distance to its centre; for a core factor of alpha, that over alpha.

Nearly every ball is far from large, so the engine answers in three steps. The first two give upper bounds
on the weight, and so can only err towards "maybe". Every figure that a user sees comes from the third.

    a box of candidates
         |  box_weight: against the boxes of the points' k-d tree             too light: all ruled out
         v
    a few candidates
         |  find_undecided: boxes of points count wholly, not at all, or are listed as undecided
         |  count_within, compute_keys: float32 tiles on the undecided points  too light: ruled out
         v
    one candidate
         |  list_within: float64 distances to the points that float32 could not rule out
         v
    the exact answer

In few dimensions the undecided points are a thin ring. In many, boxes decide nothing and the tiles get every
point, so after a walk of the tree that did not pay, the next few are skipped. A matrix has no boxes at all.
A few very wide rows are searched as the matrix of their distances. A sparse matrix needs no keys either: a
candidate's column lists the only points that can count for it, with their exact distances.

Where the caller allows a risk, all of this first runs on growing random samples of the points, with a lower
quota. Only the candidates that no sample rules out meet all the points, so time is about linear in n.

The tiles compute a *key* for each pair: its distance in float32, scaled, and squared where that saves a root.
Weights are 128-bit whole numbers (`Weight`), so no order of addition changes a verdict. The tiles add
*coarse* weights, the top 32 bits rounded up. A *position* is a place in a tree's order, and a *row* a place
in the input.

    fairness        the rule for "large", and the gain ratio
    index           built once for an instance: the trees, the weights and the float32 copy
    float_filter    the float32 copy, stored or packed on demand, and the proof of its error bound
    matrix_filter   keys read from a matrix
    sparse_columns  balls read from a sparse matrix
    reaches         kept by each search: the reaches, and their range in each box
    counter         kept by each thread: the three steps
    samples         kept by a search that runs a risk: random samples, and the proof of that risk
"""
