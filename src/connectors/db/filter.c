/* connectors/db/filter.c: a read's predicate and range, in the server's SQL.
 *
 * The engine applies both again, so the server may keep too many rows but never too few. Only
 * comparisons of a column with a constant are sent, where the driver vouches for the column. */
#include "connectors/db/link.h"

#include "sql/tree.h"

typedef struct {
    Arena *arena;
    const Db *db;
    const ReadSpec *spec;
    DbColumns columns;
    TextList *strays; /* of the columns that were looked at */
} Filter;

typedef enum { FAMILY_OTHER, FAMILY_EXACT_NUMBER, FAMILY_MOMENT, FAMILY_TEXT } Family;

static Family family_of(TypeKind kind) {
    if (type_is_number(kind) && kind <= TYPE_DECIMAL) return FAMILY_EXACT_NUMBER;
    if (type_is_moment(kind) || (kind >= TYPE_TIMESTAMP_S && kind <= TYPE_TIMESTAMP_NS))
        return FAMILY_MOMENT;
    return kind == TYPE_VARCHAR ? FAMILY_TEXT : FAMILY_OTHER;
}

/* The type that the query sees. */
static TypeKind kind_as_read(const Filter *f, const DbColumn *column) {
    const Column *declared = columns_find(f->spec->config->columns, column->name);
    return declared ? declared->type.kind : db_compared_kind(column);
}

/* DuckDB ignores case, so of two columns that differ only in it neither is safe. */
static const DbColumn *find_column(const Filter *f, Str name) {
    const DbColumn *found = NULL;
    FOR_EACH (column, f->columns) {
        if (!str_eq_nocase(str_of(column->name), name)) continue;
        if (found) return NULL;
        found = column;
    }
    if (!found || !found->compares ||
        family_of(kind_as_read(f, found)) != family_of(db_compared_kind(found)))
        return NULL;
    if (found->strays && !text_list_has(*f->strays, sql_string(found->strays)))
        PUSH(f->arena, *f->strays, sql_string(found->strays));
    return found;
}

static const DbColumn *column_of(const Filter *f, Value node) {
    Value names = value_get(node, "column_names");
    return tree_is_class(node, "COLUMN_REF") && value_count(names) == 1
               ? find_column(f, value_str(names.items[0]))
               : NULL;
}

const Sql *db_literal(Arena *a, const Db *db, const DbColumn *column, Cursor value) {
    if (column->type.kind == TYPE_DATE) value.type = CURSOR_DATE;
    if (db->driver->literal) return db->driver->literal(a, column, value);
    char *text = text_dup(a, cursor_text(a, value)), *t = strchr(text, 'T');
    if (t) *t = ' ';
    return DB_SQL(a, db, "{}",
                  cursor_type_is_time(value.type) ? sql_text(text) : sql_trusted(text));
}

/* A server would round any other value to the column's type before it compared. */
static Cursor round_to_column(const DbColumn *column, Cursor value) {
    if (column->type.kind == TYPE_DATE) return cursor_round_down(value, CURSOR_DATE);
    if (cursor_type_is_time(value.type)) value.units -= (value.units % 1000 + 1000) % 1000;
    return value;
}

static bool parse_number(Value constant, Cursor *out) {
    Value type = value_get(constant, "type");
    Str id = tree_text(type, "id");
    int64_t digits;
    if (!str_eq(id, STR("INTEGER")) && !str_eq(id, STR("BIGINT")) && !str_eq(id, STR("DECIMAL")))
        return false;
    if (!str_to_int(tree_text(constant, "value"), &digits)) return false;
    int scale = (int)value_int(value_get(value_get(type, "type_info"), "scale"), 0);
    *out = (Cursor){digits, scale, scale ? CURSOR_DECIMAL : CURSOR_BIGINT, true};
    return true;
}

static const char *text_constant(Arena *a, Value node) {
    Value constant = value_get(node, "value");
    bool is_text = tree_is_class(node, "CONSTANT") &&
                   value_is(value_get(value_get(constant, "type"), "id"), "VARCHAR");
    return is_text ? value_text(a, value_get(constant, "value")) : NULL;
}

