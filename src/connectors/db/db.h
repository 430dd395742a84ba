/* connectors/db/db.h: a Connector's functions, for any database with a DbDriver. */
#pragma once

#include "connectors/db/driver.h"
#include "sql/types/shape.h"

enum {
    DB_CAPS = CAP_APPEND | CAP_REPLACE | CAP_MERGE | CAP_COLUMN_PRUNING | CAP_PREDICATE_PUSHDOWN |
              CAP_STREAMING_READ | CAP_DISCARDS_FAILED_WRITE | CAP_BOUNDED_WINDOW |
              CAP_EXACTLY_ONCE | CAP_EVOLVE | CAP_APPLY_DELETES,
};

/* A connector's struct of read options starts with this. */
typedef struct {
    const char *query, *partition_column;
    int64_t partitions;
} DbReadOptions;

#define DB_QUERY_OPTION                                                                            \
    {                                                                                              \
        FIELD(DbReadOptions, query),                                                               \
            .doc = "A SELECT in the server's own SQL, to read in place of the table."              \
    }
#define DB_PARTITION_OPTIONS                                                                       \
    {FIELD(DbReadOptions, partition_column),                                                       \
     .doc = "A number, date or timestamp column to split the read by."},                           \
    {                                                                                              \
        FIELD(DbReadOptions, partitions),                                                          \
            .fallback = "1", .min = 1, .max = 16,                                                  \
            .doc = "How many connections read at once. Rows then come in no order."                \
    }

/* Rules that need no server. */
void db_check_read(Diag *diag, const DbDriver *driver, const ReadSpec *spec);
void db_check_write(Diag *diag, const DbDriver *driver, const WriteSpec *spec);

/* Connects on first use. */
Link *db_open(const LinkEnv *env, const DbDriver *driver, const void *config);

void db_close(Link *opened);
MUST_USE Err *db_probe(Link *link);
MUST_USE Err *db_list(Link *link, const char *schema, TextList *out);
MUST_USE Err *db_primary_key(Link *link, const char *entity, TextList *out);
MUST_USE Err *db_read(Link *link, const ReadSpec *spec, Relation *out);
MUST_USE Err *db_write(Link *link, const WriteSpec *spec, const Sql *query, int64_t *rows);
MUST_USE Err *db_commit(Link *opened);
MUST_USE Err *db_has_commit(Link *link, const WriteSpec *spec, bool *found);
MUST_USE Err *db_describe(Link *link, const WriteSpec *spec, TargetColumns *out);

MUST_USE Err *db_begin(Link *opened);
MUST_USE Err *db_end(Link *opened);
MUST_USE Err *db_execute(Link *link, const Sql *statement, int64_t *rows);
MUST_USE Err *db_entity_name(Link *opened, const char *entity, SqlArg *out);
MUST_USE Err *db_check_rows(Link *link, const WriteSpec *spec, const Sql *query);
void db_reset(Link *opened);

/* A Connector's `statements`, given their first members. */
#define DB_STATEMENTS(...)                                                                         \
    &(const Statements) {                                                                          \
        __VA_ARGS__, .begin = db_begin, .end = db_end, .execute = db_execute,                      \
                     .name = db_entity_name, .check_rows = db_check_rows                           \
    }

/* The rest of a Connector, after its name, options, checks, `open`, `read` and `write`. */
#define DB_CONNECTOR_FUNCTIONS                                                                     \
    .close = db_close, .reset = db_reset, .probe = db_probe, .list = db_list, .commit = db_commit, \
    .has_commit = db_has_commit, .primary_key = db_primary_key, .describe = db_describe

/* Defines check_read, check_write and open_link, for a connector that adds nothing to its driver.
 */
#define DB_DEFINE_FUNCTIONS(driver)                                                                \
    static void check_read(Diag *diag, const void *connection, const ReadSpec *spec) {             \
        (void)connection;                                                                          \
        db_check_read(diag, &(driver), spec);                                                      \
    }                                                                                              \
    static void check_write(Diag *diag, const void *connection, const WriteSpec *spec) {           \
        (void)connection;                                                                          \
        db_check_write(diag, &(driver), spec);                                                     \
    }                                                                                              \
    static Err *open_link(const LinkEnv *env, const void *connection, Link **out) {                \
        *out = db_open(env, &(driver), connection);                                                \
        return NULL;                                                                               \
    }

/* All the functions of such a Connector but `check_read`. */
#define DB_DEFINED_FUNCTIONS                                                                       \
    .check_write = check_write, .open = open_link, .read = db_read, .write = db_write,             \
    DB_CONNECTOR_FUNCTIONS

/* For a connector that adds ways to read, such as procedures or a change feed. */

const LinkEnv *db_link_env(const Link *link);

/* The link's connection, which it closes. */
MUST_USE Err *db_connection(Link *link, DbPurpose purpose, Db **out);

/* Reads `schema.table` or `table`. A part in double quotes may hold dots, spaces and `""`. */
MUST_USE Err *db_name_parse(Arena *a, const char *default_schema, const char *entity, DbName *out);

/* Puts the entity and its place before an error of the connector's own. */
Err *db_label_error(Err *err, const char *label, Loc at);

/* E_NO_TABLE, with the nearest name as its hint. */
ERR_RESULT Err *db_no_table(Db *db, DbName name);

/* For a value that its column's type cannot hold. `bytes_type` is what the server casts to. */
ERR_RESULT Err *db_misfit(const DbColumn *column, const char *bytes_type);

/* A relation over any statement with these columns, held to the spec's contract. */
MUST_USE Err *db_read_statement(Link *link, const ReadSpec *spec, const Sql *statement,
                                DbColumns columns, Relation *out);

/* The same, for rows that no statement gives. `reader` has the link's connection to itself, and
 * runs as a driver's `read_rows` does. */
typedef Err *DbRowReader(void *context, Db *db, RowSink *sink);
MUST_USE Err *db_read_rows(Link *link, const ReadSpec *spec, DbRowReader *reader, void *context,
                           DbColumns columns, Relation *out);

/* As db_read, but inside a snapshot that the driver's `begin_read` can join. */
MUST_USE Err *db_read_snapshot(Link *link, const ReadSpec *spec, const char *snapshot,
                               Relation *out);

/* For a connector that has tables but no driver. */

/* `tables` are those that its schema has. */
ERR_RESULT Err *db_no_table_among(Arena *a, SqlDialect dialect, DbName name, TextList tables);

/* The `query` option, without its final semicolons. */
SqlArg db_query_text(Arena *a, const char *query);

/* `value` as a contract declares it. One that would change fails the statement. */
const Sql *db_contract_value(Arena *a, const Column *declared, const Sql *value, const Shape *from,
                             const char *native);
ERR_RESULT Err *db_contract_lacks(const Column *declared, TextList present);

/* The same for each declared column of `*query`, if the read has a contract. */
MUST_USE Err *db_hold_to_contract(const LinkEnv *env, const ReadSpec *spec, const Sql **query);

/* Where an exactly-once append to `target` is recorded, and under which `commit_id`. */
#define DB_COMMITS_TABLE "_pz_commits"
DbName db_commits_beside(DbName target);
SqlArg db_commit_key(Arena *a, const WriteSpec *spec, DbName target);
