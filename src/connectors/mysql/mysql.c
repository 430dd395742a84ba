/* connectors/mysql/mysql.c: the connector's options, and its driver. */
#include "connectors/mysql/mysql.h"

#include "connectors/mysql/my.h"

static const Option connection_options[] = {
    {FIELD(MyConfig, host), .required = true,
     .doc = "The server's name or address. `localhost` too means TCP."},
    {FIELD(MyConfig, port), .fallback = "3306", .min = 1, .max = 65535,
     .doc = "The server's port."},
    {FIELD(MyConfig, database), .required = true, .doc = "The database to use."},
    {FIELD(MyConfig, user), .doc = "The account to log in as."},
    {FIELD(MyConfig, password), .secret = true, .doc = "Its password."},
    {FIELD(MyConfig, ssl_mode), .fallback = "preferred",
     CHOICES("disabled", "preferred", "required", "verify_ca", "verify_identity", "DISABLED",
             "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"),
     .doc = "Whether to use TLS, and how far to check the server's certificate."},
    {FIELD(MyConfig, ssl_root_certificate),
     .doc = "A PEM file with the authorities that may sign the server's certificate."},
    {FIELD(MyConfig, ssl_certificate), .doc = "A PEM file with the client's certificate."},
    {FIELD(MyConfig, ssl_key), .doc = "A PEM file with its key."},
    {FIELD(MyConfig, ssl_key_password), .secret = true, .doc = "The password of that key."},
    {FIELD(MyConfig, connect_timeout_seconds), .fallback = "15", .min = 1, .max = 3600,
     .doc = "How long connecting and logging in may take."},
    {FIELD(MyConfig, command_timeout_seconds), .fallback = "30", .max = 86400,
     .doc =
         "How long a transfer of rows may stall, or a statement wait for a lock. 0 is no limit."},
    {0},
};

static const Option read_options[] = {DB_QUERY_OPTION, {0}};

const DbDriver my_driver = {
    .dialect = SQL_MYSQL,
    .wraps_queries = true,
    .merges_without_key = true,
    .begin = "START TRANSACTION",
    .commit = "COMMIT",
    .now = "UTC_TIMESTAMP(6)",
    .connect = my_connect,
    .disconnect = my_disconnect,
    .run = my_run,
    .execute = my_execute,
    .query = my_query,
    .list_tables = my_list_tables,
    .describe_table = my_describe_table,
    .describe_query = my_describe_query,
    .begin_read = my_begin_read,
    .refine_columns = my_refine_columns,
    .read_rows = my_read_rows,
    .new_column = my_new_column,
    .fit_column = my_fit_column,
    .create_stage = my_create_stage,
    .widen_column = my_widen_column,
    .load = my_load,
    .clear = my_clear,
    .insert = my_insert,
    .merge = my_merge,
    .apply_deletes = my_apply_deletes,
    .table_options = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4",
};

DB_DEFINE_FUNCTIONS(my_driver)

const Connector mysql_connector = {
    .name = "mysql",
    .summary = "Tables and queries of MySQL and MariaDB",
    .caps = DB_CAPS,
    .connection_options = {connection_options, sizeof(MyConfig)},
    .read_options = {read_options, sizeof(DbReadOptions)},
    .check_read = check_read,
    .statements = DB_STATEMENTS(SQL_MYSQL),
    DB_DEFINED_FUNCTIONS,
};
