#include "io/sorter.h"

#include "base/limits.h"
#include "base/thread.h"

#define RUN_BYTES (16 * MIB)

/* The start of a key, which settles most comparisons without a visit to the key. */
typedef struct {
    uint64_t words[2];
} Head;

struct SorterEntry {
    Head head;
    const char *bytes;
    uint32_t key_len, data_len, index;
};

struct SorterRun {
    Unpacker reader;
    SpillRecord first;
    Head head;
    size_t index;
};

static Head head_of(Str key) {
    uint64_t words[2] = {0};
    if (key.len) memcpy(words, key.ptr, LESSER(key.len, sizeof words));
    return (Head){{be64toh(words[0]), be64toh(words[1])}};
}

static int compare_heads(Head a, Head b) {
    size_t i = a.words[0] == b.words[0];
    return (a.words[i] > b.words[i]) - (a.words[i] < b.words[i]);
}

static int compare_entries(const void *left, const void *right) {
    const SorterEntry *a = left, *b = right;
    int order = compare_heads(a->head, b->head);
    if (!order) order = str_compare((Str){a->bytes, a->key_len}, (Str){b->bytes, b->key_len});
    return order ? order : a->index < b->index ? -1 : 1;
}

static Err *write_run(Sorter *s) {
    SpillReader *frames = &s->runs.items[s->runs.len - 1]->reader.frames;
    *frames = (SpillReader){&s->spill, spill_size(&s->spill)};
    AUTO(Packer) packer = {&s->spill};
    SORT(s->writing.entries, compare_entries);
    FOR_EACH (e, s->writing.entries)
        TRY(packer_add(
            &packer, (SpillRecord){{e->bytes, e->key_len}, {e->bytes + e->key_len, e->data_len}}));
    TRY(packer_flush(&packer));
    frames->end = spill_size(&s->spill);
    return NULL;
}

static void *write_run_apart(void *sorter) {
    return write_run(sorter);
}

static Err *join_writer(Sorter *s) {
    void *err = NULL;
    if (s->has_writer) pthread_join(s->writer, &err);
    s->has_writer = false;
    return err;
}

/* What has been filled becomes the batch to write. */
static Err *begin_run(Sorter *s) {
    TRY(join_writer(s));
    SorterBatch written = s->writing;
    s->writing = s->filling;
    s->filling = written;
    s->filling.entries.len = s->filling.bytes = 0;
    arena_reset(&s->filling.records);
    SorterRun *run = NEW(&s->lasting, SorterRun);
    run->index = s->runs.len;
    PUSH(&s->lasting, s->runs, run);
    return NULL;
}

Err *sorter_add(Sorter *s, SpillRecord record) {
    SorterBatch *batch = &s->filling;
    size_t size = record.key.len + record.data.len;
    if (size > UINT32_MAX) return spill_too_large();
    char *bytes = arena_alloc_raw(&batch->records, size);
    memcpy(mempcpy(bytes, record.key.ptr, record.key.len), record.data.ptr, record.data.len);
    PUSH(&s->lasting, batch->entries,
         (SorterEntry){head_of(record.key), bytes, (uint32_t)record.key.len,
                       (uint32_t)record.data.len, (uint32_t)batch->entries.len});
    batch->bytes += size + 2 * sizeof(SorterEntry);
    if (batch->bytes < RUN_BYTES) return NULL;
    TRY(begin_run(s));
    TRY(thread_start(write_run_apart, s, &s->writer));
    s->has_writer = true;
    return NULL;
}

/* A run that has ended comes last. */
static bool precedes(const SorterRun *a, const SorterRun *b) {
    if (!a->first.data.ptr || !b->first.data.ptr) return a->first.data.ptr != NULL;
    int order = compare_heads(a->head, b->head);
    if (!order) order = str_compare(a->first.key, b->first.key);
    return order ? order < 0 : a->index < b->index;
}

static Err *advance(Sorter *s, size_t at) {
    SorterRun **heap = s->runs.items, *run = heap[at];
    TRY(unpacker_next(&run->reader, &s->codec, &run->first));
    run->head = head_of(run->first.key);
    for (size_t child; (child = 2 * at + 1) < s->runs.len; at = child) {
        child += child + 1 < s->runs.len && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], run)) break;
        heap[at] = heap[child];
    }
    heap[at] = run;
    return NULL;
}

static void release_batches(Sorter *s) {
    Arena_cleanup(&s->filling.records);
    Arena_cleanup(&s->writing.records);
}

Err *sorter_next(Sorter *s, SpillRecord *out) {
    if (!s->is_reading) {
        TRY(begin_run(s));
        TRY(write_run(s));
        release_batches(s);
    }
    for (size_t at = s->is_reading ? 1 : s->runs.len; at-- > 0;) TRY(advance(s, at));
    s->is_reading = true;
    *out = s->runs.items[0]->first;
    return NULL;
}

void Sorter_cleanup(Sorter *s) {
    err_free(join_writer(s));
    FOR_EACH (run, s->runs) Unpacker_cleanup(&(*run)->reader);
    UnpackCodec_cleanup(&s->codec);
    Spill_cleanup(&s->spill);
    release_batches(s);
    Arena_cleanup(&s->lasting);
    *s = (Sorter){s->spill};
}
