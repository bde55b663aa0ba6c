# The two rules that every notion of proportional fairness rests on.
from libc.math cimport INFINITY


cdef inline double least_large(double total, double k) noexcept nogil:
    """The weight from which a set is large, when all the points weigh `total`. It is a little under total / k, so
    that rounding in the weights cannot make exactly a k-th of them too few."""
    return total * (1 - 1e-12) / k


cdef inline double gain(double now, double there) noexcept nogil:
    """The factor by which a point comes nearer, if its centre is `now` away and a candidate is `there` away."""
    if now == 0 or there == INFINITY:
        return 0
    return INFINITY if there == 0 else now / there
