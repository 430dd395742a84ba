/* connectors/files/xlsx/part.h: one XML part of a workbook's archive, as a stream of elements. */
#pragma once

#include "io/libzip.h"
#include "io/xml.h"

#include <stdatomic.h>

typedef struct {
    Archive archive;
    const atomic_bool *cancelled;
} Package;

MUST_USE Err *part_read(const Package *package, const char *part, const XmlHandlers *handlers,
                        void *context);

ERR_RESULT Err *workbook_damaged(const char *format, ...) PRINTF(1, 2);
ERR_RESULT Err *workbook_cell_too_long(void);
