/* The template language, against a small host. */
#include "base/limits.h"
#include "template/template.h"
#include "unit.h"

#include <inttypes.h>

static const char VARS[] = "{\"cols\": [\"x\", \"y\"], \"n\": 3, \"rate\": 0.070, \"none\": null,"
                           " \"big\": 123456789012345678901234567890, \"lines\": \"a\\nb\\n\","
                           " \"types\": {\"id\": \"bigint\", \"name\": \"text\"}}";

typedef struct {
    const Doc *vars;
    TemplateCall kept; /* the last call of keep() */
    int64_t ticks;
} Host;

static const char *first_text(const TemplateCall *call) {
    return call->arguments->entries.len ? call->arguments->entries.items[0].value->text : "";
}

static Err *call_var(Arena *a, void *context, const TemplateCall *call, const Doc **result) {
    (void)a;
    *result = doc_get(((Host *)context)->vars, first_text(call));
    return *result ? NULL : err_new(E_VARS, NO_LOC, "no such variable");
}

static Err *call_env(Arena *a, void *context, const TemplateCall *call, const Doc **result) {
    (void)context;
    Doc *value = doc_new_text(a, "hunter2", call->at);
    value->from_env = true;
    *result = value;
    return NULL;
}

/* Its arguments and keywords, as JSON. */
static Err *call_show(Arena *a, void *context, const TemplateCall *call, const Doc **result) {
    (void)context;
    Buf text = buf_new(a);
    doc_put_json(a, &(JsonWriter){.out = &text}, NULL, call->arguments);
    if (call->keywords->entries.len)
        doc_put_json(a, &(JsonWriter){.out = &text}, NULL, call->keywords);
    *result = doc_new_text(a, buf_text(&text), call->at);
    return NULL;
}

static Err *call_keep(Arena *a, void *context, const TemplateCall *call, const Doc **result) {
    ((Host *)context)->kept = *call;
    *result = doc_new(a, DOC_NULL, call->at);
    return NULL;
}

static Err *read_tick(Arena *a, void *context, const TemplateCall *call, const Doc **result) {
    *result = doc_new_int(a, ++((Host *)context)->ticks, call->at);
    return NULL;
}

static Err *render_with(Arena *a, Host *host, Str source, Str *out) {
    static const TemplateFunction functions[] = {
        {"var", call_var},
        {"env", call_env},
        {"show", call_show},
        {"keep", call_keep},
        {"tick", read_tick, .is_constant = true},
        {0},
    };
    Value vars;
    TRY(json_parse(a, str_of(VARS), E_VARS, &vars));
    host->vars = doc_from_value(a, vars, NO_LOC);
    Template *template;
    TRY(template_parse(a, "p.sql", source, &template));
    return template_render(a, template, &(TemplateHost){functions, host}, out);
}

static void renders(const char *source, const char *expected) {
    AUTO(Arena) a = {0};
    Str text = STR("");
    Err *err = render_with(&a, &(Host){0}, str_of(source), &text);
    if (err) fail_msg("%.200s: %s", source, err->message);
    if (!text_eq(text.ptr, expected))
        fail_msg("%.200s: \"%.200s\", not \"%.200s\"", source, text.ptr, expected);
}

/* `part` is looked for in "<line>: <message> | <hint>". */
static void fails_with(ErrCode code, const char *source, const char *part) {
    AUTO(Arena) a = {0};
    Str text = STR("");
    Err *err = render_with(&a, &(Host){0}, str_of(source), &text);
    if (!err) {
        fail_msg("%.200s: rendered \"%.200s\"", source, text.ptr);
        return;
    }
    assert_contains(text_format(&a, "%d: %s | %s", err->at.line, err->message, err->hint), part);
    assert_string_equal(err->at.file, "p.sql");
    assert_non_null(err->hint);
    assert_fails(err, code, ", at column ");
}

static void fails(const char *source, const char *part) {
    fails_with(E_TEMPLATE, source, part);
}

static const char *repeated(Arena *a, const char *text, int count) {
    Buf out = buf_new(a);
    for (int i = 0; i < count; i++) buf_add_text(&out, text);
    return buf_text(&out);
}

