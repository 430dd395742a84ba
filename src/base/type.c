#include "base/type.h"

#include "base/buf.h"
#include "base/map.h"

enum { DEEPEST_TYPE = 100, DEFAULT_SCALE = 9, LONGEST_ARRAY = 100000 };

/* A kind's first name is the one that pz writes. */
static const char *const names[][8] = {
    [TYPE_VARCHAR] = {"VARCHAR", "TEXT", "STRING", "CHAR", "CHARACTER VARYING", "NVARCHAR",
                      "BPCHAR"},
    [TYPE_JSON] = {"JSON"},
    [TYPE_BOOLEAN] = {"BOOLEAN", "BOOL", "LOGICAL"},
    [TYPE_TINYINT] = {"TINYINT", "INT1"},
    [TYPE_SMALLINT] = {"SMALLINT", "INT2", "INT16", "SHORT"},
    [TYPE_INTEGER] = {"INTEGER", "INT", "INT4", "INT32", "SIGNED"},
    [TYPE_BIGINT] = {"BIGINT", "INT8", "INT64", "LONG"},
    [TYPE_HUGEINT] = {"HUGEINT", "INT128"},
    [TYPE_UTINYINT] = {"UTINYINT", "UINT8"},
    [TYPE_USMALLINT] = {"USMALLINT", "UINT16"},
    [TYPE_UINTEGER] = {"UINTEGER", "UINT32"},
    [TYPE_UBIGINT] = {"UBIGINT", "UINT64"},
    [TYPE_DECIMAL] = {"DECIMAL", "NUMERIC", "DEC"},
    [TYPE_FLOAT] = {"FLOAT", "REAL", "FLOAT4"},
    [TYPE_DOUBLE] = {"DOUBLE", "DOUBLE PRECISION", "FLOAT8"},
    [TYPE_DATE] = {"DATE"},
    [TYPE_TIMESTAMP] = {"TIMESTAMP", "DATETIME", "TIMESTAMP WITHOUT TIME ZONE", "TIMESTAMP_US"},
    [TYPE_TIMESTAMPTZ] = {"TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"},
    [TYPE_TIME] = {"TIME"},
    [TYPE_UUID] = {"UUID"},
    [TYPE_BLOB] = {"BLOB", "BYTEA", "BINARY", "VARBINARY"},
    [TYPE_INTERVAL] = {"INTERVAL"},
    [TYPE_TIMESTAMP_S] = {"TIMESTAMP_S"},
    [TYPE_TIMESTAMP_MS] = {"TIMESTAMP_MS"},
    [TYPE_TIMESTAMP_NS] = {"TIMESTAMP_NS"},
    [TYPE_TIME_NS] = {"TIME_NS"},
    [TYPE_STRUCT] = {"STRUCT"},
    [TYPE_MAP] = {"MAP"},
};

/* Those of TYPE_OTHER, each first as DuckDB prints it. */
static const char *const other_names[][3] = {
    {"ENUM"},
    {"BIT", "BITSTRING"},
    {"UHUGEINT", "UINT128"},
    {"BIGNUM", "VARINT"},
    {"TIME WITH TIME ZONE", "TIMETZ"},
};

static bool read_type(Arena *a, Str *rest, int depth, Type *out);

static bool take(Str *rest, char c) {
    *rest = str_trim(*rest);
    if (!rest->len || rest->ptr[0] != c) return false;
    *rest = str_skip(*rest, 1);
    return true;
}

static Str take_word(Str *rest) {
    *rest = str_trim(*rest);
    Str word = {rest->ptr, 0};
    while (word.len < rest->len && is_word_char(word.ptr[word.len])) word.len++;
    *rest = str_skip(*rest, word.len);
    return word;
}

static bool is_among(const char *const *aliases, const char *name) {
    while (*aliases && !text_eq_nocase(*aliases, name)) aliases++;
    return *aliases != NULL;
}

static bool read_kind(Arena *a, Str *rest, Type *out) {
    Buf name = buf_new(a);
    for (Str word; (word = take_word(rest)).len;)
        buf_format(&name, "%s%.*s", name.len ? " " : "", STR_ARG(word));
    for (out->kind = 0; out->kind < COUNT_OF(names); out->kind++)
        if (is_among(names[out->kind], buf_text(&name))) return true;
    out->kind = TYPE_OTHER;
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        if (is_among(other_names[i], buf_text(&name))) out->spelling = other_names[i][0];
    return out->spelling != NULL;
}

static bool read_decimal_size(Str *rest, Type *type) {
    int64_t precision = DECIMAL_MAX_DIGITS, scale = DEFAULT_SCALE;
    if (take(rest, '(')) {
        scale = 0;
        if (!str_to_int(take_word(rest), &precision)) return false;
        if (take(rest, ',') && !str_to_int(take_word(rest), &scale)) return false;
        if (!take(rest, ')')) return false;
    }
    type->precision = (int)precision;
    type->scale = (int)scale;
    return precision >= 1 && precision <= DECIMAL_MAX_DIGITS && scale <= precision;
}

