/* connectors/files/text/csv_layout.h: finds a CSV file's delimiter and header from its first
 * lines. docs/reading-text.md has the rules. */
#pragma once

#include "connectors/files/text/csv_tokens.h"
#include "connectors/files/text/input.h"

typedef struct {
    CsvDialect dialect;
    VEC(Str) names; /* trimmed; all empty without a header; none if the file has no rows */
    /* Rows may have this many more cells, all empty, as when every line ends with a delimiter. */
    size_t spare_cells;
    size_t least_cells; /* a row may leave out the unnamed columns at the header's end */
    int64_t rows_offset, rows_line;

    /* For notices. */
    int64_t header_line;
    Str header;         /* as written; empty without one */
    size_t title_count; /* lines above the header that were skipped unasked */
    Str first_title;
    char rival_delimiter;   /* it splits the lines as evenly, or the declared one does not */
    char delimiter_in_rows; /* of a file read as one column: every row has it */
    char quoted_delimiter;  /* likewise: every line has it, inside quotes */
    bool header_looks_like_data;
    bool is_all_skipped; /* by `skip_lines` */
} CsvLayout;

/* `contract` may be empty. */
MUST_USE Err *csv_layout_find(Arena *a, const TextInput *input, const TextOptions *options,
                              Columns contract, CsvLayout *out);

/* The same for an input that was made of a sheet. Without a header its columns are A1, B1, ... */
MUST_USE Err *sheet_layout_find(Arena *a, const TextInput *input, const TextOptions *options,
                                Columns contract, CsvLayout *out);