TEST(text_passes_through) {
    renders("", "");
    renders("select {'a': {'b': 1}} } { é\n", "select {'a': {'b': 1}} } { é\n");
    renders("'{{ 1 }}' -- {{ 2 }}{{}}{{ ; }}", "'1' -- 2");
    renders("{%{ {{1},{2}} }%}|{%%{ }%} }%%}|{%{}%}", " {{1},{2}} | }%} |");
    renders("like '{%' or '{#' -- {% if %}\n/* {# #} */ \"{%\" $$ {# $$",
            "like '{%' or '{#' -- {% if %}\n/* {# #} */ \"{%\" $$ {# $$");
}

TEST(statements_and_comments) {
    renders("{{ 1; 2\n3\r\n x = 4 }}{{ x }}", "1234");
    renders("{{ 1 # it's 'a\n 2 # b }}c", "12c");
    renders("{{ 1 ## a\nb ## + 2 ## c }}d", "3d");
    renders("{{ # a -}}  b{{ '#}}' }}", "b#}}");
    renders("{{ 1 +\n 2 }}", "3");
}

TEST(whitespace_is_trimmed_on_request) {
    renders("a \n {{- 1 -}} \n\n b", "a1b");
    renders("a\n \t{{~ 1 ~}} \t\n\n b", "a\n1\n b");
    renders("  {{~ if true ~}}\r\n  x\n  {{~ end ~}}\n", "  x\n");
    renders("a {%{- b -}%} c", "a b c");
}

TEST(a_value_takes_the_indent_of_its_block) {
    renders("x\n \t{{ var('lines') }}z", "x\n \ta\n \tb\nz");
    renders("  {{ 'a\\nb' }}", "  a\n  b");
    renders("  x {{ 'a\\nb' }}", "  x a\nb");
    renders("  {{ 1 }} {{ 'a\\nb' }}", "  1 a\nb");
    renders("\n  {{~ 'a\\nb' }}", "\na\nb");
}

TEST(literals) {
    renders(
        "{{ 7 }} {{ 0x1f }} {{ 2.50 }} {{ 1e3 }} {{ -2.50 }} {{ true }} {{ false }} <{{ null }}>",
        "7 31 2.50 1e3 -2.50 true false <>");
    renders("{{ '\\'\\\"\\\\\\n\\r\\t\\b\\f' }}", "'\"\\\n\r\t\b\f");
    renders("{{ \"\\u00e9\\x41\\uD83D\\ude00\" }}{{ `a\\n``b` }}", "éA😀a\\n`b");
    renders("{{ n = 1; $\"t_{n + 1}\" + $'{n}{$'<{'x'}>'}\\{' + $'' }}", "t_21<x>{");
    renders("{{ $'{{a: 1}.a}'}}", "1");
    renders("{{ show([1, 'a',], {k: 1, \"j\": [2], end: {}}) }}",
            "[[1,\"a\"],{\"end\":{},\"j\":[2],\"k\":1}]");
    renders("{{ {a: {b: 1}}.a.b }}{{ x = {a: {b: 2}}}}{{ x.a.b }}", "12");
}

TEST(lists_and_maps) {
    renders("{{ a = [1, 2, 3]; a[0]; a[-1]; a.size; a[3]; a[-4]; 'né'.size }}", "1332");
    renders("{{ o = {k: 1}; o.k; o['k']; o.missing; o.missing?.a.b; o?.k }}", "111");
    renders("{{ a = []; b = a; b[a.size] = 1; b[2] = 3; a[-1] += 1; show(a) }}", "[[1,null,4]]");
    renders("{{ o = {}; o.a = {}; o.a['b'] = 1; o.a.b *= 5; o[7] = 0; show(o) }}",
            "[{\"7\":0,\"a\":{\"b\":5}}]");
    renders("{{ o = {}; for i in 1..50; o['k' + i] = i; end; o.k9 = 0; o.k1; o.k9; o.k50 }}",
            "1050");
    fails("{{ var('cols').length }}",
          "a list has no member \"length\", at column 16 | a list has .size");
    fails("{{ o = {}; o.a.b }}", "null has no member \"b\"");
    fails("{{ [1][true] }}", "a list cannot be indexed by a boolean");
    fails("{{ a = [1]; a[-2] = 0 }}", "before the list's start");
    fails("{{ var('cols') }}", "a list cannot be printed");
    fails("{{ 'a' + {} }}", "a map cannot be printed");
    fails("{{ $'{[1]}' }}", "a list cannot be printed");
}

