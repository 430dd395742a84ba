/* connectors/postgres/postgres.c: the connector's options, and its driver. */
#include "connectors/postgres/postgres.h"

#include "connectors/postgres/cdc.h"

static const Option connection_options[] = {
    {FIELD(PgConfig, host), .required = true,
     .doc = "The server's name or address, or the folder of its Unix socket."},
    {FIELD(PgConfig, port), .fallback = "5432", .min = 1, .max = 65535,
     .doc = "The server's port."},
    {FIELD(PgConfig, database), .required = true, .doc = "The database to use."},
    {FIELD(PgConfig, user), .doc = "The role to log in as."},
    {FIELD(PgConfig, password), .secret = true, .doc = "Its password."},
    {FIELD(PgConfig, ssl_mode), .fallback = "prefer",
     CHOICES("disable", "allow", "prefer", "require", "verify-ca", "verify-full", "Disable",
             "Allow", "Prefer", "Require", "VerifyCA", "VerifyFull"),
     .doc = "Whether to use TLS, and how far to check the server's certificate."},
    {FIELD(PgConfig, ssl_root_certificate),
     .doc = "A PEM file with the authorities that may sign the server's certificate."},
    {FIELD(PgConfig, ssl_certificate), .doc = "A PEM file with the client's certificate."},
    {FIELD(PgConfig, ssl_key), .doc = "A PEM file with its key, which only the owner may read."},
    {FIELD(PgConfig, ssl_key_password), .secret = true, .doc = "The password of that key."},
    {FIELD(PgConfig, connect_timeout_seconds), .fallback = "15", .min = 1, .max = 3600,
     .doc = "How long connecting and logging in may take."},
    {FIELD(PgConfig, command_timeout_seconds), .fallback = "30", .max = 86400,
     .doc =
         "How long a transfer of rows may stall, or a statement wait for a lock. 0 is no limit."},
    {0},
};

static const Option read_options[] = {
    DB_QUERY_OPTION,
    DB_PARTITION_OPTIONS,
    {FIELD(PgReadOptions, publication),
     .doc = "Of a change feed: the publication that covers the table. The default is "
            "`pz_<connection>`."},
    {FIELD(PgReadOptions, poll_idle_timeout), .fallback = "5s", .min = 1,
     .doc = "Of a change feed: how long to wait for a slot that is in use, or a server that does "
            "not move on."},
    {0},
};

static Err *connect_for(const LinkEnv *env, const void *config, DbPurpose purpose, Db **out) {
    (void)purpose;
    Pg *pg;
    TRY(pg_connect(env, config, NULL, &pg));
    *out = &pg->db;
    return NULL;
}

static Err *run(Db *db, const Sql *statement) {
    return pg_execute(pg_of(db), statement, PG_UNTIMED, NULL);
}

static Err *execute(Db *db, const Sql *statement, int64_t *changed_rows) {
    AUTO(PgResult) result = NULL;
    TRY(pg_execute(pg_of(db), statement, PG_UNTIMED, &result));
    ExecStatusType status = pq.PQresultStatus(result);
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT)
        return err_hint(err_new(E_SERVER, NO_LOC, "the statement copies from or to the client"),
                        "use the methods `read` and `insert`");
    if (!str_starts_with(str_of(pq.PQcmdStatus(result)), STR("SELECT")))
        str_to_int(str_of(pq.PQcmdTuples(result)), changed_rows);
    return NULL;
}

static Err *query(Arena *a, Db *db, const Sql *select, Rows *out) {
    return pg_query(a, pg_of(db), select, PG_UNTIMED, out);
}

const DbDriver pg_driver = {
    .dialect = SQL_POSTGRES,
    .default_schema = "public",
    .has_transactional_ddl = true,
    .wraps_queries = true,
    .begin = "BEGIN",
    .commit = "COMMIT",
    .now = "now()",
    .connect = connect_for,
    .disconnect = pg_disconnect,
    .run = run,
    .execute = execute,
    .query = query,
    .list_tables = pg_list_tables,
    .describe_table = pg_describe_table,
    .describe_query = pg_describe_query,
    .begin_read = pg_begin_read,
    .refine_columns = pg_refine_columns,
    .read_rows = pg_read_rows,
    .new_column = pg_new_column,
    .fit_column = pg_fit_column,
    .create_stage = pg_create_stage,
    .widen_column = pg_widen_column,
    .load = pg_load,
    .clear = pg_clear,
    .insert = pg_insert,
    .merge = pg_merge,
};

DB_DEFINE_FUNCTIONS(pg_driver)

static void check_read_or_feed(Diag *diag, const void *connection, const ReadSpec *spec) {
    check_read(diag, connection, spec);
    pg_feed_check(diag, spec);
}

const Connector postgres_connector = {
    .name = "postgres",
    .summary = "Tables and queries of PostgreSQL",
    .caps = DB_CAPS | CAP_SCHEMAS | CAP_CHANGE_CAPTURE,
    .connection_options = {connection_options, sizeof(PgConfig)},
    .read_options = {read_options, sizeof(PgReadOptions)},
    .check_read = check_read_or_feed,
    .feed = &pg_change_feed,
    .statements = DB_STATEMENTS(SQL_POSTGRES),
    DB_DEFINED_FUNCTIONS,
};
