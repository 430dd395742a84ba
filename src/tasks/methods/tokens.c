#include "tasks/methods/tokens.h"

static const char *after(const char *at, const char *closer) {
    const char *end = strstr(at, closer);
    return end ? end + strlen(closer) : at + strlen(at);
}

/* A doubled closer is part of the text. */
static const char *after_quoted(const char *at, char closer, bool has_escapes) {
    for (at++; *at; at++) {
        if ((*at == '\\' && has_escapes && at[1]) || (*at == closer && at[1] == closer)) at++;
        else if (*at == closer) return at + 1;
    }
    return at;
}

static const char *after_block_comment(const char *at, bool nests) {
    for (int depth = 0; *at; at++) {
        if (at[0] == '/' && at[1] == '*' && (nests || !depth)) depth++, at++;
        else if (at[0] == '*' && at[1] == '/' && (at++, !--depth)) return at + 1;
    }
    return at;
}

const char *after_name(const char *at) {
    while (is_name_char(*at)) at++;
    return at;
}

static bool starts_line_comment(SqlDialect dialect, const char *at) {
    bool is_mysql = dialect == SQL_MYSQL;
    return (at[0] == '-' && at[1] == '-' && (!is_mysql || is_space(at[2]))) ||
           (is_mysql && *at == '#');
}

static const char *after_line_comment(SqlDialect dialect, const char *at) {
    bool ends_at_return = dialect == SQL_POSTGRES || dialect == SQL_DUCKDB;
    return at + strcspn(at, ends_at_return ? "\r\n" : "\n");
}

const char *after_token(Arena *a, SqlDialect dialect, const char *at) {
    bool is_mysql = dialect == SQL_MYSQL,
         is_postgres = dialect == SQL_POSTGRES || dialect == SQL_DUCKDB;
    if (*at == '\'' || *at == '"') return after_quoted(at, *at, is_mysql);
    if (*at == '`' && (is_mysql || dialect == SQL_SQLITE)) return after_quoted(at, '`', false);
    if (*at == '[' && !is_mysql && !is_postgres) return after_quoted(at, ']', false);
    if (is_postgres && to_lower(*at) == 'e' && at[1] == '\'')
        return after_quoted(at + 1, '\'', true);
    if (starts_line_comment(dialect, at)) return after_line_comment(dialect, at);
    if (at[0] == '/' && at[1] == '*')
        return after_block_comment(at, is_postgres || dialect == SQL_SQLSERVER);
    if (is_postgres && *at == '$' && !is_digit(at[1]) && *after_name(at + 1) == '$') {
        const char *body = after_name(at + 1) + 1;
        return after(body, str_dup(a, str_between(at, body)));
    }
    if (at[0] == ':' && at[1] == ':') return at + 2;
    if (!is_name_char(*at)) return at + 1;
    while (is_name_char(*at) || *at == '$') at++;
    return at;
}

bool token_is_blank(SqlDialect dialect, const char *at) {
    return is_space(*at) || starts_line_comment(dialect, at) || (at[0] == '/' && at[1] == '*');
}

Str token_next(Arena *a, SqlDialect dialect, const char *at) {
    while (token_is_blank(dialect, at)) at = after_token(a, dialect, at);
    return str_between(at, *at ? after_token(a, dialect, at) : at);
}

bool token_is(Str token, const char *const *words) {
    while (*words && !str_eq_nocase(token, str_of(*words))) words++;
    return *words;
}

void sql_position_pass(SqlPosition *p, Str token) {
    p->depth += TOKEN_IS(token, "(", "[", "{") - TOKEN_IS(token, ")", "]", "}");
    if (!p->depth && !TOKEN_IS(p->before[0], ".", "@", "as") &&
        TOKEN_IS(token, "insert", "values", "set", "select", "from", "where", "on", "returning",
                 ";")) {
        p->earlier_clause = p->clause;
        p->clause = token;
    }
    memmove(p->before + 1, p->before, sizeof p->before - sizeof *p->before);
    p->before[0] = token;
}

bool sql_position_converts(const SqlPosition *p, Str next) {
    if (TOKEN_IS(next, "::")) return true;
    if (TOKEN_IS(next, "as")) return TOKEN_IS(p->before[1], "cast", "try_cast");
    if (TOKEN_IS(p->clause, "values"))
        return p->depth == 1 && TOKEN_IS(p->earlier_clause, "insert") &&
               TOKEN_IS(p->before[0], "(", ",") && TOKEN_IS(next, ",", ")");
    return !p->depth && TOKEN_IS(p->clause, "set") && TOKEN_IS(p->before[2], "set", ",") &&
           TOKEN_IS(p->before[0], "=") &&
           TOKEN_IS(next, "", ";", ",", "from", "where", "returning");
}
