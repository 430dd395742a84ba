/* template/lexer.c: the tokens between `{{` and `}}`. */
#include "template/lexer.h"

#include "template/hints.h"

Err *tpl_lex_keep(Lexer *l, Err *err) {
    if (!l->err) return l->err = err;
    err_free(err);
    return NULL;
}

Err *tpl_lex_fail(Lexer *l, Place at, const char *format, ...) {
    if (l->err) return NULL;
    va_list args;
    va_start(args, format);
    l->err = tpl_verror(l->template, E_TEMPLATE, at, format, args);
    va_end(args);
    return l->err;
}

Place tpl_lex_place(Lexer *l, const char *position) {
    const char *source = l->template->source.ptr;
    for (; source + l->counted.offset < position; l->counted.offset++)
        l->counted.line += source[l->counted.offset] == '\n';
    return l->counted;
}

static bool at_block_end(const char *text) {
    return begins_with(text + is_trim_mark(*text), "}}");
}

static void skip_comment(Lexer *l) {
    const char *closer = begins_with(l->next, "##") ? "##" : "\n";
    l->next += strlen(closer);
    while (*l->next && !at_block_end(l->next) && !begins_with(l->next, closer)) l->next++;
    if (*l->next == '#') l->next += 2;
}

/* Inside brackets a newline is only a space, which lets a call span lines. */
static void skip_spaces_and_comments(Lexer *l) {
    for (;;) {
        if (*l->next == '#') skip_comment(l);
        else if (is_space(*l->next) && (*l->next != '\n' || l->bracket_count)) l->next++;
        else return;
    }
}

static void open_bracket(Lexer *l, char opener, Place at) {
    if (l->bracket_count == COUNT_OF(l->brackets)) tpl_lex_keep(l, tpl_too_deep(l->template, at));
    else l->brackets[l->bracket_count++] = (Bracket){opener, at};
}

static char innermost_opener(const Lexer *l) {
    if (!l->bracket_count) return '\0';
    return l->brackets[l->bracket_count - 1].opener;
}

static bool is_quote(char c) {
    return c == '"' || c == '\'';
}

static void fail_unclosed(Lexer *l) {
    if (!l->bracket_count) {
        err_hint(tpl_lex_fail(l, l->block_at, "\"{{\" is never closed"), "end it with }}; %s",
                 HINT_RAW_BLOCK);
        return;
    }
    Bracket bracket = l->brackets[l->bracket_count - 1];
    err_hint(tpl_lex_fail(l, bracket.at, "\"%c\" is never closed",
                          is_quote(bracket.opener) ? '{' : bracket.opener),
             "close it before the block ends");
}

static TokenKind lex_block_end(Lexer *l) {
    if (l->bracket_count) fail_unclosed(l);
    l->next += is_trim_mark(*l->next) + 2;
    l->mode = MODE_TEXT;
    return TOKEN_SEPARATOR;
}

static bool is_name_char(char c) {
    return is_word_char(c) || (unsigned char)c >= 0x80;
}

/* What a word processor or a web page leaves in code would otherwise pass as part of a name. */
static void refuse_pasted_character(Lexer *l, Place at) {
    if (begins_with(l->next, "\u00A0") || begins_with(l->next, "\u200B"))
        err_hint(tpl_lex_fail(l, at, "the code holds a no-break or invisible space"),
                 "replace it with a plain space");
    else if (begins_with(l->next, "‘") || begins_with(l->next, "“"))
        err_hint(tpl_lex_fail(l, at, "the code holds a curly quote"), "use straight quotes");
}

static TokenKind lex_name(Lexer *l, Place at) {
    do {
        refuse_pasted_character(l, at);
        l->next++;
    } while (is_name_char(*l->next));
    return TOKEN_NAME;
}

