/* connectors/files/text/decode.h: undoes a file's compression and encoding, in one pass. */
#pragma once

#include "connectors/files/format.h"
#include "connectors/files/text/input.h"

/* Appends the file's text to `spool`, as UTF-8. `encoding` may be NULL. */
MUST_USE Err *decode_into_spool(const FileSet *files, const StoreObject *object,
                                const char *encoding, Spool *spool);
