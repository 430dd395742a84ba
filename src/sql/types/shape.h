/* sql/types/shape.h: any DuckDB type as a tree, and SQL that converts between two
 * without loss. base/type.h has only the types that a contract can declare. */
#pragma once

#include "sql/duck.h"

typedef enum { SHAPE_LEAF, SHAPE_LIST, SHAPE_STRUCT, SHAPE_MAP, SHAPE_UNION } ShapeKind;

typedef struct Shape Shape;

typedef struct {
    const char *name; /* NULL in a list, a map or a struct made by row() */
    const Shape *shape;
} ShapeField;

typedef VEC(ShapeField) ShapeFields;

struct Shape {
    ShapeKind kind;
    const char *text;     /* as DuckDB spells it */
    const char *name;     /* of a leaf, without its arguments: DECIMAL, ENUM */
    int precision, scale; /* of a decimal */
    ShapeFields fields;   /* a list's item; a map's key and value; the members of the others */
    int length;           /* of a list with a fixed size; else 0 */
};

/* `text` is a type as DESCRIBE prints it. */
const Shape *shape_parse(Arena *a, const char *text);
const Shape *shape_of_type(Arena *a, const Type *type);
ShapeFields shapes_of_fields(Arena *a, Fields fields);
const Shape *shape_nest(Arena *a, ShapeKind kind, ShapeFields fields);

static inline bool shape_is(const Shape *shape, const char *name) {
    return shape->kind == SHAPE_LEAF && text_eq(shape->name, name);
}

static inline bool shape_eq(const Shape *a, const Shape *b) {
    return text_eq(a->text, b->text);
}

static inline const Shape *shape_child(const Shape *shape, size_t index) {
    return shape->fields.items[index].shape;
}

static inline bool shape_is_float(const Shape *shape) {
    return shape_is(shape, "FLOAT") || shape_is(shape, "DOUBLE");
}

bool shape_is_integer(const Shape *shape);
bool shape_is_zoneless_moment(const Shape *shape);

/* Whether `test` holds for `shape` or for anything inside it. */
bool shape_has(const Shape *shape, bool (*test)(const Shape *));

/* Ignores case. NULL if absent. */
const ShapeField *shape_field(ShapeFields fields, const char *name);

/* The SQL for member `index` of `value`, a struct or union. */
const Sql *shape_member(Arena *a, const Sql *value, const Shape *shape, size_t index);

/* A name for the variable of a lambda over `shape`, which no lambda inside it shares. */
const Sql *shape_variable(Arena *a, const Shape *shape);

/* A type that holds every value of both; NULL if there is none. Sets `*as_text` if some part of
 * it is text for want of anything better. */
const Shape *shape_widen(Arena *a, const Shape *left, const Shape *right, bool *as_text);

/* `value` as the type `to`. Struct members go by name. Exact where shape_fits holds. */
const Sql *shape_convert(Arena *a, const Sql *value, const Shape *from, const Shape *to);

/* A condition, never NULL, that `value` converts without loss; no SQL if every value does. */
const Sql *shape_fits(Arena *a, const Sql *value, const Shape *from, const Shape *to);

/* As shape_fits, with `test` giving the condition for each leaf. A NULL passes any test. */
typedef const Sql *LeafTest(Arena *a, const Sql *value, const Shape *from, const Shape *to);
const Sql *shape_every_leaf(Arena *a, const Sql *value, const Shape *from, const Shape *to,
                            LeafTest *test);

/* `value` as one line of JSON text with every digit kept; NULL stays NULL. */
const Sql *shape_to_json(Arena *a, const Sql *value, const Shape *shape);

/* One JSON object, from `values[i]` for each of `fields`. */
const Sql *shape_json_object(Arena *a, ShapeFields fields, const Sql *const *values);

/* DuckDB prints a DECIMAL(3,3) as `.500`, which is no JSON number. This gives `0.500`. */
bool shape_lacks_leading_zero(const Shape *shape);
const Sql *shape_add_leading_zero(Arena *a, const Sql *value);
