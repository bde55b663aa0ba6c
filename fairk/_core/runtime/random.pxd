# Random whole numbers from xoshiro256** (Blackman and Vigna), whose state the caller fills from the system's entropy.
from libc.stdint cimport uint64_t

cdef struct Random:
    uint64_t state[4]


cdef inline uint64_t rotated(uint64_t word, int places) noexcept nogil:
    return (word << places) | (word >> (64 - places))


cdef inline uint64_t next_word(Random* random) noexcept nogil:
    cdef uint64_t* state = random.state
    cdef uint64_t word = rotated(state[1] * 5, 7) * 9, shifted = state[1] << 17
    state[2] ^= state[0]
    state[3] ^= state[1]
    state[1] ^= state[2]
    state[0] ^= state[3]
    state[2] ^= shifted
    state[3] = rotated(state[3], 45)
    return word


cdef inline uint64_t next_below(Random* random, uint64_t stop) noexcept nogil:
    """Each number under `stop` with the same chance: words past the last whole multiple of it are drawn again."""
    cdef uint64_t word = next_word(random)
    while word - word % stop > 0 - stop:
        word = next_word(random)
    return word % stop
