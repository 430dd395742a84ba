/* connectors/postgres/write.c: the statements of a replace, a merge and a widening. */
#include "connectors/postgres/types.h"

Err *pg_create_stage(Arena *a, Db *db, const DbWrite *write, DbColumns columns, DbName *name) {
    (void)write;
    name->schema = "pg_temp";
    const Sql *create = PG_SQL(a, "CREATE TEMPORARY TABLE {} ({}) ON COMMIT DROP",
                               sql_ident(name->table), db_column_list(a, db, columns));
    return pg_execute(pg_of(db), create, PG_TIMED, NULL);
}

Err *pg_widen_column(Db *db, DbName table, const DbColumn *column) {
    AUTO(Arena) a = {0};
    SqlArg name = sql_ident(column->name), type = sql_trusted(column->native);
    const Sql *alter = PG_SQL(&a, "ALTER TABLE {} ALTER {} TYPE {} USING {}::{}",
                              db_name(&a, db, table), name, type, name, type);
    return pg_execute(pg_of(db), alter, PG_UNTIMED, NULL);
}

/* DELETE would reach into the tables whose foreign keys cascade, or set NULL or a default. */
static Err *check_no_cascade(Arena *a, Db *db, SqlArg table) {
    const Sql *select = PG_SQL(
        a,
        "WITH RECURSIVE part (id) AS (SELECT {}::regclass::oid UNION "
        "SELECT inhrelid FROM pg_catalog.pg_inherits JOIN part ON inhparent = id) "
        "SELECT conrelid::regclass FROM pg_catalog.pg_constraint WHERE confrelid IN (TABLE part) "
        "AND conrelid NOT IN (TABLE part) AND confdeltype IN ('c', 'n', 'd') LIMIT 1",
        sql_text(table.text));
    Rows found;
    TRY(pg_query(a, pg_of(db), select, PG_TIMED, &found));
    if (!found.row_count) return NULL;
    return err_hint(
        err_new(E_TARGET_SCHEMA, NO_LOC,
                "a replace would also change the table %s, whose foreign key acts ON DELETE",
                rows_cell(&found, 0, 0).ptr),
        "use `strategy: merge`, or change that foreign key");
}

/* TRUNCATE is faster, but it blocks readers, and one with an older snapshot then sees no rows. The
 * lock admits only readers, and DELETE takes its snapshot after it. */
Err *pg_clear(Db *db, const DbWrite *write) {
    AUTO(Arena) a = {0};
    SqlArg table = db_name(&a, db, write->target);
    TRY(pg_execute(pg_of(db), PG_SQL(&a, "LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", table),
                   PG_UNTIMED, NULL));
    TRY(check_no_cascade(&a, db, table));
    return pg_execute(pg_of(db), PG_SQL(&a, "DELETE FROM {}", table), PG_UNTIMED, NULL);
}

/* Of the row `target`, by the row `excluded`. */
typedef struct {
    Sql changes; /* may be empty */
    const Sql *differs;
} Update;

/* `*<>` compares two records by their stored bytes. So it needs no equality for a type, and tells
 * 1.0 from 1.00 and 0 from -0. */
static Update update_of(Arena *a, const DbWrite *write) {
    Sql changes = {buf_new(a), SQL_POSTGRES}, old = changes, new = changes;
    DbColumns values = db_value_columns(a, write);
    FOR_EACH (column, values) {
        SqlArg name = sql_ident(column->name);
        SQL_SEPARATE(&changes, ", ");
        SQL(&changes, "{} = excluded.{}", name, name);
        SQL_SEPARATE(&old, ", ");
        SQL(&old, "target.{}", name);
        SQL_SEPARATE(&new, ", ");
        SQL(&new, "excluded.{}", name);
    }
    Sql *differs = PG_SQL(a, "ROW({})::record *<> ROW({})::record", sql_part(&old), sql_part(&new));
    if (write->deleted_marker) {
        SQL_SEPARATE(&changes, ", ");
        SQL(&changes, "{} = NULL", sql_ident(write->deleted_marker));
        SQL(differs, " OR target.{} IS NOT NULL", sql_ident(write->deleted_marker));
    }
    return (Update){changes, differs};
}

static Sql *insert_from_stage(Arena *a, Db *db, const DbWrite *write) {
    SqlArg names = sql_idents(db_column_names(a, write->columns));
    return PG_SQL(a, "INSERT INTO {} AS target ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {}",
                  db_name(a, db, write->target), names, names, db_name(a, db, write->stage));
}

Err *pg_insert(Db *db, const DbWrite *write) {
    AUTO(Arena) a = {0};
    return pg_execute(pg_of(db), insert_from_stage(&a, db, write), PG_UNTIMED, NULL);
}

static Err *lacks_required_column(Arena *a, Db *db, const DbWrite *write, bool *out) {
    const Sql *select = PG_SQL(
        a,
        "SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = {}::regclass AND attnum > 0 "
        "AND attnotnull AND NOT atthasdef AND attidentity = ''",
        sql_text(db_name(a, db, write->target).text));
    TextList given = db_column_names(a, write->columns);
    Rows required;
    TRY(pg_query(a, pg_of(db), select, PG_TIMED, &required));
    *out = false;
    for (size_t i = 0; i < required.row_count; i++)
        *out |= !text_list_has(given, rows_cell(&required, i, 0).ptr);
    return NULL;
}

/* Leaves only the new rows in the stage. */
static Err *update_existing(Arena *a, Db *db, const DbWrite *write, const Update *update) {
    SqlArg target = db_name(a, db, write->target);
    Sql *same = PG_SQL(a, "");
    FOR_EACH (key, write->keys) {
        SQL_SEPARATE(same, " AND ");
        SQL(same, "target.{} = excluded.{}", sql_ident(*key), sql_ident(*key));
    }
    const Sql *statement = PG_SQL(a, "DELETE FROM {} AS excluded USING {} AS target WHERE {}",
                                  db_name(a, db, write->stage), target, sql_part(same));
    if (update->changes.text.len)
        statement = PG_SQL(a,
                           "WITH excluded AS ({} RETURNING excluded.*) "
                           "UPDATE {} AS target SET {} FROM excluded WHERE {} AND ({})",
                           sql_part(statement), target, sql_part(&update->changes), sql_part(same),
                           sql_part(update->differs));
    return pg_execute(pg_of(db), statement, PG_UNTIMED, NULL);
}

/* ON CONFLICT checks NOT NULL before it looks for the row. */
Err *pg_merge(Db *db, const DbWrite *write) {
    AUTO(Arena) a = {0};
    Update update = update_of(&a, write);
    bool lacks_required = false;
    TRY(lacks_required_column(&a, db, write, &lacks_required));
    if (lacks_required) TRY(update_existing(&a, db, write, &update));
    Sql *upsert = insert_from_stage(&a, db, write);
    SQL(upsert, " ON CONFLICT ({}) DO ", sql_idents(write->keys));
    if (update.changes.text.len)
        SQL(upsert, "UPDATE SET {} WHERE {}", sql_part(&update.changes), sql_part(update.differs));
    else SQL(upsert, "NOTHING");
    return pg_execute(pg_of(db), upsert, PG_UNTIMED, NULL);
}
