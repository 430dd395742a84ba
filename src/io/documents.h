/* io/documents.h: JSON documents, one after another, from a file or a pipe of any length. */
#pragma once

#include "base/json.h"
#include "io/fs.h"

/* Start from the first four members. The file stays the caller's. */
typedef struct {
    File file;
    const JsonWant *want;               /* may be NULL */
    Err *(*before_wait)(void *context); /* called before each read of the file; may be NULL */
    void *context;

    char *buffer;
    size_t len, size;
    JsonReader reader;     /* over the part of the buffer that is known to be whole tokens */
    const char *last;      /* where the latest document starts */
    int64_t lines_dropped; /* from the front of the buffer */
    bool has_ended, is_malformed;
} Documents;

/* `*out` is undefined at the end. It is valid until the next call. */
MUST_USE Err *documents_next(Arena *a, Documents *documents, Value *out);

/* Where the latest document starts. */
Loc documents_place(const Documents *documents);

void Documents_cleanup(Documents *documents);
