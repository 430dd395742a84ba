#include "connectors/files/text/decode.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

enum { CHUNK_BYTES = 256 * 1024, LONGEST_CHAR_BYTES = 16, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

typedef struct {
    const LinkEnv *env;
    Spool *spool;
    const char *encoding;
    iconv_t converter; /* opened at the first bytes, if `encoding` is set */
    z_stream gzip;
    ZSTD_DCtx *zstd;
    bool inside_frame; /* of the compression, so the file may not end here */
    char *packed, *raw, *text;
    size_t raw_len; /* waiting for iconv; it may end inside a character */
    int64_t line_ends;
    bool after_cr;
} Decoder;

static void Decoder_cleanup(Decoder *d) {
    if (d->converter) iconv_close(d->converter);
    inflateEnd(&d->gzip);
    ZSTD_freeDCtx(d->zstd);
}

static Err *invalid_bytes(const Decoder *d) {
    return err_hint(err_new(E_ENCODING, NO_LOC, "line %" PRId64 " has bytes that are not %s",
                            d->line_ends + 1, d->encoding),
                    "set `encoding` to the one that the file was saved in");
}

static Err *damaged(const char *why) {
    return err_hint(err_new(E_ENCODING, NO_LOC, "cannot decompress the file: %s", why),
                    "copy the file again, or correct its extension");
}

/* A byte-order mark states the encoding of its file, which may be one of many in a read. */
static const char *encoding_marked_by(Str start) {
    if (str_skip_bom(start).len < start.len) return "utf-8";
    if (str_starts_with(start, STR("\xFF\xFE\0\0")) || str_starts_with(start, STR("\0\0\xFE\xFF")))
        return "utf-32";
    if (str_starts_with(start, STR("\xFF\xFE")) || str_starts_with(start, STR("\xFE\xFF")))
        return "utf-16";
    return NULL;
}

static Err *open_converter(Decoder *d, Str start) {
    const char *marked = encoding_marked_by(start);
    if (marked) d->encoding = marked;
    iconv_t converter = iconv_open("UTF-8", d->encoding);
    if ((intptr_t)converter == -1)
        return err_hint(err_new(E_FORMAT_OPTION, NO_LOC, "unknown encoding \"%s\"", d->encoding),
                        "use a name that `iconv -l` lists");
    d->converter = converter;
    return NULL;
}

/* Takes `len` more bytes at the end of `raw`. */
static Err *transcode(Decoder *d, size_t len) {
    if (atomic_load(d->env->cancelled))
        return err_new(E_CANCELLED, NO_LOC, "the run was cancelled");
    if (!d->encoding) return spool_add(d->spool, d->env->work_dir, (Str){d->raw, len});
    if (!len) return NULL;
    if (!d->converter) TRY(open_converter(d, (Str){d->raw, len}));
    char *in = d->raw;
    d->raw_len += len;
    for (int failure = E2BIG; failure == E2BIG;) {
        char *out = d->text;
        size_t room = CHUNK_BYTES;
        failure = iconv(d->converter, &in, &d->raw_len, &out, &room) == (size_t)-1 ? errno : 0;
        d->line_ends += count_line_ends(str_between(d->text, out), &d->after_cr);
        if (failure == EILSEQ || (failure == EINVAL && d->raw_len > LONGEST_CHAR_BYTES))
            return invalid_bytes(d);
        TRY(spool_add(d->spool, d->env->work_dir, str_between(d->text, out)));
    }
    memmove(d->raw, in, d->raw_len);
    return NULL;
}

/* Some encodings hold a letter back, to see whether an accent follows. */
static Err *finish_transcoding(Decoder *d) {
    char *out = d->text;
    size_t room = CHUNK_BYTES;
    if (d->raw_len || iconv(d->converter, NULL, NULL, &out, &room) == (size_t)-1)
        return invalid_bytes(d);
    return spool_add(d->spool, d->env->work_dir, str_between(d->text, out));
}

static Err *gunzip(Decoder *d, size_t len) {
    z_stream *z = &d->gzip;
    z->next_in = (Bytef *)d->packed;
    z->avail_in = (uInt)len;
    do {
        z->next_out = (Bytef *)d->raw + d->raw_len;
        z->avail_out = CHUNK_BYTES;
        int status = inflate(z, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR) break; /* it has nothing more to give */
        if (status != Z_OK && status != Z_STREAM_END) return damaged(z->msg ? z->msg : "not gzip");
        TRY(transcode(d, CHUNK_BYTES - z->avail_out));
        d->inside_frame = status == Z_OK;
        if (status == Z_STREAM_END) inflateReset(z); /* `cat a.gz b.gz` is valid gzip */
    } while (z->avail_in || (d->inside_frame && !z->avail_out));
    return NULL;
}

static Err *unzstd(Decoder *d, size_t len) {
    ZSTD_inBuffer in = {d->packed, len};
    ZSTD_outBuffer out;
    do {
        out = (ZSTD_outBuffer){d->raw + d->raw_len, CHUNK_BYTES};
        size_t status = ZSTD_decompressStream(d->zstd, &out, &in);
        if (ZSTD_isError(status)) return damaged(ZSTD_getErrorName(status));
        TRY(transcode(d, out.pos));
        d->inside_frame = status != 0;
    } while (in.pos < in.size || (d->inside_frame && out.pos == out.size));
    return NULL;
}

static void start(Decoder *d, Compression compression) {
    if (compression == COMPRESSION_GZIP && inflateInit2(&d->gzip, GZIP_WINDOW_BITS) != Z_OK)
        abort();
    if (compression == COMPRESSION_ZSTD) d->zstd = ZSTD_createDCtx();
}

Err *decode_into_spool(const FileSet *files, const StoreObject *object, const char *encoding,
                       Spool *spool) {
    Compression compression = compression_of_path(object->key);
    AUTO(Arena) a = {0};
    AUTO(Decoder) d = {files->env,
                       spool,
                       encoding,
                       .packed = arena_alloc_raw(&a, CHUNK_BYTES),
                       .raw = arena_alloc_raw(&a, CHUNK_BYTES + LONGEST_CHAR_BYTES),
                       .text = arena_alloc_raw(&a, CHUNK_BYTES)};
    start(&d, compression);
    for (int64_t offset = 0; offset < object->size; offset += CHUNK_BYTES) {
        size_t len = (size_t)LESSER(object->size - offset, CHUNK_BYTES);
        char *into = compression == COMPRESSION_NONE ? d.raw + d.raw_len : d.packed;
        TRY(files->store->ops->get(files->store, object, offset, len, into));
        if (compression == COMPRESSION_GZIP) TRY(gunzip(&d, len));
        else if (compression == COMPRESSION_ZSTD) TRY(unzstd(&d, len));
        else TRY(transcode(&d, len));
    }
    if (d.inside_frame) return damaged("it ends too early");
    return d.converter ? finish_transcoding(&d) : NULL;
}
