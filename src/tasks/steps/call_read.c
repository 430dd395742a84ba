/* tasks/steps/call_read.c: the methods `read` and `query`. */
#include "base/suggest.h"
#include "connectors/db/db.h"
#include "tasks/methods/fetch.h"
#include "tasks/methods/statement.h"
#include "tasks/order.h"
#include "tasks/run/writer.h"
#include "tasks/steps/call.h"

/* `name`, or `name desc`. */
static Ordering ordering_of(Arena *a, Str text) {
    text = str_trim(text);
    const char *space = memrchr(text.ptr, ' ', text.len);
    Str word = space ? str_between(space + 1, text.ptr + text.len) : STR("");
    bool is_descending = str_eq_nocase(word, STR("desc"));
    if (is_descending || str_eq_nocase(word, STR("asc"))) text = str_between(text.ptr, space);
    return (Ordering){str_dup(a, str_trim(text)), is_descending};
}

/* A list of texts, or one with commas. */
static Err *names_in(Arena *a, Value args, const char *key, TextList *out) {
    Value given = value_get(args, key);
    *out = value_texts(a, given);
    for (char *rest = given.kind == V_STRING ? str_dup(a, value_str(given)) : NULL; rest;)
        PUSH(a, *out, str_dup(a, str_trim(str_of(strsep(&rest, ",")))));
    if (value_is_nothing(given) || given.kind == V_STRING ||
        (given.kind == V_ARRAY && out->len == given.len))
        return NULL;
    return err_new(E_STEP, NO_LOC, "\"%s\" must be a column's name, or a list of them", key);
}

static Err *decode_read(Arena *a, Value args, Loc at, Fetch *out) {
    bool has_contract = value_get(args, "columns").kind == V_OBJECT;
    Value limit = value_get(args, "limit");
    TextList order;
    out->options = place_options_of(a, args, method_args[METHOD_READ] + has_contract, at);
    out->where = value_get(args, "where");
    out->has_limit = !value_is_nothing(limit);
    if (out->has_limit && (!value_to_int(limit, &out->limit) || out->limit < 0))
        return err_new(E_STEP, NO_LOC, "\"limit\" must be a whole number, at least 0");
    if (out->where.kind != V_OBJECT && !value_is_nothing(out->where))
        return err_hint(err_new(E_STEP, NO_LOC, "\"where\" must map columns to values"),
                        "for other conditions use `query`, or a `filter` step");
    if (!has_contract) TRY(names_in(a, args, "columns", &out->columns));
    TRY(names_in(a, args, "order_by", &order));
    FOR_EACH (text, order) PUSH(a, out->order, ordering_of(a, str_of(*text)));
    if (doc_find(out->options, "path") && !value_get(args, "resource").kind)
        out->resource = place_connector(out->place)->request ? "read" : "file";
    return out->resource ? NULL : args_resource(a, args, &out->resource);
}

static Err *decode_query(Arena *a, Value args, Loc at, Fetch *out) {
    Value text = value_get(args, "sql");
    const Sql *query;
    out->resource = "query";
    out->options = place_options_of(a, args, method_args[METHOD_QUERY], at);
    if (text.kind != V_STRING) return err_new(E_STEP, NO_LOC, "query needs \"sql\", as a text");
    SqlDialect dialect = place_connector(out->place)->statements->dialect;
    TRY(statement_bind(a, dialect, statement_unterminated(a, dialect, value_str(text)),
                       value_get(args, "params"), &query));
    doc_put(a, out->options, "query", at, doc_new_text(a, sql_string(query), at));
    return NULL;
}

/* What a read with a cursor leaves to this side. */
typedef struct {
    const char *field; /* NULL if it has none */
    Value after;
    int64_t left;     /* of its limit; below 0 if there is none */
    bool is_in_order; /* of the field */
    KeptValue highest;
} Sieve;

static void add_cursor(Arena *a, const Work *work, Fetch *fetch, Sieve *sieve) {
    const Tracker *tracker = work->stage->tracker;
    *sieve = (Sieve){tracker->field, tracker->start, fetch->has_limit ? fetch->limit : -1};
    bool wants_order = work->wants_order || fetch->has_limit;
    if (wants_order && !fetch->order.len && !strchr(sieve->field, '.'))
        PUSH(a, fetch->order, (Ordering){sieve->field});
    sieve->is_in_order = fetch->order.len && !fetch->order.items[0].is_descending &&
                         text_eq_nocase(fetch->order.items[0].column, sieve->field);
    if (sieve->is_in_order) fetch->order.items[0].is_of_cursor = true;
    fetch->has_limit = false;
    fetch->cursor = sieve->field;
    fetch->after = sieve->after;
}

