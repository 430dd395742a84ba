#include "connectors/files/xlsx/part.h"

#include "base/limits.h"

/* Expat reads an unfinished tag again with each block, so small ones would take quadratic time. */
#define BLOCK_BYTES MIB

static Err *as_damage(Err *err) {
    return err_hint(err_prefix(err, "the workbook is damaged"),
                    "check that the file is complete, or save it again as xlsx");
}

Err *workbook_damaged(const char *format, ...) {
    va_list args;
    va_start(args, format);
    Err *err = err_vnew(E_BAD_RECORD, NO_LOC, format, args);
    va_end(args);
    return as_damage(err);
}

Err *workbook_cell_too_long(void) {
    return err_hint(err_new(E_LIMIT, NO_LOC, "a cell or tag is longer than the limit of 16 MiB"),
                    "check that the file is a sound workbook, or export it as CSV");
}

Err *part_read(const Package *package, const char *part, const XmlHandlers *handlers,
               void *context) {
    AUTO(ArchiveFile) file = libzip.zip_fopen(package->archive, part, ZIP_FL_NOCASE);
    if (!file) return workbook_damaged("%s: %s", part, libzip.zip_strerror(package->archive));
    AUTO(XmlStream) xml = {handlers, context};
    TRY(xml_stream_open(&xml, NULL));
    char *block = arena_alloc_raw(&xml.arena, BLOCK_BYTES);
    for (zip_int64_t len = 1; len;) {
        if (atomic_load(package->cancelled))
            return err_new(E_CANCELLED, NO_LOC, "the run was cancelled");
        len = libzip.zip_fread(file, block, BLOCK_BYTES);
        if (len < 0) return workbook_damaged("%s: %s", part, libzip.zip_file_strerror(file));
        Err *err = xml_stream_feed(&xml, (Str){block, (size_t)len}, !len);
        if (err) return xml.is_malformed ? as_damage(err_prefix(err, "%s", part)) : err;
        if (xml.bytes_since_tag > LIMIT_SHEET_CELL_BYTES) return workbook_cell_too_long();
    }
    return NULL;
}
