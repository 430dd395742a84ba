/* connectors/files/xlsx/shared_strings.h: a workbook's texts. Those that its cells share may be
 * most of its data, so they are kept in scratch files. */
#pragma once

#include "connectors/files/text/input.h"
#include "connectors/files/xlsx/part.h"

/* A text that may come in runs of different fonts, and with a guide to its pronunciation. */
typedef struct {
    Buf text;
    size_t start; /* of the latest text, behind any earlier ones */
    bool is_in_guide;
} RichText;

void rich_text_start(RichText *rich, const char *element);
MUST_USE Err *rich_text_end(RichText *rich, const char *element, Str text);

typedef struct {
    Str texts; /* mapped, one after another */
    Str ends;  /* mapped: an int64_t for each */
} SharedStrings;

MUST_USE Err *shared_strings_read(const Package *package, const char *part, const char *work_dir,
                                  SharedStrings *out);

/* False if there is none of that number. */
bool shared_strings_get(const SharedStrings *strings, int64_t index, Str *out);

void SharedStrings_cleanup(SharedStrings *strings);
