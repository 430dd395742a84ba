/* connectors/files/parquet/schemas.c: Parquet files, grouped by the schemas in their footers. */
#include "base/map.h"
#include "connectors/files/parquet/footer.h"
#include "connectors/files/parquet/parquet.h"

#include <endian.h>

enum { TAIL_BYTES = 4096, TRAILER_BYTES = 8, MOST_FOOTER_BYTES = 64 << 20 };

#define IS_TOO_WIDE "coalesce(precision > 38, false)"
#define IS_TOO_FINE                                                                                \
    "coalesce(logical_type LIKE 'TimestampType(isAdjustedToUTC=1%NANOS=NanoSeconds%', false)"

/* DuckDB takes every file name as a glob. */
static const char *url_of(const FileSet *files, size_t index) {
    return files->store->ops->url(files->env->arena, files->store, files->objects.items[index].key);
}

static SqlArg file_list(const FileSet *files, FileIndexes indexes) {
    Arena *a = files->env->arena;
    TextList globs = {0};
    FOR_EACH (index, indexes) PUSH(a, globs, duck_literal_glob(a, url_of(files, *index)));
    return sql_texts(globs);
}

/* Most writers leave NaN out of a row group's bounds, although it sorts above every number. */
const Sql *parquet_scan(const FileSet *files, FileIndexes indexes) {
    return SQL_OF(files->env->arena,
                  "read_parquet([{}], hive_partitioning = false, can_have_nan = true)",
                  file_list(files, indexes));
}

static Err *unreadable(Err *err) {
    if (!err || err->code != E_NODE || err->hint) return err;
    if (err->transient || str_starts_with(str_of(err->message), STR("HTTP Error"))) return err;
    err->code = E_BAD_RECORD;
    return err_hint(err, "check that the file is complete and is Parquet; if not, set `format`");
}

/* A footer lists its tree in preorder, each element with its number of children. */
static Err *find_inexact_columns(const FileSet *files, ParquetGroup *group) {
    Arena *a = files->env->arena;
    Rows rows;
    TRY(session_query(a, files->env->session,
                      SQL_OF(a,
                             "SELECT coalesce(num_children, 0)::VARCHAR, " IS_TOO_WIDE
                             "::VARCHAR, " IS_TOO_FINE "::VARCHAR FROM parquet_schema([{}]) "
                             "WHERE column_id > 0 ORDER BY column_id",
                             file_list(files, (FileIndexes){&group->first, 1})),
                      &rows));
    size_t row = 0;
    FOR_EACH (column, group->columns)
        for (long pending = 1; pending > 0 && row < rows.row_count; row++) {
            pending += strtol(rows_cell(&rows, row, 0).ptr, NULL, 10) - 1;
            if (str_eq(rows_cell(&rows, row, 1), STR("true")))
                PUSH(a, group->too_wide, column->name);
            if (str_eq(rows_cell(&rows, row, 2), STR("true")))
                PUSH(a, group->too_fine, column->name);
        }
    return NULL;
}

static Err *describe_group(const FileSet *files, bool inexact, ParquetGroup *group) {
    Arena *a = files->env->arena;
    Fields fields;
    const Sql *query = SQL_OF(a, "SELECT * FROM {}",
                              sql_part(parquet_scan(files, (FileIndexes){&group->first, 1})));
    TRY(unreadable(session_describe(a, files->env->session, query, &fields)));
    group->columns = shapes_of_fields(a, fields);
    return inexact ? find_inexact_columns(files, group) : NULL;
}

static Err *read_tail(Arena *a, const FileSet *files, const StoreObject *object, size_t len,
                      Str *out) {
    char *tail = NEW_ARRAY(a, char, len);
    *out = (Str){tail, len};
    return files->store->ops->get(files->store, object, object->size - (int64_t)len, len, tail);
}

/* A file ends with its footer, the footer's length and a mark. Empty if it does not, which DuckDB
 * will report. A server's refusal ends the read here, since DuckDB would follow a redirect. */
static Err *read_footer(Arena *a, const FileSet *files, const StoreObject *object, Str *out) {
    Str tail;
    *out = (Str){0};
    TRY(read_tail(a, files, object, (size_t)LESSER(object->size, TAIL_BYTES), &tail));
    if (tail.len < TRAILER_BYTES || !str_ends_with(tail, STR("PAR1"))) return NULL;
    uint32_t stored;
    memcpy(&stored, tail.ptr + tail.len - TRAILER_BYTES, sizeof stored);
    size_t len = (size_t)le32toh(stored) + TRAILER_BYTES;
    if (len > (size_t)LESSER(object->size, MOST_FOOTER_BYTES)) return NULL;
    if (len > tail.len) TRY(read_tail(a, files, object, len, &tail));
    *out = (Str){tail.ptr + tail.len - len, len - TRAILER_BYTES};
    return NULL;
}

