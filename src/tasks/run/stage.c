/* tasks/run/stage.c: an item's way through one stage, with the keys that all steps have. */
#include "base/clock.h"
#include "tasks/run/writer.h"

enum { TICK_MS = 20 };

/* The clock moves only every few milliseconds, so each step's time is a sample. */
static Stage *take_turn(Stage *stage, int64_t now_ms) {
    Flow *flow = stage->flow;
    Stage *earlier = flow->timed;
    earlier->node->duration_ms += now_ms - flow->timed_at_ms;
    flow->timed_at_ms = now_ms;
    flow->timed = stage;
    return earlier;
}

void stage_tick(Stage *stage) {
    Flow *flow = stage->flow;
    int64_t now_ms = clock_coarse_ms();
    if (now_ms < stage->next_tick_ms) return;
    stage->next_tick_ms = now_ms + TICK_MS;
    take_turn(flow->timed, now_ms);
    flow_poll_writers(flow);
    flow_unpark_below(stage);
    flow_do_chores(flow);
}

static bool refuses(Stage *stage) {
    if (!stage_is_closed(stage)) return false;
    stage->has_lost = true;
    return true;
}

static bool stage_offer(Stage *stage, const Item *item) {
    if (!item->cursor && refuses(stage)) return false;
    if (stage->parked.first || (!stage->rides && !item_is_ready(stage->flow, item)))
        stage_park(stage, item);
    else stage_admit(stage, *item);
    return true;
}

bool stage_send(Stage *stage, Item item) {
    const TaskStep *step = stage->step;
    Flow *flow = stage->flow;
    if (atomic_load_explicit(flow->run->request->cancelled, memory_order_relaxed) && !flow->error) {
        stage_fail(stage, run_cancelled());
        stage_close(item.is_count ? stage : stage + 1); /* its write is under way, so it goes on */
    }
    Losses losses;
    if (step && step->last_reader && item_losses(&item).kind) {
        item.losses = losses_after(&item, item_losses(&item), &losses);
        losses.of_steps =
            steps_with(&stage->outgoing, losses.of_steps, step->keys.name, losses.of_value);
    }
    if (step) {
        FOR_EACH (name, step->forgets) value_set(&stage->outgoing, &item.steps, *name, (Value){0});
        if (step->last_reader)
            item.steps = steps_with(&stage->outgoing, item.steps, step->keys.name, item.value);
    }
    bool is_taken = !stage->tracker || tracker_note(stage, item.value);
    is_taken = is_taken && stage_offer(stage + 1, &item);
    stage->node->rows += is_taken || item.is_count;
    if (step && (step->forgets.len || step->last_reader)) arena_reset(&stage->outgoing);
    stage_tick(stage);
    return is_taken;
}

bool stage_emit_lossy(Stage *stage, const Item *from, Value value, Value losses) {
    Losses room;
    const Losses *own = losses_after(from, losses, &room);
    return stage_send(
        stage, (Item){value, from->steps, from->origin, .write = from->write, .losses = own});
}

bool stage_emit(Stage *stage, const Item *from, Value value) {
    return from ? stage_emit_lossy(stage, from, value, (Value){0})
                : stage_send(stage, (Item){value});
}

void stage_send_mark(Stage *stage, Item mark) {
    Flow *flow = stage->flow;
    if (stage->has_lost) return;
    stage->batch.is_ahead = false;
    mark.last_write = GREATER(mark.last_write, stage->last_write);
    if (!flow->exact || flow->exact->cursor != mark.cursor || flow->exact->committer != stage) {
        stage_offer(stage + 1, &mark);
    } else if (mark.is_final || !mark.cursor->is_rewound) {
        Writer *writer = flow_writer(flow, mark.cursor->store);
        Err *err = writer_add_cursor(writer, mark.cursor, mark.value, true);
        if (err) stage_fail(stage, err);
        if (!writer->open) flow_unpark_below(stage);
    }
}

void stage_pass(Stage *stage, const Item *item) {
    if (pool_is_busy(stage->pool)) pool_queue(stage, item);
    else if (item->cursor) stage_send_mark(stage, *item);
    else stage_send(stage, *item);
}

static void hold_mark(Stage *stage, const Item *mark) {
    HeldMark *held = NULL;
    FOR_EACH (other, stage->held)
        if ((*other)->mark.cursor == mark->cursor || (!held && !(*other)->mark.cursor))
            held = *other;
    if (!held) PUSH(&stage->arena, stage->held, held = NEW(&stage->arena, HeldMark));
    kept_set(&held->value, mark->value);
    held->mark = *mark;
    held->mark.value = held->value.value;
}

static void release_marks(Stage *stage) {
    FOR_EACH (held, stage->held) {
        if ((*held)->mark.cursor) stage_pass(stage, &(*held)->mark);
        (*held)->mark.cursor = NULL;
    }
}

static void fail_in_turn(Stage *stage, const Item *item, Err *err) {
    if (!err) return;
    pool_deliver(stage, true);
    if (refuses(stage)) err_free(err);
    else stage_fail_item(stage, item, err);
}

