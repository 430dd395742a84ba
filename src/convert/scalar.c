/* convert/scalar.c: text into the types that hold one value. */
#include "convert/convert.h"
#include "convert/precedent.h"

#include <ctype.h>
#include <math.h>

static const struct {
    __int128 least, most;
} integer_ranges[] = {
    [TYPE_TINYINT] = {INT8_MIN, INT8_MAX},   [TYPE_SMALLINT] = {INT16_MIN, INT16_MAX},
    [TYPE_INTEGER] = {INT32_MIN, INT32_MAX}, [TYPE_BIGINT] = {INT64_MIN, INT64_MAX},
    [TYPE_UTINYINT] = {0, UINT8_MAX},        [TYPE_USMALLINT] = {0, UINT16_MAX},
    [TYPE_UINTEGER] = {0, UINT32_MAX},       [TYPE_UBIGINT] = {0, UINT64_MAX},
};

static bool put_exact(Converter *c, const Reading *r, const Numeral *n, Vector *out, size_t row) {
    TypeKind kind = r->type.kind;
    int scale = r->type.scale;
    if (n->is_special ||
        (!r->declared && (n->written_scale > scale || (r->is_all_whole && !n->is_whole))))
        return convert_fail(c, MISFIT_SPELLING, r, n->text);
    if (n->exponent + scale < 0) return convert_fail(c, MISFIT_FRACTION, r, n->text);
    if (r->whole_digit_limit && numeral_whole_digits(n) > r->whole_digit_limit)
        return convert_fail(c, MISFIT_RANGE, r, n->text);
    __int128 value;
    bool has_range = kind != TYPE_DECIMAL && kind != TYPE_HUGEINT;
    if (!numeral_to_decimal(n, kind == TYPE_DECIMAL ? r->type.precision : DECIMAL_MAX_DIGITS, scale,
                            &value) ||
        (has_range && (value < integer_ranges[kind].least || value > integer_ranges[kind].most)))
        return convert_fail(c, MISFIT_RANGE, r, n->text);
    vector_set_integer(out, row, value);
    return true;
}

/* Who declares a float accepts rounded fractions. A changed whole number is another id. */
static bool keeps_whole_number(const Numeral *n, double value) {
    __int128 exact;
    if (!n->is_whole || !numeral_to_decimal(n, DECIMAL_MAX_DIGITS, 0, &exact)) return true;
    return (__int128)value == exact;
}

static bool put_float(Converter *c, const Reading *r, const Numeral *n, Vector *out, size_t row) {
    double value;
    if (!numeral_to_double(n, &value)) return convert_fail(c, MISFIT_RANGE, r, n->text);
    if (r->type.kind == TYPE_DOUBLE) {
        if (!numeral_survives_as(n, value) && !(r->declared && keeps_whole_number(n, value)))
            return convert_fail(c, MISFIT_RANGE, r, n->text);
        ((double *)out->data)[row] = value;
        return true;
    }
    float narrow = (float)value;
    if (!n->is_special &&
        (isinf(narrow) || (narrow == 0 && value != 0) || !keeps_whole_number(n, narrow)))
        return convert_fail(c, MISFIT_RANGE, r, n->text);
    ((float *)out->data)[row] = narrow;
    return true;
}

static bool put_any_number(Converter *c, const Reading *r, Str text, Vector *out, size_t row) {
    Numeral n;
    if (!numeral_parse(text, r->numbers, &n) ||
        (n.may_be_a_code && !r->declared && !r->spelling->is_json) ||
        (r->awaits_fraction && !n.is_whole && !n.is_special))
        return convert_fail(c, MISFIT_SPELLING, r, text);
    if (r->is_ambiguous && (n.is_grouped || !n.is_whole))
        return convert_fail(c, MISFIT_AMBIGUOUS, r, text);
    bool is_float = r->type.kind == TYPE_FLOAT || r->type.kind == TYPE_DOUBLE;
    return is_float ? put_float(c, r, &n, out, row) : put_exact(c, r, &n, out, row);
}

static bool put_small_decimal(const Reading *r, Str text, Vector *out, size_t row) {
    SmallDecimal d;
    if (r->is_ambiguous || !number_parse_small_decimal(text, r->numbers.decimal, &d)) return false;
    if (r->awaits_fraction && d.scale) return false;
    if (r->type.kind == TYPE_DOUBLE) {
        ((double *)out->data)[row] = small_decimal_to_double(d);
        return true;
    }
    int missing_zeros = r->type.scale - d.scale, room = r->type.precision - missing_zeros;
    if (missing_zeros < 0 || missing_zeros > 18) return false;
    if (room < 15 && d.digits >= (int64_t)exact_powers_of_ten[room]) return false;
    __int128 value = (__int128)d.digits * (int64_t)exact_powers_of_ten[missing_zeros];
    vector_set_integer(out, row, d.negative ? -value : value);
    return true;
}

