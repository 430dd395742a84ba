/* connectors/files/options.c: the option tables of file reads and writes. */
#include "connectors/files/options.h"

static const char *const formats[] = {"avro", "csv", "json", "parquet", "tsv", "xlsx", NULL};
static const char *const layouts[] = {"ndjson", "array", NULL};

const Option file_read_options[] = {
    {FIELD(FileReadOptions, path),
     .doc = "A file, a folder or a glob. The default is `<entity>.<format>`."},
    {FIELD(FileReadOptions, format), .choices = formats, .code = E_FORMAT,
     .doc = "The default follows the files' extension, and is otherwise `csv`."},
    {FIELD(FileReadOptions, delimiter), .code = E_FORMAT_OPTION,
     .doc = "csv: one ASCII character. The default is the comma, semicolon, tab or bar that the "
            "header uses."},
    {FIELD(FileReadOptions, layout), .choices = layouts, .code = E_FORMAT_OPTION,
     .doc = "json: one record a line, or one array of records. The default is what the file has."},
    {FIELD(FileReadOptions, header), .fallback = "true", .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, xlsx: whether the first row names the columns."},
    {FIELD(FileReadOptions, encoding), .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, json: a name that `iconv -l` lists, such as `windows-1252`. The default is "
            "UTF-8."},
    {FIELD(FileReadOptions, skip_lines), .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, xlsx: the number of lines above the header. By default title lines are "
            "found and "
            "skipped."},
    {FIELD(FileReadOptions, decimal), CHOICES(".", ","), .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, xlsx: the decimal mark. Inferred by default, except in xlsx."},
    {FIELD(FileReadOptions, thousands), CHOICES(",", ".", " ", "'", ""), .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, xlsx: the mark between groups of digits, or empty for none. Inferred by "
            "default, except in xlsx."},
    {FIELD(FileReadOptions, date_format), .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, json, xlsx: a strptime format for dates, such as `%d/%m/%Y`."},
    {FIELD(FileReadOptions, timestamp_format), .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, json, xlsx: a strptime format for timestamps; `%f` is the fraction of a "
            "second."},
    {FIELD(FileReadOptions, null_text), .null_is_text = true, .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, xlsx: a text, or a list of texts, to read as NULL."},
    {FIELD(FileReadOptions, on_bad_rows), CHOICES("fail", "reject"), .fallback = "fail",
     .code = E_FORMAT_OPTION,
     .doc =
         "csv, tsv, json, xlsx: `reject` sets a bad row aside in the run's folder and reads on."},
    {FIELD(FileReadOptions, sheet), .code = E_FORMAT_OPTION,
     .doc = "xlsx: the sheet to read. The default is the first."},
    {FIELD(FileReadOptions, files_per_partition), .min = 1, .code = E_FILES_PER_PARTITION,
     .doc = "Accepted for PipelineZ projects, and has no effect: pz divides files among threads "
            "itself."},
    {0},
};

const Option file_write_options[] = {
    {FIELD(FileWriteOptions, path),
     .doc = "The folder to write into, which may hold date tokens. The default is `<entity>`."},
    {FIELD(FileWriteOptions, file_name),
     .doc = "For `replace`: the file's whole name, in place of `<entity>.<format>`. "
            "Its extension must not contradict `format` and `compression`."},
    {FIELD(FileWriteOptions, format), .choices = formats, .fallback = "parquet", .code = E_FORMAT,
     .doc = "Also the file's extension. `avro` cannot be written."},
    {FIELD(FileWriteOptions, delimiter), .code = E_FORMAT_OPTION,
     .doc = "csv: one ASCII character. The default is a comma."},
    {FIELD(FileWriteOptions, layout), .choices = layouts, .fallback = "ndjson",
     .code = E_FORMAT_OPTION, .doc = "json: one record a line, or one array of records."},
    {FIELD(FileWriteOptions, header), .fallback = "true", .code = E_FORMAT_OPTION,
     .doc = "csv, tsv, xlsx: whether to write a row of column names."},
    {FIELD(FileWriteOptions, compression),
     CHOICES("none", "gzip", "zstd", "snappy", "lz4", "brotli", "uncompressed"),
     .code = E_FORMAT_OPTION,
     .doc = "Parquet takes all, and `snappy` by default. Text takes `gzip` and `zstd`, which add "
            "`.gz` and `.zst` to the name, and is not compressed by default."},
    {FIELD(FileWriteOptions, escape_formulas), .fallback = "false", .code = E_FORMAT_OPTION,
     .doc = "csv, tsv: put `'` before text that a spreadsheet would run as a formula."},
    {FIELD(FileWriteOptions, partition_by), .code = E_PARTITION_BY,
     .doc = "A column or a list of columns that become `name=value` folders, or the one column "
            "that fills the date tokens in `path`."},
    {FIELD(FileWriteOptions, sheet), .code = E_FORMAT_OPTION,
     .doc = "xlsx: the name of the sheet. The default is `Sheet1`."},
    {0},
};

bool file_option_is_set(const Doc *options, const char *name) {
    return !doc_is_null(doc_get(options, name));
}

Loc file_option_at(const Doc *options, const char *name, Loc fallback) {
    const DocEntry *entry = doc_find(options, name);
    return entry ? entry->key_at : fallback;
}

TextList file_partition_columns(Arena *a, const FileWriteOptions *options) {
    TextList names = {0};
    const Doc *doc = options->partition_by;
    if (!doc) return names;
    if (doc_is_scalar(doc)) PUSH(a, names, doc->text);
    FOR_EACH (entry, doc->entries) PUSH(a, names, entry->value->text);
    return names;
}
