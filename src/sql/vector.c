#include "sql/vector.h"

/* In DuckDB since 1.5, and not in the pinned header. It skips a second check of the UTF-8. */
void duckdb_unsafe_vector_assign_string_element_len( // NOLINT(readability-redundant-declaration)
    duckdb_vector vector, idx_t index, const char *str, idx_t str_len);

static const struct {
    duckdb_type id;
    size_t width;
} scalars[] = {
    [TYPE_VARCHAR] = {DUCKDB_TYPE_VARCHAR, 16},
    [TYPE_JSON] = {DUCKDB_TYPE_VARCHAR, 16},
    [TYPE_BOOLEAN] = {DUCKDB_TYPE_BOOLEAN, 1},
    [TYPE_TINYINT] = {DUCKDB_TYPE_TINYINT, 1},
    [TYPE_SMALLINT] = {DUCKDB_TYPE_SMALLINT, 2},
    [TYPE_INTEGER] = {DUCKDB_TYPE_INTEGER, 4},
    [TYPE_BIGINT] = {DUCKDB_TYPE_BIGINT, 8},
    [TYPE_HUGEINT] = {DUCKDB_TYPE_HUGEINT, 16},
    [TYPE_UTINYINT] = {DUCKDB_TYPE_UTINYINT, 1},
    [TYPE_USMALLINT] = {DUCKDB_TYPE_USMALLINT, 2},
    [TYPE_UINTEGER] = {DUCKDB_TYPE_UINTEGER, 4},
    [TYPE_UBIGINT] = {DUCKDB_TYPE_UBIGINT, 8},
    [TYPE_FLOAT] = {DUCKDB_TYPE_FLOAT, 4},
    [TYPE_DOUBLE] = {DUCKDB_TYPE_DOUBLE, 8},
    [TYPE_DATE] = {DUCKDB_TYPE_DATE, 4},
    [TYPE_TIMESTAMP] = {DUCKDB_TYPE_TIMESTAMP, 8},
    [TYPE_TIMESTAMPTZ] = {DUCKDB_TYPE_TIMESTAMP_TZ, 8},
    [TYPE_TIME] = {DUCKDB_TYPE_TIME, 8},
    [TYPE_UUID] = {DUCKDB_TYPE_UUID, 16},
    [TYPE_BLOB] = {DUCKDB_TYPE_BLOB, 16},
    [TYPE_INTERVAL] = {DUCKDB_TYPE_INTERVAL, 16},
    [TYPE_TIMESTAMP_S] = {DUCKDB_TYPE_TIMESTAMP_S, 8},
    [TYPE_TIMESTAMP_MS] = {DUCKDB_TYPE_TIMESTAMP_MS, 8},
    [TYPE_TIMESTAMP_NS] = {DUCKDB_TYPE_TIMESTAMP_NS, 8},
    [TYPE_TIME_NS] = {DUCKDB_TYPE_TIME_NS, 8},
};

size_t vector_width(const Type *type) {
    if (type_is_nested(type->kind))
        return type->kind == TYPE_STRUCT ? 0 : sizeof(duckdb_list_entry);
    if (type->kind != TYPE_DECIMAL) return scalars[type->kind].width;
    if (type->precision <= 4) return 2;
    if (type->precision <= 9) return 4;
    return type->precision <= 18 ? 8 : 16;
}

static duckdb_logical_type nested_type(const Type *type) {
    AUTO(Arena) a = {0};
    size_t count = type->children.len;
    duckdb_logical_type *children = NEW_ARRAY(&a, duckdb_logical_type, count), nested;
    const char **names = NEW_ARRAY(&a, const char *, count);
    for (size_t i = 0; i < count; i++) {
        children[i] = vector_logical_type(&type->children.items[i].type);
        names[i] = type->children.items[i].name;
    }
    if (type->kind == TYPE_LIST) nested = duckdb_create_list_type(children[0]);
    else if (type->kind == TYPE_MAP) nested = duckdb_create_map_type(children[0], children[1]);
    else nested = duckdb_create_struct_type(children, names, count);
    for (size_t i = 0; i < count; i++) duckdb_destroy_logical_type(&children[i]);
    return nested;
}

duckdb_logical_type vector_logical_type(const Type *type) {
    if (type_is_nested(type->kind)) return nested_type(type);
    if (type->kind == TYPE_DECIMAL)
        return duckdb_create_decimal_type((uint8_t)type->precision, (uint8_t)type->scale);
    duckdb_logical_type scalar = duckdb_create_logical_type(scalars[type->kind].id);
    if (type->kind == TYPE_JSON) duckdb_logical_type_set_alias(scalar, "JSON");
    return scalar;
}

static size_t field_count(const Vector *vector) {
    return vector->type->kind == TYPE_STRUCT ? vector->type->children.len : 0;
}

static bool has_items(const Vector *vector) {
    return vector->type->kind == TYPE_LIST || vector->type->kind == TYPE_MAP;
}

