/* connectors/postgres/load.c: rows into a table, by binary COPY.
 *
 * COPY cannot convert a value, and cannot write through a view, a rule or row security. Where one
 * of those is needed, the rows go into a temporary table, and on from there by INSERT. */
#include "connectors/postgres/types.h"

static Err *send_rows(Pg *pg, DbColumns columns, Chunks *rows) {
    AUTO(PgOutput) out = {0};
    TRY(pg_send_copy_data(pg, PG_COPY_HEADER));
    for (;;) {
        TRY(chunks_next(rows));
        if (!rows->row_count) return pg_send_copy_data(pg, PG_COPY_TRAILER);
        for (size_t row = 0; row < rows->row_count; out.len = 0) {
            TRY(pg_encode_rows(columns, rows, &row, &out));
            TRY(pg_send_copy_data(pg, (Str){out.bytes, out.len}));
        }
    }
}

static Err *copy_in(Arena *a, Pg *pg, DbName table, DbColumns columns, Chunks *rows) {
    const Sql *copy = PG_SQL(a, "COPY {} ({}) FROM STDIN (FORMAT binary)",
                             db_name(a, &pg->db, table), sql_idents(db_column_names(a, columns)));
    TRY(pg_execute(pg, copy, PG_UNTIMED, NULL));
    Err *err = send_rows(pg, columns, rows);
    if (err) pg_abandon(pg);
    return err ? err : pg_await(pg, pq.PQputCopyEnd(pg->conn, NULL), PG_UNTIMED, NULL);
}

/* COPY may have waited for an ALTER, and would take a bigint's bytes for a double as readily. */
static Err *copy_directly(Arena *a, Pg *pg, DbName table, DbColumns columns, Chunks *rows) {
    TRY(copy_in(a, pg, table, columns, rows));
    Sql expected = {buf_new(a), SQL_POSTGRES};
    FOR_EACH (column, columns) {
        SQL_SEPARATE(&expected, ", ");
        SQL(&expected, "({}, {})", sql_text(column->name), sql_text(column->native));
    }
    const char *name = db_name(a, &pg->db, table).text;
    const Sql *select =
        PG_SQL(a,
               "SELECT FROM (VALUES {}) AS expected (name, type) JOIN pg_catalog.pg_attribute "
               "ON attrelid = {}::regclass AND attname = name "
               "WHERE type <> format_type(atttypid, atttypmod)",
               sql_part(&expected), sql_text(name));
    Rows altered;
    TRY(pg_query(a, pg, select, PG_TIMED, &altered));
    return altered.row_count ? pg_changed_error(name) : NULL;
}

static Err *needs_insert(Arena *a, Pg *pg, DbName table, DbColumns columns, bool *out) {
    *out = true;
    FOR_EACH (column, columns)
        if (pg_type(column)->is_converted) return NULL;
    const Sql *select = PG_SQL(a,
                               "SELECT FROM pg_catalog.pg_class WHERE oid = {}::regclass "
                               "AND (relhasrules OR row_security_active(oid))",
                               sql_text(db_name(a, &pg->db, table).text));
    Rows found;
    TRY(pg_query(a, pg, select, PG_TIMED, &found));
    *out = found.row_count > 0;
    return NULL;
}

/* The cast leaves out the type's modifier, which INSERT then applies more strictly than a cast. */
static SqlArg converted(Arena *a, const DbColumn *column) {
    if (!pg_type(column)->is_converted) return sql_ident(column->name);
    return sql_part(
        PG_SQL(a, "{}::{}", sql_ident(column->name), sql_trusted(pg_type(column)->bare)));
}

/* These cut a text to one byte, or to 63, without a word. */
static bool cuts_text(const PgType *facts) {
    return facts->base == PG_CHAR || facts->base == PG_NAME;
}

/* Extensions are left out, since their types may have no equality. */
static bool may_round(const PgType *facts) {
    return facts->is_converted && (facts->base == PG_MONEY || cuts_text(facts) ||
                                   (facts->typmod >= 0 && facts->base < PG_FIRST_USER_TYPE));
}

static Err *check_column(Arena *a, Pg *pg, DbName inbox, const DbColumn *column) {
    const PgType *facts = pg_type(column);
    SqlArg bare = sql_trusted(!cuts_text(facts) ? facts->bare
                              : facts->is_array ? "text[]"
                                                : "text");
    SqlArg value = sql_part(PG_SQL(a, "{}::{}", sql_ident(column->name), bare));
    const Sql *select =
        PG_SQL(a, "SELECT FROM {} WHERE {} IS NOT NULL AND {} <> {}::{}::{} LIMIT 1",
               db_name(a, &pg->db, inbox), sql_ident(column->name), value, value,
               sql_trusted(column->native), bare);
    Rows changed;
    TRY(pg_query(a, pg, select, PG_UNTIMED, &changed));
    if (!changed.row_count) return NULL;
    return err_hint(err_new(E_LOSSY_WRITE, NO_LOC,
                            "column \"%s\" has a value that %s would round or cut", column->name,
                            column->native),
                    "round it in the pipeline, or widen the column");
}

/* The server's message for text that does not parse names no column, so each is tried alone. */
static Err *check_conversions(Arena *a, Pg *pg, DbName inbox, DbColumns columns) {
    FOR_EACH (column, columns) {
        if (!pg_type(column)->is_converted) continue;
        const Sql *parse =
            PG_SQL(a, "SELECT count({}) FROM {}", converted(a, column), db_name(a, &pg->db, inbox));
        Err *err = may_round(pg_type(column)) ? check_column(a, pg, inbox, column)
                                              : pg_execute(pg, parse, PG_UNTIMED, NULL);
        if (err && err->code == E_BAD_VALUE) err_prefix(err, "column \"%s\"", column->name);
        TRY(err);
    }
    return NULL;
}

static Err *insert_through_inbox(Arena *a, Pg *pg, DbName table, DbColumns columns, Chunks *rows) {
    Sql definitions = {buf_new(a), SQL_POSTGRES}, values = definitions;
    FOR_EACH (column, columns) {
        const char *type = pg_type(column)->is_converted ? pg_wire_type(a, column) : column->native;
        SQL_SEPARATE(&definitions, ", ");
        SQL(&definitions, "{} {}", sql_ident(column->name), sql_trusted(type));
        SQL_SEPARATE(&values, ", ");
        SQL(&values, "{}", converted(a, column));
    }
    DbName inbox = {"pg_temp", "_pz_inbox"};
    SqlArg name = db_name(a, &pg->db, inbox);
    TRY(pg_execute(pg, PG_SQL(a, "CREATE TABLE {} ({})", name, sql_part(&definitions)), PG_TIMED,
                   NULL));
    TRY(copy_in(a, pg, inbox, columns, rows));
    TRY(check_conversions(a, pg, inbox, columns));
    const Sql *insert =
        PG_SQL(a, "INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {}; DROP TABLE {}",
               db_name(a, &pg->db, table), sql_idents(db_column_names(a, columns)),
               sql_part(&values), name, name);
    return pg_execute(pg, insert, PG_UNTIMED, NULL);
}

Err *pg_load(Db *db, const DbWrite *write, DbName table, DbColumns columns, Chunks *rows) {
    (void)write;
    AUTO(Arena) a = {0};
    bool by_insert;
    TRY(needs_insert(&a, pg_of(db), table, columns, &by_insert));
    Err *err =
        (by_insert ? insert_through_inbox : copy_directly)(&a, pg_of(db), table, columns, rows);
    if (err && err->code == E_BAD_VALUE && *pg_of(db)->state) err->code = E_LOSSY_WRITE;
    return err;
}
