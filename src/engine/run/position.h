/* engine/run/position.h: where each incremental source stands, from its lock to its new watermark.
 *
 * A read's rows are a slice. Just before an exactly-once sink commits, the slices above it are
 * kept: their rows in a file, then their record in state. A run that finds a record replays those
 * rows instead of reading, and the sinks that have them are left alone.
 *
 * Such a sink commits one id for all the slices above it, so none of them may be replaced while
 * another is kept. Sources that meet in such sinks are therefore a group, which advances as one,
 * and whose slices are given up only if every watermark has been edited.
 *
 * A change feed has a token in place of a watermark, and feeds only merges, so a poll can simply be
 * repeated. A snapshot cannot: a second would not tell of the rows deleted since the first. So its
 * record is kept too, without the rows, and the run that finds it polls from the token there. */
#pragma once

#include "engine/workspace.h"
#include "state/slice.h"
#include "state/token.h"

#include <pthread.h>

typedef enum {
    STATE_ADVANCE,
    STATE_READ_ONLY, /* no sink runs, so nothing is locked or saved */
    STATE_UNUSED,    /* every read is a first one */
} StateUse;

typedef struct Position Position;

typedef struct {
    VEC(Position *) members;
    size_t open_ends; /* members not loaded, and sinks below them not committed */
    bool opened;
    Err *refusal; /* why its sources fail without reading */
} PositionGroup;

/* A source's worker has it to itself until its unit ends. After that, what changes is under the
 * lock of `Positions`. */
struct Position {
    const Node *source;
    PositionGroup *group;
    Watermark stored;
    SyncToken token;        /* of a feed, as stored */
    const char *polls_from; /* NULL for a snapshot */
    bool finishes_snapshot; /* `polls_from` is of a snapshot that some sink may lack */
    Slice slice;
    const Endpoint *kept_on; /* the cluster in whose `work_dir` the slice's rows are, or NULL */
    SparkTable kept_table;   /* of a replay from there */
    Cursor resumes_at;       /* the value of watermark(), once the source has succeeded */
    Arena arena;
    StateLock *lock;
    StateEntry watermark_entry, token_entry, slice_entry, readings_entry;
    bool starts_over; /* it reads as if no state were stored */
    bool is_typed;    /* the type of `resumes_at` is known */
    bool is_kept;     /* `slice` is the one in state */
    bool is_replay;   /* and an earlier run put it there */
    bool is_reused;   /* `slice` is that of the run that this one retries */
    bool is_settled;  /* `slice` describes rows that have been read */
    bool is_edited;   /* `stored` was set by hand since `slice` was read, and stays */
    bool advanced;
};

typedef struct {
    Workspace *workspace;
    StateUse use;
    bool full_refresh;
    const char *refresh_began_in; /* see RunRequest */
    StateStore *store;
    Diag notices;       /* of opening them */
    Position **by_node; /* NULL for a node that keeps no position */
    Arena arena;
    pthread_mutex_t lock;
} Positions;

/* Does no I/O. Do not move the result. */
MUST_USE Err *positions_start(Workspace *workspace, StateUse use, bool full_refresh,
                              Positions *out);
void Positions_cleanup(Positions *positions);

static inline Position *position_of(const Positions *positions, const Node *node) {
    return positions->by_node[node->index];
}

/* Of an earlier run's slice whose rows are gone: its range is read, and nothing that came since. */
static inline bool position_rereads(const Position *position) {
    return position->is_replay || position->is_reused;
}

/* Locks the source's group and reads its state, unless that has been done. A lock that another run
 * holds is the group's `refusal`; the error returned stops the whole run. */
MUST_USE Err *position_open(Positions *positions, Position *position);

/* Whether this run is a full refresh, and the slice is of a run before that began. */
bool position_predates_refresh(const Positions *positions, const Position *p);

/* When the oldest slice that is replayed above `node` was read; 0 if there is none. */
int64_t positions_replay_time_us(const Positions *positions, const Node *node);

/* Puts what the connector wants later reads to know into the slice. */
MUST_USE Err *position_take_readings(Position *position, const Relation *relation);

/* advance.c */

/* Fills in what an incremental source above the sink means for its write. */
void positions_describe_write(Arena *a, const Positions *positions, const Node *sink,
                              WriteSpec *spec);

/* The last step before a sink commits `rows` rows. */
MUST_USE Err *positions_prepare_commit(Positions *positions, Session *session, const Node *sink,
                                       int64_t rows);

/* Counts a source as loaded or a sink as committed, and advances the groups that it completes.
 * State that cannot be saved is a warning. Main thread only. */
void positions_node_succeeded(Positions *positions, const Node *node, Diag *notices);

/* Saves the watermarks of a group whose sinks have all committed, and drops its slices. */
MUST_USE Err *position_group_advance(Positions *positions, PositionGroup *group);

/* Settles a read that `resumes_by_token`, once its rows are stored and verified. */
void position_take_token(Position *position, const Relation *relation, int64_t rows);
