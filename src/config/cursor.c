#include "config/cursor.h"

#include "base/clock.h"
#include "base/option.h"
#include "convert/moment.h"
#include "convert/number.h"

#include <inttypes.h>

#define NANOS_PER_MS INT64_C(1000000)
#define NANOS_PER_SECOND INT64_C(1000000000)
#define NANOS_PER_DAY (MICROS_PER_DAY * 1000)

enum { FIRST_DAY = -719162, LAST_DAY = 2932896 }; /* 0001-01-01 and 9999-12-31 */

const char *const cursor_type_names[] = {"int", "bigint", "decimal", "date", "timestamp", NULL};

bool cursor_type_parse(const char *name, CursorType *out) {
    for (*out = 0; cursor_type_names[*out]; ++*out)
        if (text_eq(name, cursor_type_names[*out])) return true;
    return false;
}

bool cursor_type_of(TypeKind kind, CursorType *out) {
    switch (kind) {
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_UTINYINT:
    case TYPE_USMALLINT: *out = CURSOR_INT; return true;
    case TYPE_BIGINT:
    case TYPE_UINTEGER: *out = CURSOR_BIGINT; return true;
    case TYPE_HUGEINT:
    case TYPE_UBIGINT:
    case TYPE_DECIMAL: *out = CURSOR_DECIMAL; return true;
    case TYPE_DATE: *out = CURSOR_DATE; return true;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_S:
    case TYPE_TIMESTAMP_MS:
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ: *out = CURSOR_TIMESTAMP; return true;
    default: return false;
    }
}

bool cursor_type_of_duckdb(const char *type_name, CursorType *out) {
    AUTO(Arena) a = {0};
    Type type;
    return type_parse_declared(&a, type_name, &type) && cursor_type_of(type.kind, out);
}

static __int128 power_of_ten(int exponent) {
    __int128 power = 1;
    while (exponent-- > 0) power *= 10;
    return power;
}

static __int128 floor_divide(__int128 value, __int128 by) {
    return value / by - (value % by < 0);
}

static void range_of(CursorType type, __int128 *least, __int128 *most) {
    if (cursor_type_is_time(type)) {
        *least = (__int128)FIRST_DAY * NANOS_PER_DAY;
        *most =
            (__int128)LAST_DAY * NANOS_PER_DAY + (type == CURSOR_DATE ? 0 : NANOS_PER_DAY - 1000);
    } else if (type == CURSOR_DECIMAL) {
        *most = power_of_ten(DECIMAL_MAX_DIGITS) - 1;
        *least = -*most;
    } else {
        *most = type == CURSOR_INT ? INT32_MAX : INT64_MAX;
        *least = -*most - 1;
    }
}

static bool parse_number(Str text, Cursor *out) {
    Numeral n;
    if (!numeral_parse(text, PLAIN_NUMBERS, &n) || n.is_special) return false;
    if (out->type != CURSOR_DECIMAL && !n.is_whole) return false;
    out->scale = GREATER(n.written_scale, 0);
    return out->scale <= DECIMAL_MAX_DIGITS &&
           numeral_to_decimal(&n, DECIMAL_MAX_DIGITS, out->scale, &out->units);
}

/* The fraction is read here, as a Moment stops at microseconds. */
static bool parse_time(Str text, Cursor *out) {
    if (str_ends_with(text, STR("Z"))) text.len--;
    const char *point = memchr(text.ptr, '.', text.len), *end = text.ptr + text.len;
    Moment moment;
    if (!moment_parse_iso(str_between(text.ptr, point ? point : end), &moment)) return false;
    if (moment.has_zone || (moment.has_time && out->type == CURSOR_DATE)) return false;
    out->units = (__int128)moment_micros(&moment) * 1000;
    if (!point) return true;
    Str digits = str_between(point + 1, end);
    int64_t fraction;
    if (!moment.has_time || !digits.len || digits.len > 9 || !is_digit(digits.ptr[0]) ||
        !str_to_int(digits, &fraction))
        return false;
    out->units += fraction * power_of_ten(9 - (int)digits.len);
    return true;
}

