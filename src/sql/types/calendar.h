/* sql/types/calendar.h: the values that Spark's legacy calendar stores differently.
 *
 * Spark 2, and later ones in LEGACY mode, count days before 1582 in the Julian calendar, and times
 * before 1900 by Java's old zone rules. Only a Parquet file's footer says so. Read as stored, such
 * a value is off by days or minutes. */
#pragma once

#include "sql/types/shape.h"

typedef enum { CALENDAR_PROLEPTIC, CALENDAR_LEGACY_INSTANTS, CALENDAR_LEGACY } Calendar;

/* Adds what one entry of a footer's metadata says to `*calendar`. */
void calendar_note_mark(Str key, Str value, Calendar *calendar);

/* The first value that a type of leaf stores alike in both, as ISO text. NULL if all are alike. */
const char *calendar_first_alike(const Shape *leaf);

/* A condition that `value` means what it says in `calendar`; no SQL if every value does. */
const Sql *calendar_is_exact(Arena *a, const Sql *value, const Shape *shape, Calendar calendar);

MUST_USE Err *calendar_error(ErrCode code, const char *column);
