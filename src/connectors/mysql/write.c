/* connectors/mysql/write.c: from a stage into the target.
 *
 * A merge updates by a join on the keys' bytes and inserts the rest. ON DUPLICATE KEY UPDATE would
 * go by the collation and by every unique index, and so overwrite rows with other keys. */
#include "connectors/mysql/my.h"

#include "base/id.h"

#include <mysqld_error.h>

static SqlArg index_parts(Arena *a, TextList keys, DbColumns columns) {
    enum { ENOUGH_CHARACTERS = 191 };
    int64_t share = MY_INDEX_BYTES / MY_CHARACTER_BYTES / (int64_t)keys.len;
    Sql *parts = MY_SQL(a, "");
    FOR_EACH (column, columns) {
        if (!text_list_has(keys, column->name)) continue;
        int64_t prefix = LESSER(my_string_length(column->native), LESSER(share, ENOUGH_CHARACTERS));
        SQL_SEPARATE(parts, ", ");
        SQL(parts, "{}", sql_ident(column->name));
        if (prefix) SQL(parts, "({})", sql_int(prefix));
    }
    return sql_part(parts);
}

/* A temporary table hides a table of its name, so its name is never the target's. If the target
 * has no index to join by, the stage has one. */
Err *my_create_stage(Arena *a, Db *db, const DbWrite *write, DbColumns columns, DbName *name) {
    name->table =
        text_format(a, "%s_%s", name->table, id_of_content(a, str_of(write->target.table), 8));
    Sql *list = MY_SQL(a, "");
    FOR_EACH (column, columns) {
        SQL_SEPARATE(list, ", ");
        SQL(list, "{} {} NULL", sql_ident(column->name), sql_trusted(column->native));
    }
    if (write->keys.len && !write->has_unique_key)
        SQL(list, ", INDEX ({})", index_parts(a, write->keys, columns));
    return my_run(db, MY_SQL(a, "CREATE TEMPORARY TABLE {} ({}) {}", sql_ident(name->table),
                             sql_part(list), sql_trusted(db->driver->table_options)));
}

/* What follows the type in a column's line of SHOW CREATE TABLE. Only numbers and dates widen. */
static const char *attributes_in(Arena *a, const char *definition, const char *name) {
    const char *head = sql_string(MY_SQL(a, "\n  {} ", sql_ident(name)));
    const char *line = strstr(definition, head);
    if (!line) return NULL;
    line += strlen(head);
    Str rest = str_between(line + strcspn(line, " \n"), strchrnul(line, '\n'));
    if (str_starts_with(rest, STR(" unsigned"))) rest = str_skip(rest, strlen(" unsigned"));
    if (str_starts_with(rest, STR(" zerofill"))) rest = str_skip(rest, strlen(" zerofill"));
    rest.len -= str_ends_with(rest, STR(","));
    return str_dup(a, rest);
}

/* MODIFY forgets NOT NULL, the default and the comment, unless they are said again. */
Err *my_widen_column(Db *db, DbName table, const DbColumn *column) {
    Arena *a = db->env->arena;
    Rows rows;
    TRY(my_query(a, db, MY_SQL(a, "SHOW CREATE TABLE {}", sql_ident(table.table)), &rows));
    const char *attributes = attributes_in(a, rows_cell(&rows, 0, 1).ptr, column->name);
    if (!attributes)
        return err_hint(
            err_new(E_TARGET_SCHEMA, NO_LOC, "the table has lost its column \"%s\"", column->name),
            "run again");
    return my_run(db, MY_SQL(a, "ALTER TABLE {} MODIFY {} {}{}", sql_ident(table.table),
                             sql_ident(column->name), sql_trusted(column->native),
                             sql_trusted(attributes)));
}

static Err *refuse_cascade(Arena *a, Db *db, DbName target) {
    Rows rows;
    SqlArg name = sql_text(target.table);
    TRY(my_query(a, db,
                 MY_SQL(a,
                        "SELECT TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE "
                        "UNIQUE_CONSTRAINT_SCHEMA = DATABASE() AND REFERENCED_TABLE_NAME = {} AND "
                        "DELETE_RULE IN ('CASCADE', 'SET NULL') AND NOT (TABLE_NAME = {} AND "
                        "CONSTRAINT_SCHEMA = DATABASE())",
                        name, name),
                 &rows));
    if (!rows.row_count) return NULL;
    return err_hint(
        err_new(E_TARGET_SCHEMA, NO_LOC,
                "replacing its rows would change the table \"%s\" through a foreign key",
                rows_cell(&rows, 0, 0).ptr),
        "use `strategy: merge`, or drop the key's ON DELETE action");
}

/* TRUNCATE would commit. The DELETE locks the gaps between rows too. */
Err *my_clear(Db *db, const DbWrite *write) {
    Arena *a = db->env->arena;
    TRY(refuse_cascade(a, db, write->target));
    return my_run(db, MY_SQL(a, "DELETE FROM {}", sql_ident(write->target.table)));
}

