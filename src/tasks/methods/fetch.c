/* The connector gets the conditions as hints, and DuckDB applies them. */
#include "tasks/methods/fetch.h"

#include "base/suggest.h"
#include "connectors/range.h"
#include "convert/moment.h"
#include "tasks/methods/statement.h"
#include "tasks/methods/unread.h"
#include "tasks/order.h"

static Cursor cursor_of(Arena *a, Value value) {
    Cursor cursor = {0};
    Moment moment;
    if (value_is_number(value) && cursor_parse_any(json_text(a, value), &cursor)) return cursor;
    if (value.kind != V_STRING || !moment_parse_iso(value_str(value), &moment)) return (Cursor){0};
    return cursor_of_instant(moment.has_time ? CURSOR_TIMESTAMP : CURSOR_DATE,
                             moment_micros(&moment));
}

/* Only for a database's table, which is sent no comparison of two kinds of value. */
static const char *predicate_of(Arena *a, Value where) {
    Sql *all = SQL_OF(a, "");
    for (size_t i = 0; where.kind == V_OBJECT && i < where.len; i++) {
        const Member *member = &where.members[i];
        const char *text = value_text(a, member->value);
        int64_t number;
        if (!text && !value_to_int(member->value, &number)) continue;
        SQL_SEPARATE(all, " AND ");
        SQL(all, "{} = {}", sql_ident(str_dup(a, member->key)),
            text ? sql_text(text) : sql_int(number));
    }
    return all->text.len ? sql_string(all) : NULL;
}

static void add_hints(Arena *a, const Fetch *fetch, ReadSpec *spec) {
    const Connector *connector = place_connector(fetch->place);
    spec->keeps_spellings = spec->is_for_task = true;
    spec->is_tracked = fetch->cursor != NULL;
    if (connector->statements && !doc_get(spec->config->options, "query"))
        spec->predicate = predicate_of(a, fetch->where);
    if (fetch->cursor) spec->range.low = cursor_of(a, fetch->after);
    if (spec->range.low.is_set) spec->cursor = fetch->cursor;
    if (!fetch->columns.len || !(connector->caps & CAP_COLUMN_PRUNING)) return;
    TextList names = {0};
    FOR_EACH (name, fetch->columns) PUSH(a, names, *name);
    FOR_EACH (ordering, fetch->order) PUSH(a, names, ordering->column);
    for (size_t i = 0; fetch->where.kind == V_OBJECT && i < fetch->where.len; i++)
        PUSH(a, names, str_dup(a, fetch->where.members[i].key));
    FOR_EACH (name, names)
        if (names_match(spec->columns, *name) < 0) PUSH(a, spec->columns, *name);
}

static Err *find_column(Arena *a, const Input *input, const char *name, const InputColumn **out) {
    TextList names = input_names(a, input);
    ptrdiff_t index = names_match(names, name);
    *out = &input->columns.items[GREATER(index, 0)];
    if (index >= 0) return NULL;
    return suggest_hint(
        err_new(E_STEP, NO_LOC, "there is no column %s", str_quote(a, str_of(name))), name, names);
}

/* A value that the column's type cannot hold exactly equals nothing. */
static Err *add_equality(Arena *a, const InputColumn *column, Value value, Sql *any) {
    Value fitted = value;
    if (!shape_is_float(column->shape) && value_fit(a, SQL_DUCKDB, column->shape, &fitted))
        value = fitted;
    const char *text = value_text(a, value_string(scalar_spelling(a, value)));
    if (!text || value.kind == V_ARRAY || value.kind == V_OBJECT)
        return where_value_error(column->name);
    const Sql *literal = SQL_OF(a, "{}", sql_text(text));
    const Sql *fits = shape_fits(a, literal, shape_parse(a, "VARCHAR"), column->shape);
    if (value.kind == V_NULL) SQL(any, " OR {} IS NULL", sql_part(column->value));
    else
        SQL(any, " OR {} = CASE WHEN {} THEN TRY_CAST({} AS {}) END", sql_part(column->value),
            fits ? sql_part(fits) : sql_trusted("true"), sql_part(literal),
            sql_trusted(column->shape->text));
    return NULL;
}

