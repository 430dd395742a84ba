/* tasks/methods/literal.c: values as a server reads them, and the statements of `update` and
 * `delete`. */
#include "connectors/db/scalars.h"
#include "convert/moment.h"
#include "convert/number.h"
#include "tasks/methods/rows.h"
#include "tasks/methods/statement.h"
#include "tasks/order.h"

#include <float.h>

static bool is_moment(const Shape *shape) {
    return shape && shape_is_moment(shape);
}

/* MySQL takes no `Z`, and SQLite keeps any spelling, so both get the one that an insert gives. */
static Str respell_moment(Arena *a, SqlDialect dialect, const Shape *shape, Str text) {
    Moment moment;
    if ((dialect != SQL_MYSQL && dialect != SQL_SQLITE) || !moment_parse_iso(text, &moment))
        return text;
    int64_t micros = moment_micros(&moment);
    ScalarRoom room;
    Str spelled = scalar_text(&(Vector){&(Type){TYPE_TIMESTAMP}, .data = &micros}, 0, &room);
    if (!spelled.ptr) return text;
    if (shape_is(shape, "DATE") && micros % MICROS_PER_DAY == 0) spelled.len = strlen("2025-03-01");
    bool has_zone = dialect == SQL_SQLITE && !shape_is_zoneless_moment(shape);
    return str_of(text_format(a, "%.*s%s", STR_ARG(spelled), has_zone ? "+00:00" : ""));
}

/* SQLite would read a longer one as the nearest double. */
static bool stays_exact(SqlDialect dialect, Value number) {
    Numeral n;
    double nearest;
    return dialect != SQL_SQLITE || number.kind == V_DOUBLE ||
           value_to_int(number, &(int64_t){0}) ||
           (numeral_parse(value_str(number), PLAIN_NUMBERS, &n) &&
            numeral_to_double(&n, &nearest) && numeral_survives_as(&n, nearest));
}

/* A plain fraction is a decimal, and some servers do not give a long one its nearest double. */
static bool goes_as_double(SqlDialect dialect, const Shape *shape, Value value, Str text) {
    if (shape)
        return shape_is(shape, "DOUBLE") && value_is_number(value) && stays_exact(dialect, value);
    return (dialect == SQL_DUCKDB || dialect == SQL_SQLSERVER) && value.kind == V_DOUBLE &&
           text.len > DBL_DIG + 1 && memchr(text.ptr, '.', text.len);
}

static Err *add_text(Sql *sql, Str text) {
    Arena *a = sql->text.arena;
    if (memchr(text.ptr, '\0', text.len))
        return err_hint(err_new(E_LOSSY_WRITE, NO_LOC, "a text holds a NUL character"),
                        "remove it with $replace");
    SQL(sql, "{}", sql_text(str_dup(a, text)));
    return NULL;
}

Err *literal_add(Sql *sql, Value value, const TargetColumn *column) {
    Arena *a = sql->text.arena;
    const Shape *shape = column ? column->shape : NULL;
    Str text = scalar_spelling(a, value);
    bool is_bare = !shape || !shape_is(shape, "VARCHAR");
    if (value.kind == V_NULL) {
        SQL(sql, "NULL");
    } else if (shape && (shape_is(shape, "BLOB") || shape->kind != SHAPE_LEAF)) {
        return err_hint(err_new(E_STEP, NO_LOC, "this method cannot give column \"%s\" a %s",
                                column->name, shape->text),
                        "use `upsert`, or `execute`");
    } else if (shape && shape_is(shape, "JSON")) {
        return add_text(sql, str_of(json_text(a, value)));
    } else if (is_bare && (value.kind == V_TRUE || value.kind == V_FALSE)) {
        bool as_bit = sql->dialect == SQL_SQLSERVER || sql->dialect == SQL_SQLITE;
        SQL(sql, "{}", as_bit ? sql_int(value.kind == V_TRUE) : sql_trusted(text.ptr));
    } else if (shape && shape_is(shape, "FLOAT") && value_is_number(value)) {
        SQL(sql, "CAST({} AS {})", sql_trusted(str_dup(a, text)), /* or 0.1 would be a double */
            sql_trusted(sql->dialect == SQL_MYSQL ? "FLOAT" : "REAL"));
    } else if (goes_as_double(sql->dialect, shape, value, text)) {
        const char *digits = str_dup(a, text);
        SQL(sql, "({}{})", sql_trusted(digits), sql_trusted(strpbrk(digits, "eE") ? "" : "e0"));
    } else if (is_bare && value_is_number(value) && stays_exact(sql->dialect, value)) {
        if (text.ptr[0] == '-') SQL(sql, "({})", sql_trusted(str_dup(a, text)));
        else SQL(sql, "{}", sql_trusted(str_dup(a, text)));
    } else {
        return add_text(sql,
                        is_moment(shape) ? respell_moment(a, sql->dialect, shape, text) : text);
    }
    return NULL;
}

