#include "io/spill.h"

#include "base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define WRITE_BYTES (256 * KIB)
#define READ_BYTES (32 * KIB) /* a merge has a reader for each of its runs */

typedef struct {
    uint32_t key_len, data_len;
} Header;

static Err *open_file(Spill *spill) {
    AUTO(Arena) a = {0};
    char *path = text_format(&a, "%s/spill-XXXXXX", spill->dir);
    spill->file = (File){mkostemp(path, O_CLOEXEC), spill->dir};
    if (spill->file.fd < 0) return err_system(errno, "cannot make a file in %s", spill->dir);
    unlink(path);
    return NULL;
}

static Err *flush(Spill *spill) {
    if (!spill->written_bytes) TRY(open_file(spill));
    Str bytes = {spill->pending, spill->pending_len};
    spill->written_bytes += (int64_t)bytes.len;
    spill->pending_len = 0;
    return file_write(&spill->file, bytes);
}

static void add_bytes(Spill *spill, Str bytes) {
    if (bytes.len) memcpy(spill->pending + spill->pending_len, bytes.ptr, bytes.len);
    spill->pending_len += bytes.len;
}

Err *spill_too_large(void) {
    return err_new(E_LIMIT, NO_LOC, "an item is larger than the limit of 4 GiB");
}

Err *spill_add(Spill *spill, SpillRecord record) {
    if (record.key.len + record.data.len > UINT32_MAX) return spill_too_large();
    Header header = {(uint32_t)record.key.len, (uint32_t)record.data.len};
    size_t needed = spill->pending_len + sizeof header + record.key.len + record.data.len;
    if (needed > spill->pending_size) {
        spill->pending_size = needed + LESSER(needed, WRITE_BYTES);
        spill->pending = heap_resize(spill->pending, spill->pending_size);
    }
    add_bytes(spill, (Str){(const char *)&header, sizeof header});
    add_bytes(spill, record.key);
    add_bytes(spill, record.data);
    return spill->pending_len < WRITE_BYTES ? NULL : flush(spill);
}

void Spill_cleanup(Spill *spill) {
    if (spill->written_bytes) File_cleanup(&spill->file);
    free(spill->pending);
    *spill = (Spill){spill->dir};
}

static Err *read_bytes(const Spill *spill, int64_t at, char *into, size_t len) {
    size_t from_file = (size_t)LESSER((int64_t)len, GREATER(spill->written_bytes - at, 0)), got = 0;
    if (from_file) TRY(file_read_at(&spill->file, at, into, from_file, &got));
    if (got < from_file) return err_new(E_IO, NO_LOC, "a file in %s was cut short", spill->dir);
    if (len > got)
        memcpy(into + got, spill->pending + (at + (int64_t)got - spill->written_bytes), len - got);
    return NULL;
}

static Err *have(SpillReader *r, size_t needed) {
    size_t left = r->len - r->used;
    if (r->buffer && left >= needed) return NULL;
    if (r->buffer) memmove(r->buffer, r->buffer + r->used, left);
    size_t len = LESSER(GREATER(needed, READ_BYTES), left + (size_t)(r->end - r->at));
    if (!r->buffer || len > r->size) r->buffer = heap_resize(r->buffer, r->size = len);
    TRY(read_bytes(r->spill, r->at, r->buffer + left, len - left));
    r->at += (int64_t)(len - left);
    r->used = 0;
    r->len = len;
    return NULL;
}

Err *spill_next(SpillReader *reader, SpillRecord *out) {
    *out = (SpillRecord){0};
    if (reader->used == reader->len && reader->at == reader->end) return NULL;
    Header header;
    TRY(have(reader, sizeof header));
    memcpy(&header, reader->buffer + reader->used, sizeof header);
    size_t size = sizeof header + header.key_len + header.data_len;
    TRY(have(reader, size));
    const char *key = reader->buffer + reader->used + sizeof header;
    *out = (SpillRecord){{key, header.key_len}, {key + header.key_len, header.data_len}};
    reader->used += size;
    return NULL;
}

void SpillReader_cleanup(SpillReader *reader) {
    free(reader->buffer);
    reader->buffer = NULL;
}