/* Takes trailing letters too, so that `12ab` is one wrong number. The parser checks it. */
static TokenKind lex_number(Lexer *l) {
    bool is_hex = to_lower(l->next[1]) == 'x';
    for (;; l->next++) {
        char c = *l->next;
        if (is_word_char(c)) continue;
        bool joins = c == '.' || ((c == '-' || c == '+') && to_lower(l->next[-1]) == 'e');
        if (is_hex || !joins || !is_digit(l->next[1])) return TOKEN_NUMBER;
    }
}

static TokenKind lex_symbol(Lexer *l, Place at) {
    static const char *const long_symbols[] = {
        "..<", "//=", "..", "//", "==", "!=", "<=", ">=", "&&",
        "||",  "??",  "?.", "+=", "-=", "*=", "/=", "%="};
    /* Scriban counts with these. Read as two signs, they would silently change nothing. */
    if (begins_with(l->next, "++") || begins_with(l->next, "--"))
        err_hint(tpl_lex_fail(l, at, "there is no operator \"%.2s\"", l->next),
                 "write `n %c= 1`; a comment starts with #", *l->next);
    if (begins_with(l->next, "<<") || begins_with(l->next, ">>"))
        err_hint(tpl_lex_fail(l, at, "there is no operator \"%.2s\"", l->next),
                 "multiply or divide by a power of two");
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++)
        if (begins_with(l->next, long_symbols[i])) {
            l->next += strlen(long_symbols[i]);
            return TOKEN_SYMBOL;
        }
    char c = *l->next++;
    if (strchr("([{", c)) open_bracket(l, c, at);
    else if (strchr(")]}", c) && l->bracket_count) l->bracket_count--;
    return TOKEN_SYMBOL;
}

static TokenKind lex_plain(Lexer *l, Place at) {
    char c = *l->next;
    if (innermost_opener(l) != '{' && at_block_end(l->next)) return lex_block_end(l);
    if (c == '\n' || c == ';') {
        l->next++;
        return TOKEN_SEPARATOR;
    }
    if (is_digit(c)) return lex_number(l);
    return is_name_char(c) || c == '$' ? lex_name(l, at) : lex_symbol(l, at);
}

/* A piece of $"...", from its start or from the `}` of a hole. */
static void lex_format(Lexer *l, Token *token) {
    bool is_first = *l->next == '$';
    char quote = (char)(is_first ? l->next[1] : l->brackets[--l->bracket_count].opener);
    l->next += is_first ? 2 : 1;
    if (tpl_lex_string(l, quote, true, token)) {
        open_bracket(l, quote, tpl_lex_place(l, l->next - 1));
        token->kind = is_first ? TOKEN_FORMAT_HEAD : TOKEN_FORMAT_MIDDLE;
    } else {
        token->kind = is_first ? TOKEN_STRING : TOKEN_FORMAT_TAIL;
    }
}

static Token lex_code(Lexer *l) {
    const char *before = l->next;
    skip_spaces_and_comments(l);
    const char *start = l->next;
    Token token = {
        .at = tpl_lex_place(l, start), .after_space = start > before, .indent = l->indent};
    if (!*start) {
        fail_unclosed(l);
    } else if (is_quote(*start) || *start == '`') {
        l->next++;
        token.kind = TOKEN_STRING;
        tpl_lex_string(l, *start, false, &token);
    } else if (*start == '$' ? is_quote(start[1])
                             : *start == '}' && is_quote(innermost_opener(l))) {
        lex_format(l, &token);
    } else {
        token.kind = lex_plain(l, token.at);
        token.text = str_between(start, l->next);
        if (l->mode == MODE_TEXT) tpl_lex_trim_after(l, *start);
    }
    return token;
}

Token tpl_lex(Lexer *l) {
    while (!l->err && (l->mode != MODE_TEXT || l->next < l->end)) {
        Token token = l->mode == MODE_CODE  ? lex_code(l)
                      : l->mode == MODE_RAW ? tpl_lex_raw(l)
                                            : tpl_lex_text(l);
        if (!l->err && (token.kind != TOKEN_TEXT || token.text.len)) return token;
    }
    return (Token){TOKEN_END, STR(""), tpl_lex_place(l, l->next)};
}