typedef struct {
    SqlArg name;
    const TargetColumn *column;
    const char *key;
} Subject;

static Subject subject_of(Arena *a, const StatementTable *table, Str key) {
    const TargetColumn *column = target_column_named(table->columns, key);
    const char *name = column ? column->name : str_dup(a, key);
    return (Subject){sql_ident(name), column, name};
}

static bool fit_to(Sql *sql, Subject subject, Value *value) {
    Value fitted = *value;
    bool fits =
        !subject.column || value_fit(sql->text.arena, sql->dialect, subject.column->shape, &fitted);
    if (fits) *value = fitted;
    return fits;
}

/* A SQLite column of numbers takes any that it can keep, and a column of times any zone. */
static Err *add_new_value(Sql *sql, Subject subject, Value value) {
    const Shape *shape = subject.column ? subject.column->shape : NULL;
    bool fits = fit_to(sql, subject, &value);
    if (shape && sql->dialect == SQL_SQLITE && value_is_number(value) &&
        (shape_is_integer(shape) || shape_is_float(shape)))
        fits = stays_exact(sql->dialect, value);
    if (!shape || fits || (sql->dialect == SQL_SQLITE && is_moment(shape)))
        return literal_add(sql, value, subject.column);
    return err_hint(err_new(E_LOSSY_WRITE, NO_LOC,
                            "column \"%s\" is %s, which cannot hold the value exactly",
                            subject.column->name, shape->text),
                    "round or convert the value, or widen the column");
}

Err *where_value_error(const char *column) {
    return err_hint(
        err_new(E_STEP, NO_LOC, "\"where\" cannot compare \"%s\" with that value", column),
        "give a text, a number, a boolean, null, or an array of those");
}

/* A SQLite column may hold values of any type, and one time in many spellings. */
static Err *add_equality(Sql *sql, Subject subject, Value value) {
    bool respells =
        sql->dialect == SQL_SQLITE && subject.column && is_moment(subject.column->shape);
    SqlArg function = sql_trusted(respells ? "pz_moment" : "");
    if (value.kind == V_NULL) {
        SQL(sql, "{} IS NULL", subject.name);
        return NULL;
    }
    const Shape *shape = subject.column ? subject.column->shape : NULL;
    bool is_json = shape && shape_is(shape, "JSON");
    if ((value.kind == V_OBJECT || value.kind == V_ARRAY) && !is_json)
        return where_value_error(subject.key);
    if (!fit_to(sql, subject, &value) && sql->dialect != SQL_SQLITE) {
        SQL(sql, "1 = 0");
        return NULL;
    }
    SQL(sql, "{}({}) = {}(", function, subject.name, function);
    TRY(literal_add(sql, value, subject.column));
    SQL(sql, ")");
    return NULL;
}

/* In halves, since a long chain of ORs would pass a server's limit on depth. */
static Err *add_any(Sql *sql, Subject subject, const Value *values, size_t count) {
    if (count == 1) return add_equality(sql, subject, *values);
    SQL(sql, "(");
    if (count) TRY(add_any(sql, subject, values, count / 2));
    SQL(sql, "{}", sql_trusted(count ? " OR " : "1 = 0"));
    if (count) TRY(add_any(sql, subject, values + count / 2, count - count / 2));
    SQL(sql, ")");
    return NULL;
}

Err *statement_change(Arena *a, const StatementTable *table, Value data, Value where,
                      const Sql **out) {
    bool updates = data.kind == V_OBJECT;
    Sql *sql = updates ? SQL_IN(a, table->dialect, "UPDATE {} SET ", table->name)
                       : SQL_IN(a, table->dialect, "DELETE FROM {}", table->name);
    *out = sql;
    for (size_t i = 0; updates && i < data.len; i++) {
        Subject subject = subject_of(a, table, data.members[i].key);
        SQL(sql, "{}{} = ", sql_trusted(i ? ", " : ""), subject.name);
        TRY(add_new_value(sql, subject, data.members[i].value));
    }
    for (size_t i = 0; i < where.len; i++) {
        const Value *value = &where.members[i].value;
        bool is_list = value->kind == V_ARRAY;
        SQL(sql, " {} ", sql_trusted(i ? "AND" : "WHERE"));
        TRY(add_any(sql, subject_of(a, table, where.members[i].key), is_list ? value->items : value,
                    is_list ? value->len : 1));
    }
    return NULL;
}
