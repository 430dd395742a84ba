/* The YAML reader, and the two rewrites of its result: `${NAME}` and overlays. */
#include "base/secret.h"
#include "config/overlay.h"
#include "config/project.h"
#include "config/source_text.h"
#include "config/substitute.h"
#include "unit.h"

static Arena arena;
static Diag diag;

static int release(void **state) {
    (void)state;
    Diag_cleanup(&diag);
    Arena_cleanup(&arena);
    arena = (Arena){0};
    return 0;
}

#define TEST(name) static void name(void **state __attribute__((unused)))

static Doc *parse_bytes(Str bytes) {
    Diag_cleanup(&diag);
    Str text;
    if (!diag_check(&diag, source_text_decode(&arena, "t.yml", bytes, E_CONFIG, &text)))
        return NULL;
    return yaml_parse(&arena, &diag, "t.yml", text);
}

static Doc *parse(const char *yaml) {
    Doc *doc = parse_bytes(str_of(yaml));
    if (diag.findings.len) fail_msg("%s in:\n%s", diag.findings.items[0].err->message, yaml);
    assert_non_null(doc);
    return doc;
}

static const char *json_of(const Doc *doc) {
    Buf text = buf_new(&arena);
    doc_put_json(&arena, &(JsonWriter){.out = &text}, NULL, doc);
    return buf_text(&text);
}

static void assert_reads_as(const char *yaml, const char *json) {
    assert_string_equal(json_of(parse(yaml)), json);
}

/* There is one finding, and `words` are in its message or its hint. */
static void assert_finding(ErrCode code, int line, const char *words) {
    assert_int_equal(diag.findings.len, 1);
    const Err *err = diag.findings.items[0].err;
    assert_non_null(err->hint);
    const char *said = text_format(&arena, "%s; %s", err->message, err->hint);
    if (err->code != code || err->at.line != line || !strstr(said, words))
        fail_msg("expected \"%s\" on line %d, got line %d: %s", words, line, err->at.line, said);
    assert_string_equal(err->at.file, "t.yml");
}

static const char *repeat(const char *text, int count) {
    Buf all = buf_new(&arena);
    for (int i = 0; i < count; i++) buf_add_text(&all, text);
    return buf_text(&all);
}

