from libc.stdint cimport int64_t

from fairk._core.audits.balls cimport Balls
from fairk._core.counting.samples cimport Samples
from fairk._core.runtime.arena cimport Arena
from fairk._core.runtime.selection cimport Keyed
from fairk._core.runtime.weight cimport Weight

cdef struct KeyScreen:
    const Samples* samples
    int64_t k  # no ball is due more
    Weight* needed  # for each sample, and each due up to k, the weight under which a ball is ruled out of that due
    Keyed* distances  # for each worker and each of a leaf's candidates, those of the centres, ascending

cdef void allocate_key_screen(KeyScreen* screen, const Samples* samples, int64_t k, int64_t centers, int64_t sites,
                              int workers, Arena* arena) noexcept nogil
cdef void search_by_keys(const KeyScreen* screen, Balls* balls, int worker, int64_t* positions,
                         int64_t count) noexcept nogil
