/* cli/console.h: all that pz prints, but for the live display's own escape sequences.
 *
 * Names and messages hold text from data, so every line is made harmless first: a control
 * character is shown as an escape and never reaches the terminal. */
#pragma once

#include "base/diag.h"
#include "cli/commands.h"

#include <stdio.h>

/* `text` with control characters, marks that reorder text and invalid UTF-8 as escapes. */
const char *console_escape(Arena *a, Str text);

/* The terminal columns that escaped text takes. */
size_t console_width(const char *text);

/* Escaped text, cut to at most `width` columns. */
const char *console_clip(Arena *a, const char *text, size_t width);

/* Prints one line. */
void console_line(FILE *to, const char *format, ...) PRINTF(2, 3);

/* Prints each line of `text`, all but the first after `indent`. */
void console_lines(FILE *to, const char *indent, const char *text);

/* Prints compact JSON as one line. A reader of it gets the same values. */
void console_json(FILE *to, const char *json);

void console_finding(FILE *to, const Finding *finding);

/* The status that its errors call for. */
Status console_status(const Diag *diag);

/* Prints notes to `notes_to`, and the rest to stderr. Empties `diag`, and returns the status that
 * its errors call for. */
Status console_report(Diag *diag, FILE *notes_to);

/* Prints and frees `err`, and returns the status that it calls for. NULL is STATUS_OK. */
Status console_fail(Err *err);

/* "<message> (<file>:<line>)" */
const char *console_describe(Arena *a, const Err *err);

/* 85ms, 1.2s, 3m05s, 2h07m */
const char *console_duration(Arena *a, int64_t ms);

/* 1,234,567 */
const char *console_count(Arena *a, int64_t number);
