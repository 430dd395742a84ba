#include "connectors/files/xlsx/shared_strings.h"

#include "base/limits.h"
#include "connectors/files/xlsx/cells.h"

#include <errno.h>
#include <sys/mman.h>

void rich_text_start(RichText *rich, const char *element) {
    if (text_eq(element, "rPh")) rich->is_in_guide = true;
}

Err *rich_text_end(RichText *rich, const char *element, Str text) {
    if (text_eq(element, "rPh")) rich->is_in_guide = false;
    if (text_eq(element, "t") && !rich->is_in_guide) cell_add_unescaped(&rich->text, text);
    return rich->text.len - rich->start > LIMIT_SHEET_CELL_BYTES ? workbook_cell_too_long() : NULL;
}

typedef struct {
    const char *work_dir;
    Arena arena;
    RichText rich; /* the texts that are not yet in the spool */
    Buf pending_ends;
    Spool texts, ends;
} Gatherer;

static void Gatherer_cleanup(Gatherer *g) {
    File_cleanup(&g->texts.file);
    File_cleanup(&g->ends.file);
    Arena_cleanup(&g->arena);
}

static Err *flush(Gatherer *g) {
    TRY(spool_add(&g->texts, g->work_dir, buf_str(&g->rich.text)));
    TRY(spool_add(&g->ends, g->work_dir, buf_str(&g->pending_ends)));
    g->rich.text.len = g->pending_ends.len = 0;
    return NULL;
}

static Err *on_start(void *context, const char *name, const char **attributes) {
    (void)attributes;
    rich_text_start(&((Gatherer *)context)->rich, name);
    return NULL;
}

static Err *on_end(void *context, const char *name, Str text) {
    Gatherer *g = context;
    if (!text_eq(name, "si")) return rich_text_end(&g->rich, name, text);
    int64_t end = g->texts.size + (int64_t)g->rich.text.len;
    buf_add(&g->pending_ends, (Str){(const char *)&end, sizeof end});
    if (g->rich.text.len + g->pending_ends.len >= MIB) TRY(flush(g));
    g->rich.start = g->rich.text.len;
    return NULL;
}

static Err *map_spool(const Spool *spool, Str *out) {
    if (!spool->size) return NULL;
    const char *bytes = mmap(NULL, (size_t)spool->size, PROT_READ, MAP_SHARED, spool->file.fd, 0);
    if (bytes == MAP_FAILED) return err_system(errno, "cannot map a file in %s", spool->file.path);
    *out = (Str){bytes, (size_t)spool->size};
    return NULL;
}

Err *shared_strings_read(const Package *package, const char *part, const char *work_dir,
                         SharedStrings *out) {
    AUTO(Gatherer) g = {work_dir, .texts = SPOOL_EMPTY, .ends = SPOOL_EMPTY};
    g.rich.text = g.pending_ends = buf_new(&g.arena);
    TRY(part_read(package, part, &(XmlHandlers){on_start, on_end}, &g));
    TRY(flush(&g));
    TRY(map_spool(&g.texts, &out->texts));
    return map_spool(&g.ends, &out->ends);
}

bool shared_strings_get(const SharedStrings *strings, int64_t index, Str *out) {
    const int64_t *ends = (const int64_t *)strings->ends.ptr;
    if (index < 0 || (size_t)index >= strings->ends.len / sizeof *ends) return false;
    int64_t start = index ? ends[index - 1] : 0;
    *out = start == ends[index] ? STR("")
                                : (Str){strings->texts.ptr + start, (size_t)(ends[index] - start)};
    return true;
}

void SharedStrings_cleanup(SharedStrings *strings) {
    if (strings->texts.len) munmap((void *)strings->texts.ptr, strings->texts.len);
    if (strings->ends.len) munmap((void *)strings->ends.ptr, strings->ends.len);
}
