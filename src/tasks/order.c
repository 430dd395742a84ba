#include "tasks/order.h"

#include "connectors/db/scalars.h"
#include "convert/moment.h"

#include <math.h>

enum {
    RANK_END,
    RANK_FALSE,
    RANK_TRUE,
    RANK_NEGATIVE,
    RANK_ZERO,
    RANK_POSITIVE,
    RANK_TEXT,
    RANK_ARRAY,
    RANK_OBJECT,
    RANK_NULL,
};

void order_key_of_count(Buf *out, uint64_t count) {
    count = htobe64(count);
    buf_add(out, (Str){(const char *)&count, sizeof count});
}

static int64_t written_exponent(Str rest) {
    enum { FARTHEST = 1000000000 };
    int64_t exponent = 0;
    for (size_t i = 0; i < rest.len; i++)
        if (is_digit(rest.ptr[i])) exponent = LESSER(exponent * 10 + (rest.ptr[i] - '0'), FARTHEST);
    return rest.len > 1 && rest.ptr[1] == '-' ? -exponent : exponent;
}

/* The place of its first digit that is not 0, then the digits. A negative number's are inverted. */
static void add_number(Buf *out, Str text) {
    bool is_negative = text.ptr[0] == '-';
    const char *end = text.ptr, *first = NULL, *last = NULL, *point = NULL;
    for (; end < text.ptr + text.len && to_lower(*end) != 'e'; end++) {
        if (*end == '.') point = end;
        if (*end < '1' || *end > '9') continue;
        first = first ? first : end;
        last = end;
    }
    buf_add_char(out, (char)(!first ? RANK_ZERO : is_negative ? RANK_NEGATIVE : RANK_POSITIVE));
    if (!first) return;
    point = point ? point : end;
    int64_t place =
        point - first + (first > point) + written_exponent(str_between(end, text.ptr + text.len));
    uint32_t biased = htobe32((uint32_t)(place + INT32_MAX));
    size_t start = out->len;
    buf_add(out, (Str){(const char *)&biased, sizeof biased});
    for (const char *at = first; at <= last; at++)
        if (at != point) buf_add_char(out, *at);
    buf_add_char(out, RANK_END);
    for (size_t i = start; is_negative && i < out->len; i++) out->ptr[i] = (char)~out->ptr[i];
}

/* UTF-8 has no bytes 0xFE and 0xFF, so adding two to each frees 0 and 1 to end the text. */
static void add_bytes(Buf *out, Str text, char end) {
    char *bytes = buf_reserve(out, text.len + 1);
    for (size_t i = 0; i < text.len; i++) bytes[i] = (char)(text.ptr[i] + 2);
    bytes[text.len] = end;
    buf_extend(out, text.len + 1);
}

bool instant_of(Value value, Instant *out) {
    enum { POINT = sizeof "2030-01-05T09:30:00" - 1, KEPT = POINT + sizeof ".123456" - 1 };
    char room[2 * KEPT];
    if (value.kind != V_STRING) return false;
    Str text = value_str(value);
    size_t end = POINT + 1;
    while (end < text.len && text.ptr[POINT] == '.' && is_digit(text.ptr[end])) end++;
    *out = (Instant){.finer = STR("")};
    if (end > KEPT && text.len - end <= KEPT) {
        out->finer = (Str){text.ptr + KEPT, end - KEPT};
        while (str_ends_with(out->finer, STR("0"))) out->finer.len--;
        memcpy(mempcpy(room, text.ptr, KEPT), text.ptr + end, text.len - end);
        text = (Str){room, KEPT + text.len - end};
    }
    Moment moment;
    if (!moment_parse_iso(text, &moment)) return false;
    out->micros = moment_micros(&moment);
    return true;
}

static bool may_have_time(Value text) {
    return text.len >= strlen("2030-01-05T9:30") && text.text[4] == '-' && text.text[7] == '-';
}

/* Its second in UTC, spelled out, gives it a place among dates and other texts. */
static void add_instant(Buf *out, Instant instant) {
    enum { SECOND = 1000000, FRACTION_FOLLOWS = 1 };
    int64_t fraction = (instant.micros % SECOND + SECOND) % SECOND,
            second = instant.micros - fraction;
    ScalarRoom room;
    Str spelled = scalar_text(&(Vector){&(Type){TYPE_TIMESTAMP}, .data = &second}, 0, &room);
    if (!spelled.ptr) return;
    room.bytes[strlen("2030-01-05")] = 'T';
    add_bytes(out, spelled, FRACTION_FOLLOWS);
    order_key_of_count(out, (uint64_t)fraction);
    add_bytes(out, instant.finer, RANK_END);
}

static void add_text(Buf *out, Value text) {
    Instant instant;
    buf_add_char(out, RANK_TEXT);
    if (may_have_time(text) && instant_of(text, &instant)) add_instant(out, instant);
    add_bytes(out, value_str(text), RANK_END);
}

static int by_key(const void *left, const void *right) {
    return str_compare(((const Member *)left)->key, ((const Member *)right)->key);
}

static void add_members(Buf *out, Value object) {
    AUTO(Arena) a = {0};
    VEC(Member) sorted = {arena_copy(&a, object.members, object.len * sizeof(Member)), object.len};
    SORT(sorted, by_key);
    FOR_EACH (member, sorted) {
        add_text(out, value_string(member->key));
        order_key(out, member->value);
    }
}

void order_key(Buf *out, Value v) {
    char digits[DOUBLE_TEXT_BYTES];
    switch (v.kind) {
    case V_FALSE: buf_add_char(out, RANK_FALSE); return;
    case V_TRUE: buf_add_char(out, RANK_TRUE); return;
    case V_NUMBER: add_number(out, value_str(v)); return;
    case V_DOUBLE: add_number(out, (Str){digits, double_print(v.number, digits)}); return;
    case V_STRING: add_text(out, v); return;
    case V_ARRAY:
        buf_add_char(out, RANK_ARRAY);
        for (size_t i = 0; i < v.len; i++) order_key(out, v.items[i]);
        break;
    case V_OBJECT:
        buf_add_char(out, RANK_OBJECT);
        add_members(out, v);
        break;
    default: buf_add_char(out, RANK_NULL); return;
    }
    buf_add_char(out, RANK_END);
}

int order_compare(Value a, Value b) {
    if (a.kind == V_DOUBLE && b.kind == V_DOUBLE)
        return (a.number > b.number) - (a.number < b.number);
    if (a.kind == V_STRING && b.kind == V_STRING && !may_have_time(a) && !may_have_time(b))
        return str_compare(value_str(a), value_str(b));
    AUTO(Arena) scratch = {0};
    Buf left = buf_new(&scratch), right = left;
    order_key(&left, a);
    order_key(&right, b);
    return str_compare(buf_str(&left), buf_str(&right));
}

Str scalar_spelling(Arena *a, Value v) {
    return v.kind == V_STRING || v.kind == V_NUMBER ? value_str(v) : str_of(json_text(a, v));
}

bool value_to_int(Value v, int64_t *out) {
    if (v.kind == V_NUMBER) return str_to_int(value_str(v), out);
    if (v.kind != V_DOUBLE || !(fabs(v.number) <= 0x1p53)) return false;
    *out = (int64_t)v.number;
    return (double)*out == v.number;
}

Value text_as_number(Arena *a, Str text) {
    Value v;
    bool is_number = text.len && is_digit(text.ptr[text.len - 1]) && json_try_parse(a, text, &v) &&
                     v.kind == V_NUMBER;
    return is_number ? v : (Value){0};
}
