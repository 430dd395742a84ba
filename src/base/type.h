/* base/type.h: the column types that pz knows, and a read's contract. */
#pragma once

#include "base/str.h"

typedef enum {
    TYPE_VARCHAR,
    TYPE_JSON,
    TYPE_BOOLEAN,
    TYPE_TINYINT,
    TYPE_SMALLINT,
    TYPE_INTEGER,
    TYPE_BIGINT,
    TYPE_HUGEINT,
    TYPE_UTINYINT,
    TYPE_USMALLINT,
    TYPE_UINTEGER,
    TYPE_UBIGINT,
    TYPE_DECIMAL,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DATE,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_TIME,
    TYPE_UUID,
    TYPE_BLOB, /* from here to TYPE_OTHER, pz converts no text into them */
    TYPE_INTERVAL,
    TYPE_TIMESTAMP_S,
    TYPE_TIMESTAMP_MS,
    TYPE_TIMESTAMP_NS,
    TYPE_TIME_NS,
    TYPE_OTHER, /* only in a contract: DuckDB converts to it, and no vector of pz's has it */
    TYPE_LIST,
    TYPE_STRUCT,
    TYPE_MAP,
} TypeKind;

enum { DECIMAL_MAX_DIGITS = 38 };

typedef struct Column Column;
typedef VEC(Column) Columns;

typedef struct {
    TypeKind kind;
    int precision, scale; /* of a decimal */
    Columns children;     /* a list's item; a struct's fields; a map's key and value */
    const char *spelling; /* of TYPE_OTHER */
    int length;           /* of a list that a contract gives a fixed size; else 0 */
} Type;

struct Column {
    const char *name;
    Type type;
    bool redact;         /* `pz preview` and messages hide its values */
    const char *pointer; /* in a contract: where a nested record has the value, or NULL */
};

/* Reads a type as DuckDB spells it, in any case: `bigint`, `decimal(12,2)`, `varchar[]`,
 * `struct(a int, "b c" date)`, `map(varchar, int)`. A bare `decimal` is DECIMAL(38,9). */
bool type_parse_declared(Arena *a, const char *text, Type *out);

/* Whether pz converts text into the type, and into all its parts. */
bool type_is_read_from_text(const Type *type);

/* As type_parse_declared, but only for such a type. */
bool type_parse(Arena *a, const char *text, Type *out);

/* The type as SQL. */
const char *type_text(Arena *a, const Type *type);

/* The usual names, to suggest after a typo. */
TextList type_names(Arena *a);

static inline bool type_is_number(TypeKind kind) {
    return kind >= TYPE_TINYINT && kind <= TYPE_DOUBLE;
}

static inline bool type_is_moment(TypeKind kind) {
    return kind >= TYPE_DATE && kind <= TYPE_TIMESTAMPTZ;
}

static inline bool type_is_nested(TypeKind kind) {
    return kind >= TYPE_LIST;
}

/* Ignores case. NULL if absent. */
const Column *columns_find(Columns columns, const char *name);
