"""What every kernel runs on, with no knowledge of points or distances.

`control` has the threads, Ctrl-C, progress and the choice of instruction set, and turns a kernel's status
into an exception. `arena` is scratch memory, `heap` a priority queue, and `selection` sorts and finds
weighted quantiles. `weight` is the 128-bit whole number in which weights are added.
"""