/* A limit in the cursor's own order also takes each later row that the next run would not: those
 * that tie with its last, and nulls. Any other limit leaves the cursor where it is. */
static Err *sift(Work *work, Sieve *sieve, Value row, bool *is_wanted, bool *has_ended) {
    AUTO(Arena) a = {0};
    Value value = cursor_value_like(&a, item_field(row, str_of(sieve->field)), sieve->after);
    int order = value.kind == V_NULL ? -1 : 1;
    if (sieve->after.kind && !value_is_nothing(value))
        TRY(cursor_values_compare(sieve->field, value, sieve->after, &order));
    *is_wanted = !sieve->after.kind || order > 0;
    if (!*is_wanted || sieve->left < 0) return NULL;
    order = value_is_nothing(value) ? 0 : 1;
    if (sieve->is_in_order && order && sieve->highest.value.kind)
        TRY(cursor_values_compare(sieve->field, value, sieve->highest.value, &order));
    if (sieve->left > 0) {
        sieve->left--;
        if (order > 0) kept_set(&sieve->highest, value);
        return NULL;
    }
    work->is_cut = *has_ended = !sieve->is_in_order || !sieve->highest.value.kind;
    *is_wanted = order <= 0;
    work->is_limited |= !*is_wanted;
    return NULL;
}

static Err *emit_rows(Work *work, Fetched *rows, Sieve *sieve) {
    for (Value row;;) {
        bool is_wanted = true, has_ended = false;
        TRY(fetched_next(rows, &row));
        if (row.kind == V_UNDEFINED) return NULL;
        if (sieve->field) TRY(sift(work, sieve, row, &is_wanted, &has_ended));
        if (has_ended || (is_wanted && !work_emit(work, row))) return NULL;
    }
}

static Err *fetch_rows(Work *work, Err *(*decode)(Arena *, Value, Loc, Fetch *)) {
    AUTO(Arena) a = {0};
    AUTO(Fetched) rows = {0};
    Fetch fetch = {work->place};
    Sieve sieve = {0};
    TRY(decode(&a, work->config, work->stage->step->at, &fetch));
    if (work->stage->tracker && decode == decode_read) add_cursor(&a, work, &fetch, &sieve);
    TRY(args_mend_hint(fetch_open(stage_site(work->stage), &fetch, &rows), fetch.options,
                       method_args[decode == decode_read ? METHOD_READ : METHOD_QUERY]));
    TRY(fetched_start(&rows, rows.query));
    Err *err = emit_rows(work, &rows, &sieve);
    Arena_cleanup(&sieve.highest.arena);
    return err;
}

static Err *read_rows(Work *work) {
    return fetch_rows(work, decode_read);
}

static Err *query_rows(Work *work) {
    return fetch_rows(work, decode_query);
}

/* For the cursor to commit with each group of rows, they must come in its order. */
static void ask_for_order(Stage *stage, Call call) {
    const Flow *flow = stage->flow;
    bool is_only_read = stage->index == 1 && (flow->job->parent || !flow->run->request->input);
    if (stage->tracker == flow->exact && is_only_read && call.method == METHOD_READ &&
        !value_get(call.args, "order_by").kind)
        stage->tracker->is_ordered = true;
}

Err *call_read(Stage *stage, const Item *item, Call call) {
    Item own = *item;
    if (!item_conclude(&stage->scratch, &own)) return NULL;
    /* An optional argument may leave its condition out. An item's missing field may not. */
    if (stage->step->reads_item) TRY(where_check_whole(stage));
    flow_settle_place(stage->flow, call.place);
    if (stage->tracker) ask_for_order(stage, call);
    return work_start((Work){call.method == METHOD_READ ? read_rows : query_rows, stage, own,
                             call.args, call.place, flow_may_write_near(stage->flow, call.place),
                             stage->tracker && stage->tracker->is_ordered});
}
