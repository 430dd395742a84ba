/* convert/survey.c: gathers the evidence about a column, one value at a time. */
#include "convert/precedent.h"
#include "convert/spaces.h"

enum { MOST_STRUCT_FIELDS = 500, DEEPEST_STRUCT = 32, MOST_LEADING_STRAYS = 3 };

static void tally(NumberTally *t, const Numeral *n) {
    __int128 whole;
    double nearest;
    t->any_special |= n->is_special;
    if (n->is_special) return;
    t->any_finite = true;
    t->any_fraction |= !n->is_whole;
    t->any_grouped |= n->is_grouped;
    t->whole_digits = GREATER(t->whole_digits, numeral_whole_digits(n));
    t->scale = GREATER(t->scale, n->written_scale);
    if (numeral_whole_digits(n) > 18)
        t->beyond_bigint |= !numeral_to_decimal(n, 19, 0, &whole) || whole != (int64_t)whole;
    t->beyond_double =
        t->beyond_double || !numeral_to_double(n, &nearest) || !numeral_survives_as(n, nearest);
}

static bool is_ip_address(Str text) {
    int parts = 1, value = 0;
    for (size_t i = 0; i < text.len && value <= 255; i++) {
        if (text.ptr[i] == '.') parts++, value = 0;
        else value = is_digit(text.ptr[i]) ? value * 10 + (text.ptr[i] - '0') : 256;
    }
    return parts == 4 && value <= 255;
}

/* What a number's marks might be instead. */
static void note_lookalikes(Evidence *seen, Str text, const Numeral *n) {
    seen->may_be_addresses = seen->may_be_addresses && is_ip_address(text);
    seen->may_be_spaced_codes = seen->may_be_spaced_codes && n->is_whole &&
                                (!n->is_grouped || memchr(text.ptr, ' ', text.len));
}

static bool has_marks(Str text) {
    for (size_t i = text.ptr[0] == '-'; i < text.len; i++)
        if (!is_digit(text.ptr[i])) return true;
    return false;
}

/* The styles among `seen.number_styles` that read `text`. */
static unsigned survey_number(Reading *reading, Str text) {
    Evidence *seen = &reading->seen;
    bool styles_may_differ = has_marks(text), parsed = false, fits = false;
    unsigned fitting = 0;
    Numeral n;
    for (unsigned i = 0; i < NUMBER_STYLE_COUNT; i++) {
        if (!(seen->number_styles >> i & 1)) continue;
        if (!parsed || styles_may_differ)
            fits = numeral_parse(text, number_styles[i], &n) &&
                   (!n.may_be_a_code || reading->declared || reading->spelling->is_json);
        parsed = true;
        if (!fits) continue;
        if (!fitting) note_lookalikes(seen, text, &n);
        fitting |= 1U << i;
        tally(&seen->numbers[i], &n);
    }
    return fitting;
}

static unsigned survey_date(Reading *reading, Str text) {
    Evidence *seen = &reading->seen;
    Moment read[DATES_EITHER_ORDER];
    unsigned fitting = 0;
    for (DateStyle style = 0; style < DATES_EITHER_ORDER; style++) {
        if (!(seen->date_styles >> style & 1) ||
            !reading_parse_moment(reading, style, text, &read[style]))
            continue;
        seen->any_time |= read[style].has_time;
        seen->any_zone |= read[style].has_zone;
        seen->any_without_zone |= !read[style].has_zone;
        fitting |= 1U << style;
    }
    if (fitting >> DATES_DAY_FIRST & 1 && fitting >> DATES_MONTH_FIRST & 1)
        seen->orders_differ |= read[DATES_DAY_FIRST].days != read[DATES_MONTH_FIRST].days;
    return fitting;
}

/* A value that no style reads is left for the conversion to report, with its line. */
static void survey_declared(Reading *reading, Str text) {
    Evidence *seen = &reading->seen;
    unsigned fitting;
    if (type_is_number(reading->type.kind) && (fitting = survey_number(reading, text)))
        seen->number_styles = fitting;
    if (type_is_moment(reading->type.kind) && (fitting = survey_date(reading, text)))
        seen->date_styles = fitting;
}

/* False if no type holds both the value and those before it. */
static bool survey_undeclared(Reading *reading, Str text) {
    Evidence *seen = &reading->seen;
    unsigned numbers = seen->number_styles ? survey_number(reading, text) : 0;
    unsigned dates = seen->date_styles ? survey_date(reading, text) : 0;
    bool is_boolean = seen->may_be_boolean &&
                      (str_eq_nocase(text, STR("true")) || str_eq_nocase(text, STR("false")));
    bool has_short_year = seen->may_have_short_years && moment_has_short_year(text);
    if (!numbers && !dates && !is_boolean && !has_short_year) return false;
    seen->number_styles = numbers;
    seen->date_styles = dates;
    seen->may_be_boolean = is_boolean;
    seen->may_have_short_years = has_short_year;
    return true;
}

