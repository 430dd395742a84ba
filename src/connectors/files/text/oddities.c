/* connectors/files/text/oddities.c: notices of rows that were read, but deserve a look. */
#include "connectors/files/text/reader.h"

#include <inttypes.h>

static const char *const remarks[ODDITY_COUNT] = {
    [ODD_REPEATED_HEADER] = "repeats the header, and is read as a row; if files were joined, read "
                            "them with a glob instead",
    [ODD_BYTE_ORDER_MARK] = "starts with a byte-order mark, which a cell of text keeps; if files "
                            "were joined, read them with a glob instead",
    [ODD_TOTALS] = "looks like a row of totals, and is read as a row; leave it out with WHERE, "
                   "or sums will count it",
    [ODD_JOINED_LINES] = "opens a quoted cell that takes in lines which look like rows; if the "
                         "quote is part of the text, quote the cell and double it",
};

static Err *report_first(const TextReader *reader, Oddity kind) {
    FOR_EACH (part, reader->parts) {
        if (!part->odd_lines[kind]) continue;
        int64_t first_line;
        TRY(parts_first_line(&part->file->parts, part->index, &first_line));
        diag_note(reader->files->env->notices, "%s: %s: %s %" PRId64 " %s",
                  reader->files->spec->label, part->file->key, text_input_unit(&part->file->input),
                  text_input_line(&part->file->input, first_line + part->odd_lines[kind] - 1),
                  remarks[kind]);
        break;
    }
    return NULL;
}

Err *oddities_report(const TextReader *reader) {
    for (Oddity kind = 0; kind < ODDITY_COUNT; kind++) TRY(report_first(reader, kind));
    return NULL;
}
