/* connectors/files/parquet/parquet.h: Parquet files as one relation, which DuckDB scans itself. */
#pragma once

#include "connectors/files/files.h"
#include "connectors/files/parquet/quirks.h"
#include "sql/types/calendar.h"

/* Fills `query`, and what `ReadSpec.cluster` asks for. */
MUST_USE Err *parquet_read(const FileSet *files, Relation *out);

typedef VEC(size_t) FileIndexes;

/* Neighbouring files with one schema. */
typedef struct {
    size_t first, count; /* in `FileSet.objects` */
    FileIndexes scanned; /* without those whose footers show that the read wants no row */
    bool has_cursor;     /* in every row of those, as Footer.has_cursor */
    FileIndexes by_calendar[CALENDAR_LEGACY + 1]; /* the same files */
    ShapeFields columns;
    TextList
        too_wide; /* columns with a decimal of over 38 digits, which DuckDB reads as a double */
    TextList too_fine;   /* columns with zoned nanoseconds, which DuckDB cuts to microseconds */
    Quirks quirks;       /* of the scanned files, if a cluster may read them */
    const Sql *own_scan; /* of another format: the columns, and then `file_index` */
} ParquetGroup;

typedef VEC(ParquetGroup) ParquetGroups;

/* Reads the files' footers. The groups are in the order of the files. */
MUST_USE Err *parquet_group_files(const FileSet *files, ParquetGroups *out);

/* Unites the groups by column name, or binds them to the contract. */
MUST_USE Err *parquet_unite(const FileSet *files, ParquetGroups groups, const Sql **query);

/* The table function that reads those files. */
const Sql *parquet_scan(const FileSet *files, FileIndexes indexes);
