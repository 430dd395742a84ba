/* connectors/files/encode.h: the COPY that puts rows into one file without altering a value. */
#pragma once

#include "connectors/files/link.h"
#include "sql/types/shape.h"

/* The parts of a COPY that are the same for every file of a write. */
typedef struct {
    const Sql *select_list, *options;
    ShapeFields sheet_fields; /* in place of `options`, for a workbook */
    bool may_be_large;
} Encoding;

typedef struct {
    ShapeFields fields;
    VEC(const Sql *) values; /* the SQL for each field */
} FileColumns;

MUST_USE Err *encoding_choose(Arena *a, const FileWriteOptions *options, FileColumns columns,
                              Encoding *out);

/* Writes the rows of `from`, a FROM clause, as the draft of the write's file in `folder`. Adds
 * their number to `*rows`. */
MUST_USE Err *encoding_write(FileWrite *write, const Encoding *encoding, const Sql *from,
                             const char *folder, int64_t *rows);

/* Writes one draft for each partition of `from`, which has `columns`. */
MUST_USE Err *partitions_write(FileWrite *write, FileColumns columns, const Sql *from,
                               int64_t *rows);

/* The same where `spec->on_cluster` has the rows, unless there is an obstacle. */
const char *partitions_cluster_obstacle(Arena *a, const WriteSpec *spec);
MUST_USE Err *partitions_write_on_cluster(FileWrite *write, FileColumns columns, const Sql *from,
                                          int64_t *rows);

/* What Spark calls the write's `compression`. */
const char *parquet_cluster_codec(const FileWriteOptions *options);

/* A LeafTest: Parquet keeps an interval as unsigned months, days and milliseconds. */
const Sql *parquet_interval_fits(Arena *a, const Sql *value, const Shape *from, const Shape *to);
