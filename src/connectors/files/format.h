/* connectors/files/format.h: the file formats, and the options that each takes. */
#pragma once

#include "connectors/connector.h"

typedef enum {
    FORMAT_UNKNOWN,
    FORMAT_CSV,
    FORMAT_TSV,
    FORMAT_JSON,
    FORMAT_PARQUET,
    FORMAT_XLSX,
    FORMAT_AVRO
} Format;

const char *format_name(Format format);
Format format_named(const char *name);

static inline bool format_is_delimited(Format format) {
    return format == FORMAT_CSV || format == FORMAT_TSV;
}

static inline bool format_skips_blank_rows(Format format) {
    return format_is_delimited(format) || format == FORMAT_XLSX;
}

/* By the extension, in any case, also before `.gz` or `.zst`. */
Format format_of_path(const char *path);

typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD } Compression;

Compression compression_of_path(const char *path);

/* As the option `compression` has it. */
const char *compression_name(Compression compression);

/* The format in which `spec` reads a file named `path`; unknown if neither says. */
Format format_to_read(const ReadSpec *spec, const char *path);

/* Reports each of `options` that belongs to another format. */
void format_check(Diag *diag, const char *label, Format format, const Doc *options, Loc at);
