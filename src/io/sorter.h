/* io/sorter.h: a stable sort of any number of records by their keys' bytes, in little memory.
 *
 * DuckDB's sort spills too, but only once it has filled its whole memory limit. */
#pragma once

#include "io/packed_spill.h"

#include <pthread.h>

typedef struct SorterEntry SorterEntry;
typedef struct SorterRun SorterRun;

/* Records that will be one run. */
typedef struct {
    Arena records;
    VEC(SorterEntry) entries;
    size_t bytes;
} SorterBatch;

/* Start from `{{dir}}`. It must not move, since a thread sorts and writes one batch while the
 * caller fills the next. */
typedef struct {
    Spill spill;
    Arena lasting;
    SorterBatch filling, writing;
    pthread_t writer; /* has `spill`, `writing` and the last run, until it is joined */
    bool has_writer;
    UnpackCodec codec;
    VEC(SorterRun *) runs; /* once reading has begun, a heap */
    bool is_reading;
} Sorter;

MUST_USE Err *sorter_add(Sorter *sorter, SpillRecord record);

/* As spill_next. Nothing may be added afterwards. */
MUST_USE Err *sorter_next(Sorter *sorter, SpillRecord *out);

void Sorter_cleanup(Sorter *sorter);
