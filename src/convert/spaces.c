#include "convert/spaces.h"

#include "base/buf.h"

/* No-break, narrow no-break, zero-width, ideographic, and a stray byte-order mark. */
static const char *const odd_spaces[] = {"\u00A0", "\u202F", "\u200B", "\u3000", "\uFEFF"};

size_t odd_space_at_start(Str s) {
    for (size_t i = 0; i < COUNT_OF(odd_spaces); i++)
        if (str_starts_with(s, str_of(odd_spaces[i]))) return strlen(odd_spaces[i]);
    return 0;
}

size_t odd_space_at_end(Str s) {
    for (size_t i = 0; i < COUNT_OF(odd_spaces); i++)
        if (str_ends_with(s, str_of(odd_spaces[i]))) return strlen(odd_spaces[i]);
    return 0;
}

Str trim_odd_spaces(Str s) {
    for (size_t len; (len = odd_space_at_start(s));) s = str_trim(str_skip(s, len));
    for (size_t len; (len = odd_space_at_end(s));) s = str_trim((Str){s.ptr, s.len - len});
    return s;
}

Str with_plain_spaces(Arena *a, Str s) {
    Buf plain = buf_new(a);
    for (bool follows_space = false; s.len;) {
        size_t space_len = is_space(s.ptr[0]) ? 1 : odd_space_at_start(s);
        if (!space_len) buf_add_char(&plain, s.ptr[0]);
        else if (!follows_space) buf_add_char(&plain, ' ');
        follows_space = space_len > 0;
        s = str_skip(s, GREATER(space_len, (size_t)1));
    }
    return buf_str(&plain);
}
