#include "engine/run/increment.h"

#include "base/suggest.h"
#include "connectors/range.h"
#include "engine/run/staging.h"

#define RESET_HINT "run once with --full-refresh, or correct the watermark with `pz state`"

static const Node *source_of(const Increment *inc) {
    return inc->position->source;
}

static Arena *arena_of(const Increment *inc) {
    return &inc->reading->link.arena;
}

static Err *has_row(const Increment *inc, const OpenSource *reading, CursorRange range, bool *out) {
    AUTO(Arena) a = {0};
    Rows rows;
    const Sql *query = SQL_OF(&a, "SELECT '' FROM ({}) WHERE {} LIMIT 1", sql_part(reading->query),
                              sql_part(range_sql(&a, source_of(inc)->read.cursor, range)));
    TRY(source_explain(reading, session_query(&a, inc->site.session, query, &rows)));
    *out = rows.row_count > 0;
    return NULL;
}

static Err *check_stored_column(const Increment *inc) {
    const ReadSpec *spec = &source_of(inc)->read;
    Watermark from = inc->position->slice.from;
    if (!from.value.is_set || text_eq_nocase(from.column, spec->cursor)) return NULL;
    return err_hint(err_new(E_CURSOR_TYPE, NO_LOC,
                            "%s: the cursor is \"%s\", but the watermark is one of \"%s\"",
                            spec->label, spec->cursor, from.column),
                    RESET_HINT);
}

/* An inferred type may widen, as when a fraction or a time of day first appears. */
static Err *adopt_type(Increment *inc, CursorType type) {
    const ReadSpec *spec = &source_of(inc)->read;
    CursorType stored = inc->from.type;
    bool widens = !spec->config->columns.len && stored < type &&
                  cursor_type_is_time(stored) == cursor_type_is_time(type);
    if (inc->from.is_set && !widens && !cursor_types_agree(stored, type))
        return err_hint(err_new(E_CURSOR_TYPE, NO_LOC,
                                "%s: the cursor \"%s\" is a %s, but the watermark is a %s",
                                spec->label, spec->cursor, cursor_type_names[type],
                                cursor_type_names[stored]),
                        "declare its type under `columns`; or " RESET_HINT);
    if (type != CURSOR_INT || !inc->from.is_set) inc->from.type = type;
    inc->is_typed = true;
    return NULL;
}

static Err *adopt_landed_type(Increment *inc) {
    Arena *a = arena_of(inc);
    const ReadSpec *spec = &source_of(inc)->read;
    Fields fields;
    TRY(source_explain(inc->reading,
                       session_describe(a, inc->site.session, inc->reading->query, &fields)));
    TextList names = {0};
    const Field *cursor = NULL;
    FOR_EACH (field, fields) {
        PUSH(a, names, field->name);
        if (text_eq_nocase(field->name, spec->cursor)) cursor = field;
    }
    if (!cursor)
        return suggest_hint(err_new(E_CURSOR_TYPE, NO_LOC,
                                    "%s has no column \"%s\" to be its cursor", spec->label,
                                    spec->cursor),
                            spec->cursor, names);
    CursorType type;
    if (cursor_type_of_duckdb(cursor->type, &type)) return adopt_type(inc, type);
    inc->is_typed = false;
    bool has_values;
    TRY(has_row(inc, inc->reading, (CursorRange){0}, &has_values));
    if (!has_values) return NULL;
    return err_hint(err_new(E_CURSOR_TYPE, NO_LOC, "%s: the cursor \"%s\" is %s", spec->label,
                            spec->cursor, cursor->type),
                    "declare it under `columns` as int, bigint, decimal, date or timestamp");
}

static void narrow_to_slice(const Slice *slice, Bounds *bounds) {
    bounds->cuts = true;
    bounds->range.high = slice->next.value.is_set ? slice->next.value : bounds->range.low;
    bounds->range.includes_high = slice->next.value.is_set;
}