static Err *take(Stage *stage, const Item *item) {
    const StepType *type = stage->type;
    Value config = {0};
    if (stage->step && !(type->traits & STEP_CONFIG_ONCE)) TRY(stage_config(stage, item, &config));
    return type->take(stage, item, config);
}

static void send_batch(Stage *stage) {
    Values items = stage->batch.items;
    if (items.len && !refuses(stage)) {
        Item batch = {value_of_items(items), .position = stage->batch.positions.items[0],
                      .count = (int64_t)items.len};
        Losses losses = {value_of_items(stage->batch.losses)};
        if (stage->batch.losses.len) batch.losses = &losses;
        stage->batch.is_ahead = true;
        fail_in_turn(stage, &batch, take(stage, &batch));
    }
    stage->batch.items = stage->batch.losses = (Values){0};
    stage->batch.positions.len = 0;
    arena_reset(&stage->batch.arena);
    if (!stage->holds_marks) release_marks(stage);
}

static bool is_exact(const Stage *stage, const Item *mark) {
    return stage->flow->exact && stage->flow->exact->cursor == mark->cursor;
}

/* A checkpoint that commits with the rows is void once a later item has joined its batch. */
static void add_to_batch(Stage *stage, const Item *item) {
    Arena *a = &stage->batch.arena;
    FOR_EACH (held, stage->held)
        if (is_exact(stage, &(*held)->mark)) (*held)->mark.cursor = NULL;
    PUSH(&stage->arena, stage->batch.positions, item->position);
    if (item_losses(item).kind) {
        while (stage->batch.losses.len < stage->batch.items.len)
            PUSH(a, stage->batch.losses, (Value){V_NULL});
        PUSH(a, stage->batch.losses, value_copy(a, item_losses(item)));
    }
    PUSH(a, stage->batch.items, value_copy(a, item->value));
    if ((int64_t)stage->batch.items.len == stage->batch.size) send_batch(stage);
}

static void take_mark(Stage *stage, const Item *mark) {
    if (stage->batch.is_ahead && is_exact(stage, mark)) send_batch(stage);
    if (stage->type->traits & STEP_TAKES_MARKS)
        fail_in_turn(stage, mark,
                     stage->has_lost ? NULL : stage->type->take(stage, mark, (Value){0}));
    else if (stage->holds_marks || stage->batch.items.len) hold_mark(stage, mark);
    else stage_pass(stage, mark);
}

static Err *is_skipped(Stage *stage, const Item *item, bool *out) {
    const TaskStep *step = stage->step;
    Value runs = value_of_bool(true), skips = {0};
    if (expression_is_given(&step->run_if)) TRY(stage_evaluate(stage, &step->run_if, item, &runs));
    *out = !jsonata_is_true(runs);
    if (*out || !expression_is_given(&step->skip_if)) return NULL;
    TRY(stage_evaluate(stage, &step->skip_if, item, &skips));
    *out = jsonata_is_true(skips);
    return NULL;
}

static Err *take_item(Stage *stage, const Item *item) {
    bool skips = false;
    if (stage->step) TRY(is_skipped(stage, item, &skips));
    if (skips && stage->batch.items.len && !(stage->type->traits & STEP_GATHERS)) {
        send_batch(stage); /* which the item must not overtake */
        if (refuses(stage)) return NULL;
    }
    if (skips && stage->type->skip) return stage->type->skip(stage, item);
    if (skips) stage_pass(stage, item);
    else if (stage->batch.size) add_to_batch(stage, item);
    else return take(stage, item);
    return NULL;
}

void stage_admit(Stage *stage, Item item) {
    Stage *caller = take_turn(stage, clock_coarse_ms());
    bool is_lost =
        item.write && item.write->group->is_collected && !item_conclude(&stage->scratch, &item);
    if (item.cursor) {
        take_mark(stage, &item);
    } else if (!is_lost && !refuses(stage)) {
        item.position = ++stage->taken_count;
        item.count = 0;
        stage->node->items_in++;
        fail_in_turn(stage, &item, take_item(stage, &item));
    }
    arena_reset(&stage->scratch);
    take_turn(caller, clock_coarse_ms());
}

void stage_finish(Stage *stage) {
    Flow *flow = stage->flow;
    take_turn(stage, clock_coarse_ms());
    if (stage->parked.first) {
        flow_settle(flow);
        stage_unpark(stage);
    }
    send_batch(stage);
    pool_deliver(stage, true);
    if (stage->type->finish && flow->error) stage->has_lost |= stage->holds_marks;
    Err *err = stage->type->finish && !flow->error ? stage->type->finish(stage) : NULL;
    if (err) stage_fail(stage, err);
    if (!flow->error) stage_warn_of_missing_fields(stage);
    release_marks(stage);
    if (stage->tracker) tracker_finish(stage);
    take_turn(stage, clock_coarse_ms());
}
