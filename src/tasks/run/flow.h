/* tasks/run/flow.h: one pass over a list of steps. README.md has the design.
 *
 * A flow belongs to one thread. Only a `Work` may run on another. */
#pragma once

#include "io/spill.h"
#include "tasks/run/context.h"
#include "tasks/step_type.h"

typedef struct Flow Flow;
typedef struct Write Write;
typedef struct Writer Writer;
typedef struct Pool Pool;
typedef struct Lot Lot;
typedef struct Tracker Tracker;
typedef struct FileDraft FileDraft;

/* Where an item came into being: a line of `--input`, or a row of a read. */
typedef struct {
    const char *name; /* NULL if it has no such place */
    int64_t position;
} Origin;

/* The keys that expressions have left out of an item, as their values were undefined. A `where`
 * that lacks one would match too many rows. Each is as jsonata_losses gives it. */
typedef struct {
    Value of_value, of_steps;
} Losses;

/* It is valid until the call that it is passed to returns. Who keeps it longer copies it. */
struct Item {
    Value value;
    Value steps; /* `steps` in expressions, as far as later ones read it */
    Origin origin;
    int64_t position;     /* among the items that the stage has taken, from 1 */
    int64_t count;        /* of a batch: the items in it */
    Write *write;         /* the latest that it caused, until that is known to have committed */
    bool is_count;        /* `value` is the `{"rows": n}` of that write */
    const Losses *losses; /* NULL if it has none, or if no later step asks */

    /* A checkpoint is no item. It says that all before it takes the cursor to `value`. */
    TaskCursor *cursor;
    int64_t last_write; /* the number of the latest write before it */
    bool is_final;
};

/* A value that lasts until it is set again. */
typedef struct {
    Arena arena;
    Value value;
} KeptValue;

static inline void kept_set(KeptValue *kept, Value value) {
    arena_reset(&kept->arena);
    kept->value = value_copy(&kept->arena, value);
}

typedef struct {
    Item mark;
    KeptValue value;
} HeldMark;

/* A field of the items that a verbatim config names. */
typedef struct {
    Value given;
    Str name;
    bool is_found; /* in any item so far */
} NamedField;

/* A step at work; or, with no `step`, the start, a spool or the end. */
struct Stage {
    Flow *flow;
    size_t index;
    const TaskStep *step;
    const StepType *type;
    NodeResult *node; /* its counts */
    const char *origin_name;
    void *state;
    Arena arena;
    Arena scratch;      /* for one item that it takes */
    Arena outgoing;     /* for one that it emits */
    JsonataTrace trace; /* of the config of the item that it is taking */
    VEC(NamedField) fields;
    int64_t taken_count, next_tick_ms;
    bool has_lost; /* an item will not finish, so no later checkpoint may pass */

    bool rides;         /* it takes items whose writes have yet to commit */
    bool count_is_read; /* by a stage that rides, so the count of a change is awaited */
    int64_t last_write;
    struct {
        Lot *first, *last;
        size_t count, bytes;
        size_t enough; /* more than this would be of no use to it; 0 if all are */
    } parked;

    struct {
        int64_t size; /* 0 if it takes no batches */
        Values items;
        Values losses; /* of the items, as far as the last that has any */
        VEC(int64_t) positions;
        Arena arena;
        bool is_ahead; /* one has gone out since the last checkpoint did */
    } batch;

    bool holds_marks; /* until it has finished */
    VEC(HeldMark *) held;
    Pool *pool;
    Tracker *tracker;
    Value cursor; /* `$cursor`: where its own starts, or else the nearest before it */
};

struct Flow {
    Job *job;
    TaskRun *run;
    Arena arena;
    VEC(Stage) stages;
    VEC(Writer *) writers;
    VEC(FileDraft *) drafts;
    Map drafts_by_target;
    bool is_vote, vote; /* a loop's steps; whether their last output was true */

    size_t first_open; /* the stages before it take no more items */
    Err *error;
    Stage *failed;

    int64_t write_count;
    int64_t first_undone;  /* the number of the first write that was given up; 0 if none */
    int64_t foreign_count; /* of the tasks and pipelines run, which may write anything */
    Tracker *exact;        /* whose cursor commits with the rows; or NULL */

