# Scratch memory that is freed all at once, so that a kernel has one failure to test for and one thing to release.
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport calloc, free

cdef enum:
    CACHE_LINE = 64  # bytes

cdef struct Arena:  # starts as Arena(newest=NULL, failed=False)
    void* newest  # the latest block; each begins with a pointer to the one before
    bint failed  # whether any allocation has failed


cdef inline void* take(Arena* arena, int64_t count, size_t size) noexcept nogil:
    """Zeroed room for `count` items, aligned to a cache line. On failure NULL, and `arena.failed` stays set."""
    cdef void** block = <void**>calloc(count + 2 * CACHE_LINE // size + 1, size)
    if block == NULL:
        arena.failed = True
        return NULL
    block[0] = arena.newest
    arena.newest = block
    return <void*>((<uintptr_t>block + CACHE_LINE + sizeof(void*)) & ~<uintptr_t>(CACHE_LINE - 1))


cdef inline void release(Arena* arena) noexcept nogil:
    """Free everything that was taken from the arena."""
    cdef void* block
    while arena.newest != NULL:
        block = arena.newest
        arena.newest = (<void**>block)[0]
        free(block)
