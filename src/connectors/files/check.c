/* connectors/files/check.c: the rules across a file read's or write's options. */
#include "base/map.h"
#include "connectors/files/files.h"
#include "connectors/files/format.h"
#include "connectors/files/tokens.h"
#include "connectors/files/xlsx/xlsx.h"
#include "convert/moment.h"
#include "io/fs.h"

#include <iconv.h>

typedef struct {
    Diag *diag;
    const char *label;
    const Doc *options;
    Loc at;
} Check;

/* An error on the line of `option`, with the entity's name in front. */
PRINTF(4, 5)
static Err *report(const Check *check, ErrCode code, const char *option, const char *format, ...) {
    va_list args;
    va_start(args, format);
    Err *err = err_vnew(code, file_option_at(check->options, option, check->at), format, args);
    va_end(args);
    diag_add(check->diag, SEVERITY_ERROR, err_prefix(err, "%s", check->label));
    return err;
}

static bool climbs_out(const char *path) {
    AUTO(Arena) a = {0};
    const char *normal = path_normalize(&a, path);
    return text_eq(normal, "..") || str_starts_with(str_of(normal), STR("../"));
}

/* An entity's name stands in for a missing path, but never as a way out of the root. */
static void check_containment(const Check *check, const char *path, const char *entity,
                              bool confined) {
    if (path && confined && climbs_out(path))
        err_hint(
            report(check, E_PATH_ESCAPES, "path", "\"path\" leads out of the connection's root"),
            "keep it under `root`, or give an absolute path");
    if (!path && (entity[0] == '/' || climbs_out(entity)))
        err_hint(report(check, E_PATH_ESCAPES, "path",
                        "the entity's name leads out of the connection's root"),
                 "give the entity a plain name, and say where its files are with `path`");
}

/* The number of tokens, or -1 after reporting bad ones. */
static int check_tokens(const Check *check, const char *path) {
    int count = 0;
    Err *err = path ? tokens_check(path, &count) : NULL;
    err_at(err_prefix(err, "%s", check->label), file_option_at(check->options, "path", check->at));
    return diag_check(check->diag, err) ? count : -1;
}

static void check_delimiter(const Check *check, const char *delimiter) {
    if (!delimiter) return;
    if (strlen(delimiter) == 1 && (unsigned char)*delimiter < 0x80 && !strchr("\"\r\n", *delimiter))
        return;
    err_hint(report(check, E_FORMAT_OPTION, "delimiter",
                    "\"delimiter\" must be one ASCII character, and not a quote or a line break"),
             "write it as in delimiter: \";\"; for tabs, use format: tsv instead");
}

static void check_encoding(const Check *check, const char *encoding) {
    if (!encoding) return;
    /* iconv takes "" as the locale's encoding, and //IGNORE or //TRANSLIT as leave to lose text. */
    if (*encoding && !strchr(encoding, '/')) {
        iconv_t converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)converter != -1) {
            iconv_close(converter);
            return;
        }
    }
    AUTO(Arena) a = {0};
    err_hint(report(check, E_FORMAT_OPTION, "encoding", "\"encoding\" is %s, which is unknown",
                    doc_describe(&a, doc_get(check->options, "encoding"))),
             "use a name that `iconv -l` lists, such as utf-16, windows-1252 or latin1");
}

static void check_sheet(const Check *check, const char *name) {
    const char *problem = name ? xlsx_sheet_name_problem(name) : NULL;
    if (problem)
        err_hint(report(check, E_FORMAT_OPTION, "sheet", "\"sheet\" is not a name for a sheet"),
                 "a sheet's name %s", problem);
}

static void check_time_format(const Check *check, const char *option, const char *format) {
    const char *problem = format ? moment_format_problem(format) : NULL;
    if (problem)
        err_hint(report(check, E_FORMAT_OPTION, option,
                        "\"%s\" is not a usable strptime format: %s", option, problem),
                 "write it as in \"%%d/%%m/%%Y\" or \"%%d/%%m/%%Y %%H:%%M:%%S\"");
}

static void check_dated_read(const Check *check, const ReadSpec *spec) {
    const SyncConfig *sync = &spec->config->sync;
    const char *name = spec->cursor ? spec->cursor : sync->cursor;
    const Column *cursor = name ? columns_find(spec->config->columns, name) : NULL;
    if (!cursor || !type_is_moment(cursor->type.kind))
        err_hint(report(check, E_TOKENS_NO_CURSOR, "path",
                        "date tokens in a read's \"path\" need an incremental `sync` whose cursor "
                        "is declared as a date or timestamp"),
                 "to read every date, write * in place of each token");
    else if (sync->cursor && !sync->max_window)
        err_hint(report(check, E_TOKENS_NO_WINDOW, "path",
                        "date tokens in a read's \"path\" need a window to fill them"),
                 "give `sync` an `initial` and a `max_window`");
}

static Format known_read_format(const ReadSpec *spec) {
    const FileReadOptions *options = spec->options;
    if (!options->format && file_option_is_set(spec->config->options, "format"))
        return FORMAT_UNKNOWN; /* a bad value, reported already */
    return format_to_read(spec, options->path ? options->path : ".csv");
}

