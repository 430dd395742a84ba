/* delta/publish.c: puts a change's files in place, several at a time, since each one mostly waits
 * for its disk or its server. */
#include "base/fault.h"
#include "base/thread.h"
#include "delta/commit.h"

enum { MOST_THREADS = 16 };

static Err *publish_file(void *context, size_t index) {
    const DeltaChange *change = context;
    Store *store = change->table->store;
    const NewFile *file = &change->new_files.items[index];
    if (file->draft_key) return store->ops->sharing->publish(store, file->draft_key, file->key);
    return file->url ? store->ops->publish(store, file->url, file->key)
                     : store->ops->put(store, file->key, file->content);
}

Err *delta_publish(const DeltaChange *change) {
    TRY(fault_point("delta-publish"));
    return thread_for_each(change->new_files.len, MOST_THREADS, publish_file, (void *)change);
}

void delta_unpublish(const DeltaChange *change) {
    Store *store = change->table->store;
    FOR_EACH (file, change->new_files) /* what stays is left to vacuum */
        err_free(store->ops->remove(store, file->key));
}
