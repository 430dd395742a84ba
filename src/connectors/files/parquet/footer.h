/* connectors/files/parquet/footer.h: what a Parquet footer tells before DuckDB opens the file.
 *
 * DuckDB takes several times as long over a footer, and a scheduled read meets thousands of them
 * that it has no use for. Nothing is concluded from what is not understood here. */
#pragma once

#include "config/cursor.h"
#include "sql/types/calendar.h"

typedef struct {
    Str schema;        /* as encoded, within the footer; empty if the footer is not understood */
    bool has_cursor;   /* in every row, and of a type that compares with the range */
    bool misses_range; /* besides, no row is in the range */
} Footer;

/* `bytes` is a FileMetaData. `cursor` may be NULL. */
Footer footer_parse(Str bytes, const char *cursor, CursorRange range);

Calendar footer_calendar(Str bytes);
