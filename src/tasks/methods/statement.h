/* tasks/methods/statement.h: statements with an item's values in them, as quoted literals. */
#pragma once

#include "connectors/connector.h"

/* The user's SQL with each placeholder replaced. `params` is an array for `?` or `$1`, an object
 * for `:name`, a lone value, or undefined. A change may lose its RETURNING. */
MUST_USE Err *statement_bind(Arena *a, SqlDialect dialect, Str text, Value params, const Sql **out);

/* A query without its last `;` and the comments after that, so that it can stand inside another. */
Str statement_unterminated(Arena *a, SqlDialect dialect, Str text);

/* Whether it starts as INSERT and the like do. Others may end a transaction, or refuse to be in
 * one. */
bool statement_changes_rows(const char *text);

typedef struct {
    SqlDialect dialect;
    SqlArg name;
    TargetColumns columns;
} StatementTable;

/* An UPDATE that sets `data`, or a DELETE if that is undefined. */
MUST_USE Err *statement_change(Arena *a, const StatementTable *table, Value data, Value where,
                               const Sql **out);

/* fit.c. Respells the value for a column of that shape, which is NULL if it takes any. False if the
 * column cannot hold it exactly; the value is then of no use. */
bool value_fit(Arena *a, SqlDialect dialect, const Shape *shape, Value *value);
bool shape_is_moment(const Shape *shape);

/* literal.c. `column` is the one that it is for, or NULL. */
MUST_USE Err *literal_add(Sql *sql, Value value, const TargetColumn *column);

/* For a value that a column cannot be compared with, such as `{"gt": 5}`. */
ERR_RESULT Err *where_value_error(const char *column);
