/* state/slice.h: the record of one incremental read, with all that advancing past it takes.
 * State holds it while sinks may disagree about its rows, and run results hold it for `pz retry`.
 */
#pragma once

#include "state/watermark.h"

typedef enum { CAUGHT_UP_UNKNOWN, CAUGHT_UP_NO, CAUGHT_UP_YES } CaughtUp;

typedef struct {
    int64_t inserts, updates, deletes;
} ChangeCounts;

typedef struct {
    const char *id;      /* never reused */
    const char *node_id; /* of the source that read it; another might want other rows */
    const char *after;   /* the stamp of the watermark or token that was stored at the time */
    Watermark from;      /* where it resumed: not set on a first read or a full refresh */
    Watermark next;      /* not set if the watermark stays */
    int64_t rows;
    int64_t read_at_us; /* when its run began; 0 if unknown */
    CaughtUp caught_up; /* unknown unless the read has a stop */
    bool has_nulls;     /* rows whose cursor is NULL are among its rows, or an earlier read's */
    bool delivered;     /* every sink has it, and only its watermark is left to save */
    Value readings;     /* see Relation */
    Value sinks; /* for each exactly-once sink below, the sources that its commit id covers */
    /* Of a change feed, in place of the watermarks. */
    const char *token; /* where the next poll starts; NULL if the feed was not asked */
    ChangeCounts changes;
    bool is_snapshot;
    bool is_plain_feed; /* it has a token, but gives rows and not changes */
} Slice;

static inline Watermark slice_reached(const Slice *slice) {
    return slice->next.value.is_set ? slice->next : slice->from;
}

/* Whether a sink commits it under one id with the slices of other sources. `object` is its JSON. */
bool slice_is_shared(Value object, const char *key);

/* Differs for each write of a watermark. */
const char *watermark_stamp(Arena *a, Watermark watermark);

/* `cdc`, as results and events hold it, if the slice has a token. */
void slice_put_changes(JsonWriter *w, const Slice *slice);

void slice_put(Arena *a, JsonWriter *w, const char *key, const Slice *slice);
const char *slice_to_json(Arena *a, const Slice *slice);

/* The slice may point into `object`. False if a member is missing or wrong. */
bool slice_parse(Arena *a, Value object, Slice *out);

Slice *slice_copy(Arena *a, const Slice *slice);
