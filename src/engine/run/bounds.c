#include "engine/run/bounds.h"

#include "connectors/range.h"

/* Without a contract, only now is the type known that these must have. */
static Err *misfit_option(const Node *source, const char *option, CursorType type) {
    return err_hint(err_new(E_WINDOW, NO_LOC, "%s: \"%s\" does not fit the %s cursor \"%s\"",
                            source->read.label, option, cursor_type_names[type],
                            source->read.cursor),
                    "correct it, or declare the cursor's type under `columns`");
}

static Err *take_value(const Node *source, const char *option, const char *text, Cursor *value) {
    if (!text || cursor_parse(value->type, text, value)) return NULL;
    return misfit_option(source, option, value->type);
}

static Err *take_span(const Node *source, const char *option, const char *text, CursorType type,
                      int64_t *out) {
    *out = 0;
    if (!text || cursor_span_parse(type, text, out)) return NULL;
    Err *err = misfit_option(source, option, type);
    return type == CURSOR_DATE ? err_hint(err, "give whole days, such as 1d") : err;
}

static Err *close_window(const Node *source, Cursor start, int64_t now_us, Bounds *out) {
    const SyncConfig *sync = &source->read.config->sync;
    int64_t window;
    TRY(take_span(source, "max_window", sync->max_window, start.type, &window));
    out->range.high = cursor_add(start, window);
    out->range.includes_high = true;
    out->stop.type = start.type;
    out->stop_is_now = sync->until && text_eq(sync->until, "now");
    if (out->stop_is_now) out->stop = cursor_of_instant(start.type, now_us);
    else TRY(take_value(source, "until", sync->until, &out->stop));
    if (!bounds_reach_stop(out)) return NULL;
    out->range.high = out->stop;
    out->range.includes_high = !out->stop_is_now;
    return NULL;
}

static Err *bounds_of_sync(const Node *source, Cursor from, int64_t now_us, Bounds *out) {
    const SyncConfig *sync = &source->read.config->sync;
    Cursor initial = {.type = from.type};
    int64_t lookback;
    TRY(take_value(source, "initial", sync->initial, &initial));
    TRY(take_span(source, "lookback", sync->lookback, from.type, &lookback));
    out->cuts = true;
    out->range.low = from.is_set ? cursor_add(from, -lookback) : initial;
    out->range.includes_low = !from.is_set || source->resume.rereads_ties;
    /* A margin does not reach back past the start that the user chose. */
    if (lookback && from.is_set && initial.is_set && cursor_compare(from, initial) >= 0 &&
        cursor_compare(out->range.low, initial) < 0)
        out->range = (CursorRange){initial, .includes_low = true};
    return sync->max_window ? close_window(source, from.is_set ? from : initial, now_us, out)
                            : NULL;
}

/* `*out` is not set if the expression is NULL. */
static Err *evaluate(Session *session, const Node *source, const CursorBound *bound, Cursor from,
                     Cursor *out) {
    AUTO(Arena) a = {0};
    const char *expression =
        resume_fill(&a, bound->sql, source->resume.marker, sql_string(cursor_sql(&a, from)));
    Rows rows;
    TRY(err_prefix(
        session_query(&a, session,
                      SQL_OF(&a, "SELECT CAST(({}) AS VARCHAR)", sql_trusted(expression)), &rows),
        "%s: a bound with watermark()", source->read.label));
    Str text = rows_cell(&rows, 0, 0);
    *out = (Cursor){0};
    if (!text.ptr || (cursor_parse_printed(text, out) &&
                      cursor_type_is_time(out->type) == cursor_type_is_time(from.type)))
        return NULL;
    return err_hint(err_new(E_CURSOR_TYPE, NO_LOC,
                            "%s: a bound with watermark() is %s, which does not fit the %s cursor",
                            source->read.label, str_quote(&a, text), cursor_type_names[from.type]),
                    "make it a value such as %s", cursor_example(from.type));
}

static Err *lowest_floor(Session *session, const Node *source, Cursor from, CursorRange *out) {
    FOR_EACH (floor, source->resume.floors) {
        Cursor value;
        TRY(evaluate(session, source, floor, from, &value));
        int order = value.is_set && out->low.is_set ? cursor_compare(value, out->low) : -1;
        if (order <= 0) out->includes_low = floor->inclusive || (!order && out->includes_low);
        if (order < 0) out->low = value;
        if (!value.is_set) break;
    }
    return NULL;
}

static Err *lowest_ceiling(Session *session, const Node *source, Cursor from, CursorRange *out) {
    FOR_EACH (ceiling, source->resume.ceilings) {
        Cursor value;
        TRY(evaluate(session, source, ceiling, from, &value));
        if (!value.is_set) continue;
        int order = out->high.is_set ? cursor_compare(value, out->high) : -1;
        if (order <= 0) out->includes_high = ceiling->inclusive && (order || out->includes_high);
        if (order < 0) out->high = value;
    }
    return NULL;
}

/* A ceiling that is the same for two watermarks beyond any data has stopped following them. */
static Cursor find_stop(Session *session, const Node *source, CursorType type) {
    static const char *const far[2][2] = {{"4000000000000000000", "4100000000000000000"},
                                          {"8000-01-01", "8100-01-01"}};
    CursorRange reached[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        Cursor from = {0};
        cursor_parse(cursor_type_is_time(type) ? type : CURSOR_BIGINT,
                     far[cursor_type_is_time(type)][i], &from);
        err_free(lowest_ceiling(session, source, from, &reached[i]));
        if (!reached[i].high.is_set) return (Cursor){0};
    }
    return cursor_compare(reached[0].high, reached[1].high) ? (Cursor){0} : reached[0].high;
}

static Err *bounds_of_sql(Session *session, const Node *source, Cursor from, Bounds *out) {
    out->cuts = source->resume.cuts;
    TRY(lowest_floor(session, source, from, &out->range));
    TRY(lowest_ceiling(session, source, from, &out->range));
    if (out->range.high.is_set) out->stop = find_stop(session, source, from.type);
    return NULL;
}

Err *bounds_find(Session *session, const Node *source, Cursor from, int64_t now_us, Bounds *out) {
    *out = (Bounds){0};
    return source->resume.marker ? bounds_of_sql(session, source, from, out)
                                 : bounds_of_sync(source, from, now_us, out);
}

Err *bounds_check_slice(Session *session, const Node *source, const Slice *slice) {
    Cursor from = slice->from.value, reached = slice->next.value;
    if (!reached.is_set) return NULL;
    from.type = reached.type;
    CursorRange range = {0};
    TRY(lowest_ceiling(session, source, from, &range));
    int order = range.high.is_set ? cursor_compare(range.high, reached) : 1;
    if (order > 0 || (order == 0 && range.includes_high)) return NULL;
    AUTO(Arena) a = {0};
    return err_hint(
        err_new(E_WINDOW, source->at,
                "the unfinished read of %s goes up to %s, but the query now stops %s %s",
                source->read.label, cursor_text(&a, reached), range.includes_high ? "at" : "before",
                cursor_text(&a, range.high)),
        "restore the upper bound until a run has finished that read; or give the read "
        "up with `pz state`, and sinks that have its rows get them again");
}
