#include "state/slice.h"

const char *watermark_stamp(Arena *a, Watermark watermark) {
    if (!watermark.value.is_set) return "";
    return text_format(a, "%s by %s", cursor_text(a, watermark.value),
                       watermark.run_id ? watermark.run_id : "");
}

bool slice_is_shared(Value object, const char *key) {
    Value sinks = value_get(object, "sinks");
    for (size_t i = 0; sinks.kind == V_OBJECT && i < sinks.len; i++)
        if (!value_is(sinks.members[i].value, key)) return true;
    return false;
}

static void put_if_set(Arena *a, JsonWriter *w, const char *key, Watermark watermark) {
    if (!watermark.value.is_set) return;
    json_begin_object(w, key);
    watermark_put(a, w, (Watermark){watermark.column, watermark.value});
    json_end_object(w);
}

void slice_put_changes(JsonWriter *w, const Slice *slice) {
    if (!slice->token || slice->is_plain_feed) return;
    json_begin_object(w, "cdc");
    json_put_int(w, "inserts", slice->changes.inserts);
    json_put_int(w, "updates", slice->changes.updates);
    json_put_int(w, "deletes", slice->changes.deletes);
    json_put_text(w, "position", slice->token);
    json_end_object(w);
}

void slice_put(Arena *a, JsonWriter *w, const char *key, const Slice *slice) {
    json_begin_object(w, key);
    json_put_text(w, "id", slice->id);
    json_put_text(w, "nodeId", slice->node_id);
    json_put_text(w, "after", slice->after);
    put_if_set(a, w, "from", slice->from);
    put_if_set(a, w, "next", slice->next);
    json_put_int(w, "rows", slice->rows);
    if (slice->read_at_us) json_put_int(w, "readAtUs", slice->read_at_us);
    if (slice->caught_up) json_put_bool(w, "caughtUp", slice->caught_up == CAUGHT_UP_YES);
    if (slice->has_nulls) json_put_bool(w, "hasNulls", true);
    if (slice->delivered) json_put_bool(w, "delivered", true);
    if (slice->sinks.kind) json_put_value(w, "sinks", slice->sinks);
    slice_put_changes(w, slice);
    if (slice->is_plain_feed && slice->token) json_put_text(w, "token", slice->token);
    if (slice->is_snapshot) json_put_bool(w, "snapshot", true);
    if (slice->readings.kind) json_put_value(w, "readings", slice->readings);
    json_end_object(w);
}

const char *slice_to_json(Arena *a, const Slice *slice) {
    Buf text = buf_new(a);
    slice_put(a, &(JsonWriter){.out = &text}, NULL, slice);
    return buf_text(&text);
}

static bool take_text(Arena *a, Value object, const char *key, const char **out) {
    Value member = value_get(object, key);
    *out = str_dup(a, value_str(member));
    return member.kind == V_STRING;
}

static bool take_watermark(Arena *a, Value object, const char *key, Watermark *out) {
    Value member = value_get(object, key);
    return member.kind == V_UNDEFINED || watermark_parse(a, member, out);
}

bool slice_parse(Arena *a, Value object, Slice *out) {
    ValueKind caught_up = value_get(object, "caughtUp").kind;
    Value cdc = value_get(object, "cdc");
    *out = (Slice){
        .rows = value_int(value_get(object, "rows"), -1),
        .read_at_us = value_int(value_get(object, "readAtUs"), 0),
        .caught_up = caught_up == V_TRUE    ? CAUGHT_UP_YES
                     : caught_up == V_FALSE ? CAUGHT_UP_NO
                                            : CAUGHT_UP_UNKNOWN,
        .has_nulls = value_get(object, "hasNulls").kind == V_TRUE,
        .delivered = value_get(object, "delivered").kind == V_TRUE,
        .sinks = value_get(object, "sinks"),
        .readings = value_get(object, "readings"),
        .token = value_text(a, cdc.kind ? value_get(cdc, "position") : value_get(object, "token")),
        .is_plain_feed = value_get(object, "token").kind == V_STRING,
        .changes = {value_int(value_get(cdc, "inserts"), 0),
                    value_int(value_get(cdc, "updates"), 0),
                    value_int(value_get(cdc, "deletes"), 0)},
        .is_snapshot = value_get(object, "snapshot").kind == V_TRUE,
    };
    /* The id becomes part of a file's name. */
    return take_text(a, object, "id", &out->id) && *out->id &&
           !out->id[strspn(out->id, "0123456789abcdef")] &&
           take_text(a, object, "nodeId", &out->node_id) &&
           take_text(a, object, "after", &out->after) &&
           take_watermark(a, object, "from", &out->from) &&
           take_watermark(a, object, "next", &out->next) && out->rows >= 0;
}

Slice *slice_copy(Arena *a, const Slice *slice) {
    Value object = {0};
    err_free(json_parse(a, str_of(slice_to_json(a, slice)), E_INTERNAL, &object));
    Slice *copy = NEW(a, Slice);
    slice_parse(a, object, copy);
    return copy;
}