static Err *find_bounds(Increment *inc) {
    inc->bounds = (Bounds){.cuts = true};
    if (!inc->is_typed) return NULL;
    TRY(bounds_find(inc->site.session, source_of(inc), inc->from,
                    inc->site.workspace->run.started_at_us, &inc->bounds));
    if (position_rereads(inc->position)) narrow_to_slice(&inc->position->slice, &inc->bounds);
    return NULL;
}

static Err *open_range(const Increment *inc, OpenSource *reading, CursorRange range) {
    ReadMode mode = inc->mode;
    mode.range = range;
    mode.readings = inc->position->slice.readings;
    OpenSource_cleanup(reading);
    return source_open(reading, &inc->site, source_of(inc), mode);
}

static Err *open_bounded(Increment *inc) {
    TRY(find_bounds(inc));
    return open_range(inc, inc->reading, inc->bounds.cuts ? inc->bounds.range : (CursorRange){0});
}

/* Rows with a NULL cursor come along, to be counted. */
static const Sql *cut_query(const Increment *inc, const Sql *all) {
    Arena *a = arena_of(inc);
    const char *cursor = source_of(inc)->read.cursor;
    const Position *position = inc->position;
    if (!inc->bounds.cuts) return all;
    bool had_only_nulls = position_rereads(position) && !position->slice.next.value.is_set;
    const Sql *wanted = had_only_nulls ? SQL_OF(a, "false")
                                       : range_sql_in(a, all->dialect, cursor, inc->bounds.range);
    return SQL_IN(a, all->dialect, "SELECT * FROM ({}) WHERE ({}) OR {} IS NULL", sql_part(all),
                  sql_part(wanted), sql_ident(cursor));
}

Err *increment_open(Increment *inc) {
    const ReadSpec *spec = &source_of(inc)->read;
    if (inc->position->group->refusal) return err_copy(inc->position->group->refusal);
    TRY(check_stored_column(inc));
    inc->from = inc->position->slice.from.value;
    inc->is_typed = inc->from.is_set;
    const Column *declared = columns_find(spec->config->columns, spec->cursor);
    CursorType type;
    if (declared && cursor_type_of(declared->type.kind, &type)) TRY(adopt_type(inc, type));
    bool was_typed = inc->is_typed;
    type = inc->from.type;
    TRY(open_bounded(inc));
    TRY(adopt_landed_type(inc));
    if (inc->is_typed != was_typed || inc->from.type != type) {
        TRY(find_bounds(inc));
        if (inc->bounds.range.low.is_set || inc->bounds.range.high.is_set) TRY(open_bounded(inc));
    }
    inc->reading->query = cut_query(inc, inc->reading->query);
    return NULL;
}

Err *increment_share(Increment *inc, const Cluster *cluster) {
    inc->cluster = cluster;
    inc->shared = *inc->reading->relation.shared;
    inc->shared.query = cut_query(inc, inc->shared.query);
    return spark_table_bind(cluster->spark, &inc->shared);
}

Err *increment_has_row(const Increment *inc, CursorRange range, bool *out) {
    AUTO(OpenSource) reading = {0};
    TRY(open_range(inc, &reading, range));
    return has_row(inc, &reading, range, out);
}

Err *increment_restore(Position *position, Session *session) {
    AUTO(Arena) a = {0};
    const Node *source = position->source;
    Fields fields;
    TRY(session_describe(&a, session,
                         SQL_OF(&a, "SELECT {} FROM staging.{}", sql_ident(source->read.cursor),
                                sql_ident(source->name)),
                         &fields));
    position->resumes_at = position->slice.from.value;
    position->is_typed = position->resumes_at.is_set ||
                         cursor_type_of_duckdb(fields.items[0].type, &position->resumes_at.type);
    return NULL;
}

const char *increment_fill_sql(Arena *a, const Positions *positions, const Node *pipeline) {
    const char *sql = pipeline->sql;
    FOR_EACH (parent, pipeline->parents) {
        if (!(*parent)->resume.marker) continue;
        const Position *position = position_of(positions, *parent);
        sql = resume_fill(a, sql, (*parent)->resume.marker,
                          position->is_typed ? sql_string(cursor_sql(a, position->resumes_at))
                                             : "NULL");
    }
    return sql;
}
