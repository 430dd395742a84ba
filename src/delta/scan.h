/* delta/scan.h: the rows of a table's files, as a query. */
#pragma once

#include "delta/action.h"
#include "delta/schema.h"

/* The columns that SCAN_WITH_PLACES adds: a row's `DeltaFile.number`, and its position there. */
#define DELTA_FILE "_pz_delta_file"
#define DELTA_ROW "_pz_delta_row"

typedef enum { SCAN_PLAIN, SCAN_WITH_PLACES } ScanKind;

/* `*out` has the columns of `schema`, which may be wider than those that the files were written
 * with, and leaves out the rows that deletion vectors mark. */
MUST_USE Err *delta_scan(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files,
                         ScanKind kind, const Sql **out);

/* Its two halves: the query, and the refusal of values that it would give wrongly. */
MUST_USE Err *delta_scan_as_stored(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files,
                                   ScanKind kind, const Sql **out);
MUST_USE Err *delta_check_calendar(const DeltaTable *t, const DeltaSchema *schema,
                                   DeltaFiles files);

/* Takes the outcome of a statement that scanned `files`. If one of them alone fails in the same
 * way, gives an error that names it. */
MUST_USE Err *delta_scan_blame(const DeltaTable *t, DeltaFiles files, Err *err);

/* Files that one read_parquet can take. */
typedef struct {
    DeltaFiles files;
    TextList urls;
    ShapeFields columns; /* the type to ask for, for each of the schema's */
    bool bytes_are_text;
} ScanGroup;

typedef VEC(ScanGroup *) ScanGroups;

/* `urls` has the pattern for each of `files`. */
MUST_USE Err *delta_scan_groups(const DeltaTable *t, const DeltaSchema *schema, DeltaFiles files,
                                TextList urls, ScanGroups *out);

/* For the deleted rows of `files`: a condition over read_parquet's own columns; NULL if there are
 * none. */
MUST_USE Err *delta_scan_live_rows(const DeltaTable *t, DeltaFiles files, const Sql **out);
