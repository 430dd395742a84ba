/* tasks/run/cursor.c: follows a cursor's field through a stage's items, and sends checkpoints. */
#include "base/id.h"
#include "base/suggest.h"
#include "tasks/order.h"
#include "tasks/run/writer.h"

enum { KEY_DIGITS = 16 };

Value cursor_value_like(Arena *a, Value value, Value start) {
    if (value.kind != V_STRING || !value_is_number(start)) return value;
    Value number = text_as_number(a, value_str(value));
    return number.kind ? number : value;
}

/* For the start of an ISO time, such as `2025-03`: the first instant that starts so. */
static bool first_instant_of(Value start, Instant *out) {
    char whole[] = "0001-01-01T00:00";
    if (start.kind != V_STRING || start.len >= sizeof whole) return false;
    memcpy(whole, start.text, start.len);
    return instant_of(value_of_text(whole), out);
}

/* Databases have these for times before and after all others. */
static bool is_extreme_time(Str text) {
    return str_starts_with(text, STR("0000")) || str_ends_with(text, STR("infinity"));
}

Err *cursor_values_compare(const char *field, Value a, Value b, int *out) {
    Instant left, right;
    bool is_time = instant_of(a, &left);
    if (is_time && instant_of(b, &right)) {
        *out = (left.micros > right.micros) - (left.micros < right.micros);
        if (!*out) *out = str_compare(left.finer, right.finer);
        return NULL;
    }
    if (is_time && first_instant_of(b, &right)) {
        *out = left.micros < right.micros ? -1 : 1;
        return NULL;
    }
    AUTO(Arena) scratch = {0};
    Value x = cursor_value_like(&scratch, a, b), y = cursor_value_like(&scratch, b, a);
    *out = order_compare(x, y);
    bool are_texts = x.kind == V_STRING && y.kind == V_STRING;
    if ((value_is_number(x) && value_is_number(y)) ||
        (are_texts && (!is_time || is_extreme_time(value_str(y)))))
        return NULL;
    return err_hint(
        err_new(E_TASK_CURSOR, NO_LOC, "the cursor's field \"%s\" has no order: it is %s, and %s",
                field, json_text(&scratch, a), json_text(&scratch, b)),
        "%s; --full-refresh sets a stored value aside",
        is_time ? "write `initial`, and each value, as in 2025-03-01 or 2025-03-01T09:30:00Z"
                : "use a field of only numbers or only texts, and an `initial` of that kind");
}

static Err *find_key(Stage *stage, TaskCursor *out) {
    const Job *job = stage->flow->job;
    const TaskStep *step = stage->step;
    Arena *a = &stage->arena;
    Value key = job->arguments;
    if (expression_is_given(&step->cursor_key))
        TRY(stage_evaluate(stage, &step->cursor_key, NULL, &key));
    TextList connections = {0};
    FOR_EACH (slot, step->slots)
        PUSH(a, connections, bound_place(job->bound, *slot)->connection.name);
    *out = (TaskCursor){.task = job->bound->task.name,
                        step->keys.name,
                        text_list_join(a, connections, ","),
                        bound_cursor_store(job->bound)};
    Buf identity = buf_new(a);
    doc_put_json(a, &(JsonWriter){&identity}, NULL,
                 doc_from_value(a,
                                value_of_items((Values){
                                    (Value[]){value_of_text(out->task), value_of_text(out->step),
                                              value_of_text(out->connection), key},
                                    4}),
                                NO_LOC));
    out->key = text_format(a, "task.%s", id_of_content(a, buf_str(&identity), KEY_DIGITS));
    return NULL;
}