static Err *add_where(Arena *a, const Input *input, Value where, Sql *query) {
    for (size_t i = 0; where.kind == V_OBJECT && i < where.len; i++) {
        const InputColumn *column;
        Value given = where.members[i].value;
        Values values =
            given.kind == V_ARRAY ? (Values){(Value *)given.items, given.len} : (Values){&given, 1};
        TRY(find_column(a, input, str_dup(a, where.members[i].key), &column));
        Sql *any = SQL_OF(a, "false");
        FOR_EACH (value, values) TRY(add_equality(a, column, *value, any));
        SQL(query, " AND ({})", sql_part(any));
    }
    return NULL;
}

static void add_range(Arena *a, const Input *input, const ReadSpec *spec, Sql *query) {
    ptrdiff_t index = spec->cursor ? names_match(input_names(a, input), spec->cursor) : -1;
    CursorType type;
    if (index >= 0 && cursor_type_of_duckdb(input->columns.items[index].shape->text, &type) &&
        cursor_type_is_time(type) == cursor_type_is_time(spec->range.low.type))
        SQL(query, " AND coalesce({}, true)",
            sql_part(range_sql(a, input->columns.items[index].alias, spec->range)));
}

static void add_order_of_texts(const InputColumn *column, Value after, Sql *query) {
    SqlArg text = sql_part(column->value);
    if (value_is_number(after)) SQL(query, "TRY_CAST({} AS DOUBLE), length({}), ", text, text);
    else
        SQL(query, "CASE WHEN {} LIKE '____-__-__%' THEN TRY_CAST({} AS TIMESTAMPTZ) END, ", text,
            text);
}

static Err *add_order(Arena *a, const Input *input, const Fetch *fetch, Sql *query) {
    if (!fetch->order.len) return NULL;
    SQL(query, " ORDER BY ");
    FOR_EACH (ordering, fetch->order) {
        const InputColumn *column;
        TRY(find_column(a, input, ordering->column, &column));
        if (ordering->is_of_cursor && shape_is(column->shape, "VARCHAR"))
            add_order_of_texts(column, fetch->after, query);
        SQL(query, "{}{}, ", sql_part(column->value),
            sql_trusted(ordering->is_descending ? " DESC" : ""));
    }
    SQL(query, "row_number() OVER ()"); /* DuckDB's sort is not stable */
    return NULL;
}

static Err *shape_query(const Fetch *fetch, const ReadSpec *spec, Fetched *out) {
    Arena *a = line_arena(out->line);
    Input input;
    out->query = out->relation.query;
    bool is_cut = fetch->where.kind == V_OBJECT || fetch->has_limit || spec->cursor;
    if (!is_cut && !fetch->columns.len && !fetch->order.len) return NULL;
    TRY(input_describe(&out->line->link.env, out->relation.query, &input));
    TextList names = fetch->columns.len ? fetch->columns : input_names(a, &input);
    Sql *list = SQL_OF(a, "");
    FOR_EACH (name, names) {
        const InputColumn *column = &input.columns.items[name - names.items];
        if (fetch->columns.len) TRY(find_column(a, &input, *name, &column));
        SQL_SEPARATE(list, ", ");
        SQL(list, "{} AS {}", sql_part(column->value), sql_ident(column->name));
    }
    Sql *query = SQL_OF(a, "SELECT {} FROM {} WHERE true", sql_part(list), sql_part(input.from));
    out->query = query;
    TRY(add_where(a, &input, fetch->where, query));
    add_range(a, &input, spec, query);
    TRY(add_order(a, &input, fetch, query));
    if (fetch->has_limit) SQL(query, " LIMIT {}", sql_int(fetch->limit));
    return NULL;
}

/* An item cannot be taken back, so types from a sample are checked before the first is emitted. */
static Err *check_sample(Fetched *fetched) {
    if (!fetched->relation.sampled) return NULL;
    TRY(fetched_explain(fetched,
                        session_run(&fetched->line->session,
                                    SQL_OF(line_arena(fetched->line), "SELECT count(*) FROM ({})",
                                           sql_part(fetched->relation.query)),
                                    NULL)));
    return relation_finish(&fetched->relation);
}

