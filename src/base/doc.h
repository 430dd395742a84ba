/* base/doc.h: settings as a user wrote them, each with its place.
 *
 * YAML files, `--vars` and the keywords of a template call all become a Doc, so one decoder
 * (option.h) checks them all. Lookups accept NULL. */
#pragma once

#include "base/json.h"

typedef enum { DOC_NULL, DOC_BOOL, DOC_INT, DOC_FLOAT, DOC_TEXT, DOC_LIST, DOC_MAP } DocKind;

typedef struct Doc Doc;

typedef struct {
    const char *key; /* NULL in a list */
    Loc key_at;
    Doc *value;
} DocEntry;

struct Doc {
    DocKind kind;
    Loc at;
    const char *text; /* a scalar as written; "" for null, lists and maps */
    bool boolean;
    int64_t integer;
    bool from_env;         /* holds part of an environment variable: never print it */
    VEC(DocEntry) entries; /* of a list or map, in written order */
};

Doc *doc_new(Arena *a, DocKind kind, Loc at);
Doc *doc_new_text(Arena *a, const char *text, Loc at);
Doc *doc_new_bool(Arena *a, bool value, Loc at);

/* A number too long for DOC_INT becomes a DOC_FLOAT, whose text keeps every digit. */
Doc *doc_from_value(Arena *a, Value value, Loc at);

/* The other way. NULL gives undefined. */
Value doc_to_value(Arena *a, const Doc *doc);

void doc_append(Arena *a, Doc *list, Doc *item);
void doc_put(Arena *a, Doc *map, const char *key, Loc key_at, Doc *value); /* adds or replaces */
void doc_remove(Doc *map, const char *key);                                /* if it is there */

DocEntry *doc_find(const Doc *map, const char *key);
Doc *doc_get(const Doc *map, const char *key);
TextList doc_keys(Arena *a, const Doc *map);

static inline bool doc_is_null(const Doc *doc) {
    return !doc || doc->kind == DOC_NULL;
}

static inline bool doc_is_scalar(const Doc *doc) {
    return doc && doc->kind > DOC_NULL && doc->kind < DOC_LIST;
}

/* For a message: `"abc"`, `12`, `a list`, `nothing`. Hides a value from the environment. */
const char *doc_describe(Arena *a, const Doc *doc);

/* Writes maps with their keys sorted, so that equal settings give equal text. */
void doc_put_json(Arena *a, JsonWriter *w, const char *key, const Doc *doc);