/* What follows an opening quote, up to its end; NULL if it has none. */
static const char *read_quoted(Arena *a, Str *rest, char quote) {
    Buf text = buf_new(a);
    for (; rest->len; *rest = str_skip(*rest, 1)) {
        if (rest->ptr[0] == quote) {
            *rest = str_skip(*rest, 1);
            if (!rest->len || rest->ptr[0] != quote) return buf_text(&text);
        }
        buf_add_char(&text, rest->ptr[0]);
    }
    return NULL;
}

static const char *read_field_name(Arena *a, Str *rest) {
    const char *name = take(rest, '"') ? read_quoted(a, rest, '"') : str_dup(a, take_word(rest));
    return name ? name : "";
}

static bool read_labels(Arena *a, Str *rest, Type *type) {
    Buf spelling = buf_new(a);
    Map seen = {0};
    if (!take(rest, '(')) return false;
    do {
        const char *label = take(rest, '\'') ? read_quoted(a, rest, '\'') : NULL;
        if (!label || map_get(&seen, str_of(label))) return false;
        map_put(a, &seen, str_of(label), label);
        buf_add_text(&spelling, spelling.len ? ", " : "ENUM(");
        buf_add_quoted(&spelling, str_of(label), '\'');
    } while (take(rest, ','));
    buf_add_char(&spelling, ')');
    type->spelling = buf_text(&spelling);
    return take(rest, ')');
}

static bool read_length(Str *rest, Type *list) {
    int64_t length;
    if (take(rest, ']')) return true;
    if (!str_to_int(take_word(rest), &length) || length < 1 || length > LONGEST_ARRAY) return false;
    list->length = (int)length;
    return take(rest, ']');
}

static bool read_children(Arena *a, Str *rest, int depth, Type *type) {
    if (!take(rest, '(')) return false;
    do {
        Column child = {.name = type->children.len ? "value" : "key"};
        if (type->kind == TYPE_STRUCT) child.name = read_field_name(a, rest);
        if (!*child.name || columns_find(type->children, child.name)) return false;
        if (!read_type(a, rest, depth + 1, &child.type)) return false;
        PUSH(a, type->children, child);
    } while (take(rest, ','));
    if (type->kind == TYPE_MAP &&
        (type->children.len != 2 || type->children.items[0].type.kind != TYPE_VARCHAR))
        return false;
    return take(rest, ')');
}

static bool read_type(Arena *a, Str *rest, int depth, Type *out) {
    *out = (Type){0};
    if (depth > DEEPEST_TYPE || !read_kind(a, rest, out)) return false;
    if (out->spelling && text_eq(out->spelling, "ENUM") && !read_labels(a, rest, out)) return false;
    if (out->kind == TYPE_DECIMAL && !read_decimal_size(rest, out)) return false;
    if (type_is_nested(out->kind) && !read_children(a, rest, depth, out)) return false;
    /* As in DuckDB, the length of VARCHAR(n) means nothing. */
    if (out->kind == TYPE_VARCHAR && take(rest, '(') && !(take_word(rest).len && take(rest, ')')))
        return false;
    while (take(rest, '[')) {
        Type list = {.kind = TYPE_LIST};
        if (!read_length(rest, &list) || ++depth > DEEPEST_TYPE) return false;
        PUSH(a, list.children, (Column){.name = "item", .type = *out});
        *out = list;
    }
    return true;
}

bool type_parse_declared(Arena *a, const char *text, Type *out) {
    Str rest = str_of(text);
    return read_type(a, &rest, 0, out) && !str_trim(rest).len;
}

bool type_is_read_from_text(const Type *type) {
    FOR_EACH (child, type->children)
        if (!type_is_read_from_text(&child->type)) return false;
    return !type->length && (type->kind < TYPE_BLOB || type_is_nested(type->kind));
}

bool type_parse(Arena *a, const char *text, Type *out) {
    return type_parse_declared(a, text, out) && type_is_read_from_text(out);
}

static void add_type(Buf *out, const Type *type) {
    if (type->kind == TYPE_LIST) {
        add_type(out, &type->children.items[0].type);
        if (type->length) buf_format(out, "[%d]", type->length);
        else buf_add_text(out, "[]");
        return;
    }
    buf_add_text(out, type->kind == TYPE_OTHER ? type->spelling : names[type->kind][0]);
    if (type->kind == TYPE_DECIMAL) buf_format(out, "(%d,%d)", type->precision, type->scale);
    FOR_EACH (child, type->children) {
        buf_add_text(out, child == type->children.items ? "(" : ", ");
        if (type->kind == TYPE_STRUCT) {
            buf_add_quoted(out, str_of(child->name), '"');
            buf_add_char(out, ' ');
        }
        add_type(out, &child->type);
    }
    if (type->children.len) buf_add_char(out, ')');
}

const char *type_text(Arena *a, const Type *type) {
    Buf text = buf_new(a);
    add_type(&text, type);
    return buf_text(&text);
}

TextList type_names(Arena *a) {
    TextList list = {0};
    for (TypeKind kind = 0; kind < TYPE_OTHER; kind++) PUSH(a, list, text_lower(a, names[kind][0]));
    return list;
}

const Column *columns_find(Columns columns, const char *name) {
    FOR_EACH (column, columns)
        if (text_eq_nocase(column->name, name)) return column;
    return NULL;
}