    Stage *timed; /* whose turn it is since `timed_at_ms` */
    int64_t timed_at_ms, next_chore_ms, next_metrics_ms, next_save_ms;
};

/* flow.c. `nodes` has one for each step. `vote` is NULL unless they are a loop's. */
MUST_USE Err *flow_run(Job *job, TaskSteps steps, NodeResult *nodes, bool *vote);
void flow_do_chores(Flow *flow);

/* plan.c: the stages, and what each may assume. */
void flow_plan(Flow *flow, TaskSteps steps, NodeResult *nodes);
bool flow_may_write_near(const Flow *flow, const Place *place); /* so a read could block it */

/* ends.c */
extern const StepType start_stage, end_stage, spool_stage;
void spool_configure(Stage *spool, bool publishes_files, bool keeps_items);

/* stage.c. Those that give a bool are false if the item was refused, as all later ones will be. */

/* `from` may be NULL, for a value that stems from no one item. */
bool stage_emit(Stage *stage, const Item *from, Value value);
bool stage_emit_lossy(Stage *stage, const Item *from, Value value, Value losses);
bool stage_send(Stage *stage, Item item);
void stage_pass(Stage *stage, const Item *item); /* unchanged, and behind any work in flight */
void stage_admit(Stage *stage, Item item);
void stage_send_mark(Stage *stage, Item mark);

/* Does what is due downstream. A stage that waits calls it every few milliseconds. */
void stage_tick(Stage *stage);

/* After its input has ended. */
void stage_finish(Stage *stage);

static inline bool stage_is_closed(const Stage *stage) {
    return stage->index < stage->flow->first_open;
}

/* It and those before it take no more items. */
static inline void stage_close(Stage *stage) {
    stage->flow->first_open = GREATER(stage->flow->first_open, stage->index + 1);
}

static inline Site *stage_site(const Stage *stage) {
    return &stage->flow->job->pass->site;
}

/* The node that its events name. */
static inline const NodeResult *stage_shown(const Stage *stage) {
    return stage->flow->job->shown_as ? stage->flow->job->shown_as : stage->node;
}

/* config.c */

MUST_USE Err *stage_evaluate(Stage *stage, const Expression *e, const Item *item, Value *out);

/* The step's config, as an object unless it is a STEP_BARE_CONFIG. Fails on a key that its type
 * lacks. */
MUST_USE Err *stage_config(Stage *stage, const Item *item, Value *out);

/* Whether the object lacks that key as its value was undefined. */
bool trace_has_lost(JsonataTrace trace, Str key);

/* A config's `key`: in a verbatim config it names a field of the item, and else it is the value. */
Value stage_field(Stage *stage, const Item *item, Value config, const char *key);
void stage_warn_of_missing_fields(Stage *stage);

/* What a STEP_BARE_CONFIG gives; by default the item. */
Value stage_main_value(Stage *stage, const Item *item, Value config);

/* The losses of that value, or of what a `transform` gives; undefined unless the step notes them.
 */
Value stage_main_losses(Stage *stage, const Item *item, Value config);

/* False for an object with a key that the step's type lacks. */
bool stage_is_config(const Stage *stage, Value config);

/* A config as the struct of its type's options. */
MUST_USE Err *stage_decode(Arena *a, const Stage *stage, Value config, void *out);

/* The slot of that name, and its connection. */
MUST_USE Err *stage_slot(const Stage *stage, Value name, const TaskSlot **slot,
                         const Place **place);

/* failure.c. These take the error. */
void stage_fail_item(Stage *stage, const Item *item, Err *err); /* as its `error_handling` says */
void stage_fail(Stage *stage, Err *err);                        /* and with it the run */
bool err_is_outage(const Err *err);                             /* it is no item's fault */

/* Announces and sleeps out the wait before another try, if one is due. From any thread. */
bool stage_waits_to_retry(const Stage *stage, const Place *place, int64_t tries, const Err *err);

/* parking.c: items that wait for their writes to commit, and those behind them. */
bool item_is_ready(const Flow *flow, const Item *item);
void stage_park(Stage *stage, const Item *item);
void stage_unpark(Stage *stage); /* those that are ready */
void flow_unpark_below(const Stage *stage);

