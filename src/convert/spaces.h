/* convert/spaces.h: the spaces that come with text from a web page or a word processor. */
#pragma once

#include "base/str.h"

/* The bytes of the no-break or invisible space that `s` starts, or ends, with; else 0. */
size_t odd_space_at_start(Str s);
size_t odd_space_at_end(Str s);

Str trim_odd_spaces(Str s);

/* As str_trim, with those spaces too. */
static inline Str trim_any_spaces(Str s) {
    s = str_trim(s);
    return s.len && (s.ptr[0] | s.ptr[s.len - 1]) & 0x80 ? trim_odd_spaces(s) : s;
}

/* With one plain space for each run of spaces and line breaks. */
Str with_plain_spaces(Arena *a, Str s);
