/* base/thread.h: threads that work beside their caller. */
#pragma once

#include "base/err.h"

#include <pthread.h>

/* It takes no signals, which are for the threads that the caller knows of. */
MUST_USE Err *thread_start(void *(*run)(void *), void *context, pthread_t *out);

/* False if it still runs after `ms`, and must be joined later. `result` may be NULL. */
bool thread_join_within(pthread_t thread, int64_t ms, void **result);

/* Calls `step` for each index below `count`, on at most `most_threads`, the caller's among them.
 * The first error ends it. */
MUST_USE Err *thread_for_each(size_t count, size_t most_threads,
                              Err *(*step)(void *context, size_t index), void *context);