TEST(plain_scalars_are_typed_and_keep_their_text) {
    static const struct {
        DocKind kind;
        const char *texts[20];
    } cases[] = {
        {DOC_NULL, {"", "~", "null", "Null", "NULL"}},
        {DOC_BOOL, {"true", "True", "TRUE", "false", "False", "FALSE"}},
        {DOC_INT, {"0", "-7", "9223372036854775807", "-9223372036854775808"}},
        {DOC_FLOAT, {"1.10", "-0.5", ".5", "1e3", "2.5E-3", "9223372036854775808"}},
        {DOC_TEXT,
         {"no", "yes", "off", "NO", "tRue", "007", "+44", "-0", "0x1F", "1_000", "1:30", ".inf",
          "1.2.3", "2026-01-01", "1e", "e3", "."}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (const char *const *text = cases[i].texts; *text; text++) {
            const Doc *value = doc_get(parse(text_format(&arena, "k: %s", *text)), "k");
            assert_int_equal(value->kind, cases[i].kind);
            assert_string_equal(value->text, *text);
        }
}

TEST(quoted_and_block_scalars_are_text) {
    assert_reads_as("- '1'\n- \"true\"\n- ''\n- 'null'\n- |-\n  2\n- >\n  3\n- !!str 4",
                    "[\"1\",\"true\",\"\",\"null\",\"2\",\"3\\n\",\"4\"]");
}

TEST(a_file_may_be_empty_or_have_markers) {
    assert_reads_as("", "null");
    assert_reads_as("# nothing\n", "null");
    assert_reads_as("%YAML 1.2\n---\na: 1\n...\n", "{\"a\":1}");
    assert_reads_as("---\na: 1\n---\n", "{\"a\":1}");
}

TEST(written_keys_beat_merged_ones_and_earlier_merges_later_ones) {
    const Doc *doc = parse("a: &a {x: 1, y: 1}\n"
                           "b: &b {y: 2, z: 2}\n"
                           "after: {<<: *a, x: 3}\n"
                           "before: {x: 3, <<: *a}\n"
                           "both: {<<: [*a, *b]}\n"
                           "quoted: {'<<': 4}\n");
    assert_string_equal(json_of(doc_get(doc, "after")), "{\"x\":3,\"y\":1}");
    assert_string_equal(json_of(doc_get(doc, "before")), "{\"x\":3,\"y\":1}");
    assert_string_equal(json_of(doc_get(doc, "both")), "{\"x\":1,\"y\":1,\"z\":2}");
    assert_string_equal(json_of(doc_get(doc, "quoted")), "{\"<<\":4}");
    assert_string_equal(json_of(doc_get(doc, "a")), "{\"x\":1,\"y\":1}");
}

TEST(each_mistake_has_its_line_and_remedy) {
    static const struct {
        const char *yaml;
        int line;
        const char *words;
    } cases[] = {
        {"a: 1\nb: 2\n'a': 3\n", 3, "repeated from line 1"},
        {"a: 1\n---\nb: 2\n", 2, "second YAML document"},
        {"a:\n\tb: 1\n", 2, "not tabs"},
        {"a:\n  b: 1\n\tc: 2\n", 3, "not tabs"},
        {"a:\n\u00A0\u00A0b: 1\n", 2, "no-break"},
        {"a: 1\nb:\u00A02\nc: 3\n", 2, "no-break"},
        {"a: x\u200B\n", 1, "invisible"},
        {"```yaml\na: 1\n```\n", 1, "fence"},
        {"a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", 2, "merge conflict"},
        {"a: 1\nb:2\nc: 3\n", 2, "space after the colon"},
        {"a:\n    b: 1\n  c: 2\n", 3, "line up"},
        {"a: 'x\nb: 2\n", 1, "close the quote"},
        {"a: [1, 2\nb: 2\n", 1, "close each"},
        {"a: [${X}]\n", 1, "quotes around a value with ${NAME}"},
        {"a: \"C:\\Users\"\n", 1, "single quotes"},
        {"a: %d/%m/%Y\n", 1, "put quotes"},
        {"a: *.csv\n", 1, "put quotes"},
        {"a: ,\n", 1, "put quotes"},
        {"a: -\n", 1, "put quotes"},
        {"a: ?\n", 1, "put quotes"},
        {"a: >=0.10\n", 1, "put quotes"},
        {"a: {{ var('x') }}\n", 1, "put quotes"},
        {"a: !secret x\n", 1, "tag"},
        {"a: !!int x\n", 1, "tag"},
        {"a: &pass\n", 1, "starts with &"},
        {"a: *missing\n", 1, "no finished anchor"},
        {"a: &a [*a]\n", 1, "no finished anchor"},
        {"<<: 1\n", 1, "takes a map"},
        {"a: 1\nb: \"x\\0y\"\n", 2, "NUL"},
        {"a: 1\nb: \x1b\n", 2, "control character"},
        {"a: 1\nb: Zo\xEB\n", 2, "save it as UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parse_bytes(str_of(cases[i].yaml));
        assert_finding(E_CONFIG, cases[i].line, cases[i].words);
        assert_int_equal(diag.error_count, 1);
    }
}

TEST(a_nul_byte_does_not_end_the_file) {
    assert_null(parse_bytes(STR("a: 1\n\0b: 2\n")));
    assert_finding(E_CONFIG, 2, "0x00");
}

TEST(every_repeated_key_is_reported) {
    assert_non_null(parse_bytes(STR("a: 1\na: 2\nb: {c: 1, c: 2}\n")));
    assert_int_equal(diag.error_count, 2);
}

TEST(nesting_is_limited) {
    int most = LIMIT_NESTING;
    const char *deepest = text_format(&arena, "%s%s", repeat("[", most), repeat("]", most));
    assert_reads_as(deepest, deepest);
    assert_null(parse_bytes(str_of(repeat("[", 100 * most))));
    assert_finding(E_LIMIT, 1, "1000 levels");
}

TEST(nesting_through_aliases_is_limited) {
    const char *open = repeat("[", 600), *close = repeat("]", 600);
    assert_null(parse_bytes(
        str_of(text_format(&arena, "a: &a %s%s\nb: %s*a%s", open, close, open, close))));
    assert_finding(E_LIMIT, 2, "1000 levels");
}

/* Each line holds ten of the line above. */
static Str tenfold_aliases(const char *seed, int lines) {
    Buf yaml = buf_new(&arena);
    buf_format(&yaml, "- &a0 %s\n", seed);
    for (int i = 1; i < lines; i++)
        buf_format(&yaml, "- &a%d [%s]\n", i, repeat(text_format(&arena, "*a%d,", i - 1), 10));
    return buf_str(&yaml);
}

TEST(what_aliases_expand_to_is_limited) {
    assert_non_null(parse_bytes(tenfold_aliases("x", 6)));
    assert_null(parse_bytes(tenfold_aliases("x", 30)));
    assert_finding(E_LIMIT, 7, "1000000 nodes");
    assert_null(parse_bytes(tenfold_aliases(repeat("x", 100000), 5)));
    assert_finding(E_LIMIT, 4, "64 MiB");
}

static const char *substituted(const char *yaml, const char *value) {
    setenv("PZ_TEST_VALUE", value, 1);
    Substitution substitution = {.arena = &arena, .diag = &diag};
    return json_of(substitute_env(&substitution, parse(yaml)));
}

TEST(a_variable_is_typed_only_if_nothing_is_lost) {
    assert_string_equal(substituted("${PZ_TEST_VALUE}", "80"), "80");
    assert_string_equal(substituted("${PZ_TEST_VALUE}", "true"), "true");
    assert_string_equal(substituted("'${PZ_TEST_VALUE}'", "80"), "\"80\"");
    static const char *const texts[] = {"007", "2.50", "3e2",      "True",    "null",
                                        "",    "[1]",  "a: b # c", "${OTHER}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(substituted("${PZ_TEST_VALUE}", texts[i]),
                            text_format(&arena, "\"%s\"", texts[i]));
}

TEST(only_a_dollar_before_a_brace_is_special) {
    assert_string_equal(substituted("$a $$ $${PZ_TEST_VALUE} ${PZ_TEST_VALUE}$", "v"),
                        "\"$a $$ ${PZ_TEST_VALUE} v$\"");
    assert_int_equal(diag.findings.len, 0);
    assert_string_equal(substituted("${X:-y}", ""), "\"${X:-y}\"");
    assert_finding(E_CONFIG, 1, "stays as written");
}

TEST(an_unset_variable_is_reported_once_for_its_line) {
    unsetenv("PZ_TEST_UNSET");
    substituted("a: 1\nb: &b ${PZ_TEST_UNSET}\nc: *b\n", "");
    assert_finding(E_ENV_UNSET, 2, "PZ_TEST_UNSET is not set");
}

TEST(a_secret_is_shown_as_its_reference) {
    setenv("PZ_TEST_SECRET", "hunter2", 1);
    Substitution substitution = {.arena = &arena, .diag = &diag, .secret = true};
    const Doc *doc = substitute_env(&substitution, parse("u:${PZ_TEST_SECRET}@h"));
    assert_string_equal(doc->text, "u:hunter2@h");
    assert_string_equal(secret_scrub(&arena, doc->text), "u:${PZ_TEST_SECRET}@h");
}

TEST(an_overlay_merges_maps_and_leaves_aliases_alone) {
    Doc *base = parse("{a: &a {x: 1, y: [1, 2], z: 1}, b: *a}");
    Doc *merged = overlay(&arena, base, parse("{a: {y: [3], z: ~, n: 4}}"), LIMIT_NESTING);
    assert_string_equal(json_of(doc_get(merged, "a")), "{\"n\":4,\"x\":1,\"y\":[3],\"z\":null}");
    assert_string_equal(json_of(doc_get(merged, "b")), "{\"x\":1,\"y\":[1,2],\"z\":1}");
}

TEST(memory_sizes_are_read_as_duckdb_reads_them) {
    static const struct {
        const char *text;
        int64_t bytes; /* 0: refused */
    } cases[] = {{"2GB", 2000000000},
                 {"512 MiB", 512 << 20},
                 {"1.5g", 1500000000},
                 {"3 kilobytes", 3000},
                 {"80%"},
                 {"1024"},
                 {"GB"},
                 {"-1GB"},
                 {"1,5GB"},
                 {"1e30TB"},
                 {""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t bytes = 0;
        assert_int_equal(memory_size_parse(cases[i].text, &bytes), cases[i].bytes != 0);
        assert_int_equal(bytes, cases[i].bytes);
    }
}

/* Property tests: a random Doc is written in a random style, noting each key's line. */

typedef struct {
    unsigned short seed[3];
    Buf text;
    const char *line_end;
    int line, indent_step;
} Writer;

static size_t below(Writer *w, size_t bound) {
    return (size_t)nrand48(w->seed) % bound;
}

#define PICK(w, array) (array)[below(w, COUNT_OF(array))]

static void end_line(Writer *w) {
    static const char *const trailers[] = {"", "", "  ", " # it's: [a comment"};
    do {
        buf_format(&w->text, "%s%s", PICK(w, trailers), w->line_end);
        w->line++;
    } while (below(w, 5) == 0);
}

static const char *write_quoted(Writer *w, const char *prefix) {
    static const char *const pieces[] = {"a",  "0",  "007", "true", "null", " ",
                                         ": ", " #", "'",   "\"",   "\\",   "[",
                                         "}",  ",",  "*a",  "é",    "😀",    "\u00A0"};
    Buf value = buf_new(&arena);
    buf_add_text(&value, prefix);
    for (size_t n = below(w, 4); n; n--) buf_add_text(&value, PICK(w, pieces));
    if (below(w, 2)) buf_add_quoted(&w->text, buf_str(&value), '\'');
    else json_put_text(&(JsonWriter){.out = &w->text}, NULL, buf_text(&value));
    return buf_text(&value);
}

static Doc *write_scalar(Writer *w) {
    Loc at = {"t.yml", w->line};
    Doc *doc;
    switch (below(w, 5)) {
    case 0: doc = doc_new_int(&arena, jrand48(w->seed), at); break;
    case 1: doc = doc_new_bool(&arena, below(w, 2), at); break;
    case 2: doc = doc_new_text(&arena, text_format(&arena, "0%zu", below(w, 1000)), at); break;
    default: return doc_new_text(&arena, write_quoted(w, ""), at);
    }
    buf_add_text(&w->text, doc->text);
    return doc;
}

static Doc *write_node(Writer *w, int depth, bool flow);

static void write_entry(Writer *w, Doc *parent, int depth, bool flow) {
    DocEntry entry = {.key_at = {"t.yml", w->line}};
    if (parent->kind == DOC_MAP) {
        entry.key = write_quoted(w, text_format(&arena, "%zu_", parent->entries.len));
        buf_add_text(&w->text, ": ");
    } else if (!flow) {
        buf_add_text(&w->text, "- ");
    }
    entry.value = write_node(w, depth + 1, flow);
    PUSH(&arena, parent->entries, entry);
}

static Doc *write_node(Writer *w, int depth, bool flow) {
    if (below(w, 5) < (size_t)depth) return write_scalar(w);
    Doc *doc = doc_new(&arena, below(w, 3) ? DOC_MAP : DOC_LIST, NO_LOC);
    size_t count = below(w, 5);
    flow = flow || !count || below(w, 4) == 0;
    if (flow) buf_add_char(&w->text, doc->kind == DOC_MAP ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        if (!flow) end_line(w);
        buf_add_text(&w->text, !flow ? repeat(" ", depth * w->indent_step) : i ? ", " : "");
        write_entry(w, doc, depth, flow);
    }
    if (flow) buf_add_char(&w->text, doc->kind == DOC_MAP ? '}' : ']');
    return doc;
}

static Writer writer_new(unsigned short seed) {
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    Writer w = {.seed = {1, 2, seed}, .text = buf_new(&arena), .line = 1};
    w.line_end = PICK(&w, line_ends);
    w.indent_step = 1 + (int)below(&w, 4);
    if (below(&w, 4) == 0) buf_add_text(&w.text, "\uFEFF");
    return w;
}

static void assert_same(const Doc *got, const Doc *written) {
    assert_int_equal(got->kind, written->kind);
    assert_string_equal(got->text, written->text);
    assert_int_equal(got->integer, written->integer);
    assert_int_equal(got->boolean, written->boolean);
    if (doc_is_scalar(written)) assert_int_equal(got->at.line, written->at.line);
    assert_int_equal(got->entries.len, written->entries.len);
    for (size_t i = 0; i < written->entries.len; i++) {
        const DocEntry *left = &got->entries.items[i], *right = &written->entries.items[i];
        if (right->key) {
            assert_string_equal(left->key, right->key);
            assert_int_equal(left->key_at.line, right->key_at.line);
        }
        assert_same(left->value, right->value);
    }
}

TEST(any_style_reads_back_with_the_same_values_order_and_lines) {
    for (unsigned short seed = 0; seed < 2000; seed++, release(NULL)) {
        Writer w = writer_new(seed);
        const Doc *written = write_node(&w, 0, false);
        assert_same(parse(buf_text(&w.text)), written);
    }
}

TEST(a_damaged_file_parses_or_has_an_error_with_a_line_and_a_hint) {
    static const char damage[] = "\0\t\n :-#'\"[]{}&*!|>%`,\\\xFF";
    size_t refused = 0;
    for (unsigned short seed = 0; seed < 2000; seed++, release(NULL)) {
        Writer w = writer_new(seed);
        write_node(&w, 0, false);
        w.text.ptr[below(&w, w.text.len)] = PICK(&w, damage);
        if (!parse_bytes(buf_str(&w.text))) assert_int_not_equal(diag.error_count, 0);
        refused += diag.error_count > 0;
        FOR_EACH (finding, diag.findings) {
            assert_in_range(finding->err->at.line, 1, w.line + 1);
            assert_non_null(finding->err->hint);
        }
    }
    assert_in_range(refused, 200, 1800);
}

#define CASE(name) cmocka_unit_test_teardown(name, release)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(plain_scalars_are_typed_and_keep_their_text),
        CASE(quoted_and_block_scalars_are_text),
        CASE(a_file_may_be_empty_or_have_markers),
        CASE(written_keys_beat_merged_ones_and_earlier_merges_later_ones),
        CASE(each_mistake_has_its_line_and_remedy),
        CASE(a_nul_byte_does_not_end_the_file),
        CASE(every_repeated_key_is_reported),
        CASE(nesting_is_limited),
        CASE(nesting_through_aliases_is_limited),
        CASE(what_aliases_expand_to_is_limited),
        CASE(a_variable_is_typed_only_if_nothing_is_lost),
        CASE(only_a_dollar_before_a_brace_is_special),
        CASE(an_unset_variable_is_reported_once_for_its_line),
        CASE(a_secret_is_shown_as_its_reference),
        CASE(an_overlay_merges_maps_and_leaves_aliases_alone),
        CASE(memory_sizes_are_read_as_duckdb_reads_them),
        CASE(any_style_reads_back_with_the_same_values_order_and_lines),
        CASE(a_damaged_file_parses_or_has_an_error_with_a_line_and_a_hint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