TEST(operators) {
    renders("{{ 1 + 2 * 3 - 4 }} {{ (1 + 2) * 3 }} {{ 8 - 2 - 1 }} {{ -7 // 2 }} {{ -7 % 2 }}",
            "3 9 5 -3 -1");
    renders("{{ 'a' + 1 + null + true }} {{ 1 + 2 + 'a' }}", "a1true 3a");
    renders("{{ s = 'a' + 'b'; t = s + 'c'; u = s + 'd'; s; t; u; t + t }}", "ababcabdabcabc");
    renders("{{ show(1 == 1.0, '1' == 1, null == '', null == false, [1, {a: 2}] == [1, {a: 2}]) }}",
            "[true,true,false,false,true]");
    renders("{{ show({a: 1} != {b: 1}, 'a' < 'ab', 2 <= 2, 10 > 9.5, 1 >= 2) }}",
            "[true,true,true,true,false]");
    renders("{{ show(0 && '', null || false, !0, false && nope, 1 || nope) }}",
            "[true,false,false,false,true]");
    renders("{{ null ?? 1 }}{{ false ?? nope }}{{ false ? nope : null ? 1 : 2 }}", "1false2");
    renders("{{ show(1..3, 1..<3, 2..1, 0..<0, 0..1 + 1) }}", "[[1,2,3],[1,2],[2,1],[],[0,1,2]]");
    renders("{{ $x = 7; $x += 3; $x -= 1; $x //= 2; $x %= 3; $x /= 4; $x }}", "0.25");
    fails("{{ '10' < 9 }}", "\"<\" cannot be applied to a string and an integer, at column 9");
    fails("{{ null + 1 }}", "(x ?? 0)");
    fails("{{ -'a' }}", "\"-\" cannot be applied to a string");
    fails("{{ 1..2.5 }}", "between two integers");
}

TEST(numbers_are_exact_or_refused) {
    renders("{{ var('rate') }} {{ var('big') }}", "0.070 123456789012345678901234567890");
    renders("{{ show(var('rate'), 1.10) }}", "[0.070,1.10]");
    renders("{{ var('rate') * 100 }} {{ 0.1 + 0.2 }} {{ var('big') + 1 }}",
            "7 0.3 123456789012345678901234567891");
    renders("{{ 7 / 2 }} {{ 6 / 2 }} {{ -2 / 3 }} {{ 1 / 1024 }} {{ 7.5 % 2 }}",
            "3.5 3 -0.6666666666666667 0.0009765625 1.5");
    renders("{{ 9223372036854775807 / 11 }} {{ 1e100 * 2 }} {{ 1e100 + 0 }} {{ 1e100 > 1e-100 }}",
            "838488366986797801 2e100 1e100 true");
    renders("{{ -9223372036854775808 }} {{ -9223372036854775808 % -1 }}", "-9223372036854775808 0");
    fails("{{ 9223372036854775807 + 1 }}", "integer overflow");
    fails("{{ 4294967296 * 4294967296 }}", "integer overflow");
    fails("{{ -9223372036854775808 // -1 }}", "integer overflow");
    fails("{{ x = -9223372036854775808; -x }}", "integer overflow");
    fails("{{ 1e100 + 1 }}", "exactly in 38 digits");
    fails("{{ 1 / 0 }}", "division by zero, at column 6");
    fails("{{ 1 // 0 }}", "division by zero");
    fails("{{ 1.5 % 0.0 }}", "division by zero");
    fails("{{ 7.5 // 2 }}", "takes integers");
    fails("{{ 12ab }}", "not a valid number");
    fails("{{ 0x8000000000000000 }}", "not a valid number");
}

TEST(branches) {
    renders("{{ for x in [0, '', [], null, false] }}{{ if x }}y{{ else }}n{{ end }}{{ end }}",
            "yyynn");
    renders("{{ for x in 1..3; if x == 1; 'a'; else if x == 2; 'b'; else; 'c'; end; end }}", "abc");
    renders("{{ for x in 1..5 }}{{ case x }}\n  {{ when 1, 2 }}a{{ when 3 || 4 }}b{{ else }}c"
            "{{ end }}{{ end }}",
            "aabbc");
    fails("{{ case 1 }}x{{ when 1 }}{{ end }}", "before the first \"when\"");
}

