/* As a rule, one read_parquet takes all the files. It fills and casts their columns to the table's,
 * and its `file_index` looks up what only the log knows of a file. */
#include "delta/scan.h"

#include "delta/partition.h"

static Err *list_urls(const DeltaTable *t, DeltaFiles files, TextList *out) {
    FOR_EACH (file, files) {
        const char *key = delta_key_of(t->arena, delta_file_path(file));
        if (strstr(key, "://"))
            return err_hint(
                err_new(E_DELTA_READ, NO_LOC, "the table's file %s lies in another store", key),
                "a shallow clone is read where its files are; make a deep one");
        PUSH(t->arena, *out, duck_literal_glob(t->arena, delta_url(t, key)));
    }
    return NULL;
}

/* DuckDB would round a fraction, and SQL text ends at a NUL. */
static bool would_be_misread(Str text, const Shape *shape) {
    int64_t number;
    return shape_is_integer(shape) ? !str_to_int(text, &number)
                                   : memchr(text.ptr, '\0', text.len) != NULL;
}

static Err *partition_value(Arena *a, DeltaFiles files, const DeltaColumn *column,
                            const Sql **out) {
    Sql *texts = SQL_OF(a, "");
    FOR_EACH (file, files) {
        Str text = delta_partition_text(file, column);
        if (text.ptr && would_be_misread(text, column->shape))
            return DELTA_DAMAGED("the value of the partition column \"%s\" for %.*s is malformed",
                                 column->name, STR_ARG(delta_file_path(file)));
        SQL_SEPARATE(texts, ", ");
        SQL(texts, "{}", text.ptr ? sql_text(str_dup(a, text)) : sql_trusted("NULL"));
    }
    *out = SQL_OF(a, "list_transform([{}]::VARCHAR[], lambda x: {})[r.file_index::BIGINT + 1]",
                  sql_part(texts), sql_part(delta_partition_parse(a, SQL_OF(a, "x"), column)));
    return NULL;
}

static const Sql *stored_value(Arena *a, const DeltaSchema *schema, size_t index,
                               const Shape *asked, Sql *layout) {
    const DeltaColumn *column = schema->columns.items[index];
    const char *alias = text_format(a, "c%zu", index);
    SQL_SEPARATE(layout, ", ");
    SQL(layout, "{}: {name: {}, type: {}, default_value: NULL}",
        schema->mapping == MAPPING_ID
            ? sql_int(value_int(delta_field_tag(column->field, DELTA_FIELD_ID), 0))
            : sql_text(column->stored_name),
        sql_text(alias), sql_text(asked->text));
    const Sql *value =
        shape_convert(a, SQL_OF(a, "{}", sql_ident(alias)), asked, column->stored_shape);
    return delta_rename_members(a, value, column->stored_shape, column->shape);
}

static void list_members(Arena *a, Value type, bool is_nested, Sql *out) {
    Value fields = value_get(type, "fields");
    size_t count = value_is(value_get(type, "type"), "map") ? 2 : GREATER(value_count(fields), 1);
    for (size_t i = 0; type.kind == V_OBJECT && i < count; i++) {
        list_members(a, delta_type_part(type, i), true, out);
        if (!is_nested || i >= value_count(fields)) continue;
        SQL_SEPARATE(out, ", ");
        SQL(out, "({}, {})",
            sql_int(value_int(delta_field_tag(fields.items[i], DELTA_FIELD_ID), 0)),
            sql_text(str_dup(a, value_str(delta_field_tag(fields.items[i], DELTA_FIELD_NAME)))));
    }
}

/* DuckDB finds a struct's members by name alone, which is right only while names and ids agree;
 * and it takes the columns of a file with no ids by their position. */
static Err *check_ids(const DeltaTable *t, const DeltaSchema *schema, TextList urls) {
    if (schema->mapping != MAPPING_ID) return NULL;
    Sql *members = SQL_OF(t->arena, "(NULL::BIGINT, NULL::VARCHAR)");
    list_members(t->arena, schema->json, false, members);
    int64_t strays;
    TRY(session_run(
        t->session,
        SQL_OF(t->arena,
               "SELECT count(*) FROM (SELECT 1 FROM parquet_schema([{}]) AS f LEFT JOIN "
               "(VALUES {}) AS m(id, name) ON f.field_id = m.id GROUP BY f.file_name "
               "HAVING count(f.field_id) = 0 OR bool_or(lower(f.name) <> lower(m.name)))",
               sql_texts(urls), sql_part(members)),
        &strays));
    if (!strays) return NULL;
    return err_hint(err_new(E_DELTA_READ, NO_LOC,
                            "the table has columnMapping by id, and a file with no ids, or with "
                            "other names for a struct's members than the log has"),
                    "have the engine that wrote it rewrite its files, as with OPTIMIZE");
}