/* DuckDB keeps a map as a list of (key, value). */
static const Type *item_type(Arena *a, const Type *list) {
    if (list->kind == TYPE_LIST) return &list->children.items[0].type;
    Type entry = {.kind = TYPE_STRUCT, .children = list->children};
    return arena_copy(a, &entry, sizeof entry);
}

static void find_memory(Vector *vector) {
    vector->data = duckdb_vector_get_data(vector->handle);
    vector->validity = duckdb_vector_get_validity(vector->handle);
    for (size_t i = 0; i < field_count(vector); i++) find_memory(&vector->children[i]);
}

Vector vector_wrap(Arena *a, duckdb_vector handle, const Type *type) {
    Vector vector = {.type = type, .handle = handle};
    if (has_items(&vector)) {
        vector.children = NEW(a, Vector);
        *vector.children = vector_wrap(a, duckdb_list_vector_get_child(handle), item_type(a, type));
    } else if (field_count(&vector)) {
        vector.children = NEW_ARRAY(a, Vector, field_count(&vector));
        for (size_t i = 0; i < field_count(&vector); i++)
            vector.children[i] = vector_wrap(a, duckdb_struct_vector_get_child(handle, i),
                                             &type->children.items[i].type);
    }
    find_memory(&vector);
    return vector;
}

void vector_seal(Vector *vector) {
    for (size_t i = 0; i < field_count(vector); i++) vector_seal(&vector->children[i]);
    if (!has_items(vector)) return;
    duckdb_list_vector_set_size(vector->handle, vector->item_count);
    vector_seal(vector->children);
}

void vector_reserve_items(Vector *list, size_t count) {
    size_t needed = list->item_count + count;
    if (needed <= list->item_capacity) return;
    /* DuckDB rounds up to a power of two anyway. */
    size_t capacity = GREATER(list->item_capacity, (size_t)duckdb_vector_size());
    while (capacity < needed) capacity *= 2;
    if (duckdb_list_vector_reserve(list->handle, capacity) != DuckDBSuccess) abort();
    list->item_capacity = capacity;
    find_memory(list->children);
}

void vector_set_nulls(Vector *vector, size_t first_row, size_t count) {
    if (!vector->validity) {
        duckdb_vector_ensure_validity_writable(vector->handle);
        vector->validity = duckdb_vector_get_validity(vector->handle);
    }
    for (size_t row = first_row, bits; row < first_row + count; row += bits) {
        bits = LESSER(64 - row % 64, first_row + count - row);
        vector->validity[row / 64] &= ~(UINT64_MAX >> (64 - bits) << (row % 64));
    }
    size_t width = vector_width(vector->type);
    if (width) memset((char *)vector->data + first_row * width, 0, count * width);
    for (size_t i = 0; i < field_count(vector); i++)
        vector_set_nulls(&vector->children[i], first_row, count);
}

void vector_reuse_row(Vector *vector, size_t row) {
    if (vector->validity) vector->validity[row / 64] |= UINT64_C(1) << (row % 64);
    for (size_t i = 0; i < field_count(vector); i++) vector_reuse_row(&vector->children[i], row);
}

void vector_set_text(Vector *vector, size_t row, Str text) {
    duckdb_string_t *slot = (duckdb_string_t *)vector->data + row;
    if (text.len > VECTOR_INLINE_BYTES) {
        duckdb_unsafe_vector_assign_string_element_len(vector->handle, row, text.ptr, text.len);
        return;
    }
    *slot = (duckdb_string_t){.value.inlined.length = (uint32_t)text.len};
    if (text.len) memcpy(slot->value.inlined.inlined, text.ptr, text.len);
}

void vector_set_integer(Vector *vector, size_t row, __int128 value) {
    switch (vector_width(vector->type)) {
    case 1: ((int8_t *)vector->data)[row] = (int8_t)value; break;
    case 2: ((int16_t *)vector->data)[row] = (int16_t)value; break;
    case 4: ((int32_t *)vector->data)[row] = (int32_t)value; break;
    case 8: ((int64_t *)vector->data)[row] = (int64_t)value; break;
    default:
        ((duckdb_hugeint *)vector->data)[row] =
            (duckdb_hugeint){.lower = (uint64_t)value, .upper = (int64_t)(value >> 64)};
    }
}

__int128 vector_integer(const Vector *vector, size_t row) {
    const void *data = vector->data;
    TypeKind kind = vector->type->kind;
    bool is_unsigned = kind >= TYPE_UTINYINT && kind <= TYPE_UBIGINT;
    switch (vector_width(vector->type)) {
    case 1: return is_unsigned ? ((const uint8_t *)data)[row] : ((const int8_t *)data)[row];
    case 2: return is_unsigned ? ((const uint16_t *)data)[row] : ((const int16_t *)data)[row];
    case 4:
        return is_unsigned ? (int64_t)((const uint32_t *)data)[row] : ((const int32_t *)data)[row];
    case 8:
        return is_unsigned ? (__int128)((const uint64_t *)data)[row] : ((const int64_t *)data)[row];
    default: break;
    }
    duckdb_hugeint wide = ((const duckdb_hugeint *)data)[row];
    return (__int128)((unsigned __int128)wide.upper << 64 | wide.lower);
}
