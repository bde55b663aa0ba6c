"""The compiled kernels. They trust their input, and each package imports only from those before it:

    simd        the vector tiles, which are the only C
    runtime     threads, Ctrl-C, scratch memory, a heap and selection
    geometry    metrics, distances, the k-d tree and the rounding rule
    counting    the engine that weighs a candidate's ball
    audits      Greedy Capture, expanding approvals and the audits, on that engine
    objectives  seeding, Lloyd's iteration and swaps
    coverage    which sites cover which points
    repair      what `cluster` needs to mend unfair centres
    spectral    for finding k
    balance     for balanced assignment

`settings.pxd` holds the constants of runtime, geometry, counting and audits.
"""
