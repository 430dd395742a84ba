/* tasks/run/writer.h: the writes of one flow to one connection, committed in groups.
 *
 * The flow's thread fills one group while the writer's own commits the one before. */
#pragma once

#include "tasks/methods/target.h"
#include "tasks/run/flow.h"

typedef struct Group Group;

/* What one item asks for: one change, or one for each row of its data. */
struct Write {
    Group *group;
    Stage *stage;
    const Write *after; /* the item's previous write, without which this one is moot */
    int64_t number;
    int64_t position, count;
    const int64_t *positions; /* of the items of a batch */
    Origin origin;
    Value item; /* only for `--rejects` */
    size_t change_count;

    /* The outcome, which the writer's thread fills in. */
    size_t lost_count; /* changes that were refused or moot */
    bool is_undone;    /* the run stopped first */
    int64_t rows;
    size_t bucket;
};

static inline bool write_is_lost(const Write *write) {
    return write->is_undone || write->lost_count == write->change_count;
}

typedef enum { ENTRY_PENDING, ENTRY_COMMITTED, ENTRY_REFUSED, ENTRY_MOOT, ENTRY_UNDONE } EntryState;

typedef struct {
    Change change;
    Write *write; /* NULL for a cursor's new value, which is in `change.data` */
    TaskCursor *cursor;
    bool is_exact;                /* that value is for the rows before it */
    bool may_end;                 /* a transaction may end after it */
    bool has_passed, keeps_place; /* it went before another table's earlier change; it may not */
    EntryState state;
    Err *error; /* of one that was refused */
} Entry;

struct Group {
    const Writer *writer;
    Arena arena;
    Entry *entries;
    size_t len, cap;
    size_t marked_len; /* up to its last checkpoint, if those entries have yet to commit */
    int64_t first_number, started_ms;
    bool stands_alone; /* its one statement runs in no transaction */
    Group *earlier;    /* which some `after` points into */
    int holders;
    bool is_collected; /* the flow's thread knows the outcome */
    Err *outage;
    Stage *blamed;
};

struct Writer {
    Flow *flow;
    const Place *place;
    Arena arena;
    Map targets;
    Map changes_by_table; /* counts, for caches */
    int64_t statement_count;
    const WriteTarget *cursor_target;
    bool waits_for_marks; /* groups end only at a cursor's checkpoints */
    bool is_hurried;
    Group *open, *sealed;

    /* Of the writer's thread. */
    Arena lasting;
    Map tables;
    size_t first_open; /* the writes of the stages before it are given up */
    size_t span;       /* how many entries to try at once */

    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* over the two below */
    pthread_cond_t changed;
    Group *due; /* NULL once it is done */
    bool is_stopping;
};

Writer *flow_writer(Flow *flow, const Place *place);

/* As target_make, once for each. `*cached` is tried first. */
MUST_USE Err *writer_target(Writer *writer, Method method, Value args, Loc at,
                            const WriteTarget **cached);

/* Takes the item's changes, and copies their values. */
Write *writer_add(Writer *writer, Stage *stage, const Item *item, const Change *changes,
                  size_t count);

/* The same for a statement that cannot be in a transaction. It has ended when this returns. */
Write *writer_add_alone(Writer *writer, Stage *stage, const Item *item, const Change *change);

MUST_USE Err *writer_add_cursor(Writer *writer, TaskCursor *cursor, Value value, bool is_exact);

/* These commit all that has been added, and wait for that. */
void flow_settle(Flow *flow);
void flow_settle_place(Flow *flow, const Place *place);

/* The same, but not past the last checkpoint of a cursor that commits with the rows. */
void flow_hurry(Flow *flow);

/* Takes the outcomes that are there, and commits what has waited long enough. */
void flow_poll_writers(Flow *flow);

/* Whether every write up to that number has its outcome. */
bool flow_has_settled(const Flow *flow, int64_t number);

/* A number that grows whenever the flow may have changed that table. */
int64_t flow_changes_to(Flow *flow, const Place *place, const char *table);

/* A write lives while its group is held. Those above give it held. */
static inline void write_hold(Write *write) {
    write->group->holders++;
}

void group_release(Group *group); /* accepts NULL */

void writer_close(Writer *writer);

/* outcome.c, on the flow's thread. */
void group_take_outcomes(Flow *flow, Group *group);

/* Waits for the item's write, if any, and gives the item its count. False if it is lost. */
bool item_conclude(Arena *a, Item *item);

Value write_count_value(Arena *a, int64_t rows);

/* commit.c: gives each entry its outcome. Runs on the writer's thread. */
void group_commit(Writer *writer, Group *group);

/* files.c: writes to files, which commit once a pass. */
MUST_USE Err *flow_add_to_file(Stage *stage, const Place *place, Value args, Values rows);
void flow_publish_files(Flow *flow);
void flow_drop_files(Flow *flow);
