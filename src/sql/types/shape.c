/* sql/types/shape.c: DuckDB's spelling of a type, read into a tree. */
#include "sql/types/shape.h"

/* The offset of the first of `stops` outside quotes and brackets, or `s.len`. */
static size_t find_outside(Str s, const char *stops) {
    char quote = 0;
    int depth = 0;
    for (size_t i = 0; i < s.len; i++) {
        char c = s.ptr[i];
        if (quote) quote = (char)(c == quote ? 0 : quote);
        else if (!depth && strchr(stops, c)) return i;
        else if (c == '"' || c == '\'') quote = c;
        else depth += (c == '(') - (c == ')');
    }
    return s.len;
}

static const char *unquote(Arena *a, Str name) {
    if (name.ptr[0] != '"') return str_dup(a, name);
    Buf plain = buf_new(a);
    for (size_t i = 1; i + 1 < name.len; i += name.ptr[i] == '"' ? 2 : 1)
        buf_add_char(&plain, name.ptr[i]);
    return buf_text(&plain);
}

static const Shape *parse(Arena *a, Str text);

static ShapeField parse_field(Arena *a, Str text) {
    size_t space = find_outside(text, " ");
    if (space == text.len || str_starts_with(str_skip(text, space), STR(" WITH TIME ZONE")))
        return (ShapeField){NULL, parse(a, text)};
    return (ShapeField){unquote(a, (Str){text.ptr, space}), parse(a, str_skip(text, space + 1))};
}

static ShapeFields parse_fields(Arena *a, Str text) {
    ShapeFields fields = {0};
    while (text.len) {
        size_t comma = find_outside(text, ",");
        PUSH(a, fields, parse_field(a, str_trim((Str){text.ptr, comma})));
        text = str_skip(text, LESSER(comma + 1, text.len));
    }
    return fields;
}

static const Shape *parse(Arena *a, Str text) {
    Shape *shape = NEW(a, Shape);
    shape->text = str_dup(a, text);
    if (str_ends_with(text, STR("]"))) {
        shape->kind = SHAPE_LIST;
        Str item = str_between(shape->text, strrchr(shape->text, '['));
        shape->length = (int)strtol(shape->text + item.len + 1, NULL, 10);
        PUSH(a, shape->fields, (ShapeField){NULL, parse(a, item)});
        return shape;
    }
    size_t open = find_outside(text, "(");
    shape->name = str_dup(a, (Str){text.ptr, open});
    if (text_eq(shape->name, "STRUCT")) shape->kind = SHAPE_STRUCT;
    if (text_eq(shape->name, "MAP")) shape->kind = SHAPE_MAP;
    if (text_eq(shape->name, "UNION")) shape->kind = SHAPE_UNION;
    if (shape->kind != SHAPE_LEAF && open < text.len)
        shape->fields = parse_fields(a, (Str){text.ptr + open + 1, text.len - open - 2});
    if (shape_is(shape, "DECIMAL")) {
        char *comma;
        shape->precision = (int)strtol(shape->text + open + 1, &comma, 10);
        shape->scale = (int)strtol(comma + 1, NULL, 10);
    }
    return shape;
}

const Shape *shape_parse(Arena *a, const char *text) {
    return parse(a, str_of(text));
}

const Shape *shape_of_type(Arena *a, const Type *type) {
    if (type->kind == TYPE_TIMESTAMPTZ) return shape_parse(a, "TIMESTAMP WITH TIME ZONE");
    if (!type_is_nested(type->kind)) return shape_parse(a, type_text(a, type));
    if (type->length) {
        const Shape *item = shape_of_type(a, &type->children.items[0].type);
        return shape_parse(a, text_format(a, "%s[%d]", item->text, type->length));
    }
    ShapeFields fields = {0};
    FOR_EACH (child, type->children)
        PUSH(a, fields,
             (ShapeField){type->kind == TYPE_STRUCT ? child->name : NULL,
                          shape_of_type(a, &child->type)});
    if (type->kind == TYPE_LIST) return shape_nest(a, SHAPE_LIST, fields);
    return shape_nest(a, type->kind == TYPE_MAP ? SHAPE_MAP : SHAPE_STRUCT, fields);
}

ShapeFields shapes_of_fields(Arena *a, Fields fields) {
    ShapeFields shapes = {0};
    FOR_EACH (field, fields)
        PUSH(a, shapes, (ShapeField){field->name, shape_parse(a, field->type)});
    return shapes;
}

const Shape *shape_nest(Arena *a, ShapeKind kind, ShapeFields fields) {
    static const char *const openings[] = {[SHAPE_LIST] = "",
                                           [SHAPE_STRUCT] = "STRUCT(",
                                           [SHAPE_MAP] = "MAP(",
                                           [SHAPE_UNION] = "UNION("};
    Buf text = buf_new(a);
    buf_add_text(&text, openings[kind]);
    FOR_EACH (field, fields) {
        if (field != fields.items) buf_add_text(&text, ", ");
        if (field->name) buf_add_quoted(&text, str_of(field->name), '"');
        buf_format(&text, "%s%s", field->name ? " " : "", field->shape->text);
    }
    buf_add_text(&text, kind == SHAPE_LIST ? "[]" : ")");
    Shape *shape = NEW(a, Shape);
    *shape = (Shape){.kind = kind, .text = buf_text(&text), .fields = fields};
    return shape;
}

bool shape_has(const Shape *shape, bool (*test)(const Shape *)) {
    FOR_EACH (field, shape->fields)
        if (shape_has(field->shape, test)) return true;
    return test(shape);
}

const ShapeField *shape_field(ShapeFields fields, const char *name) {
    FOR_EACH (field, fields)
        if (name && field->name && text_eq_nocase(field->name, name)) return field;
    return NULL;
}

const Sql *shape_member(Arena *a, const Sql *value, const Shape *shape, size_t index) {
    if (shape->kind == SHAPE_UNION)
        return SQL_OF(a, "union_extract({}, {})", sql_part(value),
                      sql_text(shape->fields.items[index].name));
    return SQL_OF(a, "struct_extract_at({}, {})", sql_part(value), sql_int((int64_t)index + 1));
}

const Sql *shape_variable(Arena *a, const Shape *shape) {
    return SQL_OF(a, "_pz_item{}", sql_int((int64_t)strlen(shape->text)));
}
