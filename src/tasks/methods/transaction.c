/* tasks/methods/transaction.c: changes, as a connector's writes and statements. */
#include "base/fault.h"
#include "tasks/methods/fetch.h"
#include "tasks/methods/rows.h"
#include "tasks/methods/statement.h"
#include "tasks/methods/target.h"

/* Each takes some milliseconds, and in Postgres a lock until the commit. */
enum { SPARE_RUNS = 64 };

static const Connector *connector_of(const Transaction *t) {
    return place_connector(t->place);
}

static Err *take_line(Transaction *t) {
    return t->line ? NULL : line_take(t->site, t->place, true, &t->line);
}

Err *transaction_begin(Transaction *t) {
    const Statements *statements = connector_of(t)->statements;
    if (!statements) return NULL;
    TRY(take_line(t));
    t->is_open = true;
    t->spare_runs = SPARE_RUNS;
    return statements->begin(t->line->link.handle);
}

Err *transaction_commit(Transaction *t) {
    if (!t->is_open) return NULL;
    TRY(fault_point("before-group-commit"));
    t->may_have_committed = true;
    TRY(connector_of(t)->statements->end(t->line->link.handle));
    return fault_point("after-group-commit");
}

void Transaction_cleanup(Transaction *t) {
    TakenLine_cleanup(&t->line);
}

static Err *describe(Arena *a, Transaction *t, const WriteTarget *target, TargetColumns *out) {
    TargetColumns columns;
    TRY(take_line(t));
    TRY(connector_of(t)->describe(t->line->link.handle, &target->spec, &columns));
    *out = (TargetColumns){0};
    FOR_EACH (column, columns) /* the line may not last */
        PUSH(a, *out,
             (TargetColumn){text_dup(a, column->name),
                            column->shape ? shape_parse(a, text_dup(a, column->shape->text)) : NULL,
                            column->defaults_to_null});
    return NULL;
}

/* A table that this run has made knows only the first rows' columns and types, so it evolves. */
static WriteSpec spec_for(Arena *a, Transaction *t, const WriteTarget *target, bool exists) {
    static const bool was_missing[] = {false, true};
    Str name = str_of(target->table);
    const bool *is_new = map_get(t->tables, name);
    if (!is_new) map_put(t->lasting, t->tables, name, is_new = &was_missing[!exists]);
    WriteSpec spec = target->spec;
    WriteConfig *config = arena_copy(a, spec.config, sizeof *config);
    if (*is_new && connector_of(t)->caps & CAP_EVOLVE) config->schema_policy = "evolve";
    spec.config = config;
    return spec;
}

/* With no transaction, a link takes one write. */
static Err *write_query(Transaction *t, const WriteSpec *spec, const Sql *query) {
    int64_t count;
    TRY(take_line(t));
    TRY(connector_of(t)->write(t->line->link.handle, spec, query, &count));
    Err *err = connector_of(t)->commit(t->line->link.handle);
    if (t->is_open) return err;
    t->may_have_committed = err && !err->is_undone && err->code != E_DELTA_CONFLICT;
    TakenLine_cleanup(&t->line);
    return err;
}

static Err *blame_rows(Stream *stream, Err *err) {
    if (!err || !stream_has_failed(stream)) return err;
    err_free(err);
    return stream_finish(stream);
}

static Values data_of(Arena *a, ChangeList changes) {
    Values rows = {NEW_ARRAY(a, Value, changes.len), changes.len};
    for (size_t i = 0; i < rows.len; i++) rows.items[i] = changes.items[i]->data;
    return rows;
}

/* A connector that pz cannot see into gets each value in its column's type, and not as text. */
static Err *convert_for_table(Arena *a, Transaction *t, TargetColumns table, const Sql **query) {
    if (!table.len || !(connector_of(t)->caps & CAP_OWN_SCHEMA_POLICY)) return NULL;
    Input input;
    TRY(take_line(t));
    TRY(input_describe(&t->line->link.env, *query, &input));
    Sql *list = SQL_OF(a, "");
    FOR_EACH (column, input.columns) {
        const TargetColumn *held = target_column_named(table, str_of(column->name));
        SQL_SEPARATE(list, ", ");
        SQL(list, "{} AS {}",
            sql_part(held ? target_convert(a, column, held->shape, held->shape->text)
                          : column->value),
            sql_ident(held ? held->name : column->name));
    }
    *query = SQL_OF(a, "SELECT {} FROM {}", sql_part(list), sql_part(input.from));
    return NULL;
}

static Err *write_rows(Arena *a, Transaction *t, const WriteTarget *target, ChangeList changes) {
    TargetColumns table;
    RowRuns runs;
    Values rows = data_of(a, changes);
    TRY(describe(a, t, target, &table));
    WriteSpec spec = spec_for(a, t, target, table.len > 0);
    TRY(rows_part(a, rows, table, spec.config->keys, &t->spare_runs, &runs));
    FOR_EACH (run, runs) {
        AUTO(RowStream) stream = NULL;
        const Sql *query;
        if (run > runs.items && policy_adds_columns(&spec)) TRY(describe(a, t, target, &table));
        TRY(rows_open(a, rows, *run, table, &stream, &query));
        TRY(convert_for_table(a, t, table, &query));
        TRY(blame_rows(stream, write_query(t, &spec, query)));
        FOR_EACH (index, *run) {
            changes.items[*index]->rows = 1;
            changes.items[*index]->is_committed = !t->is_open;
        }
    }
    return NULL;
}

