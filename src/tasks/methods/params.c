/* tasks/methods/params.c: finds the placeholders in a user's SQL.
 *
 * Reads run as COPY or inside other statements, where no server takes parameters. So a value goes
 * in as a literal, and this must know each dialect's quotes and comments: inside one, a literal's
 * own quotes would not hold. */
#include "tasks/methods/statement.h"
#include "tasks/methods/tokens.h"
#include "tasks/order.h"

#include <float.h>

static bool is_numbered(const char *at) {
    return (*at == '$' || *at == '?') && is_digit(at[1]);
}

typedef struct {
    Value params;
    bool has_numbers; /* so a bare `?` is an operator */
    size_t used;      /* the highest position */
} Binding;

/* The end of the placeholder that starts here, or NULL. */
static const char *take_placeholder(Binding *b, const char *at, Value *out) {
    const char *end = after_name(at + 1);
    if (b->params.kind == V_OBJECT) {
        *out = strchr(":@$", *at) ? value_find(b->params, str_between(at + 1, end)) : (Value){0};
        return out->kind != V_UNDEFINED || (*at == ':' && is_letter(at[1])) ? end : NULL;
    }
    int64_t position = (int64_t)b->used + 1;
    if (is_numbered(at) ? !str_to_int(str_between(at + 1, end), &position)
                        : *at != '?' || b->has_numbers)
        return NULL;
    b->used = GREATER(b->used, (size_t)position);
    *out = position >= 1 && position <= b->params.len ? b->params.items[position - 1] : (Value){0};
    return is_numbered(at) ? end : at + 1;
}

static const char *after_unbound(const char *at) {
    bool is_one = *at == '?' || (strchr(":@$", *at) && is_name_char(at[1]));
    return is_one ? after_name(at + 1) : NULL;
}

/* DuckDB reads a fraction as a decimal, and does not give a long one its nearest double. From a
 * text it makes a decimal or a double alike with no loss. */
static Value fit_for_duckdb(Arena *a, const SqlPosition *position, const char *rest, Value value) {
    Str digits = value_is_number(value) ? scalar_spelling(a, value) : STR("");
    bool is_long = digits.len > DBL_DIG + 1 && memchr(digits.ptr, '.', digits.len);
    return is_long && sql_position_converts(position, token_next(a, SQL_DUCKDB, rest))
               ? value_string(digits)
               : value;
}

/* Nothing takes the rows of a change, and with RETURNING these give them in place of its count. */
static bool drops_returning(SqlDialect dialect, const char *text) {
    return (dialect == SQL_MYSQL || dialect == SQL_DUCKDB) && statement_changes_rows(text);
}

#define UNDEFINED_HINT "JSONata leaves out what is undefined; write `x ?? null` to send NULL"

Err *statement_bind(Arena *a, SqlDialect dialect, Str text, Value params, const Sql **out) {
    const char *start = value_text(a, value_string(text));
    if (!start) return err_new(E_STEP, NO_LOC, "\"sql\" holds a NUL character");
    Sql *sql = SQL_IN(a, dialect, "");
    *out = sql;
    bool is_lone = params.kind > V_UNDEFINED && params.kind != V_ARRAY && params.kind != V_OBJECT;
    Binding b = {is_lone ? value_of_items((Values){&params, 1}) : params};
    for (const char *at = start; *at; at = after_token(a, dialect, at))
        b.has_numbers |= is_numbered(at);
    SqlPosition position = {0};
    bool is_cut = drops_returning(dialect, start);
    for (const char *at = start, *end; *at; at = end) {
        Value value = {0};
        end = params.kind == V_UNDEFINED ? NULL : take_placeholder(&b, at, &value);
        if (!end && dialect == SQL_SQLITE) end = after_unbound(at); /* it would be NULL */
        bool is_placeholder = end != NULL;
        if (!end) end = after_token(a, dialect, at);
        if (dialect == SQL_DUCKDB) value = fit_for_duckdb(a, &position, end, value);
        if (!token_is_blank(dialect, at)) sql_position_pass(&position, str_between(at, end));
        if (is_cut && TOKEN_IS(position.clause, "returning")) continue;
        if (!is_placeholder) {
            SQL(sql, "{}", sql_trusted(str_dup(a, str_between(at, end))));
            continue;
        }
        if (value.kind == V_UNDEFINED)
            return err_hint(err_new(E_STEP, NO_LOC,
                                    "\"params\" has no value for the placeholder %.*s",
                                    (int)(end - at), at),
                            UNDEFINED_HINT);
        SQL(sql, " ");
        TRY(literal_add(sql, value, NULL));
        SQL(sql, " ");
    }
    if (b.used >= value_count(b.params)) return NULL;
    return err_hint(err_new(E_STEP, NO_LOC, "\"params\" has %u values, and the SQL takes %zu",
                            b.params.len, b.used),
                    "mark each place with ? or $1, outside any quotes");
}

Str statement_unterminated(Arena *a, SqlDialect dialect, Str text) {
    const char *start = memchr(text.ptr, ';', text.len) ? value_text(a, value_string(text)) : NULL;
    const char *end = NULL;
    for (const char *at = start; at && *at; at = after_token(a, dialect, at)) {
        if (*at != ';' && !token_is_blank(dialect, at)) end = NULL;
        else if (*at == ';' && !end) end = at;
    }
    return end ? str_between(start, end) : text;
}

bool statement_changes_rows(const char *text) {
    static const char *const verbs[] = {"insert",  "update", "delete", "merge",
                                        "replace", "with",   NULL};
    AUTO(Arena) a = {0};
    while (*text && !is_letter(*text)) text = after_token(&a, SQL_POSTGRES, text);
    return text_list_has(text_list_of(verbs),
                         text_lower(&a, str_dup(&a, str_between(text, after_name(text)))));
}
