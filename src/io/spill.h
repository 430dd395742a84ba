/* io/spill.h: records that may not fit in memory, written once and then read in order.
 *
 * A few stay in memory. The file for more has no name, so it goes with its process. */
#pragma once

#include "base/buf.h"
#include "io/fs.h"

typedef struct {
    Str key, data;
} SpillRecord;

/* Start from the first member. */
typedef struct {
    const char *dir;
    File file; /* open if any bytes have been written */
    int64_t written_bytes;
    char *pending;
    size_t pending_len, pending_size;
} Spill;

MUST_USE Err *spill_add(Spill *spill, SpillRecord record);

/* For a record whose size does not fit 32 bits. */
MUST_USE Err *spill_too_large(void);

static inline int64_t spill_size(const Spill *spill) {
    return spill->written_bytes + (int64_t)spill->pending_len;
}

/* It is empty afterwards, and can be used again. */
void Spill_cleanup(Spill *spill);

/* Start from the first three members: the records between two earlier sizes of the spill. */
typedef struct {
    const Spill *spill;
    int64_t at, end;
    char *buffer;
    size_t used, len, size;
} SpillReader;

/* `*out` is valid until the next call. At the end, its `data.ptr` is NULL. */
MUST_USE Err *spill_next(SpillReader *reader, SpillRecord *out);
void SpillReader_cleanup(SpillReader *reader);
