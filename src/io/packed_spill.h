/* io/packed_spill.h: records in a Spill, compressed a block at a time.
 *
 * Sorted items shrink severalfold, which saves more in the kernel's page cache than it costs. */
#pragma once

#include "io/spill.h"

/* Start from the first member. */
typedef struct {
    Spill *spill;
    struct ZSTD_CCtx_s *codec;
    Arena arena;
    Buf block, frame;
} Packer;

MUST_USE Err *packer_add(Packer *packer, SpillRecord record);

/* Afterwards the spill's size is one at which a reader may start or end. */
MUST_USE Err *packer_flush(Packer *packer);

void Packer_cleanup(Packer *packer);

/* Start from the first member. */
typedef struct {
    SpillReader frames;
    char *block;
    size_t size;
    Str unread;
} Unpacker;

/* What the unpackers of one thread share. Start from zero. */
typedef struct {
    struct ZSTD_DCtx_s *state;
} UnpackCodec;

/* As spill_next. */
MUST_USE Err *unpacker_next(Unpacker *unpacker, UnpackCodec *codec, SpillRecord *out);

void Unpacker_cleanup(Unpacker *unpacker);
void UnpackCodec_cleanup(UnpackCodec *codec);
