/* connectors/files/text/reader.h: what the text formats share. Private to text/. */
#pragma once

#include "connectors/files/text/parts.h"
#include "convert/convert.h"

/* A column that a file's records lack: NULL, or the value in one of its folders' names. */
typedef struct {
    const Reading *column;
    Cell cell;
} Filler;

typedef struct {
    const char *key;
    TextInput input;
    Parts parts;
    HiveFolders folders;
    void *layout;     /* the format's own */
    Readings columns; /* by position in a record, NULL for those dropped; empty for JSON */
    VEC(Filler) fillers;
} TextFile;

/* Rows that are well formed and are read, but may not be what the file's author meant. */
typedef enum {
    ODD_REPEATED_HEADER,
    ODD_BYTE_ORDER_MARK,
    ODD_JOINED_LINES,
    ODD_TOTALS,
    ODDITY_COUNT
} Oddity;

/* What reading a part came to. Reading it again comes to the same. */
typedef struct {
    TextFile *file;
    size_t index; /* among the file's parts */
    int64_t record_count, blank_count, reject_count;
    int64_t rejects_offset, rejects_len; /* in the reader's spool of rejects */
    int64_t failed_line;                 /* from 1 within the part; 0 if the failure has none */
    int64_t odd_lines[ODDITY_COUNT];     /* likewise, the first of each kind */
} PartResult;

/* One pass over one part, by one thread. */
typedef struct {
    TextReader *reader;
    PartResult result;
    Str text;
    bool ends_file;
    Vector *rows; /* NULL in a survey */
    Arena arena;
    Arena scratch; /* reset after each record */
    Converter converter;
    Buf rejects;
    const char *counted_to; /* lines are counted on demand, up to here */
    int64_t counted_lines;
} Pass;

typedef struct {
    /* Finds the file's layout, adds its columns to the record, and sets up its parts. */
    Err *(*open_file)(TextReader *reader, TextFile *file);
    /* Surveys or converts each record. */
    Err *(*read_part)(Pass *pass);
    bool names_columns_ahead; /* so a declared column that no file has is a mistake */
} TextSyntax;

extern const TextSyntax csv_syntax, json_syntax;

struct TextReader {
    const FileSet *files;
    const TextOptions *options;
    TextFormat format;
    const TextSyntax *syntax;
    Arena *arena; /* only while opening */
    Spelling spelling;
    Reading *record;
    VEC(TextFile *) inputs;
    Spool decoded;
    bool sampled;
    size_t rows_per_part; /* an estimate */

    pthread_mutex_t lock; /* over the parts' results and the rejects, once scanning starts */
    VEC(PartResult) parts;
    Spool rejects;
};

/* The empty column behind a delimiter that ends every line. It is dropped. */
static inline bool column_is_void(const Reading *column) {
    return column->is_optional && column->holds_nothing;
}

/* Starts a row of the batch. */
static inline size_t pass_add_row(Pass *pass) {
    return vector_add_items(pass->rows, 1);
}

/* Completes a row with the file's fillers. */
MUST_USE bool pass_fill_row(Pass *pass, size_t row);

void pass_note_oddity(Pass *pass, Oddity kind, const char *at);

/* These fail the read, or set `record` aside and return NULL. `at` is where the fault lies. */
MUST_USE Err *pass_refuse(Pass *pass, Str record, const char *at, Err *reason);
MUST_USE Err *pass_refuse_row(Pass *pass, Str record,
                              const char *at); /* for the converter's misfit */

/* Fails the read whatever `on_bad_rows` says. */
MUST_USE Err *pass_fail(Pass *pass, const char *at, Err *reason);

/* Runs a pass over `reader->parts.items[part]`, and stores its result there. */
MUST_USE Err *pass_run(TextReader *reader, size_t part, Vector *rows, int64_t *bytes);

/* Puts the entity, the file and the line before a part's error. */
MUST_USE Err *pass_locate(TextReader *reader, size_t part, Err *err);

/* Keeps the rejected records in the run's folder, in file order, and warns of them. */
MUST_USE Err *rejects_publish(TextReader *reader);

/* Points out the first row of each oddity. */
MUST_USE Err *oddities_report(const TextReader *reader);

/* Points out the declared columns that no surveyed JSON record has a key for. */
void columns_report_absent(const TextReader *reader);

/* Adds the folders' columns to the record, and checks that the contract's are all there. */
MUST_USE Err *columns_complete(TextReader *reader);

ERR_RESULT Err *columns_too_many(void);

/* The fields inside a column count as columns. */
MUST_USE Err *columns_check_count(Columns columns);

/* Decides which columns are read, and returns them. */
Columns columns_choose(TextReader *reader);