static Err *insert_from(Db *db, const DbWrite *write, const Sql *rest) {
    Arena *a = db->env->arena;
    return my_change(db, MY_SQL(a, "INSERT INTO {} ({}) SELECT s.* FROM {} AS s {}",
                                sql_ident(write->target.table),
                                sql_idents(db_column_names(a, write->columns)),
                                sql_ident(write->stage.table), sql_part(rest)));
}

Err *my_insert(Db *db, const DbWrite *write) {
    return insert_from(db, write, MY_SQL(db->env->arena, ""));
}

static bool has_collation(const DbColumn *column) {
    return column->type.kind == TYPE_VARCHAR || column->type.kind == TYPE_JSON;
}

static SqlArg is_same(Arena *a, const DbColumn *column) {
    SqlArg name = sql_ident(column->name);
    return sql_part(has_collation(column)
                        ? MY_SQL(a, "CAST(t.{} AS BINARY) <=> CAST(s.{} AS BINARY)", name, name)
                        : MY_SQL(a, "t.{} <=> s.{}", name, name));
}

/* The plain comparison is there for the index. */
static SqlArg same_keys(Arena *a, const DbWrite *write) {
    Sql *same = MY_SQL(a, "");
    FOR_EACH (column, write->columns) {
        if (!text_list_has(write->keys, column->name)) continue;
        SQL_SEPARATE(same, " AND ");
        SQL(same, "t.{} = s.{}", sql_ident(column->name), sql_ident(column->name));
        if (has_collation(column)) SQL(same, " AND {}", is_same(a, column));
    }
    return sql_part(same);
}

/* The server knows little of a new temporary table, and might scan the side with the index. */
static SqlArg joined(Arena *a, const DbWrite *write, DbName stage) {
    SqlArg s = sql_ident(stage.table), t = sql_ident(write->target.table);
    return sql_part(
        write->has_unique_key
            ? MY_SQL(a, "{} AS s STRAIGHT_JOIN {} AS t ON {}", s, t, same_keys(a, write))
            : MY_SQL(a, "{} AS t JOIN {} AS s ON {}", t, s, same_keys(a, write)));
}

static Err *update_changed(Db *db, const DbWrite *write) {
    Arena *a = db->env->arena;
    Sql *changes = MY_SQL(a, ""), *same = MY_SQL(a, "");
    DbColumns values = db_value_columns(a, write);
    FOR_EACH (column, values) {
        SQL_SEPARATE(changes, ", ");
        SQL(changes, "t.{} = s.{}", sql_ident(column->name), sql_ident(column->name));
        SQL_SEPARATE(same, " AND ");
        SQL(same, "{}", is_same(a, column));
    }
    if (write->deleted_marker) {
        SQL_SEPARATE(changes, ", ");
        SQL(changes, "t.{} = NULL", sql_ident(write->deleted_marker));
        SQL_SEPARATE(same, " AND ");
        SQL(same, "t.{} IS NULL", sql_ident(write->deleted_marker));
    }
    if (!changes->text.len) return NULL;
    return my_change(db, MY_SQL(a, "UPDATE {} SET {} WHERE NOT ({})",
                                joined(a, write, write->stage), sql_part(changes), sql_part(same)));
}

/* The server misses a column that has no default even if there is no row to insert. */
static Err *insert_new(Db *db, const DbWrite *write, const Sql *rest) {
    Arena *a = db->env->arena;
    Err *err = insert_from(db, write, rest);
    if (!err || my_of(db)->last_number != ER_NO_DEFAULT_FOR_FIELD) return err;
    Rows any = {0};
    Err *unknown = my_query(a, db,
                            MY_SQL(a, "SELECT 1 FROM {} AS s {} LIMIT 1",
                                   sql_ident(write->stage.table), sql_part(rest)),
                            &any);
    if (unknown || any.row_count) return err_first_of(err, unknown);
    err_free(err);
    return NULL;
}

/* Looking for each row in a target with no index would scan it each time. */
Err *my_merge(Db *db, const DbWrite *write) {
    Arena *a = db->env->arena;
    TRY(update_changed(db, write));
    if (write->has_unique_key)
        return insert_new(db, write,
                          MY_SQL(a, "LEFT JOIN {} AS t ON {} WHERE t.{} IS NULL",
                                 sql_ident(write->target.table), same_keys(a, write),
                                 sql_ident(write->keys.items[0])));
    TRY(my_run(db, MY_SQL(a, "DELETE s FROM {}", joined(a, write, write->stage))));
    return insert_new(db, write, MY_SQL(a, ""));
}

Err *my_apply_deletes(Db *db, const DbWrite *write, DbName keys) {
    Arena *a = db->env->arena;
    if (!write->deleted_marker)
        return my_run(db, MY_SQL(a, "DELETE t FROM {}", joined(a, write, keys)));
    SqlArg marker = sql_ident(write->deleted_marker);
    return my_run(db, MY_SQL(a, "UPDATE {} SET t.{} = {} WHERE t.{} IS NULL",
                             joined(a, write, keys), marker, sql_trusted(db->driver->now), marker));
}
