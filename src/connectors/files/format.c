/* connectors/files/format.c: the file formats, and the options that each takes. */
#include "connectors/files/format.h"

#include "connectors/files/options.h"

static const char *const extensions[][4] = {
    [FORMAT_UNKNOWN] = {"unknown"}, [FORMAT_CSV] = {"csv"},
    [FORMAT_TSV] = {"tsv", "tab"},  [FORMAT_JSON] = {"json", "jsonl", "ndjson"},
    [FORMAT_PARQUET] = {"parquet"}, [FORMAT_XLSX] = {"xlsx"},
    [FORMAT_AVRO] = {"avro"},
};

enum {
    CSV = 1 << FORMAT_CSV,
    DELIMITED = CSV | 1 << FORMAT_TSV,
    JSON = 1 << FORMAT_JSON,
    TEXT = DELIMITED | JSON,
    XLSX = 1 << FORMAT_XLSX,
    CELLS = DELIMITED | XLSX,
    PARQUET = 1 << FORMAT_PARQUET,
};

static const struct {
    const char *option;
    unsigned formats;
} owners[] = {
    {"delimiter", CSV},
    {"layout", JSON},
    {"header", CELLS},
    {"encoding", TEXT},
    {"skip_lines", CELLS},
    {"decimal", CELLS},
    {"thousands", CELLS},
    {"date_format", TEXT | XLSX},
    {"timestamp_format", TEXT | XLSX},
    {"null_text", CELLS},
    {"on_bad_rows", TEXT | XLSX},
    {"escape_formulas", DELIMITED},
    {"sheet", XLSX},
    {"compression", TEXT | PARQUET},
};

const char *format_name(Format format) {
    return extensions[format][0];
}

Format format_named(const char *name) {
    for (Format format = FORMAT_CSV; format < COUNT_OF(extensions); format++)
        if (text_eq(format_name(format), name)) return format;
    return FORMAT_UNKNOWN;
}

/* Cuts the last extension off `path` and returns it. */
static Str take_extension(Str *path) {
    const char *dot = memrchr(path->ptr, '.', path->len);
    if (!dot) return STR("");
    Str extension = str_between(dot + 1, path->ptr + path->len);
    *path = str_between(path->ptr, dot);
    return extension;
}

Format format_of_path(const char *path) {
    Str rest = str_of(path), extension = take_extension(&rest);
    if (compression_of_path(path)) extension = take_extension(&rest);
    for (Format format = FORMAT_CSV; format < COUNT_OF(extensions); format++)
        for (const char *const *known = extensions[format]; *known; known++)
            if (str_eq_nocase(extension, str_of(*known))) return format;
    return FORMAT_UNKNOWN;
}

Compression compression_of_path(const char *path) {
    Str rest = str_of(path), extension = take_extension(&rest);
    if (str_eq_nocase(extension, STR("gz"))) return COMPRESSION_GZIP;
    return str_eq_nocase(extension, STR("zst")) ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

const char *compression_name(Compression compression) {
    static const char *const names[] = {"none", "gzip", "zstd"};
    return names[compression];
}

Format format_to_read(const ReadSpec *spec, const char *path) {
    const FileReadOptions *options = spec->options;
    if (options->format) return format_named(options->format);
    Format format = format_of_path(path);
    /* PipelineZ projects read a .tsv file as csv, its default, with a tab as `delimiter`. */
    return format == FORMAT_TSV && options->delimiter ? FORMAT_CSV : format;
}

static const char *describe_formats(Arena *a, unsigned formats) {
    TextList names = {0};
    for (Format format = FORMAT_CSV; format < COUNT_OF(extensions); format++)
        if (formats & 1U << format) PUSH(a, names, format_name(format));
    return text_list_join(a, names, ", ");
}

void format_check(Diag *diag, const char *label, Format format, const Doc *options, Loc at) {
    AUTO(Arena) a = {0};
    for (size_t i = 0; format != FORMAT_UNKNOWN && i < COUNT_OF(owners); i++) {
        const char *option = owners[i].option;
        if (!file_option_is_set(options, option) || owners[i].formats & 1U << format) continue;
        err_hint(diag_error(diag, E_FORMAT_OPTION, file_option_at(options, option, at),
                            "%s: \"%s\" does not apply to the %s format", label, option,
                            format_name(format)),
                 "remove it, or set `format`; it applies to: %s",
                 describe_formats(&a, owners[i].formats));
    }
}
