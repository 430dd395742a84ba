/* connectors/files/text/input.h: a file's text as UTF-8, readable at any offset from any thread. */
#pragma once

#include "connectors/files/files.h"
#include "io/fs.h"

/* A scratch file that has no name, and so is gone when it closes. Start from SPOOL_EMPTY. */
typedef struct {
    File file;
    int64_t size;
    int64_t limit_bytes; /* 0 is none */
} Spool;

#define SPOOL_EMPTY ((Spool){FILE_CLOSED})

MUST_USE Err *spool_add(Spool *spool, const char *work_dir, Str bytes);

/* A row with line breaks in its cells. */
typedef struct {
    int64_t row, first_line;
    int64_t extra_lines; /* in it and in all rows above it */
} TallRow;

typedef struct {
    size_t width;
    VEC(TallRow) tall_rows;
} Sheet;

typedef struct {
    Store *store;
    const StoreObject *object;
    const Spool *spool; /* holds the text of a file that is compressed or has an `encoding` */
    int64_t spool_offset;
    int64_t size;
    const Sheet *sheet; /* if the text was made of one */
} TextInput;

/* What the user calls a line of the text, and the number by which they know it. */
static inline const char *text_input_unit(const TextInput *input) {
    return input->sheet ? "row" : "line";
}

int64_t text_input_line(const TextInput *input, int64_t line);

/* The extension says whether the file is compressed. `encoding` may be NULL. */
MUST_USE Err *text_input_open(const FileSet *files, const StoreObject *object, const char *encoding,
                              Spool *spool, TextInput *out);

enum { WINDOW_PADDING = 96 };

/* A stretch of an input, followed by WINDOW_PADDING line feeds so that scans may run over. */
typedef struct {
    const TextInput *input;
    int64_t offset;
    char *bytes;
    size_t len;
} Window;

/* Reads on to the offset `until`, or to the end of the input. `bytes` may move. */
MUST_USE Err *window_extend(Window *window, int64_t until);
void Window_cleanup(Window *window);

static inline Str window_text(const Window *window) {
    return (Str){window->bytes, window->len};
}

static inline bool window_reaches_end(const Window *window) {
    return window->offset + (int64_t)window->len >= window->input->size;
}

/* A line ends with LF, CRLF or CR. `*after_cr` carries a CR over from the text before. */
int64_t count_line_ends(Str text, bool *after_cr);

/* From 1, in a window that starts where its input does. */
int64_t window_line_at(const Window *window, const char *at);

/* What a paste or a failed download leaves, and would read as a table of one column. */
MUST_USE Err *refuse_what_is_no_data(Str start);

/* E_ENCODING for bytes that are not UTF-8, with a hint from how the input starts. */
ERR_RESULT Err *text_input_not_utf8(const TextInput *input);
