#include "connectors/files/text/parts.h"

#include "base/limits.h"

#include <inttypes.h>

enum { PART_BYTES = 1 << 20, FIRST_OVERHANG_BYTES = 4096 };

#define LONGEST_OVERHANG_BYTES ((int64_t)LIMIT_RECORD_BYTES + PART_BYTES)

void parts_init(Arena *a, Parts *parts, const TextInput *input, int64_t offset, int64_t line,
                FindRecordStart *find_record_start, const void *dialect) {
    size_t count = (size_t)GREATER((input->size - offset + PART_BYTES - 1) / PART_BYTES, 1);
    *parts = (Parts){input,
                     find_record_start,
                     dialect,
                     count,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .cuts = NEW_ARRAY(a, int64_t, count + 1),
                     .known_cuts = 1,
                     .first_lines = NEW_ARRAY(a, int64_t, count),
                     .known_first_lines = 1};
    parts->cuts[0] = offset;
    parts->first_lines[0] = line;
}

static int64_t even_cut(const Parts *parts, size_t cut) {
    return LESSER(parts->cuts[0] + (int64_t)cut * PART_BYTES, parts->input->size);
}

static Str text_between(const Window *window, int64_t from, int64_t to) {
    return from == to ? (Str){window->bytes, 0}
                      : (Str){window->bytes + (from - window->offset), (size_t)(to - from)};
}

static Err *count_lines_before(Parts *parts, size_t part) {
    for (size_t i; (i = parts->known_first_lines) <= part; parts->known_first_lines++) {
        AUTO(Window) window = {parts->input, parts->cuts[i - 1]};
        TRY(window_extend(&window, parts->cuts[i]));
        parts->first_lines[i] =
            parts->first_lines[i - 1] + count_line_ends(window_text(&window), &(bool){false});
    }
    return NULL;
}

/* The start of the last record that starts within the first `len` bytes of `text`. */
static const char *find_last_record(const Parts *parts, Str text, size_t len) {
    const char *last = text.ptr, *none_from = text.ptr + len;
    while (last + 1 < none_from) {
        const char *middle = last + (none_from - last) / 2;
        const char *found =
            parts->find_record_start(parts->dialect, (Str){text.ptr, len + 1}, middle);
        if (found && found < none_from) last = found;
        else none_from = middle;
    }
    return last;
}

/* Only the record that crosses the even cut, `even_len` into the part's text, can be that long. */
static Err *check_record_length(Parts *parts, size_t part, Str text, size_t even_len) {
    if (text.len <= LIMIT_RECORD_BYTES) return NULL;
    Str record =
        str_trim(str_between(find_last_record(parts, text, even_len), text.ptr + text.len));
    if (record.len <= LIMIT_RECORD_BYTES && text.len <= LIMIT_RECORD_BYTES + PART_BYTES)
        return NULL;
    TRY(count_lines_before(parts, part));
    int64_t line = parts->first_lines[part] +
                   count_line_ends(str_between(text.ptr, record.ptr), &(bool){false});
    return err_hint(
        err_new(E_LIMIT, NO_LOC, "line %" PRId64 ": the record is longer than the limit of 256 MiB",
                line),
        "look there for a quote or bracket that is not closed; in JSON, give one record a line");
}

/* Finds where `part` ends, given where it starts. `window` starts at its even cut. */
static Err *find_cut(Parts *parts, size_t part, Window *window) {
    int64_t start = parts->cuts[part], even = even_cut(parts, part + 1);
    parts->cuts[part + 1] = GREATER(start, even);
    if (start >= even || even == parts->input->size) return NULL;
    for (int64_t overhang = FIRST_OVERHANG_BYTES;; overhang *= 2) {
        TRY(window_extend(window, even + LESSER(overhang, LONGEST_OVERHANG_BYTES)));
        Str text = text_between(window, start, window->offset + (int64_t)window->len);
        const char *cut = parts->find_record_start(parts->dialect, text, text.ptr + (even - start));
        parts->cuts[part + 1] = cut ? start + (cut - text.ptr) : parts->input->size;
        if (cut || window_reaches_end(window) || overhang >= LONGEST_OVERHANG_BYTES)
            return check_record_length(parts, part, cut ? str_between(text.ptr, cut) : text,
                                       (size_t)(even - start));
    }
}

static Err *find_cuts_through(Parts *parts, size_t part, Window *window) {
    for (; parts->known_cuts <= part + 1; parts->known_cuts++) {
        size_t next = parts->known_cuts - 1;
        AUTO(Window) earlier = {parts->input, even_cut(parts, next)};
        TRY(find_cut(parts, next, next == part ? window : &earlier));
    }
    return NULL;
}

Err *parts_read(Parts *parts, size_t part, Window *window, Str *text) {
    *window = (Window){parts->input, even_cut(parts, part)};
    TRY(window_extend(window, even_cut(parts, part + 1) + FIRST_OVERHANG_BYTES));
    pthread_mutex_lock(&parts->lock);
    Err *err = find_cuts_through(parts, part, window);
    int64_t from = parts->cuts[part], to = parts->cuts[part + 1];
    pthread_mutex_unlock(&parts->lock);
    TRY(err);
    if (from < to) TRY(window_extend(window, to));
    *text = text_between(window, from, to);
    return NULL;
}

Err *parts_first_line(Parts *parts, size_t part, int64_t *out) {
    pthread_mutex_lock(&parts->lock);
    Err *err = count_lines_before(parts, part);
    *out = parts->first_lines[part];
    pthread_mutex_unlock(&parts->lock);
    return err;
}
