# The whole number in which the audits add weights.
#
# A set is large from a relative 1e-12 under a quota. With 64 bits, the rounding of many light points can add up to more
# than that once n k passes a million. With 128 it stays under a float64's own rounding until n k passes 1e21.

cdef extern from *:
    """
    typedef __int128 fairk_weight __attribute__((aligned(8)));  /* so that a struct with one needs no padding */
    """
    ctypedef long long Weight "fairk_weight"  # Cython needs only to know that it is a wide signed integer
