/* A document that the buffer cuts short fails at the buffer's very end. It is then read again
 * from its start, once more has come. */
#include "io/documents.h"

#include "base/limits.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#define FIRST_BUFFER_BYTES (256 * KIB)

enum { PAUSE_MS = 50 };

static int64_t count_lines(const char *at, const char *end) {
    int64_t count = 0;
    for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++) count++;
    return count;
}

static Loc place_of(const Documents *d, const char *at) {
    int64_t line = d->lines_dropped + count_lines(d->buffer, at) + 1;
    return (Loc){d->file.path, line <= INT_MAX ? (int)line : 0};
}

Loc documents_place(const Documents *documents) {
    return place_of(documents, documents->last);
}

static void grow(Documents *d) {
    d->size =
        LESSER(GREATER(d->size * 2, FIRST_BUFFER_BYTES), LIMIT_RECORD_BYTES + FIRST_BUFFER_BYTES);
    d->buffer = heap_resize(d->buffer, d->size);
}

static Err *make_room(Documents *d) {
    if (!d->buffer) {
        grow(d);
        return NULL;
    }
    size_t used = (size_t)(d->last - d->buffer);
    if (used) {
        d->lines_dropped += count_lines(d->buffer, d->last);
        memmove(d->buffer, d->last, d->len -= used);
    }
    if (d->len > LIMIT_RECORD_BYTES)
        return err_hint(err_new(E_LIMIT, place_of(d, d->buffer),
                                "a document is longer than the limit of 256 MiB"),
                        "give one item a line, in place of one array of them all");
    if (d->len * 2 >= d->size) grow(d);
    return NULL;
}

/* A pipe gives little at a time, so a long document waits for twice as much, or for a pause. */
static Err *read_more(Documents *d) {
    size_t enough = d->len < FIRST_BUFFER_BYTES / 2 ? d->len + 1 : LESSER(d->len * 2, d->size);
    do {
        ssize_t got = read(d->file.fd, d->buffer + d->len, d->size - d->len);
        if (got < 0 && errno != EINTR) return err_system(errno, "cannot read %s", d->file.path);
        d->has_ended = got == 0;
        d->len += (size_t)GREATER(got, 0);
    } while (!d->has_ended && d->len < enough &&
             poll(&(struct pollfd){d->file.fd, POLLIN}, 1, PAUSE_MS) > 0);
    return NULL;
}

/* More could make a longer number, word, escape or character of it. */
static bool may_go_on(char byte) {
    return is_word_char(byte) || byte & 0x80 || byte == '+' || byte == '-' || byte == '.' ||
           byte == '\\';
}

static Err *refill(Documents *d) {
    if (d->before_wait) TRY(d->before_wait(d->context));
    TRY(make_room(d));
    TRY(read_more(d));
    Str whole = {d->buffer, d->len};
    while (!d->has_ended && whole.len && may_go_on(whole.ptr[whole.len - 1])) whole.len--;
    size_t valid_len = str_valid_utf8_len(whole);
    d->is_malformed = valid_len < whole.len;
    whole.len = valid_len;
    d->reader.at = whole.ptr;
    d->reader.end = whole.ptr + whole.len;
    d->reader.want = d->want;
    d->reader.as_javascript = true;
    return NULL;
}

static Err *explain_failure(const Documents *d) {
    if (d->is_malformed && d->reader.at == d->reader.end)
        return err_hint(err_new(E_ENCODING, place_of(d, d->reader.at), "the input is not UTF-8"),
                        "convert it first, as with iconv");
    Loc at = place_of(d, d->reader.at == d->reader.end ? d->last : d->reader.at);
    return err_hint(err_new(d->reader.too_deep ? E_LIMIT : E_BAD_RECORD, at,
                            "invalid JSON on line %d: %s", at.line, d->reader.problem),
                    "the input must be JSON documents, one after another");
}

/* `12ab` is no number and a word. */
static bool ends_cleanly(JsonReader *reader, Value document) {
    if (document.kind >= V_STRING || reader->at == reader->end || !may_go_on(*reader->at))
        return true;
    reader->problem = "more text follows the value";
    return false;
}

/* Values take many times the room of their text, so a long document gets them only once it is
 * known to be whole. */
static bool read_document(Arena *a, Documents *d, Value *out) {
    if (d->last == d->buffer && d->size > FIRST_BUFFER_BYTES && !d->has_ended) {
        if (!json_reader_pass(&d->reader)) return false;
        d->reader.at = d->last;
    }
    return json_reader_next(a, &d->reader, out) && ends_cleanly(&d->reader, *out);
}

Err *documents_next(Arena *a, Documents *d, Value *out) {
    for (;;) {
        json_reader_skip_gap(&d->reader);
        d->last = d->reader.at;
        bool is_empty = d->reader.at == d->reader.end;
        Arena before = *a;
        if (!is_empty && read_document(a, d, out)) return NULL;
        *out = (Value){0};
        if (d->reader.at != d->reader.end || d->is_malformed || (d->has_ended && !is_empty))
            return explain_failure(d);
        if (d->has_ended) return NULL;
        arena_rewind(a, &before);
        TRY(refill(d));
    }
}

void Documents_cleanup(Documents *documents) {
    JsonReader_cleanup(&documents->reader);
    free(documents->buffer);
}