/* Needs the pass's lock. */
static Err *find_cursor(Stage *stage, const TaskCursor *wanted, TaskCursor **out) {
    Pass *pass = stage->flow->job->pass;
    Arena *a = &pass->arena;
    *out = map_get(&pass->cursors_by_key, str_of(wanted->key));
    if (*out) return NULL;
    TaskCursor *cursor = *out = NEW(a, TaskCursor);
    *cursor = (TaskCursor){text_dup(a, wanted->key), wanted->task, wanted->step,
                           text_dup(a, wanted->connection), wanted->store};
    PUSH(a, pass->cursors, cursor);
    Value stored = {0};
    TRY(cursor_load(pass, cursor, stage->step->at, &stored));
    kept_set(&cursor->reached, stored);
    map_put(a, &pass->cursors_by_key, str_of(cursor->key), cursor);
    return NULL;
}

static Err *store_now(Flow *flow, TaskCursor *cursor, Value value) {
    TRY(cursor_save(flow, cursor, value));
    if (cursor->store) flow_settle_place(flow, cursor->store);
    return NULL;
}

Err *tracker_open(Stage *stage) {
    const TaskStep *step = stage->step;
    Pass *pass = stage->flow->job->pass;
    Tracker *tracker = NEW(&stage->arena, Tracker);
    *tracker = (Tracker){.field = step->keys.cursor.field, .is_ordered = step->keys.cursor.ordered};
    TaskCursor wanted;
    Value start;
    TRY(find_key(stage, &wanted));
    TRY(stage_evaluate(stage, &step->cursor_initial, NULL, &start));
    pthread_mutex_lock(&pass->lock);
    Err *err = find_cursor(stage, &wanted, &tracker->cursor);
    if (!err && !value_is_nothing(tracker->cursor->reached.value))
        start = tracker->cursor->reached.value;
    if (!value_is_nothing(start)) tracker->start = value_copy(&stage->arena, start);
    bool is_stale = tracker->cursor->is_stale;
    tracker->cursor->is_stale = false;
    pthread_mutex_unlock(&pass->lock);
    TRY(err);
    stage->tracker = tracker;
    stage->cursor = tracker->start;
    /* If this run stored nothing, the next would skip what it was to read again. */
    return is_stale ? store_now(stage->flow, tracker->cursor, (Value){0}) : NULL;
}

static void warn(Stage *stage, Err *err) {
    AUTO(Diag) diag = {0};
    diag_add(&diag, SEVERITY_WARNING, err_prefix(err, "step \"%s\"", stage->step->keys.name));
    run_report_once(stage->flow->run, stage_shown(stage), &diag);
}

static void send_checkpoint(Stage *stage, bool is_final) {
    Tracker *tracker = stage->tracker;
    if (tracker->has_moved && !tracker->is_cut)
        stage_send_mark(
            stage, (Item){tracker->highest.value, .cursor = tracker->cursor, .is_final = is_final});
}

/* What has been stored on the way may be past rows that are still to come. */
static Err *give_up_order(Stage *stage) {
    Tracker *tracker = stage->tracker;
    TaskCursor *cursor = tracker->cursor;
    Flow *flow = stage->flow;
    tracker->is_ordered = false;
    warn(stage,
         err_hint(err_new(E_TASK_CURSOR, stage->step->at,
                          "the items are not in the order of \"%s\", so the cursor is stored "
                          "only at the end",
                          tracker->field),
                  "order the read, or remove `ordered`"));
    pthread_mutex_lock(&flow->job->pass->lock);
    cursor->is_rewound = true;
    cursor->is_due = false;
    pthread_mutex_unlock(&flow->job->pass->lock);
    if (cursor->store) flow_settle_place(flow, cursor->store);
    pthread_mutex_lock(&flow->job->pass->lock);
    kept_set(&cursor->reached, tracker->start);
    kept_set(&cursor->finished, (Value){0});
    pthread_mutex_unlock(&flow->job->pass->lock);
    return store_now(flow, cursor, tracker->start);
}

static Err *lacks_field(const Tracker *tracker, Value item) {
    AUTO(Arena) a = {0};
    TextList names = {0};
    for (size_t i = 0; item.kind == V_OBJECT && i < item.len; i++)
        PUSH(&a, names, str_dup(&a, item.members[i].key));
    return suggest_hint(
        err_new(E_TASK_CURSOR, NO_LOC, "an item lacks the cursor's field \"%s\"", tracker->field),
        tracker->field, names);
}