typedef struct {
    const char *model; /* the URL of the first file whose schema has the same bytes */
    bool has_cursor, misses_range;
    Calendar calendar;
    Quirks quirks;
} Glance;

static Err *glance_at_files(const FileSet *files, Glance *glances, FileIndexes *models) {
    Arena *a = files->env->arena;
    AUTO(Arena) scratch = {0};
    Map by_schema = {0};
    for (size_t i = 0; i < files->objects.len; i++, arena_reset(&scratch)) {
        if (atomic_load(files->env->cancelled))
            return err_new(E_CANCELLED, NO_LOC, "the run was cancelled");
        Str bytes;
        TRY(read_footer(&scratch, files, &files->objects.items[i], &bytes));
        Footer footer = footer_parse(bytes, files->spec->cursor, files->spec->range);
        Str schema = footer.schema;
        const char *model = schema.len ? map_get(&by_schema, schema) : NULL;
        if (!model) {
            model = url_of(files, i);
            PUSH(a, *models, i);
            if (schema.len) map_put(a, &by_schema, (Str){str_dup(a, schema), schema.len}, model);
        }
        glances[i] = (Glance){model, footer.has_cursor, footer.misses_range};
        if (footer.misses_range) continue;
        glances[i].calendar = footer_calendar(bytes);
        if (files->spec->cluster) quirks_find(a, bytes, &glances[i].quirks);
    }
    return NULL;
}

enum { SCHEMA_URL, SCHEMA_DIGEST, SCHEMA_INEXACT };

/* Maps each file's URL to its row of cells. Writers encode one schema in different bytes. */
static Err *digest_schemas(const FileSet *files, FileIndexes indexes, Map *out) {
    Arena *a = files->env->arena;
    Rows rows;
    const Sql *query = SQL_OF(
        a,
        "SELECT file_name, bit_xor(md5_number(row(column_id, name, type, type_length, "
        "repetition_type, num_children, converted_type, scale, precision, logical_type)::VARCHAR))"
        "::VARCHAR, bool_or(" IS_TOO_WIDE " OR " IS_TOO_FINE ")::VARCHAR "
        "FROM parquet_schema([{}]) WHERE column_id > 0 GROUP BY file_name",
        file_list(files, indexes));
    TRY(unreadable(session_query(a, files->env->session, query, &rows)));
    for (size_t row = 0; row < rows.row_count; row++)
        map_put(a, out, rows_cell(&rows, row, SCHEMA_URL), &rows.cells[row * rows.column_count]);
    return NULL;
}

static Err *start_group(const FileSet *files, size_t first, const Str *schema, Map *described,
                        ParquetGroups *out) {
    Arena *a = files->env->arena;
    ParquetGroup *group = map_get(described, schema[SCHEMA_DIGEST]);
    if (!group) {
        group = NEW(a, ParquetGroup);
        *group = (ParquetGroup){.first = first, .has_cursor = true};
        TRY(describe_group(files, str_eq(schema[SCHEMA_INEXACT], STR("true")), group));
        map_put(a, described, schema[SCHEMA_DIGEST], group);
    }
    group->first = first;
    PUSH(a, *out, *group);
    return NULL;
}

Err *parquet_group_files(const FileSet *files, ParquetGroups *out) {
    Arena *a = files->env->arena;
    Glance *glances = NEW_ARRAY(a, Glance, files->objects.len);
    FileIndexes models = {0};
    Map schemas = {0}, described = {0};
    TRY(glance_at_files(files, glances, &models));
    TRY(digest_schemas(files, models, &schemas));
    *out = (ParquetGroups){0};
    Str previous = {0};
    for (size_t i = 0; i < files->objects.len; i++) {
        const Str *schema = map_get(&schemas, str_of(glances[i].model));
        if (!schema)
            return unreadable(
                err_new(E_NODE, NO_LOC, "%s has no columns", files->objects.items[i].key));
        if (!out->len || !str_eq(previous, schema[SCHEMA_DIGEST]))
            TRY(start_group(files, i, schema, &described, out));
        previous = schema[SCHEMA_DIGEST];
        ParquetGroup *group = &out->items[out->len - 1];
        group->count++;
        if (glances[i].misses_range) continue;
        PUSH(a, group->scanned, i);
        PUSH(a, group->by_calendar[glances[i].calendar], i);
        group->has_cursor &= glances[i].has_cursor;
        FOR_EACH (quirk, glances[i].quirks) quirks_add(a, &group->quirks, *quirk);
    }
    return NULL;
}
