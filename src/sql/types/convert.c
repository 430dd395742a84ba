/* sql/types/convert.c: casts, and the conditions under which they lose nothing.
 *
 * DuckDB's casts round and truncate in silence. Between two typed values, a cast has lost nothing
 * if the way back gives the same value. Text has many spellings for one value, so it is matched
 * against those that the type holds exactly. */
#include "sql/types/shape.h"

#define DATE_PATTERN "\\d{4}-\\d\\d-\\d\\d"
#define TIME_PATTERN(places) "\\d\\d:\\d\\d(:\\d\\d(\\.\\d{0," #places "}0*)?)?"
#define MOMENT_PATTERN(places, zone) DATE_PATTERN "([T ]" TIME_PATTERN(places) "(" zone ")?)?"
#define OFFSET_PATTERN "Z|[+-]\\d\\d(:?\\d\\d)?"

static bool is_text(const Shape *shape) {
    return shape_is(shape, "VARCHAR") || shape_is(shape, "JSON");
}

/* DuckDB's direct casts between these pairs are inexact or missing; those by way of text are not.
 */
static bool goes_by_text(const Shape *from, const Shape *to) {
    return (shape_is_float(from) && shape_is(to, "DECIMAL")) ||
           (shape_is(from, "DECIMAL") && shape_is_float(to)) || shape_is(from, "BIGNUM") ||
           shape_is(to, "BIGNUM") || (shape_is(from, "TIME") && shape_is(to, "TIME_NS"));
}

static const Sql *cast(Arena *a, const Sql *value, const Shape *from, const Shape *to,
                       bool trying) {
    if (goes_by_text(from, to)) value = SQL_OF(a, "CAST({} AS VARCHAR)", sql_part(value));
    return trying ? SQL_OF(a, "TRY_CAST({} AS {})", sql_part(value), sql_trusted(to->text))
                  : SQL_OF(a, "CAST({} AS {})", sql_part(value), sql_trusted(to->text));
}

static const Sql *convert_leaf(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    if (shape_is(from, "BLOB") && is_text(to)) value = SQL_OF(a, "decode({})", sql_part(value));
    else if (!is_text(from) && (shape_is(to, "JSON") || (is_text(to) && from->kind != SHAPE_LEAF)))
        value = shape_to_json(a, value, from);
    else if (shape_lacks_leading_zero(from) && is_text(to))
        value = shape_add_leading_zero(a, value);
    else if (to->kind != SHAPE_LEAF) value = SQL_OF(a, "NULL"); /* the only value that fits */
    return cast(a, value, from, to, false);
}

/* The member of `from` that becomes member `index` of `to`. */
static const ShapeField *source_field(const Shape *from, const Shape *to, size_t index) {
    const char *name = to->fields.items[index].name;
    if (name) return shape_field(from->fields, name);
    return index < from->fields.len ? &from->fields.items[index] : NULL;
}

static const Sql *member_of(Arena *a, const Sql *value, const Shape *from,
                            const ShapeField *field) {
    return shape_member(a, value, from, (size_t)(field - from->fields.items));
}

static const Sql *convert_struct(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    Sql members = sql_new(a);
    bool named = false;
    for (size_t i = 0; i < to->fields.len; i++) {
        const ShapeField *target = &to->fields.items[i], *source = source_field(from, to, i);
        const Sql *member =
            source
                ? shape_convert(a, member_of(a, value, from, source), source->shape, target->shape)
                : SQL_OF(a, "CAST(NULL AS {})", sql_trusted(target->shape->text));
        SQL_SEPARATE(&members, ", ");
        named = target->name != NULL;
        if (named) SQL(&members, "{} := ", sql_ident(target->name));
        SQL(&members, "{}", sql_part(member));
    }
    const Sql *packed = named ? SQL_OF(a, "struct_pack({})", sql_part(&members))
                              : SQL_OF(a, "row({})", sql_part(&members));
    return SQL_OF(a, "CASE WHEN {} IS NOT NULL THEN {} END", sql_part(value), sql_part(packed));
}

/* A map is a list of entries, each a struct of its key and value. */
static const Shape *entries_of(Arena *a, const Shape *map) {
    ShapeFields members = {0}, item = {0};
    PUSH(a, members, (ShapeField){"key", shape_child(map, 0)});
    PUSH(a, members, (ShapeField){"value", shape_child(map, 1)});
    PUSH(a, item, (ShapeField){NULL, shape_nest(a, SHAPE_STRUCT, members)});
    return shape_nest(a, SHAPE_LIST, item);
}

const Sql *shape_convert(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    if (shape_eq(from, to)) return value;
    if (from->kind != to->kind || from->kind == SHAPE_LEAF) return convert_leaf(a, value, from, to);
    if (from->kind == SHAPE_STRUCT) return convert_struct(a, value, from, to);
    if (from->kind == SHAPE_MAP)
        return SQL_OF(a, "map_from_entries({})",
                      sql_part(shape_convert(a, SQL_OF(a, "map_entries({})", sql_part(value)),
                                             entries_of(a, from), entries_of(a, to))));
    const Sql *item = shape_variable(a, from);
    const Sql *list =
        SQL_OF(a, "list_transform({}, lambda {}: {})", sql_part(value), sql_part(item),
               sql_part(shape_convert(a, item, shape_child(from, 0), shape_child(to, 0))));
    return to->length ? cast(a, list, from, to, false) : list;
}

static const Sql *every_member(Arena *a, const Sql *value, const Shape *from, const Shape *to,
                               LeafTest *test) {
    Sql *all = SQL_OF(a, "");
    for (size_t i = 0; i < to->fields.len; i++) {
        const ShapeField *source = source_field(from, to, i);
        if (!source) continue;
        const Sql *holds = shape_every_leaf(a, member_of(a, value, from, source), source->shape,
                                            shape_child(to, i), test);
        if (!holds) continue;
        SQL_SEPARATE(all, " AND ");
        SQL(all, "{}", sql_part(holds));
    }
    return all->text.len ? SQL_OF(a, "({})", sql_part(all)) : NULL;
}

