/* base/json.h: the program's one JSON reader and writer. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "base/value.h"

/* The members that are wanted of an object, or of the objects in an array at any depth. */
typedef struct JsonWant JsonWant;

struct JsonWant {
    Str key;               /* of the member that this is for */
    bool is_whole;         /* all of it is wanted */
    VEC(JsonWant *) inner; /* else these */
};

/* Reads values one after another from valid UTF-8. Besides RFC 8259 it takes NaN, Infinity and
 * -Infinity as numbers, since DuckDB and Python write them. Values may point into the text. */
typedef struct {
    const char *at, *end;
    const JsonWant *want; /* if set, other members are checked and left out */
    bool as_javascript;   /* NaN and Infinity are refused, and the last of a repeated key wins */
    const char *problem;  /* after a failure: why, with `at` on the place */
    bool too_deep;        /* the failure is LIMIT_NESTING */
    Member *stack;        /* the members of the containers that are open */
    size_t stack_len, stack_cap;
} JsonReader;

static inline JsonReader json_reader_new(Str text) {
    return (JsonReader){.at = text.ptr, .end = text.ptr + text.len};
}

MUST_USE bool json_reader_next(Arena *a, JsonReader *reader, Value *out);
MUST_USE bool json_reader_pass(JsonReader *reader); /* checks the next value, and keeps nothing */
void json_reader_skip_space(JsonReader *reader);
/* Between two documents: also the byte-order marks of files that were joined. */
void json_reader_skip_gap(JsonReader *reader);
void JsonReader_cleanup(JsonReader *reader);

/* Reads a text that holds exactly one value. An error has `code`, and names the line. */
MUST_USE Err *json_parse(Arena *a, Str text, ErrCode code, Value *out);
MUST_USE Err *json_parse_strictly(Arena *a, Str text, ErrCode code, Value *out); /* as_javascript */

/* The same, for a caller that needs no reason. A byte-order mark is passed over. */
MUST_USE bool json_try_parse(Arena *a, Str text, Value *out);

/* Writes one document into `out`. `key` is the member's name inside an object, else NULL.
 * Bytes that are not UTF-8, as a file name may hold, are written as U+FFFD. */
typedef struct {
    Buf *out;
    bool indent; /* two spaces a level; otherwise compact */
    int depth;
    bool has_items;
} JsonWriter;

void json_begin_object(JsonWriter *w, const char *key);
void json_end_object(JsonWriter *w);
void json_begin_array(JsonWriter *w, const char *key);
void json_end_array(JsonWriter *w);
void json_put_null(JsonWriter *w, const char *key);
void json_put_bool(JsonWriter *w, const char *key, bool value);
void json_put_int(JsonWriter *w, const char *key, int64_t value);
void json_put_text(JsonWriter *w, const char *key, const char *text); /* NULL writes null */
void json_put_texts(JsonWriter *w, const char *key, TextList texts);
void json_put_value(JsonWriter *w, const char *key, Value value);

/* The members of `object` that `known`, which ends with NULL, does not name. */
void json_put_other_members(JsonWriter *w, Value object, const char *const *known);

const char *json_text(Arena *a, Value value); /* compact */
