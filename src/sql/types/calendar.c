#include "sql/types/calendar.h"

void calendar_note_mark(Str key, Str value, Calendar *calendar) {
    bool is_version = str_eq(key, STR("org.apache.spark.version"));
    if (str_eq(key, STR("org.apache.spark.legacyDateTime")) ||
        (is_version && str_compare(value, STR("3.0")) < 0))
        *calendar = CALENDAR_LEGACY;
    else if (str_eq(key, STR("org.apache.spark.legacyINT96")) ||
             (is_version && str_compare(value, STR("3.1")) < 0))
        *calendar = GREATER(*calendar, CALENDAR_LEGACY_INSTANTS);
}

/* DuckDB reads an INT96 as a TIMESTAMP. */
static bool is_instant(const Shape *leaf) {
    return shape_is(leaf, "TIMESTAMP WITH TIME ZONE") || shape_is(leaf, "TIMESTAMP");
}

const char *calendar_first_alike(const Shape *leaf) {
    if (is_instant(leaf)) return "1900-01-01";
    return shape_is(leaf, "DATE") ? "1582-10-15" : NULL;
}

static const Sql *moment_is_new(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    (void)to;
    const char *first = calendar_first_alike(from);
    return first ? SQL_OF(a, "{} >= {}", sql_part(value), sql_text(first)) : NULL;
}

static const Sql *instant_is_new(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    return is_instant(from) ? moment_is_new(a, value, from, to) : NULL;
}

const Sql *calendar_is_exact(Arena *a, const Sql *value, const Shape *shape, Calendar calendar) {
    if (calendar == CALENDAR_PROLEPTIC) return NULL;
    return shape_every_leaf(a, value, shape, shape,
                            calendar == CALENDAR_LEGACY ? moment_is_new : instant_is_new);
}

Err *calendar_error(ErrCode code, const char *column) {
    return err_hint(err_new(code, NO_LOC,
                            "column \"%s\" has a date before 1582 or a time before 1900, "
                            "which Spark stored in its legacy calendar",
                            column),
                    "have Spark rewrite the data with spark.sql.parquet."
                    "datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED");
}