static bool parse_moment(const Filter *f, const DbColumn *column, Value node, Cursor *out) {
    Type type = {kind_as_read(f, column)};
    if (tree_is_class(node, "CAST")) {
        Value cast = value_get(node, "cast_type");
        if (tree_has(cast, "type_info") ||
            !type_parse(f->arena, str_dup(f->arena, tree_text(cast, "id")), &type))
            return false;
        node = value_get(node, "child");
    }
    const char *text = text_constant(f->arena, node);
    CursorType as;
    return text && type_is_moment(type.kind) && cursor_type_of(type.kind, &as) &&
           cursor_parse(as, text, out) && cursor_compare(*out, round_to_column(column, *out)) == 0;
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80) text++;
    return !*text;
}

/* Other text may not exist in the column's character set, which is an error to some servers. */
static const Sql *constant_for(const Filter *f, const DbColumn *column, Value node) {
    Cursor value;
    Family family = family_of(db_compared_kind(column));
    if (family == FAMILY_TEXT) {
        const char *text = text_constant(f->arena, node);
        bool is_safe = text && column->compares != COMPARES_IN_ORDER &&
                       (column->compares == COMPARES_BYTES || is_ascii(text));
        return is_safe ? DB_SQL(f->arena, f->db, "{}", sql_text(text)) : NULL;
    }
    if (column->compares != COMPARES_IN_ORDER) return NULL;
    bool is_known = family == FAMILY_MOMENT
                        ? parse_moment(f, column, node, &value)
                        : family == FAMILY_EXACT_NUMBER && tree_is_class(node, "CONSTANT") &&
                              parse_number(value_get(node, "value"), &value);
    return is_known ? db_literal(f->arena, f->db, column, value) : NULL;
}

/* A time that is read as equal to `literal` may be up to a microsecond later on the server. */
static const Sql *comparison(const Filter *f, const DbColumn *column, const char *operator,
                             const Sql * literal) {
    if (!literal || (column->is_truncated && text_eq(operator, "="))) return NULL;
    SqlArg name = sql_ident(column->name);
    if (column->is_truncated && text_eq(operator, "<="))
        return DB_SQL(f->arena, f->db, "{} <= {}", name,
                      sql_part(f->db->driver->end_of_microsecond(f->arena, literal)));
    return DB_SQL(f->arena, f->db, "{} {} {}", name, sql_trusted(operator), sql_part(literal));
}

static const Sql *compare(const Filter *f, Value side, const char *operator, Value constant) {
    const DbColumn *column = column_of(f, side);
    DbComparison needed = text_eq(operator, "=")    ? COMPARES_EQUAL
                          : text_eq(operator, "<>") ? COMPARES_BYTES
                                                    : COMPARES_IN_ORDER;
    const Sql *literal =
        column && column->compares >= needed ? constant_for(f, column, constant) : NULL;
    return comparison(f, column, operator, literal);
}

static const Sql *translate_comparison(const Filter *f, Value node) {
    static const struct {
        const char *type, *operator, * mirrored;
    } operators[] = {
        {"COMPARE_EQUAL", "=", "="},
        {"COMPARE_NOTEQUAL", "<>", "<>"},
        {"COMPARE_LESSTHAN", "<", ">"},
        {"COMPARE_GREATERTHAN", ">", "<"},
        {"COMPARE_LESSTHANOREQUALTO", "<=", ">="},
        {"COMPARE_GREATERTHANOREQUALTO", ">=", "<="},
    };
    Value left = value_get(node, "left"), right = value_get(node, "right");
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (!tree_is_type(node, operators[i].type)) continue;
        const Sql *term = compare(f, left, operators[i].operator, right);
        return term ? term : compare(f, right, operators[i].mirrored, left);
    }
    return NULL;
}

static const Sql *translate_in(const Filter *f, Value children) {
    enum { MOST_ITEMS = 1000 };
    const DbColumn *column = column_of(f, children.items[0]);
    Sql *list = DB_SQL(f->arena, f->db, "");
    for (size_t i = 1; i < children.len; i++) {
        const Sql *literal = column && !column->is_truncated && i <= MOST_ITEMS
                                 ? constant_for(f, column, children.items[i])
                                 : NULL;
        if (!literal) return NULL;
        SQL_SEPARATE(list, ", ");
        SQL(list, "{}", sql_part(literal));
    }
    return column ? DB_SQL(f->arena, f->db, "{} IN ({})", sql_ident(column->name), sql_part(list))
                  : NULL;
}

static void add_term(Sql *all, const Sql *term) {
    if (!term) return;
    SQL_SEPARATE(all, " AND ");
    SQL(all, "{}", sql_part(term));
}

static const Sql *translate(const Filter *f, Value node);