static Err *open_relation(Site *site, const Fetch *fetch, bool infer_from_all, Fetched *out) {
    TRY(line_take(site, fetch->place, false, &out->line));
    Arena *a = line_arena(out->line);
    ReadSpec *spec = NEW(a, ReadSpec);
    TRY(place_read_spec(a, fetch->place, fetch->resource, fetch->options, spec));
    if (fetch->place->format && !doc_find(fetch->options, "path")) unread_warn(out->line, spec);
    add_hints(a, fetch, spec);
    spec->infer_from_all = infer_from_all;
    out->label = spec->label;
    TRY(place_connector(fetch->place)->read(out->line->link.handle, spec, &out->relation));
    TRY(check_sample(out));
    return fetched_explain(out, shape_query(fetch, spec, out));
}

Err *fetch_open(Site *site, const Fetch *fetch, Fetched *out) {
    Err *err = open_relation(site, fetch, false, out);
    if (!err || err->code != E_SAMPLE_MISMATCH) return err;
    err_free(err);
    Diag_cleanup(&out->line->link.notices);
    TakenLine_cleanup(&out->line);
    return open_relation(site, fetch, true, out);
}

Err *fetch_open_scratch(Site *site, const char *name, Doc *contract, Loc at, Fetched *out) {
    Arena *a = &out->options;
    Doc *options = doc_new(a, DOC_MAP, at);
    doc_put(a, options, "path", at, doc_new_text(a, name, at));
    doc_put(a, options, "format", at, doc_new_text(a, "json", at));
    if (contract) doc_put(a, options, "columns", at, contract);
    return fetch_open(site, &(Fetch){site->scratch, "items", options}, out);
}

Err *fetched_explain(Fetched *fetched, Err *err) {
    if (!err) return NULL;
    const NodeLink *link = &fetched->line->link;
    Err *own = relation_has_failed(&fetched->relation) ? relation_finish(&fetched->relation) : NULL;
    if (own) {
        err_free(err);
        return own;
    }
    if (link->connector->explain) err = link->connector->explain(link->handle, err);
    return fetched->label ? err_prefix(err, "%s", fetched->label) : err;
}

Err *fetched_start(Fetched *fetched, const Sql *query) {
    Arena *a = line_arena(fetched->line);
    Input *input = &fetched->input;
    TRY(fetched_explain(fetched, input_describe(&fetched->line->link.env, query, input)));
    Columns types = {NEW_ARRAY(a, Column, input->columns.len), input->columns.len};
    fetched->keys = NEW_ARRAY(a, Member, types.len);
    Sql *list = SQL_OF(a, "");
    for (size_t i = 0; i < types.len; i++) {
        fetched->keys[i].key = str_of(input->columns.items[i].name);
        SQL_SEPARATE(list, ", ");
        SQL(list, "{}", sql_part(cell_select(a, &input->columns.items[i], &types.items[i].type)));
    }
    query = SQL_OF(a, "SELECT {} FROM {}", sql_part(list), sql_part(input->from));
    return fetched_explain(fetched,
                           chunks_open(&fetched->line->session, query, types, &fetched->chunks));
}

Err *fetched_next(Fetched *fetched, Value *out) {
    Chunks *chunks = &fetched->chunks;
    *out = (Value){0};
    if (fetched->next_row == chunks->row_count) {
        fetched->next_row = 0;
        TRY(fetched_explain(fetched, chunks_next(chunks)));
        if (!chunks->row_count) return relation_finish(&fetched->relation);
    }
    arena_reset(&fetched->row);
    size_t row = fetched->next_row++, width = chunks->types.len;
    Member *members = arena_copy(&fetched->row, fetched->keys, width * sizeof *members);
    for (size_t i = 0; i < width; i++) {
        Err *err = cell_value(&fetched->row, &chunks->columns[i], row, &members[i].value);
        if (err) return err_prefix(err, "column \"%.*s\"", STR_ARG(members[i].key));
    }
    *out = (Value){V_OBJECT, .len = (uint32_t)width, .members = members};
    return NULL;
}

void Fetched_cleanup(Fetched *fetched) {
    Chunks_cleanup(&fetched->chunks);
    TakenLine_cleanup(&fetched->line);
    Arena_cleanup(&fetched->row);
    Arena_cleanup(&fetched->options);
    *fetched = (Fetched){0};
}
