/* connectors/files/text/csv_tokens.h: CSV text into cells.
 *
 * As RFC 4180, except that a line may end with LF, CRLF or CR, and that a quote which does not
 * start a cell is text, as in `5" pipe`. */
#pragma once

#include "convert/reading.h"

/* A byte that UTF-8 never has. */
#define NO_DELIMITER ((char)0xFF)

enum { END_OF_FILE_MARK = 0x1A }; /* Windows' `copy a+b` writes it */

typedef struct {
    char delimiter;
    bool padded; /* spaces around cells are layout, as in `a, b` */
} CsvDialect;

typedef enum {
    CSV_FINE,
    CSV_TEXT_AFTER_QUOTE,
    CSV_OPEN_QUOTE, /* it takes the rest of the text with it */
} CsvFlaw;

/* The text ends with a line end, or is followed by a Window's padding. */
typedef struct {
    const char *at, *end;
    CsvDialect dialect;
    Arena *scratch; /* for cells with doubled quotes */
    Cell *cells;
    size_t cell_capacity;

    /* The record last read. */
    Str record;        /* without its line end */
    size_t cell_count; /* those past the capacity are counted, not kept */
    bool has_quoted_cell;
    CsvFlaw flaw;
} CsvCursor;

/* False at the end of the text. */
bool csv_next_record(CsvCursor *cursor);

/* An empty line, or only spaces and delimiters, as spreadsheets save an empty row. */
bool csv_record_is_blank(const CsvCursor *cursor);

/* Whether the record spans lines that would each be a row, were its quotes plain text. */
bool csv_record_may_hide_rows(const CsvCursor *cursor);

/* A FindRecordStart; `dialect` is a CsvDialect. */
const char *csv_find_record_start(const void *dialect, Str text, const char *from);

/* Behind the line end at `at`. */
static inline const char *csv_skip_line_end(const char *at) {
    return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
}