/* A server would round some of the values that an UPDATE sets. */
static Err *check_new_values(Arena *a, Transaction *t, const WriteTarget *target,
                             TargetColumns table, ChangeList changes) {
    Values rows = data_of(a, changes);
    Indexes all = {0};
    for (size_t i = 0; i < rows.len; i++) PUSH(a, all, i);
    AUTO(RowStream) stream = NULL;
    const Sql *query;
    TRY(rows_part(a, rows, table, (TextList){0}, &(size_t){0}, &(RowRuns){0}));
    TRY(rows_open(a, rows, all, table, &stream, &query));
    return blame_rows(stream, connector_of(t)->statements->check_rows(t->line->link.handle,
                                                                      &target->spec, query));
}

static Err *change_rows(Arena *a, Transaction *t, const WriteTarget *target, ChangeList changes) {
    const Statements *statements = connector_of(t)->statements;
    StatementTable table = {statements->dialect};
    TRY(describe(a, t, target, &table.columns));
    if (!table.columns.len && target->method == METHOD_DELETE) return NULL;
    if (!table.columns.len)
        return err_hint(
            err_new(E_NO_TABLE, NO_LOC, "%s: there is no such table", target->spec.label),
            "only `insert` and `upsert` create one");
    if (target->method == METHOD_UPDATE)
        TRY(check_new_values(a, t, target, table.columns, changes));
    TRY(statements->name(t->line->link.handle, target->table, &table.name));
    AUTO(Arena) scratch = {0};
    FOR_EACH (change, changes) {
        const Sql *statement;
        TRY(statement_change(&scratch, &table, (*change)->data, (*change)->where, &statement));
        TRY(err_prefix(statements->execute(t->line->link.handle, statement, &(*change)->rows), "%s",
                       target->spec.label));
        arena_reset(&scratch);
    }
    return NULL;
}

static Err *execute_each(Transaction *t, ChangeList changes) {
    const Statements *statements = connector_of(t)->statements;
    AUTO(Arena) scratch = {0};
    TRY(take_line(t));
    FOR_EACH (change, changes) {
        const Sql *statement = SQL_IN(&scratch, statements->dialect, "{}",
                                      sql_trusted(value_text(&scratch, (*change)->data)));
        Err *err = statements->execute(t->line->link.handle, statement, &(*change)->rows);
        t->may_have_committed = err && !t->is_open && err->code != E_CONNECT;
        TRY(err);
        arena_reset(&scratch);
    }
    return NULL;
}

/* As a merge by the columns of `where`, which has no rows but those that are gone. */
static Err *delete_by_merge(Arena *a, Transaction *t, const WriteTarget *target, Change *change) {
    Fetch fetch = {t->place, target->table, doc_new(a, DOC_MAP, target->at), change->where};
    const DocEntry *path = doc_find(target->spec.config->options, "path");
    if (path) PUSH(a, fetch.options->entries, *path);
    WriteSpec spec = target->spec;
    WriteConfig config = *spec.config;
    config.strategy = STRATEGY_MERGE;
    config.on_delete = "delete";
    for (size_t i = 0; i < change->where.len; i++)
        PUSH(a, config.keys, str_dup(a, change->where.members[i].key));
    AUTO(Fetched) gone = {0};
    TRY(fetch_open(t->site, &fetch, &gone));
    TRY(session_run(&gone.line->session,
                    SQL_OF(a, "SELECT count(*) FROM ({})", sql_part(gone.query)), &change->rows));
    if (!change->rows) return NULL;
    spec.config = &config;
    spec.deletes = SQL_OF(a, "SELECT {} FROM ({})", sql_idents(config.keys), sql_part(gone.query));
    return write_query(t, &spec, SQL_OF(a, "FROM ({}) LIMIT 0", sql_part(gone.query)));
}

static Err *delete_each(Arena *a, Transaction *t, const WriteTarget *target, ChangeList changes) {
    TargetColumns table;
    TRY(describe(a, t, target, &table));
    TakenLine_cleanup(&t->line);
    FOR_EACH (change, changes) {
        AUTO(Arena) scratch = {0};
        for (size_t i = 0; i < (*change)->where.len; i++)
            if ((*change)->where.members[i].value.kind == V_NULL)
                return err_new(E_NULL_KEY, NO_LOC, "%s cannot delete by a null",
                               connector_of(t)->name);
        if (table.len) TRY(delete_by_merge(&scratch, t, target, *change));
        (*change)->is_committed = true;
    }
    return NULL;
}

Err *transaction_apply(Transaction *t, ChangeList changes) {
    AUTO(Arena) a = {0};
    const WriteTarget *target = changes.items[0]->target;
    switch (target->method) {
    case METHOD_EXECUTE: return execute_each(t, changes);
    case METHOD_UPDATE:
    case METHOD_DELETE:
        return (connector_of(t)->statements ? change_rows : delete_each)(&a, t, target, changes);
    default: return write_rows(&a, t, target, changes);
    }
}
