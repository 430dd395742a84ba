/* No Parquet footer crashes its reader, and a schema that it finds lies within the footer. */
#include "connectors/files/parquet/footer.h"
#include "connectors/files/parquet/quirks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Str bytes = {(const char *)data, size};
    for (CursorType type = CURSOR_BIGINT; type <= CURSOR_TIMESTAMP; type++) {
        Cursor bound = {5, .type = type, .is_set = true};
        Str schema = footer_parse(bytes, "c", (CursorRange){bound, bound}).schema;
        if (schema.len && (schema.ptr < bytes.ptr || schema.ptr + schema.len > bytes.ptr + size))
            abort();
    }
    footer_calendar(bytes);
    AUTO(Arena) a = {0};
    quirks_find(&a, bytes, &(Quirks){0});
    return 0;
}
