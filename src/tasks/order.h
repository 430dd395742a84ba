/* tasks/order.h: one order over JSON values, for sorting, grouping and cursors.
 *
 * false < true < numbers < texts < arrays < objects < null. Numbers are compared by their exact
 * value, ISO times by their instant, other texts by their bytes, and the order of an object's
 * members does not count. Two spellings of one instant are next to each other, and not equal. */
#pragma once

#include "base/double.h"
#include "base/json.h"

/* Appends bytes that memcmp orders as the values are. No key is the start of another. */
void order_key(Buf *out, Value v);

/* The same for a count, in eight bytes. */
void order_key_of_count(Buf *out, uint64_t count);

int order_compare(Value a, Value b);

typedef struct {
    int64_t micros;
    Str finer; /* the digits behind the sixth, without trailing zeros */
} Instant;

/* False unless it is an ISO date or time. One without a zone is taken as UTC. */
bool instant_of(Value value, Instant *out);

/* A string's text, or anything else as JSON. */
Str scalar_spelling(Arena *a, Value v);

/* False unless it is a whole number that fits. */
bool value_to_int(Value v, int64_t *out);

/* `text` as a number, if it is one in JSON; else undefined. */
Value text_as_number(Arena *a, Str text);
