/* tasks/run/work.c: the part of a step that waits, tried again where that is safe.
 *
 * A pool has `concurrency` threads, and a ring of several times as many items, so that one slow
 * item does not idle the others. */
#include "base/clock.h"
#include "tasks/run/writer.h"

#include <unistd.h>

enum { MOST_THREADS = 256, RING_PER_THREAD = 4, NAP_MS = 10 };

struct Pool {
    Work *ring;
    size_t size, thread_limit;
    VEC(pthread_t) threads;
    atomic_bool is_abandoned; /* no more of its output is wanted */
    pthread_mutex_t lock;     /* over the counts below, and each `is_done` */
    pthread_cond_t has_work, has_result;
    size_t delivered, started, queued;
    bool is_stopping;
};

static Origin origin_of(const Work *work) {
    const Stage *stage = work->stage;
    return (Origin){stage->origin_name, stage->node->rows + 1};
}

static bool keep(Work *work, const Item *item) {
    if (!work->error)
        work->error =
            spill_add(&work->kept, (SpillRecord){.data = item_encode(&work->bytes, item)});
    arena_reset(&work->bytes);
    return !work->error && !(work->is_pooled && work->stage->pool->is_abandoned);
}

static bool send(Work *work, Value value) {
    Losses room;
    const Losses *own = losses_after(&work->item, (Value){0}, &room);
    return stage_send(work->stage, (Item){value, work->item.steps, origin_of(work), .losses = own});
}

bool work_emit(Work *work, Value value) {
    work->emitted_count++;
    return work->keeps ? keep(work, &(Item){value}) : send(work, value);
}

void work_emit_mark(Work *work, const Item *mark) {
    Item own = {mark->value, .cursor = mark->cursor, .is_final = mark->is_final};
    work->emitted_count++;
    if (work->keeps) keep(work, &own);
    else stage_send_mark(work->stage, own);
}

bool work_is_unwanted(const Work *work) {
    return work->is_pooled ? work->stage->pool->is_abandoned : stage_is_closed(work->stage);
}

Err *work_sleep(Work *work, int64_t ms) {
    Stage *stage = work->stage;
    for (int64_t until_us = clock_monotonic_us() + ms * 1000;;) {
        int64_t left_us = until_us - clock_monotonic_us();
        if (*stage->flow->run->request->cancelled) return run_cancelled();
        if (left_us <= 0 || work_is_unwanted(work)) return NULL;
        usleep((useconds_t)LESSER(left_us, NAP_MS * 1000L));
        if (!work->is_pooled) stage_tick(stage);
    }
}

/* What a read has kept can be dropped. Anything else that has been emitted would come twice. */
static void perform(Work *work) {
    for (int64_t tries = 1;; tries++) {
        Err *err = work->run(work);
        if (work->error) err_free(err);
        else work->error = err;
        if (!work->error) return;
        if (work->keeps && work->place) {
            Spill_cleanup(&work->kept);
            work->emitted_count = 0;
        }
        if (work->emitted_count ||
            !stage_waits_to_retry(work->stage, work->place, tries, work->error))
            return;
        err_free(work->error);
        work->error = NULL;
    }
}

static Err *send_kept(Work *work) {
    AUTO(Arena) a = {0};
    AUTO(SpillReader) reader = {&work->kept, 0, spill_size(&work->kept)};
    for (;; arena_reset(&a)) {
        SpillRecord record;
        Item item;
        TRY(spill_next(&reader, &record));
        if (!record.data.ptr) return NULL;
        TRY(item_decode(&a, record.data, &item));
        if (item.cursor) stage_send_mark(work->stage, item);
        else if (!send(work, item.value)) return NULL;
    }
}

static void forget(Work *work) {
    Spill_cleanup(&work->kept);
    Arena_cleanup(&work->bytes);
    Arena_cleanup(&work->arena);
}

static Err *conclude(Work *work) {
    Stage *stage = work->stage;
    stage->flow->foreign_count += (stage->type->traits & STEP_RUNS_OTHERS) != 0;
    Err *err = spill_size(&work->kept) ? send_kept(work) : NULL;
    if (stage->tracker) {
        stage->tracker->is_cut |= work->is_cut;
        stage->tracker->is_limited |= work->is_limited;
    }
    if (work->error) {
        err_free(err);
        return work->error;
    }
    if (!err && work->passes_item) stage_send(stage, work->item);
    return err;
}

