/* connectors/sqlite/read.c: rows into vectors. */
#include "connectors/sqlite/lite.h"

#include "connectors/db/scalars.h"

/* The lock, or in WAL mode the snapshot, is taken by the first read and not by BEGIN. */
Err *lite_begin_read(Arena *a, Db *db, const char **snapshot) {
    (void)snapshot;
    TRY(lite_run(db, LITE_SQL(a, "BEGIN")));
    return lite_run(db, LITE_SQL(a, "SELECT 1 FROM sqlite_master LIMIT 1"));
}

static bool put_text(Str text, Vector *out, size_t row) {
    TypeKind kind = out->type->kind;
    if (kind != TYPE_VARCHAR && kind != TYPE_JSON && kind != TYPE_BLOB)
        return scalar_parse(str_trim(text), out, row);
    if (kind != TYPE_BLOB && str_valid_utf8_len(text) < text.len) return false;
    vector_set_text(out, row, text);
    return true;
}

static bool put_integer(int64_t value, Vector *out, size_t row) {
    ScalarRoom room;
    if (out->type->kind != TYPE_BIGINT)
        return put_text(scalar_decimal_text(value, 0, &room), out, row);
    ((int64_t *)out->data)[row] = value;
    return true;
}

/* A double counts as its shortest spelling, so 0.1 is a decimal with one digit. SQLite's own text
 * stops at 15 digits. */
static bool put_double(double value, Vector *out, size_t row) {
    ScalarRoom room;
    if (out->type->kind != TYPE_DOUBLE) return put_text(scalar_double_text(value, &room), out, row);
    ((double *)out->data)[row] = value;
    return true;
}

bool lite_put_value(sqlite3_value *value, Vector *out, size_t row) {
    switch (sq.sqlite3_value_type(value)) {
    case SQLITE_INTEGER: return put_integer(sq.sqlite3_value_int64(value), out, row);
    case SQLITE_FLOAT: return put_double(sq.sqlite3_value_double(value), out, row);
    default: return put_text(lite_bytes(value), out, row);
    }
}

Err *lite_read_rows(Db *db, const Sql *select, DbColumns columns, RowSink *sink) {
    AUTO(LiteStatement) statement = NULL;
    TRY(lite_prepare(db, select, &statement));
    for (;;) {
        bool has_row;
        size_t row;
        TRY(lite_step(db, statement, &has_row));
        if (!has_row) return NULL;
        TRY(row_sink_add(sink, &row));
        for (size_t i = 0; i < columns.len; i++) {
            sqlite3_value *value = sq.sqlite3_column_value(statement, (int)i);
            int storage = sq.sqlite3_value_type(value);
            if (storage == SQLITE_NULL) vector_set_null(&sink->columns[i], row);
            else if (!lite_put_value(value, &sink->columns[i], row))
                return db_misfit(&columns.items[i], "BLOB");
            bool has_bytes = storage == SQLITE_TEXT || storage == SQLITE_BLOB;
            sink->bytes += has_bytes ? sq.sqlite3_value_bytes(value) : 8;
        }
    }
}
