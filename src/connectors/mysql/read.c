/* connectors/mysql/read.c: rows into vectors, one at a time as they arrive.
 *
 * It uses a prepared statement, because the text protocol rounds a FLOAT to six digits. */
#include "connectors/mysql/my.h"

#include "connectors/db/scalars.h"
#include "convert/moment.h"

enum { FIRST_BUFFER_BYTES = 256 };

/* Where the library puts one column's value. */
typedef struct {
    union {
        int64_t integer;
        float narrow;
        double wide;
        MYSQL_TIME time;
    };
    unsigned long length;
    my_bool is_null, is_cut;
} Slot;

typedef struct {
    Arena *arena;
    MyStatement *statement;
    DbColumns columns;
    Slot *slots;
    MYSQL_BIND *binds;
} Reader;

Err *my_begin_read(Arena *a, Db *db, const char **snapshot) {
    (void)snapshot;
    return my_run(db, MY_SQL(a, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"));
}

static enum enum_field_types wire_type(TypeKind kind) {
    if (kind >= TYPE_BOOLEAN && kind <= TYPE_UBIGINT) return MYSQL_TYPE_LONGLONG;
    if (kind == TYPE_FLOAT) return MYSQL_TYPE_FLOAT;
    if (kind == TYPE_DOUBLE) return MYSQL_TYPE_DOUBLE;
    if (type_is_moment(kind)) return MYSQL_TYPE_DATETIME;
    return kind == TYPE_TIME || kind == TYPE_INTERVAL ? MYSQL_TYPE_TIME : MYSQL_TYPE_STRING;
}

static void make_room(Arena *a, MYSQL_BIND *bind, size_t bytes) {
    bind->buffer = arena_alloc_raw(a, bytes);
    bind->buffer_length = bytes;
}

static Err *bind_slots(const Reader *r) {
    return maria.mysql_stmt_bind_result(r->statement->handle, r->binds)
               ? my_statement_error(r->statement)
               : NULL;
}

static Err *start(const Reader *r, const Sql *select) {
    TRY(my_prepare(r->statement, select));
    if (maria.mysql_stmt_execute(r->statement->handle)) return my_statement_error(r->statement);
    r->statement->has_rows_left = true;
    if (maria.mysql_stmt_field_count(r->statement->handle) != r->columns.len)
        return err_hint(err_new(E_SERVER, NO_LOC, "the columns changed during the read"),
                        "run again");
    for (size_t i = 0; i < r->columns.len; i++) {
        Slot *slot = &r->slots[i];
        TypeKind kind = r->columns.items[i].type.kind;
        r->binds[i] = (MYSQL_BIND){.buffer_type = wire_type(kind),
                                   .buffer = slot,
                                   .length = &slot->length,
                                   .is_null = &slot->is_null,
                                   .error = &slot->is_cut,
                                   .is_unsigned = (my_bool)(kind == TYPE_UBIGINT)};
        if (wire_type(kind) == MYSQL_TYPE_STRING)
            make_room(r->arena, &r->binds[i], FIRST_BUFFER_BYTES);
    }
    return bind_slots(r);
}

/* The library still has the row, so this costs no trip to the server. */
static Err *fetch_long_values(const Reader *r) {
    for (unsigned i = 0; i < r->columns.len; i++) {
        MYSQL_BIND *bind = &r->binds[i];
        Slot *slot = &r->slots[i];
        if (slot->is_null || bind->buffer_type != MYSQL_TYPE_STRING ||
            slot->length <= bind->buffer_length)
            continue;
        make_room(r->arena, bind, GREATER(slot->length + 1, 2 * bind->buffer_length));
        if (maria.mysql_stmt_fetch_column(r->statement->handle, bind, i, 0))
            return my_statement_error(r->statement);
        slot->is_cut = false;
    }
    return NULL;
}

static int64_t micros_of(const MYSQL_TIME *t) {
    return ((t->hour * INT64_C(60) + t->minute) * 60 + t->second) * 1000000 +
           (int64_t)t->second_part;
}

/* The calendar repeats every 400 years, which brings the year 0 within reach. */
static void put_moment(const DbColumn *column, const MYSQL_TIME *t, Vector *out, size_t row) {
    enum { CYCLE_YEARS = 400, CYCLE_DAYS = 146097 };
    int32_t days;
    if (!date_to_days(t->year ? (int)t->year : CYCLE_YEARS, (int)t->month, (int)t->day, &days)) {
        vector_set_null(out, row);
        ++*column->nulled;
        return;
    }
    if (!t->year) days -= CYCLE_DAYS;
    if (out->type->kind == TYPE_DATE) ((int32_t *)out->data)[row] = days;
    else ((int64_t *)out->data)[row] = days * MICROS_PER_DAY + micros_of(t);
}

static bool put_time(const MYSQL_TIME *t, Vector *out, size_t row) {
    int64_t micros = (t->day * MICROS_PER_DAY + micros_of(t)) * (t->neg ? -1 : 1);
    if (out->type->kind == TYPE_INTERVAL) {
        ((duckdb_interval *)out->data)[row] = (duckdb_interval){.micros = micros};
        return true;
    }
    ((int64_t *)out->data)[row] = micros;
    return micros >= 0 && micros <= MICROS_PER_DAY;
}

static bool put_integer(int64_t value, Vector *out, size_t row) {
    vector_set_integer(out, row, value);
    return (int64_t)vector_integer(out, row) == value;
}

static bool put_string(Str text, Vector *out, size_t row) {
    TypeKind kind = out->type->kind;
    if (kind == TYPE_DECIMAL || kind == TYPE_UUID) return scalar_parse(text, out, row);
    if (kind != TYPE_BLOB && str_valid_utf8_len(text) < text.len) return false;
    vector_set_text(out, row, text);
    return true;
}

static bool put_value(const Reader *r, size_t i, Vector *out, size_t row) {
    const Slot *slot = &r->slots[i];
    switch (r->binds[i].buffer_type) {
    case MYSQL_TYPE_LONGLONG: return put_integer(slot->integer, out, row);
    case MYSQL_TYPE_FLOAT: ((float *)out->data)[row] = slot->narrow; return true;
    case MYSQL_TYPE_DOUBLE: ((double *)out->data)[row] = slot->wide; return true;
    case MYSQL_TYPE_DATETIME: put_moment(&r->columns.items[i], &slot->time, out, row); return true;
    case MYSQL_TYPE_TIME: return put_time(&slot->time, out, row);
    default: return put_string((Str){r->binds[i].buffer, slot->length}, out, row);
    }
}

static Err *put_row(const Reader *r, RowSink *sink) {
    size_t row;
    TRY(row_sink_add(sink, &row));
    for (size_t i = 0; i < r->columns.len; i++) {
        const Slot *slot = &r->slots[i];
        if (slot->is_null) vector_set_null(&sink->columns[i], row);
        else if (slot->is_cut || !put_value(r, i, &sink->columns[i], row))
            return db_misfit(&r->columns.items[i], "BINARY");
        else
            sink->bytes += r->binds[i].buffer_type == MYSQL_TYPE_STRING ? (int64_t)slot->length : 8;
    }
    return NULL;
}

Err *my_read_rows(Db *db, const Sql *select, DbColumns columns, RowSink *sink) {
    AUTO(Arena) a = {0};
    AUTO(MyStatement) statement = {my_of(db)};
    Reader reader = {&a, &statement, columns, NEW_ARRAY(&a, Slot, columns.len),
                     NEW_ARRAY(&a, MYSQL_BIND, columns.len)};
    TRY(start(&reader, select));
    for (int outcome; (outcome = maria.mysql_stmt_fetch(statement.handle)) != MYSQL_NO_DATA;) {
        if (outcome == MYSQL_DATA_TRUNCATED) TRY(fetch_long_values(&reader));
        else if (outcome) return my_statement_error(&statement);
        TRY(put_row(&reader, sink));
        /* Not before the row is taken: the library of MariaDB 10.11.18 zeroes the lengths. */
        if (outcome == MYSQL_DATA_TRUNCATED) TRY(bind_slots(&reader));
        my_attend(my_of(db), MY_TIMED); /* only the first row may have to wait for a sort */
    }
    statement.has_rows_left = false;
    return NULL;
}
