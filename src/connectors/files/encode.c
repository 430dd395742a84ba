/* connectors/files/encode.c: the COPY that puts rows into one file without altering a value.
 *
 * Left alone, DuckDB changes some values as it writes them. Only columns of those types get a
 * conversion or a guard, so the others cost nothing. */
#include "connectors/files/encode.h"

#include "connectors/files/blank_rows.h"
#include "connectors/files/format.h"
#include "connectors/files/xlsx/xlsx.h"
#include "io/fs.h"
#include "sql/copy.h"
#include "sql/guard.h"

#define FORMULA_STARTS "=+-@\t\r"

/* DuckDB would write the first two as doubles and the third as text. */
static bool is_wide_integer(const Shape *shape) {
    return shape_is(shape, "HUGEINT") || shape_is(shape, "UHUGEINT") || shape_is(shape, "BIGNUM");
}

/* Parquet has no place for a time's offset. */
static bool changes_in_parquet(const Shape *shape) {
    return is_wide_integer(shape) || shape_is(shape, "TIME WITH TIME ZONE");
}

static bool is_union(const Shape *shape) {
    return shape->kind == SHAPE_UNION;
}

static const Shape *parquet_shape(Arena *a, const Shape *shape) {
    if (!shape_has(shape, changes_in_parquet)) return shape;
    if (shape->kind == SHAPE_LEAF)
        return shape_parse(a, is_wide_integer(shape) ? "DECIMAL(38,0)" : "VARCHAR");
    ShapeFields fields = {0};
    FOR_EACH (field, shape->fields)
        PUSH(a, fields, (ShapeField){field->name, parquet_shape(a, field->shape)});
    return shape_nest(a, shape->kind, fields);
}

static const Sql *integer_fits(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    return is_wide_integer(from) ? shape_fits(a, value, from, to) : NULL;
}

/* Parquet keeps months, days and milliseconds, each in 32 bits with no sign. */
const Sql *parquet_interval_fits(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    (void)to;
    if (!shape_is(from, "INTERVAL")) return NULL;
    return SQL_OF(
        a,
        "microsecond({}) % 1000 = 0 AND hour({}) < 1193 AND NOT contains(CAST({} AS VARCHAR), '-')",
        sql_part(value), sql_part(value), sql_part(value));
}

static const Sql *parquet_value(Arena *a, const ShapeField *field, const Sql *value) {
    static const struct {
        LeafTest *test;
        const char *problem, *hint;
    } guards[] = {
        {integer_fits, "a whole number of over 38 digits", "cast it to VARCHAR"},
        {parquet_interval_fits,
         "an interval that is negative, finer than a millisecond, or has 1193 hours or more",
         "cast it to VARCHAR, or write epoch_us() of it"},
    };
    const Shape *stored = parquet_shape(a, field->shape);
    const Sql *result = shape_convert(a, value, field->shape, stored);
    for (size_t i = 0; i < COUNT_OF(guards); i++) {
        const Sql *holds = shape_every_leaf(a, value, field->shape, stored, guards[i].test);
        if (!holds) continue;
        const char *message = text_format(a, "column \"%s\" holds %s, which Parquet cannot store",
                                          field->name, guards[i].problem);
        result = guard_sql(a, holds, result, E_LOSSY_WRITE, message, guards[i].hint);
    }
    return result;
}

static const char *codec_of(const FileWriteOptions *options, const char *fallback) {
    if (!options->compression) return fallback;
    return text_eq(options->compression, "none") ? "uncompressed" : options->compression;
}

/* DuckDB's lz4 is the codec LZ4_RAW. */
const char *parquet_cluster_codec(const FileWriteOptions *options) {
    const char *codec = codec_of(options, "snappy");
    return text_eq(codec, "lz4") ? "lz4_raw" : codec;
}

/* DuckDB holds a row group in memory, and all but stalls if it has to spill one. */
static int64_t rows_in_a_group(size_t width) {
    enum { USUAL_ROWS = 122880, USUAL_WIDTH = 32, FEWEST_ROWS = 2048 };
    int64_t rows = (int64_t)USUAL_ROWS * USUAL_WIDTH / GREATER((int64_t)width, USUAL_WIDTH);
    return GREATER(rows, FEWEST_ROWS);
}

static Err *encode_parquet(Arena *a, const FileWriteOptions *options, FileColumns columns,
                           Encoding *out) {
    Sql *list = SQL_OF(a, "");
    for (size_t i = 0; i < columns.fields.len; i++) {
        const ShapeField *field = &columns.fields.items[i];
        if (shape_has(field->shape, is_union))
            return err_hint(err_new(E_LOSSY_WRITE, NO_LOC,
                                    "column \"%s\" holds a UNION, which Parquet cannot store",
                                    field->name),
                            "write its members as columns, or write to_json() of it");
        SQL_SEPARATE(list, ", ");
        SQL(list, "{} AS {}", sql_part(parquet_value(a, field, columns.values.items[i])),
            sql_ident(field->name));
    }
    *out = (Encoding){list, SQL_OF(a, "FORMAT parquet, COMPRESSION {}, ROW_GROUP_SIZE {}",
                                   sql_text(codec_of(options, "snappy")),
                                   sql_int(rows_in_a_group(columns.fields.len)))};
    return NULL;
}