void files_check_read(Diag *diag, const ReadSpec *spec, bool confined) {
    const FileReadOptions *options = spec->options;
    const Check check = {diag, spec->label, spec->config->options, spec->config->at};
    format_check(diag, spec->label, known_read_format(spec), check.options, check.at);
    check_containment(&check, options->path, spec->entity, confined);
    check_delimiter(&check, options->delimiter);
    check_encoding(&check, options->encoding);
    if (options->sheet && !*options->sheet)
        check_sheet(&check, ""); /* some writers break the other rules */
    check_time_format(&check, "date_format", options->date_format);
    check_time_format(&check, "timestamp_format", options->timestamp_format);
    if (options->decimal && options->thousands && text_eq(options->decimal, options->thousands))
        err_hint(report(&check, E_FORMAT_OPTION, "thousands",
                        "\"decimal\" and \"thousands\" are the same mark"),
                 "for 1.204,50 set decimal: \",\" and thousands: \".\"");
    if (check_tokens(&check, options->path) > 0) check_dated_read(&check, spec);
}

static void check_compression(const Check *check, Format format, const char *compression) {
    static const char *const for_text[] = {"none", "uncompressed", "gzip", "zstd", NULL};
    if (!compression || (!format_is_delimited(format) && format != FORMAT_JSON)) return;
    if (!text_list_has(text_list_of(for_text), compression))
        err_hint(report(check, E_FORMAT_OPTION, "compression", "%s compression is only for parquet",
                        compression),
                 "use gzip or zstd for %s", format_name(format));
}

static bool is_column_name(const Doc *doc) {
    return doc->kind == DOC_TEXT && str_trim(str_of(doc->text)).len;
}

static bool is_column_list(const Doc *doc) {
    if (doc->kind != DOC_LIST) return is_column_name(doc);
    AUTO(Arena) a = {0};
    Map seen = {.ignore_case = true};
    FOR_EACH (entry, doc->entries) {
        if (!is_column_name(entry->value) || map_get(&seen, str_of(entry->value->text)))
            return false;
        map_put(&a, &seen, str_of(entry->value->text), entry);
    }
    return doc->entries.len > 0;
}

static void check_partitions(const Check *check, const FileWriteOptions *options) {
    bool has_tokens = check_tokens(check, options->path) > 0;
    const Doc *columns = options->partition_by;
    if (columns && !is_column_list(columns))
        err_hint(report(check, E_PARTITION_BY, "partition_by",
                        "\"partition_by\" must be a column's name, or a list of different ones"),
                 "write it as in partition_by: [year, region]");
    else if (has_tokens && (!columns || columns->entries.len > 1))
        err_hint(report(check, E_PARTITION_BY, columns ? "partition_by" : "path",
                        "date tokens in \"path\" need exactly one column in \"partition_by\""),
                 "set partition_by to the date or timestamp column that fills them");
}

static void check_file_name(const Check *check, const char *name, Strategy strategy) {
    if (!name) return;
    if (strategy != STRATEGY_REPLACE)
        err_hint(report(check, E_OPTION, "file_name", "\"file_name\" is only for a replace"),
                 "remove it: each append makes a file with a new name");
    if (strchr(name, '/') || !name[strspn(name, ".")])
        err_hint(report(check, E_OPTION, "file_name", "\"file_name\" is not the name of one file"),
                 "give its folder in \"path\"");
}

/* Readers go by the extension, pz among them. */
static void check_extension(const Check *check, const FileWriteOptions *options, Format format) {
    const char *name = options->file_name;
    if (!name || format == FORMAT_UNKNOWN) return;
    Format named = format_of_path(name);
    if (named == FORMAT_TSV && format == FORMAT_CSV && options->delimiter) named = format;
    if (named != FORMAT_UNKNOWN && named != format)
        err_hint(report(check, E_OPTION, "file_name",
                        "the name \"%s\" says %s, but its format is %s", name, format_name(named),
                        format_name(format)),
                 "set `format`, or change the extension");
    const char *promised = compression_name(compression_of_path(name)),
               *given = options->compression;
    bool is_text = format_is_delimited(format) || format == FORMAT_JSON;
    if (!is_text || !given || text_eq(given, "uncompressed")) given = "none";
    if (!text_eq(promised, given))
        err_hint(report(check, E_OPTION, "file_name",
                        "the name \"%s\" gives the whole file's compression as %s, but it is %s",
                        name, promised, given),
                 "only a text file ends in .gz with `compression: gzip`, and in .zst with `zstd`");
}

void files_check_write(Diag *diag, const WriteSpec *spec, bool confined) {
    const FileWriteOptions *options = spec->options;
    const Check check = {diag, spec->label, spec->config->options, spec->config->at};
    /* A bad value has been reported already, and has left the default in `options`. */
    const Doc *declared = doc_get(check.options, "format");
    Format format = format_named(doc_is_null(declared) ? options->format : declared->text);
    if (format == FORMAT_AVRO)
        err_hint(report(&check, E_FORMAT, "format", "avro cannot be written"),
                 "use csv, tsv, json, parquet or xlsx");
    else format_check(diag, spec->label, format, check.options, check.at);
    check_containment(&check, options->path, spec->entity, confined);
    check_delimiter(&check, options->delimiter);
    check_sheet(&check, options->sheet);
    check_compression(&check, format, options->compression);
    check_file_name(&check, options->file_name, spec->config->strategy);
    check_extension(&check, options, format);
    check_partitions(&check, options);
}
