/* tasks/methods/tokens.h: as much of each dialect's SQL as it takes to place a value in it. */
#pragma once

#include "connectors/connector.h"

static inline bool is_name_char(char c) {
    return is_word_char(c) || c & 0x80;
}

const char *after_name(const char *at);

/* The end of the quoted text, comment or word that starts here; else the next byte. */
const char *after_token(Arena *a, SqlDialect dialect, const char *at);

bool token_is_blank(SqlDialect dialect, const char *at); /* a space, or a comment */

/* The first from here on that is not blank; empty at the end. */
Str token_next(Arena *a, SqlDialect dialect, const char *at);

/* `words` ends with NULL, and their case does not count. */
bool token_is(Str token, const char *const *words);
#define TOKEN_IS(token, ...) token_is(token, (const char *const[]){__VA_ARGS__, NULL})

/* Where in a statement a token stands. Start from `{0}`. */
typedef struct {
    int depth;
    Str clause, earlier_clause; /* their first words, outside all brackets */
    Str before[3];              /* the latest first */
} SqlPosition;

void sql_position_pass(SqlPosition *p, Str token); /* which is not blank */

/* Whether a value here, before the token `next`, is only stored in a column or cast. */
bool sql_position_converts(const SqlPosition *p, Str next);
