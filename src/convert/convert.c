/* convert/convert.c: cells and JSON values into columns of any type. */
#include "convert/convert.h"

#include "base/json.h"
#include "convert/spaces.h"

/* A declared list, struct, map or JSON column in a CSV file. */
static bool convert_json_text(Converter *c, const Reading *r, Str text, Vector *out, size_t row) {
    Value value;
    Err *err = json_parse(c->scratch, text, E_BAD_VALUE, &value);
    if (!err) return convert_value(c, r, value, out, row);
    err_free(err);
    return convert_fail(c, MISFIT_SPELLING, r, text);
}

bool convert_cell(Converter *c, const Reading *r, Cell cell, Vector *out, size_t row) {
    TypeKind kind = r->type.kind;
    Str text = cell.text;
    if (kind == TYPE_VARCHAR && (text.len || cell.quoted)) {
        if (r->holds_nothing && trim_any_spaces(text).len)
            return convert_fail(c, MISFIT_SPELLING, r, text);
        vector_set_text(out, row, text);
        return true;
    }
    text = trim_any_spaces(text);
    if (!text.len) {
        if (cell.quoted && !r->declared && !r->is_all_quoted)
            return convert_fail(c, MISFIT_SPELLING, r, text);
        vector_set_null(out, row);
        return true;
    }
    if (r->is_all_quoted && !cell.quoted) return convert_fail(c, MISFIT_SPELLING, r, text);
    if (kind == TYPE_JSON || type_is_nested(kind)) return convert_json_text(c, r, text, out, row);
    return convert_scalar(c, r, text, out, row);
}

static Str json_text_of(Arena *a, Value value) {
    Buf text = buf_new(a);
    json_put_value(&(JsonWriter){.out = &text}, NULL, value);
    return buf_str(&text);
}

static Str text_of(Arena *a, Value value) {
    return value.kind == V_STRING || value.kind == V_NUMBER ? value_str(value)
                                                            : json_text_of(a, value);
}

static bool fail_inside(Converter *c, const Reading *field) {
    const char *path = c->misfit.path;
    c->misfit.path = path ? text_format(c->scratch, "%s.%s", field->name, path) : field->name;
    return false;
}

/* Records mostly have their keys in one order. */
static const Reading *find_field(const Reading *object, size_t index, Str key) {
    if (index < object->children.len && str_eq(object->children.items[index]->key, key))
        return object->children.items[index];
    return map_get(&object->by_key, key);
}

static bool convert_members(Converter *c, const Reading *r, Value object, Vector *out, size_t row) {
    size_t field_count = out->type->children.len;
    bool *is_written = NEW_ARRAY(c->scratch, bool, field_count);
    for (size_t i = 0; i < object.len; i++) {
        const Member *member = &object.members[i];
        const Reading *field = find_field(r, i, member->key);
        if (!field && !r->ignores_other_keys)
            return convert_fail(c, MISFIT_NEW_KEY, r, member->key);
        if (!field || field->position == NOT_READ) continue;
        if (is_written[field->position])
            return convert_fail(c, MISFIT_TWICE, field, member->key) || fail_inside(c, field);
        is_written[field->position] = true;
        if (!convert_value(c, field, member->value, &out->children[field->position], row))
            return fail_inside(c, field);
    }
    for (size_t i = 0; i < field_count; i++)
        if (!is_written[i]) vector_set_null(&out->children[i], row);
    return true;
}

/* DuckDB may look at every item of a vector, also those of a row that was dropped. */
static bool abandon_items(Vector *list, size_t from) {
    for (size_t i = from; i < list->item_count; i++) vector_set_null(list->children, i);
    return false;
}

static bool convert_items(Converter *c, const Reading *r, Value array, Vector *out, size_t row) {
    size_t first = vector_add_items(out, array.len);
    for (size_t i = 0; i < array.len; i++)
        if (!convert_value(c, r->children.items[0], array.items[i], out->children, first + i))
            return abandon_items(out, first + i);
    vector_set_list(out, row, first, array.len);
    return true;
}

static bool convert_entries(Converter *c, const Reading *r, Value object, Vector *out, size_t row) {
    size_t first = vector_add_items(out, object.len);
    Vector *keys = &out->children->children[0], *values = &out->children->children[1];
    Map taken = {0};
    for (size_t i = 0; i < object.len; i++) {
        const Member *member = &object.members[i];
        if (map_get(&taken, member->key))
            return convert_fail(c, MISFIT_TWICE, r, member->key) || abandon_items(out, first + i);
        map_put(c->scratch, &taken, member->key, member);
        vector_set_text(keys, first + i, member->key);
        if (!convert_value(c, r->children.items[1], member->value, values, first + i))
            return abandon_items(out, first + i);
    }
    vector_set_list(out, row, first, object.len);
    return true;
}

/* Whether the survey would have come to the same type had it seen this value too. */
static bool fits_inference(const Reading *r, Value value) {
    TypeKind kind = r->type.kind;
    if (r->holds_nothing) return kind == TYPE_JSON && value.kind == V_OBJECT && !value.len;
    if (kind == TYPE_VARCHAR) return value.kind < V_ARRAY;
    if (kind == TYPE_BOOLEAN) return value.kind == V_TRUE || value.kind == V_FALSE;
    if (type_is_number(kind)) return value.kind == V_NUMBER;
    return !type_is_moment(kind) || value.kind == V_STRING;
}

bool convert_value(Converter *c, const Reading *r, Value value, Vector *out, size_t row) {
    TypeKind kind = r->type.kind;
    if (value.kind == V_NULL) {
        vector_set_null(out, row);
        return true;
    }
    if (kind == TYPE_STRUCT && value.kind == V_OBJECT)
        return convert_members(c, r, value, out, row);
    if (kind == TYPE_LIST && value.kind == V_ARRAY) return convert_items(c, r, value, out, row);
    if (kind == TYPE_MAP && value.kind == V_OBJECT) return convert_entries(c, r, value, out, row);
    if (type_is_nested(kind) || (!r->declared && !fits_inference(r, value)))
        return convert_fail(c, MISFIT_SPELLING, r, text_of(c->scratch, value));
    if (kind != TYPE_JSON) {
        Str text = text_of(c->scratch, value);
        return convert_scalar(c, r, r->declared && kind != TYPE_VARCHAR ? str_trim(text) : text,
                              out, row);
    }
    vector_set_text(out, row, json_text_of(c->scratch, value));
    return true;
}
