/* sql/copy.h: a COPY of many rows into one file, in memory that does not grow with them. */
#pragma once

#include "sql/duck.h"

/* As session_run. It plans the statement twice, so a small COPY does better without it. */
MUST_USE Err *session_copy_many(Session *session, const Sql *copy, int64_t *rows);