static const Sql *select_nothing(Arena *a, const DeltaSchema *schema, ScanKind kind) {
    Sql *list = SQL_OF(a, "");
    FOR_EACH (column, schema->columns) {
        SQL_SEPARATE(list, ", ");
        SQL(list, "NULL::{} AS {}", sql_trusted((*column)->shape->text),
            sql_ident((*column)->name));
    }
    if (kind == SCAN_WITH_PLACES) SQL(list, ", 0 AS " DELTA_FILE ", 0::BIGINT AS " DELTA_ROW);
    return SQL_OF(a, "SELECT {} WHERE false", sql_part(list));
}

/* DuckDB would judge by the first file alone when it orders a join. */
static int64_t estimate_rows(Arena *a, DeltaFiles files) {
    enum { USUAL_ROW_BYTES = 32 };
    const DeltaFile *largest = files.items;
    FOR_EACH (file, files)
        if (delta_file_size(file) > delta_file_size(largest)) largest = file;
    int64_t rows = value_int(value_get(delta_file_stats(a, largest), "numRecords"), 0);
    int64_t row_bytes = rows > 0 ? delta_file_size(largest) / rows : USUAL_ROW_BYTES;
    return GREATER(delta_files_size(files) / GREATER(row_bytes, 1), 1);
}

static void add_places(Arena *a, DeltaFiles files, Sql *list) {
    Sql *numbers = SQL_OF(a, "");
    FOR_EACH (file, files) {
        SQL_SEPARATE(numbers, ", ");
        SQL(numbers, "{}", sql_int(file->number));
    }
    SQL(list, ", [{}][r.file_index::BIGINT + 1] AS " DELTA_FILE ", r.file_row_number AS " DELTA_ROW,
        sql_part(numbers));
}

static Err *scan_group(const DeltaTable *t, const DeltaSchema *schema, const ScanGroup *group,
                       ScanKind kind, Sql *query) {
    Arena *a = t->arena;
    DeltaFiles files = group->files;
    const Sql *is_live;
    TRY(delta_scan_live_rows(t, files, &is_live));
    Sql *list = SQL_OF(a, ""), *layout = SQL_OF(a, "");
    for (size_t i = 0; i < schema->columns.len; i++) {
        const DeltaColumn *column = schema->columns.items[i];
        const Sql *value = column->is_partition
                               ? NULL
                               : stored_value(a, schema, i, group->columns.items[i].shape, layout);
        if (!value) TRY(partition_value(a, files, column, &value));
        SQL_SEPARATE(list, ", ");
        SQL(list, "{} AS {}", sql_part(value), sql_ident(column->name));
    }
    if (kind == SCAN_WITH_PLACES) add_places(a, files, list);
    /* Other engines leave NaN out of a row group's bounds too. */
    SQL(query,
        "SELECT {} FROM read_parquet([{}], hive_partitioning = false, "
        "can_have_nan = true, explicit_cardinality = {}",
        sql_part(list), sql_texts(group->urls), sql_int(estimate_rows(a, files)));
    if (group->bytes_are_text) SQL(query, ", binary_as_string = true");
    if (layout->text.len) SQL(query, ", schema = MAP {{}}", sql_part(layout));
    SQL(query, ") AS r");
    if (is_live) SQL(query, " WHERE {}", sql_part(is_live));
    return NULL;
}

Err *delta_scan_as_stored(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files,
                          ScanKind kind, const Sql **out) {
    *out = select_nothing(t->arena, schema, kind);
    if (!files.len) return NULL;
    TextList urls = {0};
    ScanGroups groups;
    TRY(list_urls(t, files, &urls));
    TRY(check_ids(t, schema, urls));
    TRY(delta_scan_groups(t, schema, files, urls, &groups));
    Sql *query = SQL_OF(t->arena, "");
    FOR_EACH (group, groups) {
        SQL_SEPARATE(query, " UNION ALL ");
        TRY(scan_group(t, schema, *group, kind, query));
    }
    *out = query;
    return NULL;
}

Err *delta_scan(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files, ScanKind kind,
                const Sql **out) {
    TRY(delta_scan_as_stored(t, schema, files, kind, out));
    return delta_check_calendar(t, schema, files);
}

/* DuckDB has no kind of error for a corrupt file, and often leaves out its name. */
Err *delta_scan_blame(const DeltaTable *t, DeltaFiles files, Err *err) {
    Arena *a = t->arena;
    if (!err || err->code != E_NODE || !str_starts_with(str_of(err->message), STR("Invalid")))
        return err;
    FOR_EACH (file, files) {
        const char *key = delta_key_of(a, delta_file_path(file));
        Err *own =
            session_drain(t->session, SQL_OF(a, "FROM read_parquet({}, hive_partitioning = false)",
                                             sql_text(duck_literal_glob(a, delta_url(t, key)))));
        bool is_cause = own && text_eq(own->message, err->message),
             stops = own && own->code == E_CANCELLED;
        err_free(own);
        if (stops) break;
        if (!is_cause) continue;
        err->code = E_DELTA_READ;
        return err_hint(err_prefix(err, "the table's file %s cannot be read", key),
                        DELTA_DAMAGE_HINT);
    }
    return err;
}
