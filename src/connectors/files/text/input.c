#include "connectors/files/text/input.h"

#include "base/limits.h"
#include "connectors/files/text/decode.h"

#include <fcntl.h>
#include <unistd.h>

static Err *spool_open(Spool *spool, const char *work_dir) {
    static atomic_int count;
    AUTO(Arena) a = {0};
    const char *path = text_format(&a, "%s/spool-%d", work_dir, atomic_fetch_add(&count, 1));
    TRY(fs_make_dirs(work_dir));
    TRY(file_open(path, O_RDWR | O_CREAT | O_TRUNC, &spool->file));
    spool->file.path = work_dir;
    unlink(path);
    return NULL;
}

Err *spool_add(Spool *spool, const char *work_dir, Str bytes) {
    if (spool->limit_bytes && spool->size + (int64_t)bytes.len > spool->limit_bytes)
        return err_new(E_LIMIT, NO_LOC, "unpacked, it is larger than the limit of %zu MiB",
                       (size_t)spool->limit_bytes / MIB);
    if (spool->file.fd < 0) TRY(spool_open(spool, work_dir));
    TRY(file_write(&spool->file, bytes));
    spool->size += (int64_t)bytes.len;
    return NULL;
}

Err *text_input_open(const FileSet *files, const StoreObject *object, const char *encoding,
                     Spool *spool, TextInput *out) {
    *out = (TextInput){.store = files->store, .object = object, .size = object->size};
    if (!encoding && compression_of_path(object->key) == COMPRESSION_NONE) return NULL;
    out->spool = spool;
    out->spool_offset = spool->size;
    TRY(decode_into_spool(files, object, encoding, spool));
    out->size = spool->size - out->spool_offset;
    return NULL;
}

static Err *read_input(const TextInput *input, int64_t offset, size_t len, char *into) {
    if (!len) return NULL;
    if (!input->spool)
        return input->store->ops->get(input->store, input->object, offset, len, into);
    size_t got;
    return file_read_at(&input->spool->file, input->spool_offset + offset, into, len, &got);
}

Err *window_extend(Window *w, int64_t until) {
    int64_t from = w->offset + (int64_t)w->len;
    size_t more = (size_t)GREATER(LESSER(until, w->input->size) - from, 0);
    w->bytes = heap_resize(w->bytes, w->len + more + WINDOW_PADDING);
    TRY(read_input(w->input, from, more, w->bytes + w->len));
    w->len += more;
    memset(w->bytes + w->len, '\n', WINDOW_PADDING);
    return NULL;
}

void Window_cleanup(Window *window) {
    free(window->bytes);
}

int64_t count_line_ends(Str text, bool *after_cr) {
    int64_t count = 0;
    for (size_t i = 0; i < text.len; i++) {
        count += text.ptr[i] == '\r' || (text.ptr[i] == '\n' && !*after_cr);
        *after_cr = text.ptr[i] == '\r';
    }
    return count;
}

int64_t window_line_at(const Window *window, const char *at) {
    return 1 + count_line_ends(str_between(window->bytes, at), &(bool){false});
}

int64_t text_input_line(const TextInput *input, int64_t line) {
    size_t above = 0, end = input->sheet ? input->sheet->tall_rows.len : 0;
    while (above < end) {
        size_t middle = (above + end) / 2;
        if (input->sheet->tall_rows.items[middle].first_line <= line) above = middle + 1;
        else end = middle;
    }
    if (!above) return line;
    const TallRow *tall = &input->sheet->tall_rows.items[above - 1];
    return GREATER(tall->row, line - tall->extra_lines);
}

Err *refuse_what_is_no_data(Str start) {
    static const char page[] = "is a web page", fetch[] = "a download may have saved a login or "
                                                          "error page; fetch the file again";
    static const struct {
        const char *start, *fault, *remedy;
    } known[] = {
        {"```", "starts with a Markdown code fence", "remove the ``` lines at its start and end"},
        {"<!doctype html", page, fetch},
        {"<html>", page, fetch},
        {"<html ", page, fetch},
        {"<?xml ", "is XML", "export it as CSV, JSON or xlsx; if it is an error, fetch it again"},
        {"version https://git-lfs.", "is a Git LFS pointer", "run `git lfs pull`"},
    };
    start = str_trim(start);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        Str mark = str_of(known[i].start);
        if (str_eq_nocase((Str){start.ptr, LESSER(start.len, mark.len)}, mark))
            return err_hint(err_new(E_BAD_RECORD, NO_LOC, "the file %s", known[i].fault), "%s",
                            known[i].remedy);
    }
    return NULL;
}

Err *text_input_not_utf8(const TextInput *input) {
    Err *err = err_new(E_ENCODING, NO_LOC, "the text is not UTF-8");
    char start[2] = "--";
    if (input->size >= 2) err_free(read_input(input, 0, 2, start));
    Str head = {start, 2};
    if (str_eq(head, STR("\x1F\x8B")) || str_eq(head, STR("\x28\xB5")))
        return err_hint(err, "the file looks compressed: end its name with .gz or .zst");
    if (str_eq(head, STR("BZ")) || str_eq(head, STR("\3757")))
        return err_hint(err, "if this is bzip2 or xz, unpack it; otherwise set `encoding`");
    if (str_eq(head, STR("PK")) || str_eq(head, STR("PA")) || str_eq(head, STR("\xD0\xCF")))
        return err_hint(err, "if this is a workbook, an archive or Parquet, save it as text or set "
                             "`format`; otherwise set `encoding`, as in windows-1252");
    bool is_wide = !start[0] || !start[1] || (unsigned char)start[0] >= 0xFE;
    return err_hint(err, "set `encoding` to the one that the file was saved in, as in %s",
                    is_wide ? "utf-16" : "windows-1252");
}
