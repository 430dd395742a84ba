/* base/json_read.c: JSON text to values.
 *
 * Each function takes the place to start at and returns the place after what it read, or NULL on
 * failure, so that the place stays in a register. */
#include "base/json.h"
#include "base/json_scan.h"
#include "base/limits.h"
#include "base/map.h"

#define COLD __attribute__((cold, noinline))
#define INLINE static inline __attribute__((always_inline))

/* A double written out in full takes under 1,100 characters. */
enum { MOST_KEYS_TO_COMPARE = 32, LONGEST_NUMERAL = 2000 };

COLD static const char *fail(JsonReader *r, const char *at, const char *problem) {
    r->at = at;
    r->problem = at < r->end ? problem : "the text ends in the middle of a value";
    if (str_starts_with(str_between(at, r->end), STR("\u00A0")))
        r->problem = "a no-break space stands where only a plain one may";
    return NULL;
}

INLINE char peek(const JsonReader *r, const char *at) {
    return (char)(at < r->end ? *at : '\0');
}

INLINE const char *skip_space(const JsonReader *r, const char *at) {
    while (at < r->end && (unsigned char)*at <= ' ' &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

void json_reader_skip_space(JsonReader *r) {
    r->at = skip_space(r, r->at);
}

void json_reader_skip_gap(JsonReader *r) {
    json_reader_skip_space(r);
    for (const char *next; (next = str_skip_bom(str_between(r->at, r->end)).ptr) != r->at;)
        r->at = skip_space(r, next);
}

INLINE bool has_word(const JsonReader *r, const char *at, Str word) {
    return (size_t)(r->end - at) >= word.len && memcmp(at, word.ptr, word.len) == 0;
}

INLINE const char *take_word(JsonReader *r, const char *at, Str word) {
    return has_word(r, at, word) ? at + word.len : fail(r, at, "expected a value");
}

INLINE const char *take_digits(JsonReader *r, const char *at) {
    if (!is_digit(peek(r, at))) return fail(r, at, "expected a digit");
    do at++;
    while (is_digit(peek(r, at)));
    return at;
}

COLD static const char *take_odd_number(JsonReader *r, const char *at) {
    if (peek(r, at) == '/') return fail(r, at, "JSON has no comments");
    if (peek(r, at) == ',') return fail(r, at, "expected a value, and found a comma");
    if (has_word(r, at, STR("```"))) return fail(r, at, "the line is a Markdown code fence");
    bool is_infinite = peek(r, at) == 'I';
    const char *end = take_word(r, at, is_infinite ? STR("Infinity") : STR("NaN"));
    if (!end || !r->as_javascript) return end;
    return fail(r, at,
                is_infinite ? "JSON has no Infinity; write null or a string"
                            : "JSON has no NaN; write null or a string");
}

INLINE const char *take_number(JsonReader *r, const char *at) {
    at += peek(r, at) == '-';
    if (!is_digit(peek(r, at))) return take_odd_number(r, at);
    if (*at == '0' && is_digit(peek(r, at + 1)))
        return fail(r, at + 1, "a number has a leading zero");
    at = take_digits(r, at);
    if (peek(r, at) == '.') at = take_digits(r, at + 1);
    if (!at || (peek(r, at) | ' ') != 'e') return at;
    return take_digits(r, at + 1 + (peek(r, at + 1) == '+' || peek(r, at + 1) == '-'));
}

static const char *read_hex4(JsonReader *r, const char *at, int32_t *out) {
    *out = 0;
    for (int i = 0; i < 4; i++, at++) {
        char c = to_lower(peek(r, at));
        if (!is_digit(c) && (c < 'a' || c > 'f')) return fail(r, at, "\\u needs four hex digits");
        *out = *out * 16 + (is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    return at;
}

static const char *read_codepoint(JsonReader *r, const char *at, Buf *text) {
    int32_t unit, low = 0;
    at = read_hex4(r, at, &unit);
    if (at && unit >= 0xD800 && unit <= 0xDFFF) {
        if (unit < 0xDC00 && has_word(r, at, STR("\\u"))) at = read_hex4(r, at + 2, &low);
        if (at && (low < 0xDC00 || low > 0xDFFF))
            return fail(r, at, "a \\u escape is half of a surrogate pair");
        unit = 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00);
    }
    if (at) buf_add_codepoint(text, unit);
    return at;
}

static const char *read_escape(JsonReader *r, const char *at, Buf *text) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (peek(r, at) == 'u') return read_codepoint(r, at + 1, text);
    const char *letter = memchr(letters, peek(r, at), sizeof letters - 1);
    if (!letter) return fail(r, at, "unknown escape in a string");
    buf_add_char(text, meanings[letter - letters]);
    return at + 1;
}

/* `*out` has the plain text so far. */
static const char *read_escaped(Arena *a, JsonReader *r, const char *at, Str *out) {
    Buf text = buf_new(a);
    buf_add(&text, *out);
    while (peek(r, at) != '"') {
        if (peek(r, at) != '\\')
            return fail(r, at, "a string holds a line break or control character");
        const char *plain = read_escape(r, at + 1, &text);
        if (!plain) return NULL;
        at = json_skip_plain(plain, r->end);
        buf_add(&text, str_between(plain, at));
    }
    *out = buf_str(&text);
    return at + 1;
}

/* Starts at the opening quote. Only a string with escapes is copied. */
INLINE const char *read_string(Arena *a, JsonReader *r, const char *at, Str *out) {
    const char *stop = json_skip_plain(++at, r->end);
    *out = str_between(at, stop);
    if (peek(r, stop) == '"') return stop + 1;
    Str escaped = *out; /* so that `*out` can stay in registers */
    stop = read_escaped(a, r, stop, &escaped);
    *out = escaped;
    return stop;
}

INLINE const char *read_key(Arena *a, JsonReader *r, const char *at, Str *out) {
    if (peek(r, at) != '"') return fail(r, at, "expected a key in double quotes");
    at = read_string(a, r, at, out);
    if (!at) return NULL;
    if (peek(r, at) != ':') at = skip_space(r, at);
    return peek(r, at) == ':' ? skip_space(r, at + 1) : fail(r, at, "expected ':'");
}

/* From the end of an item to the start of the next, or to the closer. */
INLINE const char *pass_comma(JsonReader *r, const char *at, char closer) {
    if (peek(r, at) != ',') {
        at = skip_space(r, at);
        if (peek(r, at) == closer) return at;
        if (peek(r, at) != ',')
            return fail(r, at, closer == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
    }
    at = skip_space(r, at + 1);
    return peek(r, at) == closer ? fail(r, at, "a comma follows the last item") : at;
}

INLINE const char *enter(JsonReader *r, const char *at, int depth) {
    if (depth < LIMIT_NESTING) return skip_space(r, at + 1);
    r->too_deep = true;
    return fail(r, at, "values are nested deeper than the limit of 1,000 levels");
}

INLINE const char *read_scalar(Arena *a, JsonReader *r, const char *at, Value *out) {
    const char *start = at;
    Str text;
    switch (peek(r, at)) {
    case '"':
        at = read_string(a, r, at, &text);
        *out = value_string(text);
        return at;
    case 't': *out = (Value){V_TRUE}; return take_word(r, at, STR("true"));
    case 'f': *out = (Value){V_FALSE}; return take_word(r, at, STR("false"));
    case 'n': *out = (Value){V_NULL}; return take_word(r, at, STR("null"));
    default:
        at = take_number(r, at);
        *out = (Value){V_NUMBER, .len = at ? (uint32_t)(at - start) : 0, .text = start};
        /* JSONata reads the digits again at each use, so no budget could bound that. */
        if (out->len > LONGEST_NUMERAL && r->as_javascript)
            return fail(r, start, "a number is longer than the limit of 2,000 characters");
        return at;
    }
}

INLINE bool is_container(const JsonReader *r, const char *at) {
    return (peek(r, at) | ' ') == '{';
}

static const char *skip_container(Arena *a, JsonReader *r, const char *at, int depth);

INLINE const char *skip_value(Arena *a, JsonReader *r, const char *at, int depth) {
    return is_container(r, at) ? skip_container(a, r, at, depth)
                               : read_scalar(a, r, at, &(Value){0});
}

static const char *skip_container(Arena *a, JsonReader *r, const char *at, int depth) {
    char closer = *at == '{' ? '}' : ']';
    for (at = enter(r, at, depth); at && peek(r, at) != closer;) {
        if (closer == '}') at = read_key(a, r, at, &(Str){0});
        if (at) at = skip_value(a, r, at, depth + 1);
        if (at) at = pass_comma(r, at, closer);
    }
    return at ? at + 1 : NULL;
}

static const char *read_container(Arena *a, JsonReader *r, const char *at, int depth,
                                  const JsonWant *want, Value *out);

/* `want` is NULL for all. */
INLINE const char *read_value(Arena *a, JsonReader *r, const char *at, int depth,
                              const JsonWant *want, Value *out) {
    if (!is_container(r, at)) return read_scalar(a, r, at, out);
    Value container = {0};
    at = read_container(a, r, at, depth, want && want->is_whole ? NULL : want, &container);
    *out = container;
    return at;
}

INLINE void push_member(JsonReader *r, Str key, Value value) {
    if (r->stack_len == r->stack_cap) {
        r->stack_cap = r->stack_cap ? r->stack_cap * 2 : 32;
        r->stack = heap_resize(r->stack, r->stack_cap * sizeof(Member));
    }
    r->stack[r->stack_len++] = (Member){key, value};
}

/* JSONata's `in` tells containers apart by address, so for it an empty one takes room too. */
static void *room_for_empty(Arena *a, const JsonReader *r) {
    return r->as_javascript ? arena_alloc_raw(a, 1) : NULL;
}

static const char *read_array(Arena *a, JsonReader *r, const char *at, int depth,
                              const JsonWant *want, Value *out) {
    size_t first = r->stack_len;
    while (at && peek(r, at) != ']') {
        Value item;
        at = read_value(a, r, at, depth, want, &item);
        push_member(r, (Str){0}, item);
        if (at) at = pass_comma(r, at, ']');
    }
    size_t len = r->stack_len - first;
    Value *items = len ? arena_alloc_raw(a, len * sizeof(Value)) : room_for_empty(a, r);
    for (size_t i = 0; i < len; i++) items[i] = r->stack[first + i].value;
    r->stack_len = first;
    *out = (Value){V_ARRAY, .len = (uint32_t)len, .items = items};
    return at;
}

static Member *find_member(Member *members, size_t len, Str key) {
    for (size_t i = 0; i < len; i++)
        if (str_eq_short(members[i].key, key)) return &members[i];
    return NULL;
}

/* Each key keeps its first place and its last value. Returns the new length. */
static size_t fold_repeats(Member *members, size_t len) {
    AUTO(Arena) scratch = {0};
    Map seen = {0};
    size_t kept = 0;
    for (size_t i = 0; i < len; i++) {
        Member *earlier = len > MOST_KEYS_TO_COMPARE ? map_get(&seen, members[i].key)
                                                     : find_member(members, kept, members[i].key);
        if (!earlier && len > MOST_KEYS_TO_COMPARE)
            map_put(&scratch, &seen, members[i].key, &members[kept]);
        *(earlier ? earlier : &members[kept++]) = members[i];
    }
    return kept;
}

INLINE const JsonWant *find_wanted(const JsonWant *want, Str key) {
    for (size_t i = 0; i < want->inner.len; i++)
        if (str_eq_short(want->inner.items[i]->key, key)) return want->inner.items[i];
    return NULL;
}

INLINE uint64_t key_bit(Str key) {
    size_t ends =
        key.len ? (unsigned char)key.ptr[0] * 5U + (unsigned char)key.ptr[key.len - 1] : 0;
    return UINT64_C(1) << (key.len * 11 + ends) % 64;
}

static const char *read_object(Arena *a, JsonReader *r, const char *at, int depth,
                               const JsonWant *want, Value *out) {
    size_t first = r->stack_len;
    uint64_t seen = 0, seen_twice = 0;
    while (at && peek(r, at) != '}') {
        Str key;
        at = read_key(a, r, at, &key);
        if (!at) break;
        const JsonWant *inner = want ? find_wanted(want, key) : NULL;
        if (want && !inner) {
            at = skip_value(a, r, at, depth);
        } else {
            Value value;
            at = read_value(a, r, at, depth, inner, &value);
            push_member(r, key, value);
            seen_twice |= seen & key_bit(key);
            seen |= key_bit(key);
        }
        if (at) at = pass_comma(r, at, '}');
    }
    size_t len = r->stack_len - first;
    if (seen_twice && r->as_javascript) len = fold_repeats(r->stack + first, len);
    r->stack_len = first;
    *out = (Value){V_OBJECT, .len = (uint32_t)len,
                   .members = len ? arena_copy(a, r->stack + first, len * sizeof(Member))
                                  : room_for_empty(a, r)};
    return at;
}

static const char *read_container(Arena *a, JsonReader *r, const char *at, int depth,
                                  const JsonWant *want, Value *out) {
    at = (*at == '{' ? read_object : read_array)(a, r, enter(r, at, depth), depth + 1, want, out);
    return at ? at + 1 : NULL;
}

bool json_reader_next(Arena *a, JsonReader *reader, Value *out) {
    reader->stack_len = 0;
    reader->too_deep = false;
    const char *at = read_value(a, reader, skip_space(reader, reader->at), 0, reader->want, out);
    if (at) reader->at = at;
    return at != NULL;
}

bool json_reader_pass(JsonReader *reader) {
    AUTO(Arena) unescaped = {0};
    reader->too_deep = false;
    const char *at = skip_value(&unescaped, reader, skip_space(reader, reader->at), 0);
    if (at) reader->at = at;
    return at != NULL;
}

void JsonReader_cleanup(JsonReader *reader) {
    free(reader->stack);
    *reader = (JsonReader){0};
}

static Err *parse_whole(Arena *a, Str text, bool as_javascript, ErrCode code, Value *out) {
    AUTO(JsonReader) reader = json_reader_new(text);
    reader.as_javascript = as_javascript;
    size_t valid_len = str_valid_utf8_len(text);
    if (valid_len < text.len) {
        reader.at += valid_len;
        reader.problem = "the text is not UTF-8";
    } else if (json_reader_next(a, &reader, out)) {
        json_reader_skip_space(&reader);
        if (reader.at == reader.end) return NULL;
        reader.problem = "more text follows the value";
    }
    int line = 1;
    for (const char *c = text.ptr; c < reader.at; c++) line += *c == '\n';
    return err_new(reader.too_deep ? E_LIMIT : code, NO_LOC, "invalid JSON on line %d: %s", line,
                   reader.problem);
}

Err *json_parse(Arena *a, Str text, ErrCode code, Value *out) {
    return parse_whole(a, text, false, code, out);
}

Err *json_parse_strictly(Arena *a, Str text, ErrCode code, Value *out) {
    return parse_whole(a, text, true, code, out);
}

bool json_try_parse(Arena *a, Str text, Value *out) {
    Err *err = json_parse(a, str_skip_bom(text), E_NONE, out);
    bool parsed = !err;
    err_free(err);
    return parsed;
}