const Sql *shape_every_leaf(Arena *a, const Sql *value, const Shape *from, const Shape *to,
                            LeafTest *test) {
    if (from->kind != to->kind || from->kind == SHAPE_LEAF) {
        const Sql *holds = test(a, value, from, to);
        if (!holds) return NULL;
        return SQL_OF(a, "coalesce({} IS NULL OR ({}), false)", sql_part(value), sql_part(holds));
    }
    if (from->kind == SHAPE_MAP)
        return shape_every_leaf(a, SQL_OF(a, "map_entries({})", sql_part(value)),
                                entries_of(a, from), entries_of(a, to), test);
    if (from->kind != SHAPE_LIST) return every_member(a, value, from, to, test);
    const Sql *item = shape_variable(a, from);
    const Sql *holds = shape_every_leaf(a, item, shape_child(from, 0), shape_child(to, 0), test);
    Sql *all = SQL_OF(a, "");
    if (holds)
        SQL(all, "len(list_filter({}, lambda {}: NOT {})) = 0", sql_part(value), sql_part(item),
            sql_part(holds));
    if (to->length && to->length != from->length) {
        SQL_SEPARATE(all, " AND ");
        SQL(all, "len({}) = {}", sql_part(value), sql_int(to->length));
    }
    return all->text.len ? SQL_OF(a, "coalesce({}, true)", sql_part(all)) : NULL;
}

/* NULL where DuckDB's cast from text is strict enough. */
static const char *exact_spellings(Arena *a, const Shape *to) {
    if (shape_is_integer(to) || shape_is(to, "DECIMAL") || shape_is(to, "BIGNUM"))
        return text_format(a, "[+-]?\\d*(\\.\\d{0,%d}0*)?", to->scale);
    if (shape_is_float(to)) return "(?i)[+-]?(\\d*\\.?\\d*(e[+-]?\\d+)?|nan|inf|infinity)";
    if (shape_is(to, "DATE")) return DATE_PATTERN "([T ]00:00(:00(\\.0+)?)?)?";
    if (shape_is(to, "TIME")) return TIME_PATTERN(6);
    if (shape_is(to, "TIME_NS")) return TIME_PATTERN(9);
    if (shape_is(to, "TIME WITH TIME ZONE")) return TIME_PATTERN(6) "(" OFFSET_PATTERN ")?";
    if (shape_is(to, "INTERVAL")) return "([^.]|\\.\\d{0,6}0*(\\D|$))*";
    if (shape_is(to, "TIMESTAMP_S")) return MOMENT_PATTERN(0, "Z");
    if (shape_is(to, "TIMESTAMP_MS")) return MOMENT_PATTERN(3, "Z");
    if (shape_is(to, "TIMESTAMP")) return MOMENT_PATTERN(6, "Z");
    /* It also stands for zoned nanoseconds, and its cast alone moves an offset's time to UTC. */
    if (shape_is(to, "TIMESTAMP_NS")) return MOMENT_PATTERN(9, OFFSET_PATTERN);
    if (shape_is(to, "TIMESTAMP WITH TIME ZONE")) return MOMENT_PATTERN(6, OFFSET_PATTERN);
    return NULL;
}

static const Sql *text_fits(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    const Sql *converted = cast(a, value, from, to, true);
    const char *pattern = exact_spellings(a, to);
    Sql *holds = SQL_OF(a, "{} IS NOT NULL", sql_part(converted));
    if (pattern)
        SQL(holds, " AND regexp_full_match(trim({}), {})", sql_part(value), sql_text(pattern));
    if (!shape_is_float(to)) return holds;
    /* A fraction takes the nearest float, unless that is 0; a whole number must stay itself. */
    SQL(holds, " AND (isfinite({}) OR NOT regexp_matches({}, '\\d'))", sql_part(converted),
        sql_part(value));
    SQL(holds, " AND ({} <> 0 OR NOT regexp_matches({}, '^[^eE]*[1-9]'))", sql_part(converted),
        sql_part(value));
    SQL(holds,
        " AND (regexp_matches({}, '[.a-zA-Z]') OR TRY_CAST({} AS HUGEINT) = TRY_CAST({} AS "
        "HUGEINT))",
        sql_part(value), sql_part(value), sql_part(converted));
    return holds;
}

static const Sql *leaf_fits(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    if (shape_eq(from, to) || shape_is(from, "\"NULL\"")) return NULL;
    if (shape_is(from, "BLOB") && is_text(to))
        return SQL_OF(a, "try({}) IS NOT NULL", sql_part(convert_leaf(a, value, from, to)));
    if (shape_is(to, "VARCHAR") || (shape_is(to, "JSON") && !is_text(from))) return NULL;
    if (from->kind != SHAPE_LEAF || to->kind != SHAPE_LEAF) return SQL_OF(a, "false");
    if (is_text(from)) return text_fits(a, value, from, to);
    bool as_text = false;
    const Shape *wide = shape_widen(a, from, to, &as_text);
    /* A finer moment spans fewer years, and past them even TRY_CAST may fail. */
    if (wide && shape_eq(wide, to) && !shape_is_zoneless_moment(to)) return NULL;
    return SQL_OF(a, "try({} = {})",
                  sql_part(cast(a, cast(a, value, from, to, true), to, from, true)),
                  sql_part(value));
}

const Sql *shape_fits(Arena *a, const Sql *value, const Shape *from, const Shape *to) {
    return shape_every_leaf(a, value, from, to, leaf_fits);
}
