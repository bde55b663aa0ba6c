# A *class* is the points that have the same centres within a radius. A flow needs only each class's weight, and this
# hash table numbers the classes by their masks of centres.
from libc.stdint cimport int32_t, int64_t, uint64_t

from fairk._core.runtime.arena cimport Arena, take

cdef struct Classes:
    int64_t words  # in a mask
    int64_t count
    uint64_t* masks  # for each class, its centres
    int32_t* slots  # 2^bits of them: 1 + a class, or 0
    int bits  # it grows with the count, so that a few classes stay in the cache
    int most_bits


cdef inline void allocate_classes(Classes* classes, int64_t most, int64_t words, Arena* arena) noexcept nogil:
    """Make room for up to `most` classes. The caller checks `arena.failed`."""
    cdef int bits = 1
    while <int64_t>1 << bits < 2 * most:
        bits += 1
    classes[0] = Classes(words=words, count=0, masks=<uint64_t*>take(arena, most * words, sizeof(uint64_t)),
                         slots=<int32_t*>take(arena, <int64_t>1 << bits, sizeof(int32_t)), bits=1, most_bits=bits)


cdef inline int64_t slot_of(const Classes* classes, const uint64_t* mask) noexcept nogil:
    """The slot that holds a mask's class, or else the empty one where it belongs."""
    cdef uint64_t differences, mixed = 0
    cdef int64_t word, words = classes.words
    for word in range(words):
        mixed = (mixed ^ (mixed >> 32) ^ mask[word]) * 11400714819323198485ULL
    cdef int64_t slot = ((mixed ^ (mixed >> 32)) * 11400714819323198485ULL) >> (64 - classes.bits)
    while classes.slots[slot]:
        differences = 0
        for word in range(words):
            differences |= classes.masks[(classes.slots[slot] - 1) * words + word] ^ mask[word]
        if not differences:
            break
        slot = (slot + 1) & ((<int64_t>1 << classes.bits) - 1)
    return slot


cdef inline void resize(Classes* classes, int bits) noexcept nogil:
    cdef int64_t j
    for j in range(<int64_t>1 << classes.bits):
        classes.slots[j] = 0
    classes.bits = bits
    for j in range(classes.count):
        classes.slots[slot_of(classes, classes.masks + j * classes.words)] = j + 1


cdef inline void empty_classes(Classes* classes) noexcept nogil:
    """Forget the classes, and keep room for about as many."""
    classes.count = 0
    resize(classes, max(classes.bits - 1, 1))


cdef inline int64_t class_of(Classes* classes, const uint64_t* mask) noexcept nogil:
    """The class with this mask, which is added if it is new."""
    cdef int64_t word, slot = slot_of(classes, mask)
    if classes.slots[slot]:
        return classes.slots[slot] - 1
    for word in range(classes.words):
        classes.masks[classes.count * classes.words + word] = mask[word]
    classes.count += 1
    classes.slots[slot] = classes.count
    if 2 * classes.count > <int64_t>1 << classes.bits:
        resize(classes, min(classes.bits + 2, classes.most_bits))
    return classes.count - 1
