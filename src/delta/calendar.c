/* delta/calendar.c: refuses old dates that Spark stored in its legacy calendar.
 *
 * Spark 2, and later ones in LEGACY mode, count days before 1582 in the Julian calendar, and times
 * before 1900 by Java's old zone rules. Only the file's footer says so. Read as stored, such a
 * value is off by days or minutes; rewritten by a merge, it would be so for Spark too. */
#include "base/map.h"
#include "delta/scan.h"

/* From these on, the two calendars agree. */
#define FIRST_DATE "1582-10-15"
#define FIRST_INSTANT "1900-01-02"

static bool is_instant(const Shape *shape) {
    return shape_is(shape, "TIMESTAMP WITH TIME ZONE");
}

static bool is_rebased(const Shape *shape) {
    return shape_is(shape, "DATE") || is_instant(shape);
}

/* `least` is the file's minimum, as the log has it. */
static bool may_be_old(const Shape *shape, Value least) {
    if (shape->kind == SHAPE_STRUCT) {
        FOR_EACH (member, shape->fields)
            if (may_be_old(member->shape, value_get(least, member->name))) return true;
        return false;
    }
    if (!shape_has(shape, is_rebased)) return false;
    const char *first = is_instant(shape) ? FIRST_INSTANT : FIRST_DATE;
    return shape->kind != SHAPE_LEAF || least.kind != V_STRING || least.len < strlen(first) ||
           memcmp(least.text, first, strlen(first)) < 0;
}

static bool may_have_old_values(const DeltaSchema *schema, const DeltaFile *file) {
    AUTO(Arena) a = {0};
    Value minima = {0};
    FOR_EACH (item, schema->columns) {
        const DeltaColumn *column = *item;
        if (column->is_partition || !shape_has(column->shape, is_rebased)) continue;
        if (!minima.kind) minima = value_get(delta_file_stats(&a, file), "minValues");
        if (may_be_old(column->stored_shape, value_get(minima, column->stored_name))) return true;
    }
    return false;
}

static const Sql *instant_is_new(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    (void)to;
    if (!is_instant(from)) return NULL;
    return SQL_OF(a, "{} >= TIMESTAMPTZ '" FIRST_INSTANT "'", sql_part(value));
}

static const Sql *moment_is_new(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    if (!shape_is(from, "DATE")) return instant_is_new(a, value, from, to);
    return SQL_OF(a, "{} >= DATE '" FIRST_DATE "'", sql_part(value));
}

static Err *refuse_old_values(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files,
                              LeafTest *is_new) {
    Arena *a = t->arena;
    const Sql *rows;
    if (!files.len) return NULL;
    TRY(delta_scan_as_stored(t, schema, files, SCAN_PLAIN, &rows));
    FOR_EACH (item, schema->columns) {
        const DeltaColumn *column = *item;
        const Sql *holds = shape_every_leaf(a, SQL_OF(a, "r.{}", sql_ident(column->name)),
                                            column->shape, column->shape, is_new);
        if (column->is_partition || !holds) continue;
        Rows found;
        TRY(session_query(a, t->session,
                          SQL_OF(a, "SELECT '' FROM ({}) AS r WHERE NOT {} LIMIT 1", sql_part(rows),
                                 sql_part(holds)),
                          &found));
        if (found.row_count)
            return err_hint(
                err_new(E_DELTA_READ, NO_LOC,
                        "column \"%s\" has a date before 1582 or a time before 1900, "
                        "which Spark stored in its legacy calendar",
                        column->name),
                "have Spark rewrite the table with spark.sql.parquet."
                "datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED");
    }
    return NULL;
}

/* A row for each file with legacy instants: its URL, and whether its dates are legacy ones too. */
static Err *read_marks(const DeltaTable *t, TextList urls, Rows *out) {
    return session_query(
        t->arena, t->session,
        SQL_OF(t->arena,
               "SELECT file_name, bool_or(mark = 'legacyDateTime' OR (mark = 'version' AND value < "
               "'3.0'::BLOB))::VARCHAR FROM (SELECT file_name, value, replace(key::VARCHAR, "
               "'org.apache.spark.', '') AS mark FROM parquet_kv_metadata([{}]) WHERE "
               "starts_with(key::VARCHAR, 'org.apache.spark.')) WHERE mark IN ('legacyDateTime', "
               "'legacyINT96') OR (mark = 'version' AND value < '3.1'::BLOB) GROUP BY file_name",
               sql_texts(urls)),
        out);
}

Err *delta_check_calendar(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files) {
    Arena *a = t->arena;
    Map suspects = {0};
    TextList patterns = {0};
    FOR_EACH (file, files) {
        if (!may_have_old_values(schema, file)) continue;
        const char *url = delta_url(t, delta_key_of(a, delta_file_path(file)));
        map_put(a, &suspects, str_of(url), file);
        PUSH(a, patterns, duck_literal_glob(a, url));
    }
    if (!patterns.len) return NULL;
    Rows marks;
    TRY(read_marks(t, patterns, &marks));
    DeltaFiles wholly = {0}, only_instants = {0};
    for (size_t row = 0; row < marks.row_count; row++) {
        const DeltaFile *file = map_get(&suspects, rows_cell(&marks, row, 0));
        if (!file) return err_new(E_INTERNAL, NO_LOC, "DuckDB has renamed a file of the table");
        if (str_eq(rows_cell(&marks, row, 1), STR("true"))) PUSH(a, wholly, *file);
        else PUSH(a, only_instants, *file);
    }
    TRY(refuse_old_values(t, schema, wholly, moment_is_new));
    return refuse_old_values(t, schema, only_instants, instant_is_new);
}
