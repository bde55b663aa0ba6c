"""What every kernel runs under: threads, Ctrl-C, scratch memory and the choice of instruction set.

Kernels return OK, NO_MEMORY or INTERRUPTED, and `Run.finish` turns that into an exception.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_join(pthread_t, void**)

cdef extern from "variants.h" nogil:
    int widest_instruction_set()
    int __ATOMIC_RELAXED
    int64_t __atomic_fetch_add(int64_t*, int64_t, int)

cdef double POLL_SECONDS = 0.05
cdef double THREAD_NANOSECONDS = 1e5  # less work than this does not repay starting a thread

cdef int chosen_set = widest_instruction_set()
INSTRUCTION_SETS = ("portable", "avx2", "avx512")[:chosen_set + 1]


def use_instruction_set(name):
    """Force one of INSTRUCTION_SETS. For tests and benchmarks."""
    global chosen_set
    chosen_set = INSTRUCTION_SETS.index(name)


cdef int instruction_set() noexcept nogil:
    return chosen_set


cdef class Run:
    """The thread count of one call, and where its progress (0 to 1) is reported."""

    def __cinit__(self, int workers=1, report=None):
        self.control = Control(workers, poll_python, <void*>self, 0, seconds())
        self.report = report

    @property
    def workers(self):
        return self.control.workers

    cdef int finish(self, int status) except -1:
        if status == NO_MEMORY:
            raise MemoryError("fairk could not allocate its working memory")
        if status == INTERRUPTED:
            try:
                raise self.error
            finally:
                self.error = None
        return 0


cdef int poll_python(void* context, double done) noexcept with gil:
    cdef Run run = <Run>context
    try:
        PyErr_CheckSignals()
        if run.report is not None:
            run.report(done)
    except BaseException as error:
        run.error = error
        return 1
    return 0


cdef inline double seconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef int check(Control* control) noexcept nogil:
    """OK, or INTERRUPTED if the caller wants to stop. Call it on the calling thread only."""
    if control.poll == NULL or seconds() < control.polled_at + POLL_SECONDS:
        return OK
    cdef int stop = control.poll(control.context, control.done)
    control.polled_at = seconds()
    return INTERRUPTED if stop else OK


cdef struct Team:
    Task task
    void* context
    int64_t count
    int64_t next

cdef struct Member:
    Team* team
    Control* control  # NULL except on the calling thread
    pthread_t thread
    int worker
    int status


cdef void* work(void* argument) noexcept nogil:
    cdef Member* member = <Member*>argument
    cdef Team* team = member.team
    cdef int64_t item
    while member.status == OK:
        item = __atomic_fetch_add(&team.next, 1, __ATOMIC_RELAXED)
        if item >= team.count:
            return NULL
        member.status = team.task(team.context, item, member.worker)
        if member.status == OK and member.control != NULL:
            member.status = check(member.control)
    __atomic_fetch_add(&team.next, team.count, __ATOMIC_RELAXED)
    return NULL


cdef int parallel(Control* control, Task task, void* context, int64_t count, double effort) noexcept nogil:
    """Run task(context, item, worker) for each item below count. Effort guesses the total nanoseconds.

    Threads are started here and joined here, so none outlives a call and a forked child inherits no pool.
    Worker 0 is the calling thread, which looks for Ctrl-C between items: keep each item short.
    """
    cdef Team team = Team(task, context, count, 0)
    cdef int wanted = <int>min(<double>min(control.workers, count), effort / THREAD_NANOSECONDS)
    cdef int worker, started = 0
    cdef Member caller
    cdef Member* others = NULL
    if wanted > 1:
        others = <Member*>calloc(wanted - 1, sizeof(Member))
        if others == NULL:
            return NO_MEMORY
    for worker in range(wanted - 1):
        others[worker].team, others[worker].worker = &team, worker + 1
        if pthread_create(&others[worker].thread, NULL, work, &others[worker]):
            break  # those that did start share the items
        started += 1
    caller.team, caller.control, caller.worker, caller.status = &team, control, 0, OK
    work(&caller)
    for worker in range(started):
        pthread_join(others[worker].thread, NULL)
        caller.status = min(caller.status, others[worker].status)
    free(others)
    return caller.status


cdef void* take(Arena* arena, int64_t count, size_t size) noexcept nogil:
    """Zeroed memory on a cache line, freed by `release`. On failure NULL, and `arena.failed` stays set."""
    cdef void** block = <void**>calloc(count + 128 // size + 1, size)
    if block == NULL:
        arena.failed = True
        return NULL
    block[0] = arena.newest
    arena.newest = block
    return <void*>((<uintptr_t>block + 64 + sizeof(void*)) & ~<uintptr_t>63)


cdef void release(Arena* arena) noexcept nogil:
    cdef void* block
    while arena.newest != NULL:
        block = arena.newest
        arena.newest = (<void**>block)[0]
        free(block)
