/* tasks/methods/rows.h: objects as typed relations, for a connector to write. */
#pragma once

#include "base/map.h"
#include "connectors/connector.h"

typedef VEC(size_t) Indexes;
typedef VEC(Indexes) RowRuns;

/* Fails unless it is an object with a member. */
MUST_USE Err *row_check(Value row);

/* Parts objects into runs that can each be one write, in the order in which to write them. A member
 * that an object lacks is not NULL: an insert leaves it to the column's default, and an upsert,
 * which has `keys`, leaves the column as it is.
 *
 * A write applies only the last row of each key. So the rows of one key go into different runs, as
 * long as `*spare_runs`, which counts down the runs added for that, lasts. */
MUST_USE Err *rows_part(Arena *a, Values rows, TargetColumns table, TextList keys,
                        size_t *spare_runs, RowRuns *out);

typedef Stream *RowStream;

/* `*query` selects the objects of one run, with the types that suit their values and the table. */
MUST_USE Err *rows_open(Arena *a, Values rows, Indexes run, TargetColumns table, RowStream *out,
                        const Sql **query);

static inline void RowStream_cleanup(RowStream *stream) {
    stream_close(*stream);
    *stream = NULL;
}

const TargetColumn *target_column_named(TargetColumns table, Str name);

/* The different keys of some objects, whose case does not count. */
typedef struct {
    Str key;
    size_t index;
    const TargetColumn *target; /* NULL if the table lacks it */
} RowColumn;

/* Start from the first two members. */
typedef struct {
    Arena *arena;
    TargetColumns table;
    VEC(RowColumn *) columns;
    Map by_key;
} RowColumns;

const RowColumn *row_column_find(RowColumns *known, Str key);

/* Objects mostly have their keys in one order, so a member's position is tried first. */
static inline const RowColumn *row_column(RowColumns *known, Value row, size_t position) {
    Str key = row.members[position].key;
    if (position < known->columns.len && str_eq_short(known->columns.items[position]->key, key))
        return known->columns.items[position];
    return row_column_find(known, key);
}
