/* engine/run/increment_settle.c: from the staged rows of a read to where its watermark goes. */
#include "connectors/range.h"
#include "engine/run/increment.h"
#include "engine/run/staging.h"

#include <inttypes.h>

static Err *measure(const Increment *inc, Cursor *highest, int64_t *null_count, int64_t *count) {
    Arena *a = &inc->reading->link.arena;
    const Node *source = inc->position->source;
    SqlArg cursor = sql_ident(source->read.cursor);
    const Sql *staged = inc->cluster ? inc->shared.query : staging_query(a, source->name);
    const Sql *in_range = range_sql_in(a, staged->dialect, source->read.cursor, inc->bounds.range);
    Rows rows;
    TRY(cluster_query(a, inc->cluster, inc->site.session,
                      SQL_IN(a, staged->dialect,
                             "SELECT max({}) FILTER (WHERE {}) AS highest, count(*) - count({}) AS "
                             "missing, count(*) AS n FROM ({})",
                             cursor, sql_part(in_range), cursor, sql_part(staged)),
                      &rows));
    str_to_int(rows_cell(&rows, 0, 2), count);
    str_to_int(rows_cell(&rows, 0, 1), null_count);
    Str text = rows_cell(&rows, 0, 0);
    *highest = (Cursor){0};
    if (!text.ptr) return NULL;
    if (!cursor_parse_printed(text, highest))
        return err_hint(err_new(E_CURSOR_TYPE, NO_LOC,
                                "%s: the cursor \"%s\" holds %s, past which nothing could be read",
                                source->read.label, source->read.cursor, str_quote(a, text)),
                        "correct that row, or choose another cursor");
    highest->type = inc->from.type;
    return NULL;
}

/* Only a read with no floor takes such rows, and only the first. */
static Err *settle_nulls(Increment *inc, int64_t count, int64_t *rows) {
    Arena *a = &inc->reading->link.arena;
    const Node *source = inc->position->source;
    Position *position = inc->position;
    if (!count || !inc->bounds.cuts) return NULL;
    bool takes_them = !inc->bounds.range.low.is_set && !inc->from.is_set &&
                      (!position->slice.has_nulls || position_rereads(position));
    err_hint(diag_warning(&inc->reading->link.notices, W_NULL_CURSOR, source->at,
                          "%s: the cursor \"%s\" is NULL in %" PRId64 " row%s; %s",
                          source->read.label, source->read.cursor, count, plural(count),
                          takes_them ? "this first run reads such rows, but no later one will"
                                     : "this run does not read such rows"),
             "fill the column at the source, or choose another cursor");
    position->slice.has_nulls |= takes_them;
    if (takes_them) return NULL;
    *rows -= count;
    if (inc->cluster) {
        inc->shared.query = SPARK_SQL(a, "SELECT * FROM ({}) WHERE {} IS NOT NULL",
                                      sql_part(inc->shared.query), sql_ident(source->read.cursor));
        return NULL;
    }
    return session_run(inc->site.session,
                       SQL_OF(a, "DELETE FROM staging.{} WHERE {} IS NULL", sql_ident(source->name),
                              sql_ident(source->read.cursor)),
                       NULL);
}

static bool is_ahead(const Increment *inc, Cursor value) {
    return value.is_set && (!inc->from.is_set || cursor_compare(value, inc->from) > 0);
}

static bool window_reaches_now(const Increment *inc) {
    Cursor now = cursor_of_instant(inc->from.type, inc->site.workspace->run.started_at_us);
    return cursor_type_is_time(now.type) && cursor_compare(inc->bounds.range.high, now) >= 0;
}

/* Moving past an empty window is right only if no row will come to it: it lies in the past, it is
 * part of a backfill to a stop, or the source has rows beyond it. */
static Err *can_skip_window(const Increment *inc, bool *out) {
    const CursorRange *range = &inc->bounds.range;
    *out = range->includes_high && is_ahead(inc, range->high) && !window_reaches_now(inc) &&
           (!range->low.is_set || cursor_compare(range->high, range->low) >= 0);
    if (!*out || cursor_type_is_time(inc->from.type) || inc->bounds.stop.is_set) return NULL;
    return increment_has_row(inc, (CursorRange){range->high}, out);
}

/* No watermark stands for "up to but without this value", so such a window cannot be skipped. */
static Err *warn_if_stalled(const Increment *inc) {
    const CursorRange *range = &inc->bounds.range;
    if (!range->high.is_set || range->includes_high || bounds_reach_stop(&inc->bounds) ||
        window_reaches_now(inc))
        return NULL;
    bool rows_wait;
    TRY(increment_has_row(inc, (CursorRange){range->high, .includes_low = true}, &rows_wait));
    if (rows_wait)
        err_hint(diag_warning(&inc->reading->link.notices, W_WINDOW_STALLED,
                              inc->position->source->at,
                              "%s: the window before %s is empty, and no run will reach the rows "
                              "beyond it",
                              inc->position->source->read.label,
                              cursor_text(&inc->reading->link.arena, range->high)),
                 "end the window with <= in place of <");
    return NULL;
}

static Err *choose_next(const Increment *inc, Cursor highest, Slice *slice) {
    const Bounds *bounds = &inc->bounds;
    Cursor next = is_ahead(inc, highest) ? highest : (Cursor){0};
    bool skips = false;
    if (!next.is_set) TRY(can_skip_window(inc, &skips));
    if (!next.is_set) TRY(warn_if_stalled(inc));
    if (skips) next = cursor_round_down(bounds->range.high, inc->from.type);
    slice->next =
        (Watermark){inc->position->source->read.cursor, is_ahead(inc, next) ? next : (Cursor){0}};
    if (!bounds->stop.is_set) return NULL;
    slice->caught_up =
        bounds_reach_stop(bounds) || window_reaches_now(inc) ? CAUGHT_UP_YES : CAUGHT_UP_NO;
    if (inc->from.is_set && !is_ahead(inc, bounds->range.high))
        diag_note(&inc->reading->link.notices, "%s is caught up",
                  inc->position->source->read.label);
    return NULL;
}

Err *increment_settle(Increment *inc, int64_t *rows) {
    Position *position = inc->position;
    Cursor highest;
    int64_t null_count = 0;
    TRY(measure(inc, &highest, &null_count, rows));
    if (!position_rereads(position)) TRY(choose_next(inc, highest, &position->slice));
    TRY(position_take_readings(position, &inc->reading->relation));
    TRY(settle_nulls(inc, null_count, rows));
    if (position->is_replay && *rows != position->slice.rows)
        err_hint(diag_warning(&inc->reading->link.notices, W_SLICE, NO_LOC,
                              "%s: the range of the unfinished read had %" PRId64
                              " rows, and now has %" PRId64,
                              inc->position->source->read.label, position->slice.rows, *rows),
                 "sinks that had committed it keep the earlier rows");
    if (!position_rereads(position)) position->slice.rows = *rows;
    position->resumes_at = inc->from;
    position->is_typed = inc->is_typed;
    position->is_settled = !position->is_reused; /* else the watermark is past it already */
    return NULL;
}