static Err *follow(Stage *stage, Value item) {
    Tracker *tracker = stage->tracker;
    AUTO(Arena) a = {0};
    Value value = cursor_value_like(&a, item_field(item, str_of(tracker->field)), tracker->start);
    if (value.kind == V_UNDEFINED) return lacks_field(tracker, item);
    if (value.kind == V_NULL) {
        if (!tracker->has_seen_null)
            warn(stage, err_new(W_NULL_CURSOR, stage->step->at,
                                "some items have a null \"%s\", which no later read gives",
                                tracker->field));
        tracker->has_seen_null = true;
        return NULL;
    }
    Value highest = tracker->has_moved ? tracker->highest.value : tracker->start;
    int order, order_to_start = 1;
    TRY(cursor_values_compare(tracker->field, value, highest.kind ? highest : value, &order));
    if (order > 0 || !highest.kind) {
        if (tracker->is_ordered) send_checkpoint(stage, false);
        kept_set(&tracker->highest, value);
        tracker->has_moved = true;
    }
    if (order >= 0 || !tracker->is_ordered) return NULL;
    if (tracker->start.kind)
        TRY(cursor_values_compare(tracker->field, value, tracker->start, &order_to_start));
    return order_to_start > 0 ? give_up_order(stage) : NULL;
}

bool tracker_note(Stage *stage, Value item) {
    Err *err = follow(stage, item);
    if (!err) return true;
    stage_fail(stage, err);
    stage_close(stage + 1);
    return false;
}

void tracker_finish(Stage *stage) {
    Tracker *tracker = stage->tracker;
    for (const Stage *above = stage - stage->index; above < stage; above++)
        tracker->is_cut |= above->has_lost;
    tracker->is_cut |= tracker->is_limited && stage->taken_count > 1;
    send_checkpoint(stage, true);
    Arena_cleanup(&tracker->highest.arena);
}

static bool raise_to(const TaskCursor *cursor, KeptValue *kept, Value value) {
    int order = 1;
    if (!value_is_nothing(kept->value))
        err_free(cursor_values_compare(cursor->step, value, kept->value, &order));
    if (order > 0) kept_set(kept, value);
    return order > 0;
}

void cursor_reach(Flow *flow, const Item *mark, bool is_finished) {
    TaskCursor *cursor = mark->cursor;
    pthread_mutex_lock(&flow->job->pass->lock);
    if (mark->is_final || !cursor->is_rewound) {
        raise_to(cursor, &cursor->reached, mark->value);
        if (is_finished) cursor->is_due |= raise_to(cursor, &cursor->finished, mark->value);
    }
    pthread_mutex_unlock(&flow->job->pass->lock);
}

Err *cursors_save(Flow *flow) {
    Pass *pass = flow->job->pass;
    AUTO(Arena) a = {0};
    VEC(Item) due = {0};
    pthread_mutex_lock(&pass->lock);
    FOR_EACH (cursor, pass->cursors) {
        if ((*cursor)->is_due)
            PUSH(&a, due, (Item){value_copy(&a, (*cursor)->finished.value), .cursor = *cursor});
        (*cursor)->is_due = false;
    }
    pthread_mutex_unlock(&pass->lock);
    if (due.len) TRY(output_flush(flow->run));
    if (flow->run->is_output_closed) return NULL; /* some of their items were never printed */
    FOR_EACH (mark, due) TRY(cursor_save(flow, mark->cursor, mark->value));
    return NULL;
}

void cursors_close(Pass *pass) {
    FOR_EACH (cursor, pass->cursors) {
        state_unlock((*cursor)->lock);
        Arena_cleanup(&(*cursor)->entry_arena);
        Arena_cleanup(&(*cursor)->reached.arena);
        Arena_cleanup(&(*cursor)->finished.arena);
    }
}
