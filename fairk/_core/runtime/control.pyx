"""What every kernel runs under: threads, Ctrl-C, progress and the choice of instruction set.

Kernels return OK, NO_MEMORY or INTERRUPTED, and `Run.finish` turns that into an exception.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from fairk._core.settings cimport POLL_SECONDS, THREAD_NANOSECONDS

from os import urandom


cdef extern from "Python.h" nogil:
    bint Py_IsInitialized()

cdef extern from "system.h" nogil:
    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_join(pthread_t, void**)
    int usable_cores()
    void run_then(void* (*)(void*) noexcept nogil, void (*)(void*) noexcept nogil, void*)

cdef extern from "variants.h" nogil:
    int widest_instruction_set()
    int __ATOMIC_RELAXED
    int64_t __atomic_fetch_add(int64_t*, int64_t, int)

cdef int chosen_set = widest_instruction_set()
INSTRUCTION_SETS = ("portable", "avx2", "avx512")[:chosen_set + 1]


def use_instruction_set(name):
    """Force one of INSTRUCTION_SETS. For tests and benchmarks."""
    global chosen_set
    chosen_set = INSTRUCTION_SETS.index(name)


cdef int instruction_set() noexcept nogil:
    """The build of the tiles to call, as a position in INSTRUCTION_SETS."""
    return chosen_set


def core_count():
    """How many cores this process may run on."""
    return usable_cores()


cdef Control plain_control(int workers) noexcept nogil:
    """For a caller outside Python: no more threads than the process has cores, nobody to poll and no risk."""
    cdef Control control
    memset(&control, 0, sizeof(Control))
    control.workers = min(workers, usable_cores())
    return control


cdef class Run:
    """One call from Python: its thread count, the function that is told its progress (0 to 1), and its risk."""

    def __cinit__(self, int workers=1, report=None, double risk=0):
        self.control.workers, self.control.risk, self.report = workers, risk, report
        self.control.poll, self.control.context, self.control.polled_at = poll_python, <void*>self, seconds()
        if risk:
            entropy = urandom(sizeof(self.control.random))
            memcpy(&self.control.random, <const char*>entropy, sizeof(self.control.random))

    @property
    def risk(self):
        return self.control.risk

    @property
    def sample_sets(self):
        """How many sets of samples its searches have drawn. While there are none, their results are exact."""
        return self.control.sample_sets

    @sample_sets.setter
    def sample_sets(self, int64_t count):
        self.control.sample_sets = count

    @property
    def workers(self):
        return self.control.workers

    @property
    def histogram_updates(self):
        """How often points have been added to or removed from the histogram bounds."""
        return self.control.histogram_updates

    cdef int finish(self, int status) except -1:
        """Raise the exception that a kernel's status stands for, if any."""
        if status == NO_MEMORY:
            raise MemoryError("fairk could not allocate its working memory")
        if status == INTERRUPTED:
            try:
                raise self.error
            finally:
                self.error = None
        return 0


cdef int report_to_python(void* context, double done) noexcept with gil:
    """Run the signal handlers and report progress. If either raises, keep the exception and return 1."""
    cdef Run run = <Run>context
    try:
        PyErr_CheckSignals()
        if run.report is not None:
            run.report(done)
    except BaseException as error:
        run.error = error
        return 1
    return 0


cdef int poll_python(void* context, double done) noexcept nogil:
    """A Run's Poll. A daemon thread outlives the interpreter, and asking for the GIL after that would crash."""
    return report_to_python(context, done) if Py_IsInitialized() else 0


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


cdef struct Loop:  # a parallel loop, which lives on the calling thread's stack
    Task task
    void* context
    int64_t count
    int64_t next  # the first item that no worker has taken
    Control* control
    Worker* helpers  # the workers that were started for it
    int started

cdef struct Worker:
    Loop* loop
    pthread_t thread
    int number  # 0 for the calling thread
    int status


cdef inline void cancel(Loop* loop) noexcept nogil:
    """Let no worker take another item."""
    __atomic_fetch_add(&loop.next, loop.count, __ATOMIC_RELAXED)


cdef void* work(void* argument) noexcept nogil:
    """Run items until none is left, or one fails."""
    cdef Worker* worker = <Worker*>argument
    cdef Loop* loop = worker.loop
    cdef int64_t item
    while worker.status == OK:
        item = __atomic_fetch_add(&loop.next, 1, __ATOMIC_RELAXED)
        if item >= loop.count:
            return NULL
        worker.status = loop.task(loop.context, item, worker.number)
        if worker.status == OK and worker.number == 0:
            worker.status = check(loop.control)
    cancel(loop)
    return NULL


cdef void join_helpers(void* argument) noexcept nogil:
    """Stop the other workers and wait for them. The calling thread's status becomes the worst of all."""
    cdef Worker* caller = <Worker*>argument
    cdef Loop* loop = caller.loop
    cdef int j
    cancel(loop)
    for j in range(loop.started):
        pthread_join(loop.helpers[j].thread, NULL)
        caller.status = min(caller.status, loop.helpers[j].status)
    free(loop.helpers)


cdef int parallel(Control* control, Task task, void* context, int64_t count, double effort) noexcept nogil:
    """Run task(context, item, worker) for each item below `count`, and return the worst status.

    `effort` is a guess at the total nanoseconds, which decides how many threads are worth starting. They are
    joined here, so none outlives a call and a forked child inherits no pool. Worker 0 is the calling thread,
    which looks for Ctrl-C between items: keep each item short.
    """
    cdef Loop loop = Loop(task=task, context=context, count=count, next=0, control=control, helpers=NULL, started=0)
    cdef int j, wanted = <int>min(<double>min(control.workers, count), effort / THREAD_NANOSECONDS)
    cdef Worker caller
    caller.loop, caller.number, caller.status = &loop, 0, OK
    if wanted <= 1:
        work(&caller)
        return caller.status
    loop.helpers = <Worker*>calloc(wanted - 1, sizeof(Worker))
    if loop.helpers == NULL:
        return NO_MEMORY
    for j in range(wanted - 1):
        loop.helpers[j].loop, loop.helpers[j].number = &loop, j + 1
        if pthread_create(&loop.helpers[j].thread, NULL, work, &loop.helpers[j]):
            break  # those that did start share the items
        loop.started += 1
    # At exit, Python ends a daemon thread that is waiting for the GIL, as a poll may be. The helpers are using this
    # thread's stack, so they must be joined then too.
    run_then(work, join_helpers, &caller)
    return caller.status