TEST(loops) {
    renders("select {{ for c in var('cols') }}{{ c }}{{ if !for.last }}, {{ end }}{{ end }}",
            "select x, y");
    renders("{{ a = 1..9; n = 2; for x in a offset: n limit: n + 1 reversed; x; for.index; end }}",
            "504132");
    renders("{{ for x in [7, 7, 8]; show(for.rindex, for.first, for.even, for.odd, for.changed)\n"
            "end }}",
            "[2,true,true,false,true][1,false,false,true,false][0,false,true,false,true]");
    renders("{{ for x in 1..9; if x == 2; continue; end; if x == 4; break; end; x; end }}", "13");
    renders("{{ for x in 1..2; for y in 1..3; break; end; for.index; for.length; end }}", "0212");
    renders("{{ for e in var('types') }}{{ e.key }} {{ e.value }};{{ end }}",
            "id bigint;name text;");
    renders("{{ for x in null }}a{{ else }}b{{ end }}", "b");
    renders("{{ x = 0; for x in 1..3; last = x; end; x; last }}", "03");
    renders("{{ a = [1, 2]; for x in a; a[a.size] = x; end; a.size }}", "4");
    renders("{{ for x in -9223372036854775808..9223372036854775807 limit: 1; x; end }}",
            "-9223372036854775808");
    renders("{{ n = 3; while n > 0; n -= 1; if while.first; continue; end; while.index; end }}",
            "12");
    fails("{{ for x in 'ab' }}{{ end }}", "cannot run over a string");
    fails("{{ for x in [1] limit: -1 }}{{ end }}", "not negative");
    fails("{{ for x in [1] }}{{ for.lats }}{{ end }}", "did you mean \"last\"?");
    fails("{{ for x in [1]; func f; for.index; end; end }}", "there is no \"for\" loop");
    fails("{{ for x in [1]; func f; break; end; end }}", "outside any loop");
}

TEST(funcs_capture_and_with) {
    renders("{{ func f(a, b = a + 1); ret a * b; end; f(2); f(2, 5); f(b: 1, a: 7); 3 | f }}",
            "610712");
    renders("{{ func f(n); ret n < 2 ? 1 : n * f(n - 1); end; f 10 }}", "3628800");
    renders("{{ func f; $0; $1; $2; $.size; $k; end; f 'a' 'b' k: 'c' }}", "ab2c");
    renders("{{ func cents(c) }}{{ c }} / 100{{ end }}select {{ cents 'x' }}", "select x / 100");
    renders("{{ x = 1; func f(); x = 2; end; func g; x = 3; end; f; x; g; x }}", "13");
    renders("{{ $x = 1; func f; $x = 2; end; f; $x }}", "1");
    renders("{{ func f; for x in 1..5; ret x; end; end; f }}a{{ ret }}b", "1a");
    renders("{{ capture s }}a{{ capture t }}b{{ end }}c{{ end }}{{ t + s }}", "bac");
    renders("{{ o = {a: 1}; with o; b = a + 1; end; o.b }}", "2");
    fails("{{ func f(a); end; f }}", "f() needs a value for \"a\"");
    fails("{{ func f(a); end; f 1 2 }}",
          "too many arguments, at column 20 | line 1 defines it as f(a)");
    fails("{{ func f(a); end; f b: 1 }}", "has no parameter \"b\"");
    fails("{{ func f(a); end; f 1 a: 1 }}", "two values for \"a\"");
    fails("{{ with 1 }}{{ end }}", "takes a map");
}

TEST(calls_in_every_form) {
    const char *forms[] = {"show('a', k: 1)",
                           "show 'a' k: 1",
                           "'a' | show k: 1",
                           "'a' | show(k: 1)",
                           "show ('a', k: 1)",
                           "show ('a') k: 1",
                           "show(\n  'a', # why\n  k:\n 1,\n)"};
    AUTO(Arena) a = {0};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        renders(text_format(&a, "{{ %s }}", forms[i]), "[\"a\"]{\"k\":1}");
    renders("{{ show [1] var('cols')[1] (var 'n') }}", "[[1],\"y\",3]");
    renders("{{ n = 5; c = true; show(c ? n : 0) }}{{ n -1 }}", "[5]4");
    renders("{{ tick }}{{ tick + 10 }}{{ if false; tick; end }}{{ tick }}", "1123");
    renders("{{ var = var('n'); var; var('n') }}", "33");
    fails("{{ tick() }}", "is a constant");
    fails("{{ show(k: 1, 2) }}", "put the keywords last");
    fails("{{ a = [1]; a [0] }}", "\"a\" is a variable, not a function");
}

