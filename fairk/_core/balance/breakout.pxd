# The random choices of the local searches. The generator has a fixed seed, so that their results repeat.
from libc.stdint cimport int64_t, uint64_t

from fairk._core.balance.settings cimport LEAST_GROWTH


cdef inline int64_t draw(uint64_t* state, int64_t count) noexcept nogil:
    """A number under `count`."""
    state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
    return (state[0] >> 33) % count


cdef inline double uneven_growth(uint64_t* state) noexcept nogil:
    """The factor by which a missed bound's weight grows at a dead end. It varies, so that no cycle repeats."""
    return LEAST_GROWTH + draw(state, 64) / 64.0