static bool may_be_formula(const Shape *shape) {
    return shape_is(shape, "VARCHAR") || shape_is(shape, "ENUM") || shape_is(shape, "BLOB");
}

static const Sql *delimited_value(Arena *a, const FileWriteOptions *options, const Shape *shape,
                                  const Sql *value) {
    if (shape->kind != SHAPE_LEAF || shape_is(shape, "VARIANT"))
        return shape_to_json(a, value, shape);
    if (shape_lacks_leading_zero(shape)) return shape_add_leading_zero(a, value);
    if (!options->escape_formulas || !may_be_formula(shape)) return value;
    return SQL_OF(a, "regexp_replace(CAST({} AS VARCHAR), '^[-=+@\\t\\r]', '''\\0')",
                  sql_part(value));
}

static const char *header_name(Arena *a, const FileWriteOptions *options, const char *name) {
    return options->escape_formulas && *name && strchr(FORMULA_STARTS, *name)
               ? text_format(a, "'%s", name)
               : name;
}

static Encoding encode_delimited(Arena *a, const FileWriteOptions *options, FileColumns columns,
                                 const char *delimiter) {
    Sql *list = SQL_OF(a, "");
    for (size_t i = 0; i < columns.fields.len; i++) {
        const ShapeField *field = &columns.fields.items[i];
        const Sql *value = delimited_value(a, options, field->shape, columns.values.items[i]);
        if (i == 0) value = blank_rows_counting(a, columns, true, value);
        SQL_SEPARATE(list, ", ");
        SQL(list, "{} AS {}", sql_part(value), sql_ident(header_name(a, options, field->name)));
    }
    return (Encoding){list, SQL_OF(a, "FORMAT csv, HEADER {}, DELIMITER {}, COMPRESSION {}",
                                   sql_int(options->header), sql_text(delimiter),
                                   sql_text(codec_of(options, "uncompressed")))};
}

/* DuckDB's own JSON writer is its CSV writer with these options, over to_json. */
static Encoding encode_json(Arena *a, const FileWriteOptions *options, FileColumns columns) {
    Sql *copy =
        SQL_OF(a, "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER {}, COMPRESSION {}",
               sql_text("\x01"), sql_text(codec_of(options, "uncompressed")));
    if (text_eq(options->layout, "array"))
        SQL(copy, ", PREFIX {}, SUFFIX {}, NEW_LINE {}", sql_text("[\n\t"), sql_text("\n]\n"),
            sql_text(",\n\t"));
    return (Encoding){shape_json_object(a, columns.fields, columns.values.items), copy};
}

static Encoding encode_sheet(Arena *a, const FileWriteOptions *options, FileColumns columns) {
    Sql *list = SQL_OF(a, "");
    for (size_t i = 0; i < columns.fields.len; i++) {
        const Sql *value =
            delimited_value(a, options, columns.fields.items[i].shape, columns.values.items[i]);
        if (i == 0) value = blank_rows_counting(a, columns, false, value);
        SQL_SEPARATE(list, ", ");
        SQL(list, "CAST({} AS VARCHAR)", sql_part(value));
    }
    return (Encoding){list, .sheet_fields = columns.fields};
}

Err *encoding_choose(Arena *a, const FileWriteOptions *options, FileColumns columns,
                     Encoding *out) {
    Format format = format_named(options->format);
    if (format == FORMAT_PARQUET) return encode_parquet(a, options, columns, out);
    const char *delimiter = options->delimiter ? options->delimiter : ",";
    if (format == FORMAT_XLSX) *out = encode_sheet(a, options, columns);
    else if (format == FORMAT_JSON) *out = encode_json(a, options, columns);
    else *out = encode_delimited(a, options, columns, format == FORMAT_TSV ? "\t" : delimiter);
    return NULL;
}

static Err *write_file(const FileWrite *write, const Encoding *encoding, const Sql *from,
                       const char *url, int64_t *rows) {
    AUTO(Arena) a = {0};
    const Sql *query =
        SQL_OF(&a, "SELECT {} FROM {}", sql_part(encoding->select_list), sql_part(from));
    if (!encoding->options) return xlsx_write(write, encoding->sheet_fields, query, url, rows);
    const Sql *copy = SQL_OF(&a, "COPY ({}) TO {} ({}, USE_TMP_FILE false)", sql_part(query),
                             sql_text(url), sql_part(encoding->options));
    return (encoding->may_be_large ? session_copy_many : session_run)(write->env->session, copy,
                                                                      rows);
}

Err *encoding_write(FileWrite *write, const Encoding *encoding, const Sql *from, const char *folder,
                    int64_t *rows) {
    Arena *a = write->env->arena;
    Draft draft = {text_format(a, "%s/%zu", write->drafts_url, write->drafts.len),
                   path_join(a, folder, write->file_name)};
    int64_t count;
    TRY(write_file(write, encoding, from, draft.url, &count));
    PUSH(a, write->drafts, draft);
    *rows += count;
    return NULL;
}