static const Sql *translate_or(const Filter *f, Value children) {
    Sql *any = DB_SQL(f->arena, f->db, "");
    for (size_t i = 0; i < children.len; i++) {
        const Sql *term = translate(f, children.items[i]);
        if (!term) return NULL;
        SQL_SEPARATE(any, " OR ");
        SQL(any, "({})", sql_part(term));
    }
    return DB_SQL(f->arena, f->db, "({})", sql_part(any));
}

static const Sql *translate_null_test(const Filter *f, Value child, bool wants_nulls) {
    const DbColumn *column = column_of(f, child);
    if (!column || (wants_nulls && column->gains_nulls)) return NULL;
    return DB_SQL(f->arena, f->db, "{} IS {}NULL", sql_ident(column->name),
                  sql_trusted(wants_nulls ? "" : "NOT "));
}

/* NULL stands for a condition that keeps every row. Nothing under a NOT is translated. */
static const Sql *translate(const Filter *f, Value node) {
    Value children = value_get(node, "children");
    if (tree_is_class(node, "COMPARISON")) return translate_comparison(f, node);
    if (tree_is_type(node, "CONJUNCTION_OR")) return translate_or(f, children);
    if (tree_is_type(node, "COMPARE_IN")) return translate_in(f, children);
    if (tree_is_type(node, "OPERATOR_IS_NULL") || tree_is_type(node, "OPERATOR_IS_NOT_NULL"))
        return translate_null_test(f, children.items[0], tree_is_type(node, "OPERATOR_IS_NULL"));
    Sql *all = DB_SQL(f->arena, f->db, "");
    if (tree_is_class(node, "BETWEEN")) {
        add_term(all, compare(f, value_get(node, "input"), ">=", value_get(node, "lower")));
        add_term(all, compare(f, value_get(node, "input"), "<=", value_get(node, "upper")));
    }
    for (size_t i = 0; tree_is_type(node, "CONJUNCTION_AND") && i < children.len; i++)
        add_term(all, translate(f, children.items[i]));
    return all->text.len ? all : NULL;
}

static Err *add_predicate(const Filter *f, Sql *all) {
    Arena *a = f->arena;
    Rows rows;
    Value answer;
    const Sql *query = SQL_OF(a, "SELECT 1 WHERE {}", sql_trusted(f->spec->predicate));
    TRY(session_query(a, f->db->env->session,
                      SQL_OF(a, "SELECT json_serialize_sql({})", sql_text(sql_string(query))),
                      &rows));
    TRY(json_parse(a, rows_cell(&rows, 0, 0), E_INTERNAL, &answer));
    Value statements = value_get(answer, "statements");
    if (value_count(statements))
        add_term(all,
                 translate(f, value_get(value_get(statements.items[0], "node"), "where_clause")));
    return NULL;
}

static const Sql *bound(const Filter *f, const DbColumn *column, Cursor value, const char *operator,
                        bool inclusive) {
    Family family = cursor_type_is_time(value.type) ? FAMILY_MOMENT : FAMILY_EXACT_NUMBER;
    if (!value.is_set || family != family_of(db_compared_kind(column))) return NULL;
    Cursor rounded = round_to_column(column, value);
    if (inclusive || cursor_compare(rounded, value))
        operator= text_format(f->arena, "%s=", operator);
    return comparison(f, column, operator, db_literal(f->arena, f->db, column, rounded));
}

static const Sql *range_term(const Filter *f) {
    const DbColumn *column = find_column(f, str_of(f->spec->cursor));
    if (!column || column->compares != COMPARES_IN_ORDER) return NULL;
    CursorRange range = f->spec->range;
    Sql *both = DB_SQL(f->arena, f->db, "");
    add_term(both, bound(f, column, range.low, ">", range.includes_low));
    add_term(both, bound(f, column, range.high, "<", range.includes_high));
    if (!both->text.len) return NULL;
    return DB_SQL(f->arena, f->db, "(({}) OR {} IS NULL)", sql_part(both), sql_ident(column->name));
}

Err *db_filter(const Db *db, const ReadSpec *spec, DbColumns columns, const Sql **out) {
    const Filter f = {db->env->arena, db, spec, columns, &(TextList){0}};
    Sql *all = DB_SQL(f.arena, db, "");
    *out = all;
    if (spec->cursor) add_term(all, range_term(&f));
    if (spec->predicate) TRY(add_predicate(&f, all));
    if (all->text.len && f.strays->len)
        *out = DB_SQL(f.arena, db, "({} OR {})", sql_part(all),
                      sql_trusted(text_list_join(f.arena, *f.strays, " OR ")));
    return NULL;
}