TEST(the_host_gets_copies_with_their_lines) {
    AUTO(Arena) a = {0};
    Host host = {0};
    Str text;
    const char *source = "{{ v = var('cols'); v[0] = 'z'\n keep(v,\n k: 1,\n k: {\n j: true})\n"
                         "v[1] = 0 }}";
    assert_ok(render_with(&a, &host, str_of(source), &text));
    assert_string_equal(doc_get(host.vars, "cols")->entries.items[0].value->text, "x");
    assert_string_equal(host.kept.arguments->entries.items[0].value->entries.items[1].value->text,
                        "y");
    const DocEntry *keywords = host.kept.keywords->entries.items;
    assert_int_equal(host.kept.keywords->entries.len, 2);
    assert_int_equal(host.kept.at.line, 2);
    assert_int_equal(keywords[0].key_at.line, 3);
    assert_int_equal(keywords[0].value->integer, 1);
    assert_int_equal(keywords[1].value->at.line, 4);
    assert_int_equal(doc_get(keywords[1].value, "j")->at.line, 5);
    assert_true(doc_get(keywords[1].value, "j")->boolean);
}

TEST(an_error_of_the_host_stops_the_render_at_its_call) {
    AUTO(Arena) a = {0};
    Host host = {0};
    Str text;
    Err *err = render_with(&a, &host, STR("\n{{ var('nope') }}{{ tick }}"), &text);
    assert_int_equal(err ? err->at.line : 0, 2);
    assert_fails(err, E_VARS, "no such variable");
    assert_int_equal(host.ticks, 0);
}

TEST(what_comes_from_the_environment_stays_marked) {
    AUTO(Arena) a = {0};
    Host host = {0};
    Str text;
    const char *source = "{{ e = env('X'); capture c; e; end; capture d; 1; end\n"
                         "keep(e, 'a' + e, $'{e}', c, [e][0], d) }}";
    assert_ok(render_with(&a, &host, str_of(source), &text));
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(host.kept.arguments->entries.items[i].value->from_env, i < 5);
}

TEST(syntax_errors_name_their_place) {
    fails("a\né {{ 1 ", "2: \"{{\" is never closed, at column 3");
    fails("{{ show(1,\n 2 }}", "1: \"(\" is never closed, at column 8");
    fails("\n\n{{ 'abc }}\n", "3: the string is never closed, at column 4");
    fails("{{ 'a\\d' }}", "no valid escape, at column 6");
    fails("{{ '\\ud83d' }}", "no valid escape");
    fails("{{ '\\x00' }}", "cannot hold a NUL");
    fails("{{ if 1 }}\n{{ for x in [] }}\n{{ end }}", "1: \"if\" is never closed, at column 4");
    fails("{{ if 1 }}{{ else }}\n{{ else }}{{ end }}", "the \"if\" on line 1 is still open");
    fails("\n{{ end }}", "2: \"end\" belongs to no open block");
    fails("{%{ a }}", "the raw block is never closed");
    fails("{{ 1 + }}", "expected a value, found \"}}\", at column 8");
    fails("{{ var('n') }\nfrom t", "end the block with }}");
    fails("{{ [1 2] }}", "expected \",\" or \"]\", found \"2\"");
    fails("{{ 1 = 2 }}", "cannot be assigned to");
    fails("{{ x = y = 1 }}", "a statement of its own");
    fails("select '{{1,2},{3,4}}'", "inside {%{ ... }%}");
    AUTO(Arena) a = {0};
    Template *template;
    assert_fails(template_parse(&a, "p.sql", STR("ab\0"), &template), E_TEMPLATE,
                 "NUL, at column 3");
}

