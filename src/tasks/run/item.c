/* tasks/run/item.c: items, copied and stored. */
#include "tasks/run/flow.h"

Item item_copy(Arena *a, const Item *item) {
    Item copy = *item;
    if (!item->is_count) copy.value = value_copy(a, item->value); /* a count is set later */
    copy.steps = value_copy(a, item->steps);
    if (!item->losses) return copy;
    Losses losses = {value_copy(a, item->losses->of_value), value_copy(a, item->losses->of_steps)};
    copy.losses = arena_copy(a, &losses, sizeof losses);
    return copy;
}

Value item_field(Value item, Str name) {
    Value found = value_find(item, name);
    const char *dot = found.kind == V_UNDEFINED ? memchr(name.ptr, '.', name.len) : NULL;
    if (!dot) return found;
    return item_field(value_find(item, str_between(name.ptr, dot)),
                      str_between(dot + 1, name.ptr + name.len));
}

Value steps_with(Arena *a, Value steps, const char *name, Value output) {
    value_set(a, &steps, name, value_of_member(a, "output", output));
    return steps;
}

typedef struct {
    Origin origin;
    TaskCursor *cursor;
    uint32_t is_final;
    uint16_t has_steps, has_losses;
} Header;

Str item_encode(Arena *a, const Item *item) {
    Header header = {item->origin, item->cursor, item->is_final, item->steps.len > 0,
                     item->losses != NULL};
    Buf bytes = buf_new(a);
    buf_add(&bytes, (Str){(const char *)&header, sizeof header});
    json_put_value(&(JsonWriter){&bytes}, NULL, item->value);
    buf_add_char(&bytes, '\n');
    if (header.has_steps) json_put_value(&(JsonWriter){&bytes}, NULL, item->steps);
    if (item->losses) {
        Value both[] = {item->losses->of_value, item->losses->of_steps};
        json_put_value(&(JsonWriter){&bytes}, NULL, value_of_items((Values){both, 2}));
    }
    return buf_str(&bytes);
}

static bool decode_losses(Arena *a, JsonReader *reader, Item *out) {
    Value both;
    if (!json_reader_next(a, reader, &both)) return false;
    out->losses = arena_copy(a, &(Losses){both.items[0], both.items[1]}, sizeof(Losses));
    return true;
}

Err *item_decode(Arena *a, Str bytes, Item *out) {
    Header header;
    memcpy(&header, bytes.ptr, sizeof header);
    *out = (Item){.origin = header.origin, .cursor = header.cursor, .is_final = header.is_final};
    AUTO(JsonReader) reader = json_reader_new(str_skip(bytes, sizeof header));
    bool is_read = json_reader_next(a, &reader, &out->value);
    json_reader_skip_space(&reader);
    is_read = is_read && (!header.has_steps || json_reader_next(a, &reader, &out->steps));
    if (is_read && (!header.has_losses || decode_losses(a, &reader, out))) return NULL;
    return err_new(E_LIMIT, NO_LOC, "an item cannot be read back from the disk: %s",
                   reader.problem);
}