static void note_stray(Arena *a, Reading *reading, Str text) {
    Evidence *seen = &reading->seen;
    Numeral n;
    bool is_plain = numeral_parse(text, PLAIN_NUMBERS, &n), is_code = is_plain && n.may_be_a_code;
    seen->strays_are_dates = seen->strays_are_dates && text_is_some_date(text);
    seen->strays_are_numbers = seen->strays_are_numbers && !is_code && text_is_some_number(text);
    seen->any_code |= is_code;
    seen->any_rival = seen->any_rival || precedent_find_rival(reading, text, &(Precedent){0});
    if (!seen->stray_count++ && (!is_code || n.negative))
        seen->first_stray = reading_show(a, reading, text);
}

static void survey_text(Arena *a, Reading *reading, Str text) {
    Evidence *seen = &reading->seen;
    bool is_plainly_text = seen->stray_count > seen->value_count + MOST_LEADING_STRAYS;
    if (is_plainly_text && (!typed_precedent(reading) || was_text(reading))) return;
    unsigned numbers = seen->number_styles, dates = seen->date_styles;
    bool orders_differ = seen->orders_differ;
    if (reading->declared) {
        survey_declared(reading, text);
    } else if (!survey_undeclared(reading, text)) {
        note_stray(a, reading, text);
        return;
    }
    if (!seen->value_count++ || numbers != seen->number_styles || dates != seen->date_styles ||
        orders_differ != seen->orders_differ)
        seen->example = reading_show(a, reading, text);
}

void reading_survey_cell(Arena *a, Reading *reading, Cell cell) {
    Str text = trim_any_spaces(cell.text);
    if (!text.len) {
        reading->seen.any_quoted_empty |= cell.quoted;
        return;
    }
    reading->seen.any_unquoted |= !cell.quoted;
    survey_text(a, reading, text);
}

static void survey_value(Arena *a, Reading *reading, Value value, int depth);

/* The record itself may have any number of columns. */
static void survey_members(Arena *a, Reading *object, Value value, int depth) {
    for (size_t i = 0; i < value.len && !object->seen.is_map; i++) {
        const Member *member = &value.members[i];
        Reading *field = map_get(&object->by_key, member->key);
        if (!field && object->declared) continue;
        if (!field) {
            field = reading_new(a, object->spelling, member->key);
            reading_add_field(a, object, field);
            object->seen.is_map = depth > 0 && object->children.len > MOST_STRUCT_FIELDS;
        }
        field->seen.any_key = true;
        survey_value(a, field, member->value, depth + 1);
    }
}

static void survey_declared_value(Arena *a, Reading *reading, Value value, int depth) {
    TypeKind kind = reading->type.kind;
    Str text = str_trim(value_str(value));
    if (text.len) survey_text(a, reading, text);
    if (kind == TYPE_STRUCT && value.kind == V_OBJECT) survey_members(a, reading, value, depth);
    for (size_t i = 0; kind == TYPE_LIST && i < value_count(value); i++)
        survey_value(a, reading->children.items[0], value.items[i], depth + 1);
    for (size_t i = 0; kind == TYPE_MAP && value.kind == V_OBJECT && i < value.len; i++)
        survey_value(a, reading->children.items[1], value.members[i].value, depth + 1);
}

static void survey_value(Arena *a, Reading *reading, Value value, int depth) {
    Evidence *seen = &reading->seen;
    if (value.kind == V_NULL) return;
    if (reading->declared) {
        survey_declared_value(a, reading, value, depth);
        return;
    }
    seen->json_kinds |= 1U << (value.kind == V_FALSE ? V_TRUE : value.kind);
    seen->is_map |= value.kind >= V_ARRAY && depth > DEEPEST_STRUCT;
    if (seen->json_kinds & (seen->json_kinds - 1) || seen->is_map) return;
    if (value.kind == V_NUMBER) {
        survey_number(reading, value_str(value));
    } else if (value.kind == V_STRING) {
        if (seen->date_styles) seen->date_styles = survey_date(reading, value_str(value));
    } else if (value.kind == V_OBJECT) {
        survey_members(a, reading, value, depth);
    } else if (value.kind == V_ARRAY) {
        if (!reading->children.len)
            reading_add_field(a, reading, reading_new(a, reading->spelling, STR("item")));
        for (size_t i = 0; i < value.len; i++)
            survey_value(a, reading->children.items[0], value.items[i], depth + 1);
    }
}

void reading_survey_value(Arena *a, Reading *reading, Value value) {
    survey_value(a, reading, value, 0);
}
