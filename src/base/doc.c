#include "base/doc.h"

Doc *doc_new(Arena *a, DocKind kind, Loc at) {
    Doc *doc = NEW(a, Doc);
    *doc = (Doc){.kind = kind, .at = at, .text = ""};
    return doc;
}

Doc *doc_new_text(Arena *a, const char *text, Loc at) {
    Doc *doc = doc_new(a, DOC_TEXT, at);
    doc->text = text;
    return doc;
}

Doc *doc_new_bool(Arena *a, bool value, Loc at) {
    Doc *doc = doc_new(a, DOC_BOOL, at);
    doc->text = value ? "true" : "false";
    doc->boolean = value;
    return doc;
}

Doc *doc_from_value(Arena *a, Value value, Loc at) {
    Doc *doc;
    switch (value.kind) {
    case V_TRUE:
    case V_FALSE: return doc_new_bool(a, value.kind == V_TRUE, at);
    case V_STRING: return doc_new_text(a, str_dup(a, value_str(value)), at);
    case V_DOUBLE: return doc_from_value(a, value_of_digits(json_text(a, value)), at);
    case V_NUMBER:
        doc = doc_new_text(a, str_dup(a, value_str(value)), at);
        doc->kind = str_to_int(value_str(value), &doc->integer) ? DOC_INT : DOC_FLOAT;
        return doc;
    case V_ARRAY:
        doc = doc_new(a, DOC_LIST, at);
        for (size_t i = 0; i < value.len; i++)
            doc_append(a, doc, doc_from_value(a, value.items[i], at));
        return doc;
    case V_OBJECT:
        doc = doc_new(a, DOC_MAP, at);
        for (size_t i = 0; i < value.len; i++)
            doc_put(a, doc, str_dup(a, value.members[i].key), at,
                    doc_from_value(a, value.members[i].value, at));
        return doc;
    default: return doc_new(a, DOC_NULL, at);
    }
}

/* YAML has `.5` and `5.`, where JSON wants a digit on both sides of the point. */
static const char *json_number(Arena *a, const char *text) {
    Buf digits = buf_new(a);
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || !is_digit(at[-1]))) buf_add_char(&digits, '0');
        if (*at != '.' || is_digit(at[1])) buf_add_char(&digits, *at);
    }
    return buf_text(&digits);
}

Value doc_to_value(Arena *a, const Doc *doc) {
    if (!doc) return (Value){0};
    Values items = {0};
    VEC(Member) members = {0};
    switch (doc->kind) {
    case DOC_NULL: return (Value){.kind = V_NULL};
    case DOC_BOOL: return value_of_bool(doc->boolean);
    case DOC_TEXT: return value_of_text(doc->text);
    case DOC_LIST:
        FOR_EACH (entry, doc->entries) PUSH(a, items, doc_to_value(a, entry->value));
        return value_of_items(items);
    case DOC_MAP:
        FOR_EACH (entry, doc->entries)
            PUSH(a, members, (Member){str_of(entry->key), doc_to_value(a, entry->value)});
        return (Value){.kind = V_OBJECT, .len = (uint32_t)members.len, .members = members.items};
    default: return value_of_digits(json_number(a, doc->text));
    }
}

void doc_append(Arena *a, Doc *list, Doc *item) {
    PUSH(a, list->entries, (DocEntry){.key_at = item->at, .value = item});
}

void doc_put(Arena *a, Doc *map, const char *key, Loc key_at, Doc *value) {
    DocEntry entry = {key, key_at, value}, *existing = doc_find(map, key);
    if (existing) *existing = entry;
    else PUSH(a, map->entries, entry);
}

void doc_remove(Doc *map, const char *key) {
    DocEntry *entry = doc_find(map, key);
    if (!entry) return;
    const DocEntry *end = map->entries.items + map->entries.len--;
    memmove(entry, entry + 1, (size_t)(end - entry - 1) * sizeof *entry);
}

DocEntry *doc_find(const Doc *map, const char *key) {
    if (!map || map->kind != DOC_MAP) return NULL;
    FOR_EACH (entry, map->entries)
        if (text_eq(entry->key, key)) return entry;
    return NULL;
}

Doc *doc_get(const Doc *map, const char *key) {
    DocEntry *entry = doc_find(map, key);
    return entry ? entry->value : NULL;
}

TextList doc_keys(Arena *a, const Doc *map) {
    TextList keys = {0};
    if (map && map->kind == DOC_MAP)
        FOR_EACH (entry, map->entries) PUSH(a, keys, entry->key);
    return keys;
}

const char *doc_describe(Arena *a, const Doc *doc) {
    if (doc_is_null(doc)) return "nothing";
    if (doc->kind == DOC_LIST) return "a list";
    if (doc->kind == DOC_MAP) return "a map";
    if (doc->from_env) return "the value from the environment";
    return doc->kind == DOC_TEXT ? str_quote(a, str_of(doc->text)) : doc->text;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const DocEntry *)a)->key, ((const DocEntry *)b)->key);
}

static void put_map(Arena *a, JsonWriter *w, const char *key, const Doc *map) {
    Doc sorted = *map;
    sorted.entries.items = arena_copy(a, map->entries.items, map->entries.len * sizeof(DocEntry));
    SORT(sorted.entries, compare_keys);
    json_begin_object(w, key);
    FOR_EACH (entry, sorted.entries) doc_put_json(a, w, entry->key, entry->value);
    json_end_object(w);
}

/* YAML spells numbers in ways that JSON lacks, such as `.5`; those are written as strings. */
static void put_float(Arena *a, JsonWriter *w, const char *key, const char *text) {
    Value number;
    Err *not_json = json_parse(a, str_of(text), E_NONE, &number);
    json_put_value(w, key, not_json ? value_string(str_of(text)) : number);
    err_free(not_json);
}

void doc_put_json(Arena *a, JsonWriter *w, const char *key, const Doc *doc) {
    switch (doc ? doc->kind : DOC_NULL) {
    case DOC_NULL: json_put_null(w, key); break;
    case DOC_BOOL: json_put_bool(w, key, doc->boolean); break;
    case DOC_INT: json_put_int(w, key, doc->integer); break;
    case DOC_FLOAT: put_float(a, w, key, doc->text); break;
    case DOC_TEXT: json_put_text(w, key, doc->text); break;
    case DOC_MAP: put_map(a, w, key, doc); break;
    case DOC_LIST:
        json_begin_array(w, key);
        FOR_EACH (entry, doc->entries) doc_put_json(a, w, NULL, entry->value);
        json_end_array(w);
        break;
    }
}