static void *work_through(void *argument) {
    Pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping) {
        if (pool->started == pool->queued) {
            pthread_cond_wait(&pool->has_work, &pool->lock);
            continue;
        }
        Work *work = &pool->ring[pool->started++ % pool->size];
        pthread_mutex_unlock(&pool->lock);
        if (work->run && !pool->is_abandoned) perform(work);
        pthread_mutex_lock(&pool->lock);
        work->is_done = true;
        pthread_cond_signal(&pool->has_result);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static bool first_is_done(Pool *pool, bool waits) {
    const Work *first = &pool->ring[pool->delivered % pool->size];
    pthread_mutex_lock(&pool->lock);
    if (!first->is_done && waits) {
        struct timespec until = clock_timespec(clock_monotonic_ms() + NAP_MS);
        pthread_cond_clockwait(&pool->has_result, &pool->lock, CLOCK_MONOTONIC, &until);
    }
    bool is_done = first->is_done;
    pthread_mutex_unlock(&pool->lock);
    return is_done;
}

static void deliver_first(Stage *stage) {
    Pool *pool = stage->pool;
    Work *work = &pool->ring[pool->delivered % pool->size];
    if (work->item.cursor) {
        stage_send_mark(stage, work->item);
    } else if (stage_is_closed(stage)) {
        stage->has_lost = true;
        err_free(work->error);
    } else {
        Err *err = conclude(work);
        if (err) stage_fail_item(stage, &work->item, err);
    }
    forget(work);
    pool->delivered++;
}

bool pool_is_busy(const Pool *pool) {
    return pool && pool->delivered < pool->queued;
}

/* Delivers those that are done, and waits until no more than `most` are left. */
static void deliver_down_to(Stage *stage, size_t most) {
    for (Pool *pool = stage->pool; pool_is_busy(pool);) {
        bool waits = pool->queued - pool->delivered > most;
        if (stage_is_closed(stage)) pool->is_abandoned = true;
        if (first_is_done(pool, waits)) deliver_first(stage);
        else if (waits) stage_tick(stage);
        else return;
    }
}

void pool_deliver(Stage *stage, bool waits_for_all) {
    deliver_down_to(stage, waits_for_all ? 0 : SIZE_MAX);
}

static void enqueue(Stage *stage, Work work) {
    Pool *pool = stage->pool;
    deliver_down_to(stage, pool->size - 1);
    work.is_pooled = work.keeps = true;
    work.item = item_copy(&work.arena, &work.item);
    work.config = value_copy(&work.arena, work.config);
    pthread_mutex_lock(&pool->lock);
    pool->ring[pool->queued++ % pool->size] = work;
    pthread_cond_signal(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
}

void pool_queue(Stage *stage, const Item *item) {
    Item own = *item;
    if (item_conclude(&stage->scratch, &own))
        enqueue(stage, (Work){.stage = stage, own, .passes_item = true});
}

static Err *add_thread(Stage *stage, size_t limit) {
    if (!stage->pool) {
        stage->pool = NEW(&stage->arena, Pool);
        *stage->pool = (Pool){NEW_ARRAY(&stage->arena, Work, limit * RING_PER_THREAD),
                              limit * RING_PER_THREAD,
                              limit,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              PTHREAD_COND_INITIALIZER,
                              PTHREAD_COND_INITIALIZER};
    }
    Pool *pool = stage->pool;
    if (pool->threads.len == pool->thread_limit) return NULL;
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, work_through, pool);
    if (failure) return err_system(failure, "cannot start a thread");
    PUSH(&stage->arena, pool->threads, thread);
    return NULL;
}

Err *work_start(Work work) {
    Stage *stage = work.stage;
    int64_t limit = LESSER(stage->step->keys.concurrency, MOST_THREADS),
            cap = work.place ? work.place->connection.max_concurrency : 0;
    if (cap) limit = LESSER(limit, cap);
    work.kept.dir = site_dir(stage_site(stage));
    if (limit > 1) {
        TRY(add_thread(stage, (size_t)limit));
        enqueue(stage, work);
        return NULL;
    }
    pool_deliver(stage, true);
    perform(&work);
    Err *err = conclude(&work);
    forget(&work);
    return err;
}

Err *work_start_foreign(Work work) {
    flow_settle(work.stage->flow);
    work.stage->flow->foreign_count++;
    return work_start(work);
}

void pool_close(Pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    FOR_EACH (thread, pool->threads) pthread_join(*thread, NULL);
}
