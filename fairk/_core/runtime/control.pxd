from libc.stdint cimport int64_t

from fairk._core.runtime.random cimport Random

cdef enum:  # a kernel's status
    OK = 0
    NO_MEMORY = -1
    INTERRUPTED = -2

ctypedef int (*Poll)(void* context, double done) noexcept nogil
ctypedef int (*Task)(void* context, int64_t item, int worker) noexcept nogil

cdef struct Control:  # one call's threads, and its link to the caller
    int workers
    Poll poll  # may be NULL; asked a few times a second, on the calling thread, whether to stop
    void* context  # for `poll`
    double done  # the share of the job that is finished, for the progress bar
    double polled_at
    double risk  # that the call may run, in all, of passing over a witness; 0 to sample nothing
    Random random
    int64_t sample_sets  # drawn so far
    int64_t histogram_updates  # so that tests can tell that the histogram bounds were used

cdef class Run:
    cdef Control control
    cdef object report
    cdef object error
    cdef int finish(self, int status) except -1

cdef Control plain_control(int workers) noexcept nogil
cdef int instruction_set() noexcept nogil
cdef int check(Control* control) noexcept nogil
cdef int parallel(Control* control, Task task, void* context, int64_t count, double effort) noexcept nogil
