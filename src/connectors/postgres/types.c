/* connectors/postgres/types.c: how the values of each type travel.
 *
 * Those that DuckDB has travel in their binary form. All others travel as text, which the server
 * prints and parses. */
#include "connectors/postgres/types.h"

enum { TYPMOD_OFFSET = 4, MICRO_DIGITS = 6, INT64_DIGITS = 20 };

typedef struct {
    Oid oid;
    TypeKind kind;
    const char *name;
    DbComparison compares;
} Known;

/* Spelled as format_type does. The first of a kind is the type of a new column. */
static const Known known[] = {
    {PG_TEXT, TYPE_VARCHAR, "text", COMPARES_EQUAL},
    {PG_VARCHAR, TYPE_VARCHAR, "character varying", COMPARES_EQUAL},
    {PG_BPCHAR, TYPE_VARCHAR, "bpchar", COMPARES_EQUAL},
    {PG_NAME, TYPE_VARCHAR, "name"},
    {PG_JSON, TYPE_JSON, "json"},
    {PG_JSONB, TYPE_JSON, "jsonb"},
    {PG_BOOL, TYPE_BOOLEAN, "boolean", COMPARES_IN_ORDER},
    {PG_INT2, TYPE_SMALLINT, "smallint", COMPARES_IN_ORDER},
    {PG_INT4, TYPE_INTEGER, "integer", COMPARES_IN_ORDER},
    {PG_INT8, TYPE_BIGINT, "bigint", COMPARES_IN_ORDER},
    {PG_NUMERIC, TYPE_DECIMAL, "numeric", COMPARES_IN_ORDER},
    {PG_FLOAT4, TYPE_FLOAT, "real"},
    {PG_FLOAT8, TYPE_DOUBLE, "double precision"},
    {PG_DATE, TYPE_DATE, "date", COMPARES_IN_ORDER},
    {PG_TIMESTAMP, TYPE_TIMESTAMP, "timestamp without time zone", COMPARES_IN_ORDER},
    {PG_TIMESTAMPTZ, TYPE_TIMESTAMPTZ, "timestamp with time zone", COMPARES_IN_ORDER},
    {PG_TIME, TYPE_TIME, "time without time zone"},
    {PG_INTERVAL, TYPE_INTERVAL, "interval"},
    {PG_UUID, TYPE_UUID, "uuid"},
    {PG_BYTEA, TYPE_BLOB, "bytea"},
};

static const Type text_type = {TYPE_VARCHAR};

static const Known *find_known(Oid oid) {
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].oid == oid) return &known[i];
    return NULL;
}

static Type list_of(Arena *a, Type item) {
    Type list = {TYPE_LIST};
    PUSH(a, list.children, (Column){.type = item});
    return list;
}

void pg_set_item_type(Arena *a, DbColumn *column, Type item) {
    column->type = pg_type(column)->item ? list_of(a, item) : item;
}

/* Columns are copied freely, so they may share their facts. */
static PgType *own_facts(Arena *a, DbColumn *column) {
    PgType *facts = arena_copy(a, pg_type(column), sizeof *facts);
    column->facts = facts;
    return facts;
}

/* The server will convert from `type`, which is text, a decimal, or a list of what it knows. */
static void convert_from(Arena *a, DbColumn *column, Oid wire, Type type) {
    PgType *facts = own_facts(a, column);
    facts->wire = wire;
    facts->item = type.kind == TYPE_LIST ? wire : 0;
    facts->is_converted = true;
    column->type = type;
    column->keeps_type = true;
    column->max_characters = column->tick_micros = 0;
}

/* A cast to text differs from the usual spelling for some types, and concat makes NULL empty. */
void pg_read_as_text(Arena *a, DbColumn *column) {
    convert_from(a, column, PG_TEXT, text_type);
    column->compares = COMPARES_UNKNOWN;
    SqlArg name = sql_ident(column->name);
    column->select = PG_SQL(a, "CASE num_nulls({}) WHEN 0 THEN concat({}) END", name, name);
}

/* The scale has eleven bits. It may be negative, or above the precision. */
static int numeric_scale(int32_t typmod) {
    return (((typmod - TYPMOD_OFFSET) & 0x7FF) ^ 0x400) - 0x400;
}

static Type numeric_type(int32_t typmod) {
    if (typmod < TYPMOD_OFFSET) return text_type;
    int scale = numeric_scale(typmod);
    int whole_digits = GREATER(((typmod - TYPMOD_OFFSET) >> 16) - scale, 0);
    scale = GREATER(scale, 0);
    if (whole_digits + scale > DECIMAL_MAX_DIGITS) return text_type;
    return (Type){TYPE_DECIMAL, whole_digits + scale, scale};
}

static void set_limits(DbColumn *column, const PgType *facts) {
    if (facts->typmod < 0 || facts->item) return;
    if (facts->base == PG_VARCHAR || facts->base == PG_BPCHAR)
        column->max_characters = facts->typmod - TYPMOD_OFFSET;
    if (facts->base != PG_TIME && facts->base != PG_TIMESTAMP && facts->base != PG_TIMESTAMPTZ)
        return;
    for (int digits = facts->typmod; digits < MICRO_DIGITS; digits++)
        column->tick_micros = GREATER(column->tick_micros, 1) * 10;
}