bool cursor_parse(CursorType type, const char *text, Cursor *out) {
    Cursor value = {.type = type, .is_set = true};
    __int128 least, most;
    range_of(type, &least, &most);
    if (!(cursor_type_is_time(type) ? parse_time : parse_number)(str_of(text), &value) ||
        value.units < least || value.units > most)
        return false;
    *out = value;
    return true;
}

bool cursor_parse_any(const char *text, Cursor *out) {
    for (CursorType type = CURSOR_BIGINT; type <= CURSOR_TIMESTAMP; type++)
        if (cursor_parse(type, text, out)) return true;
    return false;
}

bool cursor_parse_printed(Str text, Cursor *out) {
    AUTO(Arena) a = {0};
    if (str_ends_with(text, STR("+00"))) text.len -= strlen("+00");
    return cursor_parse_any(str_dup(&a, text), out);
}

static const char *number_text(Arena *a, Cursor value) {
    char digits[DECIMAL_MAX_DIGITS + 4] = {0}, *at = digits + sizeof digits - 1;
    __int128 rest = value.units < 0 ? -value.units : value.units;
    for (int place = 0; rest || place <= value.scale; place++, rest /= 10) {
        if (place && place == value.scale) *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (value.units < 0) *--at = '-';
    return text_dup(a, at);
}

const char *cursor_text(Arena *a, Cursor value) {
    if (!cursor_type_is_time(value.type)) return number_text(a, value);
    int64_t seconds = (int64_t)floor_divide(value.units, NANOS_PER_SECOND);
    int64_t nanos = (int64_t)(value.units - (__int128)seconds * NANOS_PER_SECOND);
    if (value.type == CURSOR_DATE) return clock_format(a, seconds * 1000000, "%04Y-%m-%d");
    const char *whole = clock_format(a, seconds * 1000000, "%04Y-%m-%dT%H:%M:%S");
    return nanos % 1000 ? text_format(a, "%s.%09" PRId64, whole, nanos)
                        : text_format(a, "%s.%06" PRId64, whole, nanos / 1000);
}

const char *cursor_example(CursorType type) {
    static const char *const examples[] = {"42", "42", "4.20", "2025-03-09", "2025-03-09T07:00:00"};
    return examples[type];
}

static int order_of(__int128 a, __int128 b) {
    return (a > b) - (a < b);
}

/* Whole parts and fractions apart, as 38 digits may not fit at another scale. */
int cursor_compare(Cursor a, Cursor b) {
    __int128 a_one = power_of_ten(a.scale), b_one = power_of_ten(b.scale);
    int scale = GREATER(a.scale, b.scale), order = order_of(a.units / a_one, b.units / b_one);
    return order ? order
                 : order_of(a.units % a_one * power_of_ten(scale - a.scale),
                            b.units % b_one * power_of_ten(scale - b.scale));
}

Cursor cursor_round_down(Cursor value, CursorType type) {
    value.type = type;
    if (type == CURSOR_DATE) value.units = floor_divide(value.units, NANOS_PER_DAY) * NANOS_PER_DAY;
    if (type > CURSOR_BIGINT) return value;
    value.units = floor_divide(value.units, power_of_ten(value.scale));
    value.scale = 0;
    return cursor_add(value, 0);
}

Cursor cursor_of_instant(CursorType type, int64_t wall_us) {
    return cursor_round_down((Cursor){(__int128)wall_us * 1000, .is_set = true}, type);
}

bool cursor_span_parse(CursorType type, const char *text, int64_t *out) {
    if (!cursor_type_is_time(type)) return str_to_int(str_of(text), out) && *out > 0;
    Duration duration;
    if (!duration_parse(text, &duration) || duration.ms <= 0) return false;
    *out = duration.ms;
    return type == CURSOR_TIMESTAMP || duration.ms % (MICROS_PER_DAY / 1000) == 0;
}

Cursor cursor_add(Cursor value, int64_t span) {
    __int128 unit = cursor_type_is_time(value.type) ? NANOS_PER_MS : power_of_ten(value.scale);
    __int128 step, least, most;
    range_of(value.type, &least, &most);
    if (__builtin_mul_overflow(unit, (__int128)span, &step) ||
        __builtin_add_overflow(value.units, step, &value.units))
        value.units = span < 0 ? least : most;
    value.units = LESSER(GREATER(value.units, least), most);
    return value;
}
