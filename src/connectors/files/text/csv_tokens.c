#include "connectors/files/text/csv_tokens.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK_BYTES = 64 }; /* the most that is read past a cell's end */

/* A bit for each delimiter or line end of a block, the first byte's lowest. */
static inline uint64_t cell_ends_in(const char *block, char delimiter) {
    uint64_t bits = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (int i = 0; i < BLOCK_BYTES; i += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + i));
        __m128i hits = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter)),
                                    _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')),
                                                 _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r'))));
        bits |= (uint64_t)_mm_movemask_epi8(hits) << i;
    }
#else
    for (int i = 0; i < BLOCK_BYTES; i++)
        bits |= (uint64_t)(block[i] == delimiter || block[i] == '\n' || block[i] == '\r') << i;
#endif
    return bits;
}

/* The delimiters and line ends from some place on: start from the first member. One look at a block
 * serves all its cells. */
typedef struct {
    const char *unseen;
    uint64_t bits; /* of the block before that, without those that have been taken */
} CellEnds;

static inline const char *take_cell_end(CellEnds *ends, char delimiter) {
    for (; !ends->bits; ends->unseen += BLOCK_BYTES)
        ends->bits = cell_ends_in(ends->unseen, delimiter);
    const char *end = ends->unseen - BLOCK_BYTES + __builtin_ctzll(ends->bits);
    ends->bits &= ends->bits - 1;
    return end;
}

static inline const char *find_cell_end(const char *at, char delimiter) {
    return take_cell_end(&(CellEnds){at}, delimiter);
}

static inline bool ends_cell(char c, char delimiter) {
    return c == delimiter || c == '\n' || c == '\r';
}

static inline const char *skip_spaces(const char *at, char delimiter) {
    while (*at == ' ' && delimiter != ' ') at++;
    return at;
}

/* NULL if there is none. */
static const char *find_closing_quote(const char *opening, const char *end, bool *has_doubled) {
    for (const char *at = opening + 1; (at = memchr(at, '"', (size_t)(end - at))); at += 2) {
        if (at + 1 == end || at[1] != '"') return at;
        *has_doubled = true;
    }
    return NULL;
}

static Str undouble_quotes(Arena *a, Str text) {
    char *copy = arena_alloc_raw(a, text.len);
    size_t len = 0;
    for (size_t i = 0; i < text.len; i += text.ptr[i] == '"' ? 2 : 1) copy[len++] = text.ptr[i];
    return (Str){copy, len};
}

/* Most programs that write tabs do not quote, so `"Hello" she said` is one plain cell. */
static bool is_plain_tab_cell(const CsvCursor *c, const char *opening, const char *cell_end) {
    return c->dialect.delimiter == '\t' && find_cell_end(opening, '\t') == cell_end &&
           cell_end[-1] != '"';
}

/* Returns the cell's end. */
static const char *read_quoted_cell(CsvCursor *c, const char *opening, Cell *out) {
    bool has_doubled = false;
    const char *closing = find_closing_quote(opening, c->end, &has_doubled);
    if (!closing) {
        c->flaw = CSV_OPEN_QUOTE;
        *out = (Cell){str_between(opening, c->end), true};
        return c->end;
    }
    Str text = str_between(opening + 1, closing);
    *out = (Cell){has_doubled ? undouble_quotes(c->scratch, text) : text, true};
    const char *end = skip_spaces(closing + 1, c->dialect.delimiter);
    if (ends_cell(*end, c->dialect.delimiter)) return end;
    end = find_cell_end(end, c->dialect.delimiter);
    if (is_plain_tab_cell(c, opening, end)) *out = (Cell){str_between(opening, end)};
    else c->flaw = CSV_TEXT_AFTER_QUOTE;
    return end;
}

bool csv_next_record(CsvCursor *c) {
    if (c->at >= c->end) return false;
    const char delimiter = c->dialect.delimiter, *at = c->at;
    const bool padded = c->dialect.padded;
    size_t count = 0;
    c->flaw = CSV_FINE;
    c->has_quoted_cell = false;
    CellEnds ends = {at};
    for (Cell spare;; at++) {
        Cell *cell = count < c->cell_capacity ? &c->cells[count] : &spare;
        count++;
        if (padded) at = skip_spaces(at, delimiter);
        if (*at == '"') {
            c->has_quoted_cell = true;
            at = read_quoted_cell(c, at, cell);
            ends = (CellEnds){at + 1};
        } else {
            const char *start = at;
            at = take_cell_end(&ends, delimiter);
            *cell = (Cell){padded ? str_trim(str_between(start, at)) : str_between(start, at)};
        }
        if (*at != delimiter || at == c->end) break;
    }
    c->record = str_between(c->at, at);
    c->cell_count = count;
    c->at = csv_skip_line_end(at);
    return true;
}

bool csv_record_is_blank(const CsvCursor *c) {
    for (size_t i = 0; i < c->record.len; i++) {
        char byte = c->record.ptr[i];
        if (byte != c->dialect.delimiter && !is_space(byte) && byte != END_OF_FILE_MARK)
            return false;
    }
    return true;
}

bool csv_record_may_hide_rows(const CsvCursor *c) {
    Str text = c->record;
    if (!c->has_quoted_cell || c->cell_count < 2 || !memchr(text.ptr, '\n', text.len)) return false;
    size_t cell_count = 1;
    for (size_t i = 0; i < text.len; i++) {
        cell_count += text.ptr[i] == c->dialect.delimiter;
        if (text.ptr[i] != '\n') continue;
        if (cell_count != c->cell_count) return false;
        cell_count = 1;
    }
    return cell_count == c->cell_count;
}

static bool opens_cell(const CsvDialect *dialect, const char *start, const char *quote) {
    while (dialect->padded && quote > start && quote[-1] == ' ') quote--;
    return quote == start || ends_cell(quote[-1], dialect->delimiter);
}

/* Only quotes can hide a line end, so this hops from one to the next. */
const char *csv_find_record_start(const void *dialect, Str text, const char *from) {
    const char *end = text.ptr + text.len, *line_end = NULL;
    for (const char *at = text.ptr;;) {
        if (!line_end || line_end < at) line_end = find_cell_end(GREATER(at, from - 1), '\n');
        if (line_end + 1 >= end) return NULL; /* a line feed might still follow a CR */
        const char *quote = memchr(at, '"', (size_t)(line_end - at));
        if (!quote) return csv_skip_line_end(line_end);
        if (opens_cell(dialect, text.ptr, quote))
            quote = find_closing_quote(quote, end, &(bool){false});
        if (!quote) return NULL;
        at = quote + 1;
    }
}