void pg_set_type(Arena *a, PgType facts, DbColumn *column) {
    const Known *type = find_known(facts.is_enum ? PG_TEXT : facts.base);
    facts.wire = type ? type->oid : 0;
    column->facts = arena_copy(a, &facts, sizeof facts);
    if (!type) {
        pg_read_as_text(a, column);
        return;
    }
    Type item = facts.base == PG_NUMERIC ? numeric_type(facts.typmod) : (Type){type->kind};
    pg_set_item_type(a, column, item);
    set_limits(column, &facts);
    column->keeps_type = facts.is_enum || facts.is_domain;
    column->is_number = facts.base == PG_NUMERIC && !facts.item;
    if (!facts.item && !facts.is_enum) column->compares = type->compares;
}

static Type decimal_type(int digits) {
    return (Type){TYPE_DECIMAL, digits};
}

/* Postgres has no unsigned or one-byte integers. */
static Type storable(Type type) {
    switch (type.kind) {
    case TYPE_TINYINT:
    case TYPE_UTINYINT: return (Type){TYPE_SMALLINT};
    case TYPE_USMALLINT: return (Type){TYPE_INTEGER};
    case TYPE_UINTEGER: return (Type){TYPE_BIGINT};
    case TYPE_UBIGINT: return decimal_type(INT64_DIGITS);
    case TYPE_HUGEINT: return decimal_type(DECIMAL_MAX_DIGITS);
    default: return type;
    }
}

/* `jsonb` would rewrite the text of a JSON value, but `json` cannot be a key. */
Err *pg_new_column(Arena *a, Db *db, const WriteSpec *spec, bool is_key, DbColumn *column) {
    (void)db;
    (void)spec;
    TRY(pg_check_name(column->name));
    const Type input = column->type, given = *pg_item_type(&input), item = storable(given);
    bool is_list = input.kind == TYPE_LIST;
    const Known *type = known;
    while (type->kind != item.kind) type++;
    if (item.kind == TYPE_JSON && (column->was_nested || is_key)) type = find_known(PG_JSONB);
    const char *brackets = is_list ? "[]" : "", *modifier = "";
    PgType facts = {type->oid, -1, is_list ? type->oid : 0, .is_array = is_list,
                    .bare = text_format(a, "%s%s", type->name, brackets)};
    if (item.kind == TYPE_DECIMAL && given.kind != TYPE_HUGEINT) {
        facts.typmod = (item.precision << 16 | item.scale) + TYPMOD_OFFSET;
        modifier = text_format(a, "(%d,%d)", item.precision, item.scale);
    }
    column->native = text_format(a, "%s%s%s", type->name, modifier, brackets);
    pg_set_type(a, facts, column);
    pg_fit_column(a, &input, column);
    return NULL;
}

static bool is_exact_number(TypeKind kind) {
    return type_is_number(kind) && kind != TYPE_FLOAT && kind != TYPE_DOUBLE &&
           kind != TYPE_HUGEINT;
}

/* Numbers for a column that no DECIMAL stands for keep their own scale. */
static void fit_number(Arena *a, const Type *input, DbColumn *column) {
    const Type *given = pg_item_type(input);
    bool is_exact = is_exact_number(given->kind), is_list = input->kind == TYPE_LIST;
    Type item = given->kind == TYPE_DECIMAL ? *given
                : is_exact                  ? decimal_type(INT64_DIGITS)
                                            : text_type;
    if (is_exact && pg_type(column)->base == PG_NUMERIC && pg_type(column)->typmod < 0) {
        pg_set_item_type(a, column, item);
        column->keeps_type = true;
        return;
    }
    if (is_exact && pg_type(column)->base == PG_MONEY)
        own_facts(a, column)->bare = is_list ? "numeric[]" : "numeric";
    convert_from(a, column, is_exact ? PG_NUMERIC : PG_TEXT, is_list ? list_of(a, item) : item);
}

/* Whether the server may round a value that the shared layer takes to fit. */
static bool has_hidden_limit(const PgType *facts) {
    if (facts->typmod < 0) return false;
    if (facts->base == PG_NUMERIC) return numeric_scale(facts->typmod) < 0;
    return facts->item || facts->base == PG_INTERVAL;
}

void pg_fit_column(Arena *a, const Type *input, DbColumn *column) {
    const PgType *facts = pg_type(column);
    bool is_list = input->kind == TYPE_LIST, is_numeric = facts->base == PG_NUMERIC;
    bool is_free_numeric = is_numeric && pg_item_type(&column->type)->kind == TYPE_VARCHAR;
    if (facts->is_array && !is_list) {
        if (input->kind == TYPE_VARCHAR) convert_from(a, column, PG_TEXT, text_type);
    } else if (is_list && !facts->is_array) {
        if (is_free_numeric) convert_from(a, column, PG_TEXT, text_type);
    } else if (is_free_numeric || facts->base == PG_MONEY ||
               (is_numeric && pg_item_type(input)->kind == TYPE_VARCHAR)) {
        fit_number(a, input, column);
    } else if (facts->base == PG_OID) { /* from text, it takes -1 for its largest value */
        convert_from(a, column, PG_INT8,
                     is_list ? list_of(a, (Type){TYPE_BIGINT}) : (Type){TYPE_BIGINT});
    } else if (facts->is_converted) {
        if (is_list) convert_from(a, column, PG_TEXT, list_of(a, text_type));
    } else if (has_hidden_limit(facts)) {
        convert_from(a, column, facts->wire, column->type);
    }
}

const char *pg_wire_type(Arena *a, const DbColumn *column) {
    const PgType *facts = pg_type(column);
    return text_format(a, "%s%s", find_known(facts->wire)->name, facts->item ? "[]" : "");
}
