/* delta/calendar.c: refuses old dates that Spark stored in its legacy calendar.
 * Rewritten by a merge, they would be wrong for Spark too. */
#include "sql/types/calendar.h"

#include "base/map.h"
#include "delta/scan.h"

/* A timestamp_ntz came after the legacy calendar, and is never stored in it. */
static bool is_rebased(const Shape *shape) {
    return calendar_first_alike(shape) && !shape_is(shape, "TIMESTAMP");
}

/* `least` is the file's minimum, as the log has it: on the first day itself, its zone may decide.
 */
static bool may_be_old(const Shape *shape, Value least) {
    if (shape->kind == SHAPE_STRUCT) {
        FOR_EACH (member, shape->fields)
            if (may_be_old(member->shape, value_get(least, member->name))) return true;
        return false;
    }
    if (!shape_has(shape, is_rebased)) return false;
    const char *first = calendar_first_alike(shape);
    return shape->kind != SHAPE_LEAF || least.kind != V_STRING || least.len < strlen(first) ||
           memcmp(least.text, first, strlen(first)) <= 0;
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

static Err *refuse_old_values(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files,
                              Calendar calendar) {
    Arena *a = t->arena;
    const Sql *rows;
    if (!files.len) return NULL;
    TRY(delta_scan_as_stored(t, schema, files, SCAN_PLAIN, &rows));
    FOR_EACH (item, schema->columns) {
        const DeltaColumn *column = *item;
        const Sql *holds = calendar_is_exact(a, SQL_OF(a, "r.{}", sql_ident(column->name)),
                                             column->shape, calendar);
        if (column->is_partition || !holds || !shape_has(column->shape, is_rebased)) continue;
        Rows found;
        TRY(session_query(a, t->session,
                          SQL_OF(a, "SELECT '' FROM ({}) AS r WHERE NOT {} LIMIT 1", sql_part(rows),
                                 sql_part(holds)),
                          &found));
        if (found.row_count) return calendar_error(E_DELTA_READ, column->name);
    }
    return NULL;
}

typedef struct {
    DeltaFile file;
    Calendar calendar;
} Suspect;

static Err *read_marks(const DeltaTable *t, TextList patterns, const Map *by_url) {
    Rows marks;
    TRY(session_query(t->arena, t->session,
                      SQL_OF(t->arena,
                             "SELECT file_name, key::VARCHAR, left(value::VARCHAR, 8) FROM "
                             "parquet_kv_metadata([{}])",
                             sql_texts(patterns)),
                      &marks));
    for (size_t row = 0; row < marks.row_count; row++) {
        Suspect *suspect = map_get(by_url, rows_cell(&marks, row, 0));
        if (!suspect) return err_new(E_INTERNAL, NO_LOC, "DuckDB has renamed a file of the table");
        calendar_note_mark(rows_cell(&marks, row, 1), rows_cell(&marks, row, 2),
                           &suspect->calendar);
    }
    return NULL;
}

Err *delta_check_calendar(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files) {
    Arena *a = t->arena;
    Map by_url = {0};
    VEC(Suspect *) suspects = {0};
    TextList patterns = {0};
    FOR_EACH (file, files) {
        if (!may_have_old_values(schema, file)) continue;
        const char *url = delta_url(t, delta_key_of(a, delta_file_path(file)));
        Suspect *suspect = NEW(a, Suspect);
        suspect->file = *file;
        PUSH(a, suspects, suspect);
        map_put(a, &by_url, str_of(url), suspect);
        PUSH(a, patterns, duck_literal_glob(a, url));
    }
    if (!patterns.len) return NULL;
    TRY(read_marks(t, patterns, &by_url));
    for (Calendar calendar = CALENDAR_LEGACY_INSTANTS; calendar <= CALENDAR_LEGACY; calendar++) {
        DeltaFiles marked = {0};
        FOR_EACH (suspect, suspects)
            if ((*suspect)->calendar == calendar) PUSH(a, marked, (*suspect)->file);
        TRY(refuse_old_values(t, schema, marked, calendar));
    }
    return NULL;
}
