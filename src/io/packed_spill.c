#include "io/packed_spill.h"

#include "base/limits.h"

#include <zstd.h>

#define BLOCK_BYTES (32 * KIB) /* a merge holds one for each of its runs */
#define LEVEL (-1)             /* zstd's fast mode */

typedef struct {
    size_t key_len, data_len;
} Header;

Err *packer_flush(Packer *p) {
    if (!p->block.len) return NULL;
    size_t room = ZSTD_compressBound(p->block.len);
    char *frame = buf_reserve(&p->frame, room);
    size_t len = ZSTD_compressCCtx(p->codec, frame, room, p->block.ptr, p->block.len, LEVEL);
    if (ZSTD_isError(len)) abort(); /* with that room, only for lack of memory */
    p->block.len = 0;
    return spill_add(p->spill, (SpillRecord){.data = {frame, len}});
}

Err *packer_add(Packer *p, SpillRecord record) {
    if (!p->codec) {
        p->codec = ZSTD_createCCtx();
        if (!p->codec) abort();
        p->block = p->frame = buf_new(&p->arena);
    }
    Header header = {record.key.len, record.data.len};
    buf_add(&p->block, (Str){(const char *)&header, sizeof header});
    buf_add(&p->block, record.key);
    buf_add(&p->block, record.data);
    return p->block.len < BLOCK_BYTES ? NULL : packer_flush(p);
}

void Packer_cleanup(Packer *p) {
    ZSTD_freeCCtx(p->codec);
    Arena_cleanup(&p->arena);
    *p = (Packer){p->spill};
}

static Err *unpack(Unpacker *u, UnpackCodec *codec, Str frame) {
    if (!codec->state) codec->state = ZSTD_createDCtx();
    if (!codec->state) abort();
    size_t len = ZSTD_getFrameContentSize(frame.ptr, frame.len);
    if (len < ZSTD_CONTENTSIZE_ERROR && len > u->size)
        u->block = heap_resize(u->block, u->size = len);
    if (ZSTD_decompressDCtx(codec->state, u->block, u->size, frame.ptr, frame.len) != len)
        return err_new(E_IO, NO_LOC, "a file in %s is damaged", u->frames.spill->dir);
    u->unread = (Str){u->block, len};
    return NULL;
}

Err *unpacker_next(Unpacker *u, UnpackCodec *codec, SpillRecord *out) {
    if (!u->unread.len) {
        TRY(spill_next(&u->frames, out));
        if (!out->data.ptr) return NULL;
        TRY(unpack(u, codec, out->data));
    }
    Header header;
    memcpy(&header, u->unread.ptr, sizeof header);
    const char *key = u->unread.ptr + sizeof header;
    *out = (SpillRecord){{key, header.key_len}, {key + header.key_len, header.data_len}};
    u->unread = str_skip(u->unread, sizeof header + header.key_len + header.data_len);
    return NULL;
}

void Unpacker_cleanup(Unpacker *u) {
    SpillReader_cleanup(&u->frames);
    free(u->block);
    u->block = NULL;
}

void UnpackCodec_cleanup(UnpackCodec *codec) {
    ZSTD_freeDCtx(codec->state);
    codec->state = NULL;
}
