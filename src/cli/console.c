#include "cli/console.h"

#include "base/buf.h"

#include <inttypes.h>
#include <utf8proc.h>

/* Takes one character off `text`. A byte that is not UTF-8 gives its value, negated. */
static int32_t take_char(Str *text) {
    int32_t c;
    utf8proc_ssize_t len =
        utf8proc_iterate((const uint8_t *)text->ptr, (utf8proc_ssize_t)text->len, &c);
    if (len < 1) c = -(unsigned char)text->ptr[0];
    *text = str_skip(*text, len < 1 ? 1 : (size_t)len);
    return c;
}

static bool is_control(int32_t c) {
    bool breaks_or_reorders = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return c < ' ' || (c >= 0x7F && c <= 0x9F) || breaks_or_reorders;
}

const char *console_escape(Arena *a, Str text) {
    Buf out = buf_new(a);
    while (text.len) {
        int32_t c = take_char(&text);
        if (!is_control(c)) buf_add_codepoint(&out, c);
        else if (c == '\n') buf_add_text(&out, "\\n");
        else if (c == '\r') buf_add_text(&out, "\\r");
        else if (c == '\t') buf_add_text(&out, "\\t");
        else if (c < 0x80) buf_format(&out, "\\x%02X", abs(c));
        else buf_format(&out, "\\u%04X", c);
    }
    return buf_text(&out);
}

size_t console_width(const char *text) {
    size_t width = 0;
    for (Str rest = str_of(text); rest.len;) width += (size_t)utf8proc_charwidth(take_char(&rest));
    return width;
}

const char *console_clip(Arena *a, const char *text, size_t width) {
    if (console_width(text) <= width) return text;
    Str rest = str_of(text);
    const char *end = text;
    for (size_t used = 0; rest.len; end = rest.ptr) {
        used += (size_t)utf8proc_charwidth(take_char(&rest));
        if (used >= width) break;
    }
    return text_format(a, "%.*s%s", (int)(end - text), text, width ? "…" : "");
}

static void put_line(FILE *to, const char *indent, Str line) {
    AUTO(Arena) a = {0};
    if (to == stderr) fflush(stdout); /* keeps the order where both go to one file */
    fprintf(to, "%s%s\n", indent, console_escape(&a, line));
}

void console_line(FILE *to, const char *format, ...) {
    AUTO(Arena) a = {0};
    va_list args;
    va_start(args, format);
    put_line(to, "", str_of(text_vformat(&a, format, args)));
    va_end(args);
}

void console_lines(FILE *to, const char *indent, const char *text) {
    AUTO(Arena) a = {0};
    for (const char *line = text; *line;) {
        const char *end = strchrnul(line, '\n');
        int tabs = line == text ? 0 : (int)strspn(line, "\t"); /* as DuckDB indents its lists */
        put_line(to, text_format(&a, "%s%*s", line == text ? "" : indent, 2 * tabs, ""),
                 str_between(line + tabs, end));
        line = *end ? end + 1 : end;
    }
}

/* JSON lets some control characters stand unescaped. In compact JSON they can only be in strings.
 */
void console_json(FILE *to, const char *json) {
    AUTO(Arena) a = {0};
    Buf out = buf_new(&a);
    for (Str rest = str_of(json); rest.len;) {
        int32_t c = take_char(&rest);
        if (is_control(c)) buf_format(&out, "\\u%04x", abs(c));
        else buf_add_codepoint(&out, c);
    }
    fprintf(to, "%s\n", buf_text(&out));
}

const char *console_describe(Arena *a, const Err *err) {
    if (!err->at.file) return err->message;
    if (!err->at.line) return text_format(a, "%s (%s)", err->message, err->at.file);
    return text_format(a, "%s (%s:%d)", err->message, err->at.file, err->at.line);
}

static const char *lead_in(Arena *a, const Finding *finding) {
    const char *code = finding->err->code ? err_code_text(a, finding->err->code) : NULL;
    if (finding->severity == SEVERITY_NOTE) return "note:";
    if (finding->severity == SEVERITY_ERROR)
        return code ? text_format(a, "error %s:", code) : "error:";
    return code ? text_format(a, "warning: %s", code) : "warning:";
}

void console_finding(FILE *to, const Finding *finding) {
    AUTO(Arena) a = {0};
    const Err *err = finding->err;
    Buf text = buf_new(&a);
    buf_format(&text, "%s %s", lead_in(&a, finding), console_describe(&a, err));
    if (err->hint)
        buf_format(&text, " — %s%s", finding->severity == SEVERITY_ERROR ? "hint: " : "",
                   err->hint);
    console_lines(to, "  ", buf_text(&text));
}

static Status status_for(const Err *err) {
    switch (err->code) {
    case E_INTERNAL:
    case E_PERMISSION:
    case E_DISK_FULL:
    case E_IO:
    case E_CANCELLED: return STATUS_FATAL;
    default: return STATUS_INVALID;
    }
}

Status console_status(const Diag *diag) {
    Status status = STATUS_OK;
    FOR_EACH (finding, diag->findings)
        if (finding->severity == SEVERITY_ERROR) status = GREATER(status, status_for(finding->err));
    return status;
}

Status console_report(Diag *diag, FILE *notes_to) {
    Status status = console_status(diag);
    diag_sort(diag);
    FOR_EACH (finding, diag->findings)
        console_finding(finding->severity == SEVERITY_NOTE ? notes_to : stderr, finding);
    Diag_cleanup(diag);
    return status;
}

Status console_fail(Err *err) {
    Diag diag = {0};
    diag_check(&diag, err);
    return console_report(&diag, stderr);
}

const char *console_duration(Arena *a, int64_t ms) {
    long long seconds = ms / 1000, minutes = seconds / 60;
    if (!seconds) return text_format(a, "%dms", (int)ms);
    if (!minutes) return text_format(a, "%.1fs", (double)ms / 1000);
    if (minutes < 60) return text_format(a, "%lldm%02llds", minutes, seconds % 60);
    return text_format(a, "%lldh%02lldm", minutes / 60, minutes % 60);
}

const char *console_count(Arena *a, int64_t number) {
    if (number < 1000) return text_format(a, "%" PRId64, number);
    return text_format(a, "%s,%03d", console_count(a, number / 1000), (int)(number % 1000));
}