TEST(unknown_names_get_their_near_miss) {
    fails("\n  {{ vra('n') }}", "2: unknown name \"vra\", at column 6 | did you mean \"var\"?");
    fails("{{ total = 1; totl }}", "did you mean \"total\"?");
    fails("{{ for column in [1]; colunm; end }}", "did you mean \"column\"?");
    fails("{{ func cents; end; cent 1 }}", "did you mean \"cents\"?");
    fails("{{ region }}", "var('name')");
    fails("{{ count += 1 }}", "unknown name \"count\"");
}

TEST(foreign_habits_get_what_to_write_instead) {
    fails("a\n {% if x %}",
          "2: {% ... %} is a Jinja tag, and templates are not Jinja, at column 2");
    fails("'a' {%- for x in y -%}", "{{ for x in list }}");
    fails("{{ n = 0 }}{{ ++n }}", "n += 1");
    fails("{{ n = 0 }}{{ n-- }}", "n -= 1");
    fails("{{ 1 << 4 }}", "power of two");
    fails("-- it's\n{% set x = 1 %}", "{{ name = value }}");
    fails("{# note #}", "{{ # comment }}");
    fails("{{ if true }}{{ endif }}", "write {{ end }}");
    fails("{{ if true }}{{ elif false }}{{ end }}", "else if");
    fails("{{ set x = 1 }}", "{{ name = value }}");
    fails("{{ config(materialized='view') }}", "pipelines/configs/");
    fails("{{ config(materialized: 'view') }}", "pipelines/configs/");
    fails("{{ show('a', k=1) }}", "write `k: value`");
    fails("{{ 'a' | upper }}", "there are no filters");
    fails("{{ null | default('a') }}", "??");
    fails("{{ var('cols') | join(', ') }}", "for.last");
    fails("{{ var('cols') | array.join ', ' }}", "builtins are blocked");
    fails("{{ string.upcase 'a' }}", "builtins are blocked");
    fails("{{ date.now }}", "run_started_at");
    fails("{{ '' == empty }}", "x == ''");
    fails("{{ include 'a.sql' }}", "ref()");
    fails("{{ x = 1; if x and x }}{{ end }}", "write &&");
    fails("{{ if not true }}{{ end }}", "write !");
    fails("{{ 'a' ~ 'b' }}", "with +");
    fails("{{ x = 'a'; x.upper() }}", "no methods");
    fails("{{ True }}", "write true");
    fails("{{ for x in [1]; loop.last; end }}", "for.last");
    renders("{{ set = 1; set }}", "1");
}

TEST(nesting_stops_at_the_limit) {
    static const struct {
        const char *open, *core, *close, *after;
    } shapes[] = {
        {"(", "1", ")", ""},
        {"(0 + ", "1", ")", ""},
        {"[", "1", "][0]", ""},
        {"{a: ", "1", "}.a", ""},
        {"- ", "1", "", ""},
        {"$'{", "1", "}'", ""},
        {"false ? 0 : ", "1", "", ""},
        {"keep(null ?? ", "1", ")", "; 1"},
        {"if true;", "1", ";end", ""},
        {"for x in 1..1;", "1", ";end", ""},
        {"capture c;", "1", ";end;c", ""},
    };
    static const int depths[] = {LIMIT_NESTING, LIMIT_NESTING + 1, 100 * LIMIT_NESTING};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        AUTO(Arena) a = {0};
        for (size_t j = 0; j < COUNT_OF(depths); j++) {
            const char *source = text_format(
                &a, "{{ %s%s%s%s }}", repeated(&a, shapes[i].open, depths[j]), shapes[i].core,
                repeated(&a, shapes[i].close, depths[j]), shapes[i].after);
            if (j == 0) renders(source, "1");
            else fails_with(E_LIMIT, source, "limit of 1000 levels");
        }
    }
}

TEST(recursion_and_cycles_stop_at_the_limit) {
    AUTO(Arena) a = {0};
    const char *deep = "limit of 1000 levels";
    fails_with(E_LIMIT, "{{ func f; f; end; f }}", deep);
    fails_with(E_LIMIT, "{{ func f(a = f()[0] + 1 ? 1 : 2 | show); end; f }}", deep);
    fails_with(E_LIMIT, "{{ func f(a); ret (0 + f(a).x ? 1 : 2) | f; end; f 1 }}", deep);
    fails_with(E_LIMIT,
               text_format(&a, "{{ func f; %sf%s; end; f }}", repeated(&a, "[", 900),
                           repeated(&a, "]", 900)),
               deep);
    fails_with(E_LIMIT, "{{ a = []; a[0] = a; keep(a) }}", deep);
    fails_with(E_LIMIT, "{{ a = []; a[0] = a; b = []; b[0] = b; a == b }}", deep);
}

