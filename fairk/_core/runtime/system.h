/* The two things that control.pyx needs of the system and cannot say in Cython, because they are macros. */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

/* How many cores this process may run on. */
static int usable_cores(void) {
#ifdef _WIN32
    return pthread_num_processors_np();
#else
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (int)online : 1;
#endif
}

/* body(argument), and then cleanup(argument), even if the thread is ended inside the body. */
static void run_then(void *(*body)(void *), void (*cleanup)(void *), void *argument) {
    pthread_cleanup_push(cleanup, argument);
    body(argument);
    pthread_cleanup_pop(1);
}
