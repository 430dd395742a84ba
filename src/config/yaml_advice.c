/* config/yaml_advice.c: what to tell the writer of broken YAML. */
#include "config/yaml_advice.h"

#include "config/source_text.h"
#include "convert/spaces.h"

static bool contains(Str s, const char *part) {
    return memmem(s.ptr, s.len, part, strlen(part)) != NULL;
}

/* At either end, or where YAML needs a space: after `key:` or a list's `-`. */
static bool has_misplaced_odd_space(Str s) {
    if (odd_space_at_end(s)) return true;
    for (size_t i = 0; i < s.len; i++)
        if ((s.ptr[i] == ':' || (i == 0 && s.ptr[i] == '-')) &&
            odd_space_at_start(str_skip(s, i + 1)))
            return true;
    return odd_space_at_start(s);
}

static bool is_in_curly_quotes(Str s) {
    return (str_starts_with(s, STR("“")) && str_ends_with(s, STR("”"))) ||
           (str_starts_with(s, STR("‘")) && str_ends_with(s, STR("’")));
}

static Err *odd_space_error(Loc at) {
    return err_hint(err_new(E_CONFIG, at,
                            "the line holds a no-break or invisible space, which is text to YAML"),
                    "replace it with a plain space, or quote the value to keep it");
}

bool yaml_check_pasted_text(Diag *diag, Str scalar, Loc at) {
    if (has_misplaced_odd_space(scalar)) return diag_check(diag, odd_space_error(at));
    if (is_in_curly_quotes(scalar))
        err_hint(diag_warning(diag, E_CONFIG, at, "curly quotes are part of the value in YAML"),
                 "use straight quotes, instead of them or around them");
    return true;
}

static Str line_text(Str text, int line) {
    const char *start = text.ptr;
    for (; line > 1 && *start; start++) line -= *start == '\n';
    return str_between(start, strchrnul(start, '\n'));
}

/* The causes that libyaml's own words would hide. NULL if the line shows none. */
static Err *diagnose_line(Str text, Loc at) {
    Str line = line_text(text, at.line);
    if (str_starts_with(str_trim(line), STR("```")))
        return err_hint(err_new(E_CONFIG, at, "invalid YAML: the line is a Markdown fence"),
                        "remove the ``` lines around the YAML");
    if (str_starts_with(line, STR("<<<<<<<")) || str_starts_with(line, STR("=======")))
        return err_hint(err_new(E_CONFIG, at, "invalid YAML: the line marks a merge conflict"),
                        "resolve it, and remove the markers");
    if (memchr(line.ptr, '\t', strspn(line.ptr, " \t-")))
        return err_hint(err_new(E_CONFIG, at, "invalid YAML: the line is indented with a tab"),
                        "indent with spaces, not tabs");
    return has_misplaced_odd_space(line) ? odd_space_error(at) : NULL;
}

static const char *hint_from_problem(const yaml_parser_t *parser, Str line) {
    const char *context = parser->context ? parser->context : "";
    if (parser->error == YAML_READER_ERROR) return "remove the control character";
    if (strstr(context, "flow") && contains(line, "${"))
        return "inside [ ] or { }, put quotes around a value with ${NAME}";
    if (strstr(context, "flow")) return "close each [ and {, and put commas between the items";
    if (strstr(parser->problem, "escape") || strstr(parser->problem, "hexdecimal"))
        return "use single quotes around a value with backslashes";
    if (strstr(context, "quoted")) return "close the quote";
    if (strstr(context, "simple key")) return "write `key: value`, with a space after the colon";
    if (strstr(context, "alias") || strstr(context, "anchor") || strstr(context, "tag") ||
        strstr(context, "next token") || strstr(context, "block scalar") ||
        strstr(parser->problem, "node content") || strstr(parser->problem, "entries are not") ||
        strstr(parser->problem, "keys are not"))
        return "put quotes around a value that starts with a symbol such as * & ! % @ , - or |";
    return "line up the keys of each block, put a space after each key's colon, and quote a value "
           "that holds `: `";
}

Err *yaml_syntax_error(const yaml_parser_t *parser, const char *file, Str text) {
    int line = parser->error == YAML_READER_ERROR
                   ? source_text_line_at(text, parser->problem_offset)
                   : (int)parser->problem_mark.line + 1;
    /* An unclosed quote or bracket, or a key with no colon, is only noticed further on. */
    const char *context = parser->context ? parser->context : "";
    bool noticed_late = strstr(parser->problem, "end of stream") || strstr(context, "simple key") ||
                        strstr(context, "flow");
    if (noticed_late) line = (int)parser->context_mark.line + 1;
    line = LESSER(line, source_text_line_at(text, text.len - 1));

    TRY(diagnose_line(text, (Loc){file, line}));
    if (line > 1 && has_misplaced_odd_space(line_text(text, line - 1)))
        return odd_space_error((Loc){file, line - 1});
    return err_hint(err_new(E_CONFIG, (Loc){file, line}, "invalid YAML: %s%s%s", parser->problem,
                            *context ? " " : "", context),
                    "%s", hint_from_problem(parser, line_text(text, line)));
}
