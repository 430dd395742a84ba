/* What every unit test needs: cmocka, a few assertions, and repeatable random numbers. */
#pragma once

#include "base/doc.h"

#include <setjmp.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *text_ = (text);                                                                \
        if (!text_ || !strstr(text_, part)) fail_msg("no \"%s\" in \"%s\"", part, text_ ?: "");    \
    } while (0)

static inline void assert_ok(Err *err) {
    if (err) fail_msg("PZ%04d: %s", (int)err->code, err->message);
}

/* Frees `err`, which must have that code and hold `part` in its message. */
static inline void assert_fails(Err *err, ErrCode code, const char *part) {
    assert_contains(err ? err->message : "(no error)", part);
    assert_int_equal(err ? err->code : E_NONE, code);
    err_free(err);
}

/* A number below `bound`, by SplitMix64: one seed gives one sequence on every machine. */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound) {
    uint64_t z = *seed += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return (z ^ (z >> 31)) % bound;
}

static inline Doc *doc_new_int(Arena *a, int64_t value, Loc at) {
    Doc *doc = doc_new(a, DOC_INT, at);
    doc->text = text_format(a, "%lld", (long long)value);
    doc->integer = value;
    return doc;
}
