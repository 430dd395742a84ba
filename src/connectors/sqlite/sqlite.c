/* connectors/sqlite/sqlite.c: the connector's options, and its driver. */
#include "connectors/sqlite/sqlite.h"

#include "connectors/sqlite/lite.h"

static const Option connection_options[] = {
    {FIELD(LiteConfig, path), .required = true,
     .doc = "The file: absolute, or relative to the project. The first write creates it, but not "
            "its folder."},
    {FIELD(LiteConfig, busy_timeout_seconds), .fallback = "30", .min = 1, .max = 86400,
     .doc = "How long to wait for a lock that another program holds."},
    {0},
};

static const Option read_options[] = {DB_QUERY_OPTION, {0}};

/* A writer that lacks the exclusive lock cannot spill its cache, and would grow with the rows. */
const DbDriver lite_driver = {
    .dialect = SQL_SQLITE,
    .has_transactional_ddl = true,
    .wraps_queries = true,
    .stages_appends = true,
    .merges_without_key = true,
    .begin = "BEGIN EXCLUSIVE",
    .commit = "COMMIT",
    .now = "strftime('%Y-%m-%d %H:%M:%f+00:00', 'now')",
    .connect = lite_connect,
    .disconnect = lite_disconnect,
    .run = lite_run,
    .execute = lite_execute,
    .query = lite_query,
    .list_tables = lite_list_tables,
    .describe_table = lite_describe_table,
    .describe_query = lite_describe_query,
    .begin_read = lite_begin_read,
    .refine_columns = lite_refine_columns,
    .read_rows = lite_read_rows,
    .new_column = lite_new_column,
    .fit_column = lite_fit_column,
    .create_stage = lite_create_stage,
    .load = lite_load,
    .can_skip_stage = lite_can_skip_stage,
    .clear = lite_clear,
    .insert = lite_insert,
    .merge = lite_merge,
    .apply_deletes = lite_apply_deletes,
};

DB_DEFINE_FUNCTIONS(lite_driver)

const Connector sqlite_connector = {
    .name = "sqlite",
    .summary = "Tables and queries of a SQLite file",
    .caps = DB_CAPS,
    .connection_options = {connection_options, sizeof(LiteConfig)},
    .read_options = {read_options, sizeof(DbReadOptions)},
    .check_read = check_read,
    .statements = DB_STATEMENTS(SQL_SQLITE, .reads_block_writes = true),
    DB_DEFINED_FUNCTIONS,
};