static bool is_one_of(Str text, const char *const *words) {
    while (*words && !str_eq_nocase(text, str_of(*words))) words++;
    return *words != NULL;
}

static bool put_boolean(Converter *c, const Reading *r, Str text, Vector *out, size_t row) {
    static const char *const yes[] = {"t", "yes", "y", "1", NULL};
    static const char *const no[] = {"f", "no", "n", "0", NULL};
    bool value = str_eq_nocase(text, STR("true")) || (r->declared && is_one_of(text, yes));
    if (!value && !str_eq_nocase(text, STR("false")) && !(r->declared && is_one_of(text, no)))
        return convert_fail(c, MISFIT_SPELLING, r, text);
    ((bool *)out->data)[row] = value;
    return true;
}

static bool put_infinity(const Reading *r, Str text, Vector *out, size_t row) {
    int sign = text.len && text.ptr[0] == '-' ? -1 : 1;
    if (!r->declared || !str_eq_nocase(str_skip(text, sign < 0), STR("infinity"))) return false;
    vector_set_integer(out, row, sign * (r->type.kind == TYPE_DATE ? INT32_MAX : INT64_MAX));
    return true;
}

static bool put_moment(Converter *c, const Reading *r, Str text, Vector *out, size_t row) {
    TypeKind kind = r->type.kind;
    Moment m;
    if (!reading_parse_moment(r, r->dates, text, &m)) {
        bool is_ambiguous = r->is_ambiguous && moment_parse_spelled(text, ORDER_DAY_FIRST, &m);
        return put_infinity(r, text, out, row) ||
               convert_fail(c, is_ambiguous ? MISFIT_AMBIGUOUS : MISFIT_SPELLING, r, text);
    }
    if (!r->declared &&
        (m.has_zone != (kind == TYPE_TIMESTAMPTZ) || (m.has_time && kind == TYPE_DATE)))
        return convert_fail(c, MISFIT_SPELLING, r, text);
    if (kind != TYPE_DATE) ((int64_t *)out->data)[row] = moment_micros(&m);
    else if (!m.micros && !m.offset_seconds) ((int32_t *)out->data)[row] = m.days;
    else return convert_fail(c, MISFIT_FRACTION, r, text);
    return true;
}

static bool put_uuid(Converter *c, const Reading *r, Str text, Vector *out, size_t row) {
    unsigned __int128 bits = 0;
    int digit_count = 0;
    Str bare = text;
    if (bare.len > 2 && bare.ptr[0] == '{' && bare.ptr[bare.len - 1] == '}')
        bare = (Str){bare.ptr + 1, bare.len - 2};
    for (size_t i = 0; i < bare.len; i++) {
        char digit = to_lower(bare.ptr[i]);
        if (digit == '-') continue;
        if (!isxdigit((unsigned char)digit)) return convert_fail(c, MISFIT_SPELLING, r, text);
        bits = bits << 4 | (unsigned)(is_digit(digit) ? digit - '0' : digit - 'a' + 10);
        digit_count++;
    }
    if (digit_count != 32) return convert_fail(c, MISFIT_SPELLING, r, text);
    /* DuckDB flips the top bit, so that UUIDs sort as their text does. */
    vector_set_integer(out, row, (__int128)(bits ^ (unsigned __int128)1 << 127));
    return true;
}

bool convert_scalar(Converter *c, const Reading *r, Str text, Vector *out, size_t row) {
    int64_t integer;
    switch (r->type.kind) {
    case TYPE_VARCHAR: vector_set_text(out, row, text); return true;
    case TYPE_BIGINT:
        if (text.len > DOUBLE_SAFE_DIGITS && r->whole_digit_limit == DOUBLE_SAFE_DIGITS)
            return put_any_number(c, r, text, out, row);
        return number_parse_small_integer(text, (int64_t *)out->data + row) ||
               put_any_number(c, r, text, out, row);
    case TYPE_INTEGER:
        if (!number_parse_small_integer(text, &integer) || integer != (int32_t)integer)
            return put_any_number(c, r, text, out, row);
        ((int32_t *)out->data)[row] = (int32_t)integer;
        return true;
    case TYPE_DOUBLE:
    case TYPE_DECIMAL:
        return put_small_decimal(r, text, out, row) || put_any_number(c, r, text, out, row);
    case TYPE_BOOLEAN: return put_boolean(c, r, text, out, row);
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return put_moment(c, r, text, out, row);
    case TYPE_TIME:
        return time_of_day_parse(text, (int64_t *)out->data + row) ||
               convert_fail(c, MISFIT_SPELLING, r, text);
    case TYPE_UUID: return put_uuid(c, r, text, out, row);
    default: return put_any_number(c, r, text, out, row);
    }
}