TEST(length_is_not_nesting) {
    AUTO(Arena) a = {0};
    renders(text_format(&a, "{{ 0%s }}", repeated(&a, " + 1 * 1", 20000)), "20000");
    renders(text_format(&a, "{{ o = {n: 1}; o.o = o; o%s.n }}", repeated(&a, ".o", 20000)), "1");
    renders(
        text_format(&a, "{{ if false%s; else; 1; end }}", repeated(&a, "; else if false", 20000)),
        "1");
}

TEST(turns_stop_at_the_limit) {
    const char *many = "limit of 1000000 loop turns";
    renders("{{ s = ''; for i in 1..1000000; s += 'x'; end; s.size }}", "1000000");
    fails_with(E_LIMIT, "{{ for i in 0..1000000; end }}", many);
    fails_with(E_LIMIT, "{{ for i in 1..1000; for j in 1..1000; end; end }}", many);
    fails_with(E_LIMIT, "{{ while true; end }}", many);
    fails_with(E_LIMIT, "{{ func f(n); if n > 0; f(n - 1); f(n - 1); end; end; f 60 }}", many);
}

TEST(output_memory_and_work_stop_at_their_limits) {
    AUTO(Arena) a = {0};
    const char *mib = "s = 'x'; for i in 1..20; s += s; end";
    const char *largest = text_format(&a, "{{ %s; for i in 1..64; s; end }}", mib);
    Str text = STR("");
    assert_ok(render_with(&a, &(Host){0}, str_of(largest), &text));
    assert_int_equal(text.len, LIMIT_RENDERED_SQL_BYTES);
    fails_with(E_LIMIT, text_format(&a, "%s;", largest), "limit of 64 MiB");
    fails_with(E_LIMIT, text_format(&a, "{{ %s; while s == s; end }}", mib), "100000000 steps");
    fails_with(E_LIMIT, "{{ s = 'x'; while true; s += s; end }}", "limit of 256 MiB");
    fails_with(E_LIMIT, "{{ x = 0..9223372036854775807 }}", "limit of 256 MiB");
    fails_with(E_LIMIT, "{{ a = []; a[9223372036854775807] = 1 }}", "limit of 256 MiB");
    fails_with(E_LIMIT, "{{ a = []; for i in 1..60; a = [a, a]; end; keep(a) }}",
               "limit of 256 MiB");
}

/* An integer expression with only the parentheses that it needs, and the value C gives it. */
typedef struct {
    const char *text;
    int precedence;
    int64_t value;
    bool fails;
} Expression;

static const char *operand_text(Arena *a, Expression e, int precedence) {
    return e.precedence < precedence ? text_format(a, "(%s)", e.text) : e.text;
}

static Expression random_expression(Arena *a, uint64_t *seed, int depth) {
    if (!depth || !random_below(seed, 4)) {
        int64_t bound = random_below(seed, 4) ? 10 : INT64_MAX / 2;
        int64_t n = (int64_t)random_below(seed, 2 * (uint64_t)bound) - bound;
        return (Expression){text_format(a, "%" PRId64, n), 2, n};
    }
    static const char *const symbols[] = {"+", "-", "*", "//", "%"};
    uint64_t op = random_below(seed, COUNT_OF(symbols));
    Expression x = random_expression(a, seed, depth - 1), y = random_expression(a, seed, depth - 1);
    Expression e = {.precedence = op >= 2, .fails = x.fails || y.fails};
    e.text = text_format(a, "%s %s %s", operand_text(a, x, e.precedence), symbols[op],
                         operand_text(a, y, e.precedence + 1));
    if (op == 0) e.fails |= __builtin_add_overflow(x.value, y.value, &e.value);
    else if (op == 1) e.fails |= __builtin_sub_overflow(x.value, y.value, &e.value);
    else if (op == 2) e.fails |= __builtin_mul_overflow(x.value, y.value, &e.value);
    else if (y.value == 0 || (x.value == INT64_MIN && y.value == -1)) e.fails = true;
    else e.value = op == 3 ? x.value / y.value : x.value % y.value;
    return e;
}

