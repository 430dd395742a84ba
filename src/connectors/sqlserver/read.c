#include "connectors/sqlserver/read.h"

#include "connectors/sqlserver/cell.h"
#include "connectors/sqlserver/client.h"
#include "connectors/sqlserver/types.h"

static bool holds_seventh_digit(TypeKind kind) {
    return kind == TYPE_VARCHAR || kind == TYPE_TIMESTAMP_NS || kind == TYPE_TIME_NS;
}

Err *ms_refine_columns(Arena *a, Db *db, const Sql *from, Columns contract, DbColumns columns) {
    (void)a, (void)from;
    SeventhDigit policy = ms_config(db)->seventh_digit;
    FOR_EACH (column, columns) {
        if (ms_facts(column)->fraction_digits < 7) continue;
        const Column *declared = columns_find(contract, column->name);
        if (declared ? holds_seventh_digit(declared->type.kind) : policy == SEVENTH_TEXT)
            column->type = (Type){TYPE_VARCHAR};
    }
    return NULL;
}

static bool can_take(const Type *wanted, const Type *sent) {
    if (wanted->kind == TYPE_VARCHAR && sent->kind >= TYPE_TIMESTAMP && sent->kind <= TYPE_TIME)
        return true;
    return wanted->kind == sent->kind && wanted->scale == sent->scale &&
           wanted->precision >= sent->precision;
}

static Err *changed_error(const char *what) {
    return err_hint(
        err_new(E_SERVER, NO_LOC, "the result differs from its description in %s", what),
        "run again; a procedure must give the same columns on every path");
}

static Err *check_result(Arena *a, DBPROCESS *process, DbColumns columns) {
    if ((size_t)tds.dbnumcols(process) != columns.len)
        return changed_error("its number of columns");
    for (size_t i = 0; i < columns.len; i++) {
        const DbColumn *column = &columns.items[i];
        Type sent;
        if (!ms_result_type(process, (int)i + 1, &sent))
            return err_hint(err_new(E_BAD_VALUE, NO_LOC,
                                    "column \"%s\" is of a type that only "
                                    "the server can turn into text",
                                    column->name),
                            "cast it to nvarchar(max) in the query or the procedure");
        if (!can_take(&column->type, &sent))
            return changed_error(text_format(a, "the type of \"%s\"", column->name));
    }
    return NULL;
}

static Err *seventh_digit_error(const DbColumn *column) {
    return err_hint(err_new(E_BAD_VALUE, NO_LOC,
                            "column \"%s\" holds a time with a seventh fraction digit, and pz's "
                            "times end at the sixth",
                            column->name),
                    "on the connection, set `seventh_digit: text` to keep it, or "
                    "`seventh_digit: drop`");
}

/* Text of seven digits has all seven, so that it sorts. */
static Str padded_time_text(Arena *a, MsCell cell) {
    Str text = ms_cell_text(a, &cell);
    if (cell.seventh_digit) return text;
    text.len -= cell.kind == TYPE_TIMESTAMPTZ;
    return str_of(
        text_format(a, "%.*s0%s", STR_ARG(text), cell.kind == TYPE_TIMESTAMPTZ ? "Z" : ""));
}

static Err *put_cell(Arena *scratch, const DbColumn *column, MsCell cell, Vector *out, size_t row) {
    if (cell.is_null) {
        vector_set_null(out, row);
    } else if (cell.kind == TYPE_VARCHAR && str_valid_utf8_len(cell.bytes) < cell.bytes.len) {
        return err_hint(
            err_new(E_BAD_VALUE, NO_LOC, "column \"%s\" holds invalid UTF-8", column->name),
            "read it as varbinary, in `query`");
    } else if (cell.kind == TYPE_VARCHAR || cell.kind == TYPE_BLOB) {
        vector_set_text(out, row, cell.bytes);
    } else if (column->type.kind == TYPE_VARCHAR) {
        vector_set_text(out, row, padded_time_text(scratch, cell));
        arena_reset(scratch);
    } else if (cell.kind == TYPE_FLOAT) {
        ((float *)out->data)[row] = (float)cell.real;
    } else if (cell.kind == TYPE_DOUBLE) {
        ((double *)out->data)[row] = cell.real;
    } else if (cell.seventh_digit && !column->is_truncated) {
        return seventh_digit_error(column);
    } else {
        vector_set_integer(out, row, cell.integer);
    }
    return NULL;
}

static Err *copy_rows(MsDb *ms, DbColumns columns, RowSink *sink) {
    AUTO(Arena) a = {0}, scratch = {0};
    TRY(check_result(&a, ms->process, columns));
    int *wire_types = NEW_ARRAY(&a, int, columns.len);
    for (size_t i = 0; i < columns.len; i++) wire_types[i] = tds.dbcoltype(ms->process, (int)i + 1);
    for (bool has_row;;) {
        TRY(ms_result_next(ms, &has_row));
        if (!has_row) return NULL;
        size_t row;
        TRY(row_sink_add(sink, &row));
        for (size_t i = 0; i < columns.len; i++) {
            MsCell cell = ms_cell(ms->process, (int)i + 1, wire_types[i]);
            sink->bytes += (int64_t)(cell.bytes.ptr ? cell.bytes.len : sizeof(int64_t));
            TRY(put_cell(&scratch, &columns.items[i], cell, &sink->columns[i], row));
        }
    }
}

Err *ms_read_rows(Db *db, const Sql *select, DbColumns columns, RowSink *sink) {
    MsDb *ms = (MsDb *)db;
    TRY(ms_result_open(ms, select));
    Err *err = copy_rows(ms, columns, sink);
    if (err) ms_result_abandon(ms);
    return err;
}
