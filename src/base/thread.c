#include "base/thread.h"

#include "base/clock.h"
#include "base/vec.h"

#include <signal.h>
#include <stdatomic.h>

Err *thread_start(void *(*run)(void *), void *context, pthread_t *out) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int problem = pthread_create(out, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return problem ? err_system(problem, "cannot start a thread") : NULL;
}

/* By the wall clock, since TSan does not know pthread_clockjoin_np. */
bool thread_join_within(pthread_t thread, int64_t ms, void **result) {
    int64_t until_ms = clock_wall_us() / 1000 + ms;
    struct timespec deadline = clock_timespec(until_ms);
    return pthread_timedjoin_np(thread, result, &deadline) == 0;
}

typedef struct {
    size_t count;
    Err *(*step)(void *context, size_t index);
    void *context;
    atomic_size_t next;
    _Atomic(Err *) error;
} Steps;

static void *take_steps(void *context) {
    Steps *steps = context;
    for (size_t i; !steps->error && (i = steps->next++) < steps->count;) {
        Err *none = NULL, *err = steps->step(steps->context, i);
        if (err && !atomic_compare_exchange_strong(&steps->error, &none, err)) err_free(err);
    }
    return NULL;
}

Err *thread_for_each(size_t count, size_t most_threads, Err *(*step)(void *context, size_t index),
                     void *context) {
    AUTO(Arena) a = {0};
    Steps steps = {count, step, context};
    VEC(pthread_t) threads = {0};
    for (size_t i = 1; i < LESSER(count, most_threads); i++) {
        pthread_t thread;
        Err *err = thread_start(take_steps, &steps, &thread);
        if (!err) PUSH(&a, threads, thread);
        err_free(err); /* the others take its share */
    }
    take_steps(&steps);
    FOR_EACH (thread, threads) pthread_join(*thread, NULL);
    return steps.error;
}