/* item.c */
static inline Value item_losses(const Item *item) {
    return item->losses ? item->losses->of_value : (Value){0};
}

/* For an item that follows from `from`. It is `room`, or NULL. */
static inline const Losses *losses_after(const Item *from, Value of_value, Losses *room) {
    *room = (Losses){of_value, from->losses ? from->losses->of_steps : (Value){0}};
    return room->of_value.kind || room->of_steps.kind ? room : NULL;
}

Item item_copy(Arena *a, const Item *item);
Value item_field(Value item, Str name); /* a member, or else a path with dots */
Value steps_with(Arena *a, Value steps, const char *name, Value output);

/* An item or a checkpoint with no pending write, as bytes that only this process can read. */
Str item_encode(Arena *a, const Item *item);
MUST_USE Err *item_decode(Arena *a, Str bytes, Item *out);

/* work.c: what may wait. With `concurrency` it runs on other threads, and is emitted in order. */

typedef Err *WorkFunction(Work *work);

struct Work {
    WorkFunction *run;
    Stage *stage; /* of which it only reads what never changes */
    Item item;
    Value config;
    const Place *place; /* that it reads, or NULL */
    bool keeps;         /* its output until it has ended */
    bool wants_order;   /* of the cursor's field */

    Arena arena, bytes;
    Spill kept;
    int64_t emitted_count;
    bool passes_item;
    bool is_pooled, is_done;
    bool is_cut, is_limited; /* a read has left rows out; by a limit on the cursor's own order */
    Err *error;
};

/* The caller has set the members up to `wants_order`. */
MUST_USE Err *work_start(Work work);
MUST_USE Err *work_start_foreign(Work work); /* which sees all that the flow has written */
bool work_emit(Work *work, Value value);
void work_emit_mark(Work *work, const Item *mark);
bool work_is_unwanted(const Work *work);
MUST_USE Err *work_sleep(Work *work, int64_t ms); /* ends early once it is unwanted */

bool pool_is_busy(const Pool *pool);             /* accepts NULL */
void pool_queue(Stage *stage, const Item *item); /* to pass on in its turn */
void pool_deliver(Stage *stage, bool waits_for_all);
void pool_close(Pool *pool); /* accepts NULL */

/* cursor.c */

struct TaskCursor {
    const char *key, *task, *step, *connection;
    const Place *store; /* NULL: the project's state */
    StateLock *lock;
    StateEntry entry;
    Arena entry_arena;
    KeptValue reached;  /* where the next read in this pass starts */
    KeptValue finished; /* which may be stored */
    bool is_stale;      /* `--full-refresh` has yet to clear what is stored */
    bool is_due;        /* to be stored */
    bool is_rewound;    /* its items proved to be out of order, so only a final value counts */
};

/* The cursor of one stage. */
struct Tracker {
    TaskCursor *cursor;
    const char *field;
    Value start;
    KeptValue highest;
    bool has_moved, is_ordered, is_cut, is_limited, has_warned, has_seen_null;
    const Stage *committer; /* the last that writes, if the cursor commits with the rows */
};

MUST_USE Err *tracker_open(Stage *stage);
bool tracker_note(Stage *stage, Value item); /* before it is sent; false if the run has failed */
void tracker_finish(Stage *stage);

/* Numbers by value, times by their instant, and other texts by their bytes. */
MUST_USE Err *cursor_values_compare(const char *field, Value a, Value b, int *out);

/* A cursor that starts from a number stays one, even over texts. */
Value cursor_value_like(Arena *a, Value value, Value start);

void cursor_reach(Flow *flow, const Item *mark, bool is_finished);
MUST_USE Err *cursors_save(Flow *flow);
void cursors_close(Pass *pass);

/* cursor_store.c */
MUST_USE Err *cursor_load(Pass *pass, TaskCursor *cursor, Loc at, Value *out);
MUST_USE Err *cursor_save(Flow *flow, TaskCursor *cursor, Value value);
Value cursor_row(Arena *a, const TaskCursor *cursor, Value value);
Value cursor_table_args(Arena *a);
