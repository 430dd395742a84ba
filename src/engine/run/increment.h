/* engine/run/increment.h: stages the new rows of an incremental source, and finds how far they go.
 */
#pragma once

#include "engine/run/bounds.h"
#include "engine/run/position.h"
#include "engine/run/source.h"

/* One attempt at a read. It belongs to the source's worker. */
typedef struct {
    Position *position;
    OpenSource *reading;
    LinkSite site;
    ReadMode mode;
    Cursor from;   /* has the cursor's type, if `is_typed` */
    bool is_typed; /* false only if the column holds nothing but NULLs */
    Bounds bounds;
    const Cluster *cluster; /* that reads the files by itself, or NULL */
    SparkTable shared;      /* there: the rows, in place of a staged table */
} Increment;

/* Opens `reading`, and leaves its query cut to the rows that are to be staged. */
MUST_USE Err *increment_open(Increment *increment);

/* In place of staging them, where `reading` is shared with a connected cluster. */
MUST_USE Err *increment_share(Increment *increment, const Cluster *cluster);

/* Once they are staged and verified: fills the position's slice. It may remove rows. */
MUST_USE Err *increment_settle(Increment *increment, int64_t *rows);

/* Asks the source, by a read of its own. */
MUST_USE Err *increment_has_row(const Increment *increment, CursorRange range, bool *out);

/* In place of both, once rows from an earlier run are staged. */
MUST_USE Err *increment_restore(Position *position, Session *session);

/* The pipeline's SQL with each watermark() in it filled. Its sources must have succeeded. */
const char *increment_fill_sql(Arena *a, const Positions *positions, const Node *pipeline);