TEST(any_integer_expression_agrees_with_c) {
    uint64_t seed = 1;
    for (int i = 0; i < 3000; i++) {
        AUTO(Arena) a = {0};
        Expression e = random_expression(&a, &seed, 4);
        const char *source = text_format(&a, "{{ %s }}", e.text);
        if (e.fails) fails(source, "");
        else renders(source, text_format(&a, "%" PRId64, e.value));
    }
}

static const char *random_decimal(Arena *a, uint64_t *seed) {
    const char *sign = random_below(seed, 2) ? "-" : "";
    uint64_t digits = 1 + random_below(seed, 1000000000);
    return text_format(a, "%s%" PRIu64 "e%d", sign, digits, (int)random_below(seed, 17) - 12);
}

TEST(any_decimal_operation_can_be_undone) {
    uint64_t seed = 2;
    for (int i = 0; i < 2000; i++) {
        AUTO(Arena) a = {0};
        const char *x = random_decimal(&a, &seed), *y = random_decimal(&a, &seed);
        renders(text_format(&a,
                            "{{ x = %s; y = %s\n"
                            "show(x + y - y == x, x * y / y == x, (x < y) == (x - y < 0)) }}",
                            x, y),
                "[true,true,true]");
    }
}

TEST(any_text_survives_a_string_and_a_raw_block) {
    static const char *const pieces[] = {"{{", "}}", "{%{", "}%}", "'",  "\"", "`", "\\",
                                         "#",  "\n", " ",   "é",   "--", "$",  "{", "}"};
    uint64_t seed = 3;
    for (int i = 0; i < 2000; i++) {
        AUTO(Arena) a = {0};
        Buf text = buf_new(&a), escaped = buf_new(&a), verbatim = buf_new(&a);
        for (uint64_t n = random_below(&seed, 12); n; n--)
            buf_add_text(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
        for (const char *c = buf_text(&text); *c; c++)
            buf_format(&escaped, "%s%c", strchr("'\\{", *c) ? "\\" : "", *c);
        buf_add_quoted(&verbatim, buf_str(&text), '`');
        const char *t = buf_text(&text), *e = buf_text(&escaped);
        renders(text_format(&a, "{{ '%s' }}{{ $'%s' }}{{ %s }}{%%%%{<%s>}%%%%}", e, e,
                            buf_text(&verbatim), t),
                text_format(&a, "%s%s%s<%s>", t, t, t, t));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_passes_through),
        cmocka_unit_test(statements_and_comments),
        cmocka_unit_test(whitespace_is_trimmed_on_request),
        cmocka_unit_test(a_value_takes_the_indent_of_its_block),
        cmocka_unit_test(literals),
        cmocka_unit_test(lists_and_maps),
        cmocka_unit_test(operators),
        cmocka_unit_test(numbers_are_exact_or_refused),
        cmocka_unit_test(branches),
        cmocka_unit_test(loops),
        cmocka_unit_test(funcs_capture_and_with),
        cmocka_unit_test(calls_in_every_form),
        cmocka_unit_test(the_host_gets_copies_with_their_lines),
        cmocka_unit_test(an_error_of_the_host_stops_the_render_at_its_call),
        cmocka_unit_test(what_comes_from_the_environment_stays_marked),
        cmocka_unit_test(syntax_errors_name_their_place),
        cmocka_unit_test(unknown_names_get_their_near_miss),
        cmocka_unit_test(foreign_habits_get_what_to_write_instead),
        cmocka_unit_test(nesting_stops_at_the_limit),
        cmocka_unit_test(recursion_and_cycles_stop_at_the_limit),
        cmocka_unit_test(length_is_not_nesting),
        cmocka_unit_test(turns_stop_at_the_limit),
        cmocka_unit_test(output_memory_and_work_stop_at_their_limits),
        cmocka_unit_test(any_integer_expression_agrees_with_c),
        cmocka_unit_test(any_decimal_operation_can_be_undone),
        cmocka_unit_test(any_text_survives_a_string_and_a_raw_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
