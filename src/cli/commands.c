#include "cli/commands.h"

#include "cli/completion.h"
#include "cli/verbs.h"
#include "config/cursor.h"
#include "config/entity.h"
#include "engine/starters.h"
#include "mcp/setup/setup.h"

static const char *const log_formats[] = {"text", "json", NULL};
static const char *const otel_protocols[] = {"grpc", "http/protobuf", NULL};

const Flag flags[FLAG_COUNT] = {
    [FLAG_TEMPLATE] = {"--template", .letter = 't', .value = "NAME", .fallback = "minimal",
                       .offer.words = starter_folders, .doc = "The template to start from"},
    [FLAG_LIST_TEMPLATES] = {"--list-templates", .doc = "List the templates"},
    [FLAG_SELECT] = {"--select", .value = "EXPR",
                     .doc = "Choose nodes, as in `orders+` or `tag:daily`"},
    [FLAG_ALL] = {"--all", .doc = "Choose every node"},
    [FLAG_ALL_CLIENTS] = {"--all", .doc = "Set up every client"},
    [FLAG_ALLOW_RUN] = {"--allow-run", .doc = "Offer the tools that run the project and its tasks"},
    [FLAG_ALLOW_PATH] =
        {"--allow-path", .value = "PATH", .repeats = true, .offer.folders = true,
         .doc = "A folder or file outside the project that tools may reach; may be repeated"},
    [FLAG_SKILL_LOCATIONS] = {"--skill-locations", .value = "A,B", .offer.words = mcp_skill_choices,
                              .doc =
                                  "Of `standard`, `claudecode`, `github` and `opencode`; or `all`, "
                                  "or `none`. By default the first, and each client's own"},
    [FLAG_CONNECT] = {"--connect", .doc = "Also log in, open every source and check its contract"},
    [FLAG_GRAPH] = {"--graph", .doc = "Print a Mermaid flowchart"},
    [FLAG_STRATEGY] = {"--strategy", .value = "NAME", .offer.words = strategy_names,
                       .doc = "`append`, `replace` or `merge`; by default a table is appended to"},
    [FLAG_KEYS] = {"--keys", .value = "A,B",
                   .doc = "Merge by these columns, in place of the source's primary key"},
    [FLAG_COPY_CURSOR] = {"--cursor", .value = "COLUMN",
                          .doc = "Copy only the rows beyond the last copy's highest value"},
    [FLAG_EXPRESSION_FILE] = {"--file", .letter = 'f', .value = "FILE",
                              .doc = "Read the expression from a file"},
    [FLAG_NO_INPUT] = {"--no-input", .letter = 'n', .doc = "Evaluate once, with no input"},
    [FLAG_BIND] = {"--bind", .value = "JSON",
                   .doc = "An object of variables, named without their `$`"},
    [FLAG_TIMEOUT_MS] = {"--timeout-ms", .value = "N", .fallback = "10000", .min = 1,
                         .code = E_JSONATA_USAGE, .doc = "The time that one evaluation may take"},
    [FLAG_MAX_DEPTH] = {"--max-depth", .value = "N", .fallback = "10000", .min = 1,
                        .code = E_JSONATA_USAGE, .doc = "How deep it may nest"},
    [FLAG_MAX_MEMORY] = {"--max-memory-mib", .value = "N", .fallback = "1024", .min = 1,
                         .max = 1 << 24, .code = E_JSONATA_USAGE,
                         .doc = "The memory that it may take"},
    [FLAG_ARGUMENTS] = {"--arguments", .value = "JSON",
                        .doc = "The task's arguments, as an object"},
    [FLAG_JOB_CONFIG] = {"--job-config", .value = "JSON", .doc = "An object for `job_config`"},
    [FLAG_INPUT] = {"--input", .value = "FILE",
                    .doc = "The first step's items, one JSON document each; `-` is stdin"},
    [FLAG_CONNECTORS] = {"--connectors", .value = "FILE",
                         .doc = "The connections, in place of connectors.yaml or connections.yml"},
    [FLAG_CONNECTOR] = {"--connector", .value = "SLOT=NAME", .repeats = true,
                        .doc = "Bind a slot to a connection of another name; may be repeated"},
    [FLAG_REJECTS] = {"--rejects", .value = "FILE",
                      .doc = "Append each dropped item to this file, with its error"},
    [FLAG_FAIL_FAST] = {"--fail-fast", .doc = "Cancel the other nodes when one fails"},
    [FLAG_FULL_REFRESH] = {"--full-refresh",
                           .doc = "Ignore the stored watermarks or cursors, then store new ones"},
    [FLAG_UNTIL_CAUGHT_UP] = {"--until-caught-up",
                              .doc = "Run again until every window has reached its stop"},
    [FLAG_MAX_RUNS] = {"--max-runs", .value = "N", .fallback = "100", .min = 1,
                       .doc = "The most runs that `--until-caught-up` makes"},
    [FLAG_LOG_FORMAT] = {"--log-format", .value = "FORMAT", .fallback = "text",
                         .offer.words = log_formats,
                         .doc = "`text`, or `json` for an event a line"},
    [FLAG_LOG_SQL] = {"--log-sql", .doc = "Add each pipeline's SQL to the JSON events"},
    [FLAG_RUN] = {"--run", .value = "ID", .doc = "Read what this run stored"},
    [FLAG_RUN_DIR] = {"--run-dir", .value = "DIR", .offer.folders = true,
                      .doc = "Read a run's folder, with no project"},
    [FLAG_OUTPUT] = {"--output", .letter = 'o', .value = "FILE",
                     .doc = "The file to write, or `-` for stdout; by default "
                            ".pz/target/report.html"},
    [FLAG_FRESH] = {"--fresh", .doc = "Compute the node now, from a slice of each source"},
    [FLAG_SLICE] = {"--slice", .value = "N", .fallback = "1000", .min = 1, .max = 100000,
                    .code = E_PREVIEW_USAGE, .doc = "The rows in that slice"},
    [FLAG_SQL] = {"--sql", .value = "SELECT", .doc = "The query"},
    [FLAG_ROW_LIMIT] = {"--limit", .value = "N", .fallback = "50", .min = 1, .max = 500,
                        .code = E_PREVIEW_USAGE, .doc = "The rows to show"},
    [FLAG_QUERY_LIMIT] = {"--limit", .value = "N", .fallback = "50", .min = 1, .max = 500,
                          .code = E_STAGING_USAGE, .doc = "The rows to show"},
    [FLAG_RUN_LIMIT] = {"--limit", .value = "N", .min = 1, .code = E_RUNS_LIMIT,
                        .doc = "Show only the newest N runs"},
    [FLAG_VERSION_LIMIT] = {"--limit", .value = "N", .min = 1, .code = E_DELTA_USAGE,
                            .doc = "Show only the newest N versions"},
    [FLAG_JSON] = {"--json", .doc = "Print JSON"},
    [FLAG_KEEP_LAST] = {"--keep-last", .value = "N", .fallback = "1", .code = E_CLEAN_VALUE,
                        .doc = "Spare the newest N runs; may be 0"},
    [FLAG_OLDER_THAN] = {"--older-than", .value = "DURATION",
                         .doc = "Spare the newest run, and those younger than this, as in `7d`"},
    [FLAG_PURGE] = {"--purge", .doc = "Remove each run's whole folder, with its results"},
    [FLAG_VALUE] = {"--value", .value = "VALUE", .doc = "The new watermark"},
    [FLAG_CURSOR] = {"--cursor", .value = "COLUMN",
                     .doc = "The cursor of a watermark that does not exist yet"},
    [FLAG_TYPE] = {"--type", .value = "TYPE", .offer.words = cursor_type_names,
                   .doc = "Its type: `int`, `bigint`, `decimal`, `date` or `timestamp`"},
    [FLAG_TO_RUN] = {"--to-run", .value = "ID", .doc = "The run whose watermark to go back to"},
    [FLAG_TO_VERSION] = {"--to-version", .value = "N", .code = E_DELTA_USAGE,
                         .doc = "The version to go back to"},
    [FLAG_TO_TIMESTAMP] = {"--to-timestamp", .value = "TIME",
                           .doc = "Or the time, as in `2025-03-09T07:00:00Z`"},
    [FLAG_RETAIN] = {"--retain", .value = "DURATION",
                     .doc = "Keep what the versions of this long ago need; by default the table's "
                            "setting, or `7d`"},
    [FLAG_FORCE] = {"--force", .doc = "Allow a `--retain` below the table's setting"},
    [FLAG_LISTEN] = {"--listen", .value = "HOST:PORT", .fallback = "127.0.0.1:8484",
                     .doc = "The address; port 0 takes any that is free"},
    [FLAG_DB] = {"--db", .value = "FILE",
                 .doc = "The server's database; by default .pz/server.db in the project"},
    [FLAG_MAX_RUNNING] = {"--max-running", .value = "N", .fallback = "2", .min = 1, .max = 64,
                          .code = E_SERVE_USAGE, .doc = "How many tasks and flows run at one time"},
    [FLAG_MAX_QUEUED] = {"--max-queued", .value = "N", .fallback = "100", .min = 1, .max = 100000,
                         .code = E_SERVE_USAGE, .doc = "How many runs may wait"},
    [FLAG_KEEP_RUNS] = {"--keep-runs", .value = "N", .fallback = "100000", .min = 1,
                        .code = E_SERVE_USAGE, .doc = "The most runs to keep"},
    [FLAG_KEEP_FOR] = {"--keep-for", .value = "DURATION", .fallback = "90d",
                       .doc = "How long a run is kept"},
    [FLAG_NEW_TOKEN] = {"--new-token", .doc = "Replace the token, and print the new one"},
    [FLAG_REASON] = {"--reason", .value = "TEXT", .doc = "A note for the audit log"},
    [FLAG_DRY_RUN] = {"--dry-run", .doc = "Say what would change, and change nothing"},
    [FLAG_YES] = {"--yes", .doc = "Do not ask first; needed without a terminal"},
    [FLAG_VARS] = {"--vars", .value = "JSON", .doc = "An object to lay over the project's `vars`"},
    [FLAG_ENV] = {"--env", .value = "NAME", .doc = "Lay connections.NAME.yml over connections.yml"},
    [FLAG_STATE_URL] = {"--state-url", .value = "URL",
                        .doc = "Keep state in this HTTP service, whatever project.yml says"},
    [FLAG_OTEL_ENDPOINT] = {"--otel-endpoint", .value = "URL",
                            .doc = "Send traces and metrics to this OTLP collector"},
    [FLAG_OTEL_PROTOCOL] = {"--otel-protocol", .value = "NAME", .offer.words = otel_protocols,
                            .doc = "`grpc`, the default, or `http/protobuf`"},
    [FLAG_OTEL_TRACES_ENDPOINT] = {"--otel-traces-endpoint", .value = "URL",
                                   .doc = "The full address for traces"},
    [FLAG_OTEL_METRICS_ENDPOINT] = {"--otel-metrics-endpoint", .value = "URL",
                                    .doc = "The full address for metrics"},
    [FLAG_OTEL_HEADERS_FILE] = {"--otel-headers-file", .value = "FILE",
                                .doc = "Headers for the collector, as `Name=value` lines"},
    [FLAG_PROJECT] = {"--project", .value = "DIR", .fallback = ".", .offer.folders = true,
                      .doc = "The project's folder"},
    [FLAG_HELP] = {"--help", .letter = 'h', .doc = "Show help"},

    [FLAG_NO_LOCK_CHECK] =
        {"--no-lock-check",
         .doc = "Use the installed connectors without holding them against pz.lock.json"},
    [FLAG_FEEDS] = {"--feeds", .value = "FEED", .repeats = true, .offer.folders = true,
                    .doc = "A folder or a NuGet v3 URL; by default `PZ_FEEDS`, else nuget.org"},
    [FLAG_UPDATE] = {"--update", .doc = "Choose the versions anew, and rewrite pz.lock.json"},
    [FLAG_PROBE_CONFIG] = {"--config", .value = "FILE",
                           .doc = "The connection, and an entity to read and one to write"},
};

_Static_assert(FLAG_COUNT <= 8 * sizeof(FlagSet), "each flag has a bit");

#define F(name) ((FlagSet)1 << FLAG_##name)
#define PROJECT_FLAGS (F(PROJECT) | F(VARS) | F(ENV))
#define OTEL_FLAGS                                                                                 \
    (F(OTEL_ENDPOINT) | F(OTEL_PROTOCOL) | F(OTEL_TRACES_ENDPOINT) | F(OTEL_METRICS_ENDPOINT) |    \
     F(OTEL_HEADERS_FILE))
#define RUN_FLAGS                                                                                  \
    (F(PROJECT) | F(ENV) | F(LOG_FORMAT) | F(STATE_URL) | F(NO_LOCK_CHECK) | OTEL_FLAGS)
#define DELTA_VERB(more)                                                                           \
    "KEY", .min_arguments = 1, .max_arguments = 1, .code = E_DELTA_USAGE,                          \
           .flags = PROJECT_FLAGS | F(JSON) | (more)
#define STATE_FLAGS (F(PROJECT) | F(ENV) | F(STATE_URL))
#define EDIT_FLAGS (STATE_FLAGS | F(REASON) | F(DRY_RUN) | F(YES))

const Verb verbs[] = {
    {"init", verb_init, "DIR", .max_arguments = 1, .offer.folders = true,
     .flags = F(TEMPLATE) | F(LIST_TEMPLATES), .summary = "Start a project from a template",
     .details = "DIR must be new or empty, and may be `.`. The project is named after it.",
     .example = "pz init shop --template sample"},
    {"validate", verb_validate, .flags = PROJECT_FLAGS | F(CONNECT) | F(NO_LOCK_CHECK),
     .summary = "Check the project without running it",
     .details =
         "Checks the YAML, the templates, the connectors' options, the SQL and tasks/. It reads no "
         "data unless `--connect` is given.",
     .example = "pz validate --env prod --connect"},
    {"compile", verb_compile, .flags = PROJECT_FLAGS | F(SELECT),
     .summary = "Write the manifest and the rendered SQL",
     .details = "Writes manifest.json and a file for each pipeline under .pz/target.",
     .example = "pz compile --vars '{\"year\": 2030}'"},
    {"ls", verb_ls, .flags = PROJECT_FLAGS | F(SELECT), .summary = "List the nodes",
     .details = "Lists the nodes with their kinds and tags, parents first. It writes nothing.",
     .example = "pz ls --select 'source:raw.orders+'"},
    {"plan", verb_plan, "[NODE...]", .max_arguments = SIZE_MAX,
     .flags = PROJECT_FLAGS | F(SELECT) | F(ALL) | F(GRAPH) | F(NO_LOCK_CHECK),
     .summary = "Show how each node would run, and why",
     .details = "A node is either fused into the statement of its one consumer, or staged on disk. "
                "Also writes .pz/target/plan.json, which always covers the whole project.",
     .example = "pz plan --graph"},
    {"run", verb_run, "[NODE...]", .max_arguments = SIZE_MAX,
     .flags = RUN_FLAGS | F(VARS) | F(SELECT) | F(ALL) | F(FAIL_FAST) | F(LOG_SQL) |
              F(FULL_REFRESH) | F(UNTIL_CAUGHT_UP) | F(MAX_RUNS),
     .summary = "Run the project",
     .details = "Runs each NODE with everything above and below it. A project with several "
                "separate flows needs a NODE, `--select` or `--all`.",
     .example = "pz run --select tag:daily --log-format json"},
    {"test", verb_test, .flags = RUN_FLAGS | F(VARS) | F(SELECT), .summary = "Run the checks",
     .details = "Runs the checks and the nodes above them. It writes to no sink.",
     .example = "pz test --select orders+"},
    {"retry", verb_retry, .flags = RUN_FLAGS | F(FAIL_FAST) | F(FULL_REFRESH) | F(LOG_SQL),
     .summary = "Run again what the latest run left undone",
     .details = "Runs the nodes that failed or were skipped, and those above them. It reuses the "
                "rows that were staged, and does not repeat a write that committed.",
     .example = "pz retry"},
    /* It counts its own arguments, since one too many may be a URL that must not be quoted. */
    {"copy", verb_copy, "SRC DST", .max_arguments = SIZE_MAX,
     .flags = F(STRATEGY) | F(KEYS) | F(COPY_CURSOR) | F(FULL_REFRESH) | F(FAIL_FAST) | F(PROJECT) |
              F(ENV) | F(LOG_FORMAT) | OTEL_FLAGS,
     .code = E_COPY_USAGE, .summary = "Copy a file, a table or a schema, with no project",
     .details = "Each side is a file, a folder, a URL such as "
                "`postgres://user:${PASSWORD}@host/db?table=orders`, or `connection.entity` from "
                "connections.yml. In a table's name, `*` selects many.",
     .example = "pz copy 'sqlite:shop.db?table=*' duckdb:shop.duckdb --strategy merge"},
    {"task", .is_group = true, .summary = "Run or check YAML tasks"},
    {"task run", verb_task_run, "FILE", .min_arguments = 1, .max_arguments = 1,
     .flags = F(ARGUMENTS) | F(JOB_CONFIG) | F(INPUT) | F(CONNECTORS) | F(CONNECTOR) | F(REJECTS) |
              F(FULL_REFRESH) | F(LOG_FORMAT) | STATE_FLAGS | OTEL_FLAGS,
     .code = E_TASK_USAGE, .summary = "Run a task",
     .details = "FILE may be the bare name of one in tasks/. Items go to stdout, and all else to "
                "stderr. The folder needs no project.yml.",
     .example = "pz task run sync_users --arguments '{\"country\": \"DE\"}'"},
    {"task validate", verb_task_validate, "[FILE...]", .max_arguments = SIZE_MAX,
     .flags = F(JSON) | F(PROJECT), .code = E_TASK_USAGE,
     .summary = "Check tasks without running them",
     .details =
         "By default it checks all in tasks/. It needs no connections, and exits with 2 if a "
         "file has an error.",
     .example = "pz task validate tasks/sync_users.yaml --json"},
    {"task schema", verb_task_schema, .flags = F(PROJECT),
     .summary = "Print the JSON Schema of task files",
     .details = "An editor can complete and check a task with it.",
     .example = "pz task schema > task.schema.json"},
    {"jsonata", verb_jsonata, "[EXPR] [INPUT]", .max_arguments = 2, .takes_code = true,
     .code = E_JSONATA_USAGE,
     .flags =
         F(EXPRESSION_FILE) | F(NO_INPUT) | F(BIND) | F(TIMEOUT_MS) | F(MAX_DEPTH) | F(MAX_MEMORY),
     .summary = "Evaluate a JSONata expression",
     .details = "Evaluates it for each JSON document in INPUT or stdin, and prints a line for each "
                "result that is defined. The first error ends it, with status 1.",
     .example = "pz jsonata '$sum(items.(price * quantity))' orders.ndjson"},
    {"runs", verb_runs, .flags = F(PROJECT) | F(RUN_LIMIT) | F(JSON), .summary = "List past runs",
     .details = "Lists the runs under .pz/runs, newest first. It does not load the project.",
     .example = "pz runs --limit 1 --json"},
    {"report", verb_report, .flags = PROJECT_FLAGS | F(RUN) | F(OUTPUT), .code = E_REPORT,
     .summary = "Write the graph and a run's timeline as one HTML file",
     .details = "Takes the latest run, of the project or of a task, unless `--run` names one. The "
                "file needs no server and no network.",
     .example = "pz report --output report.html"},
    {"preview", verb_preview, "NODE", .min_arguments = 1, .max_arguments = 1,
     .flags = PROJECT_FLAGS | F(RUN) | F(RUN_DIR) | F(FRESH) | F(SLICE) | F(ROW_LIMIT) | F(JSON),
     .summary = "Show some rows of a source or pipeline",
     .details = "Give one of `--run`, `--run-dir` and `--fresh`. Only `--fresh` takes `--slice`, "
                "`--vars` and `--env`. It writes to no sink and records no run.",
     .example = "pz preview orders --fresh --limit 10"},
    {"staging", .is_group = true, .summary = "Look into a run's staged rows"},
    {"staging query", verb_staging_query,
     .flags = F(PROJECT) | F(RUN) | F(RUN_DIR) | F(SQL) | F(QUERY_LIMIT) | F(JSON),
     .code = E_STAGING_USAGE, .summary = "Query the tables that a run staged",
     .details = "Runs one SELECT on a finished run, named by `--run` or `--run-dir`. The query can "
                "reach no file or network. Unlike `pz preview`, it redacts nothing.",
     .example = "pz staging query --run ID --sql 'select count(*) from staging.orders'"},
    {"state", .is_group = true, .summary = "See or edit how far each entity has been read"},
    {"state show", verb_state_show, "[KEY]", .max_arguments = 1, .flags = STATE_FLAGS,
     .code = E_STATE_USAGE, .summary = "Show the stored watermarks",
     .details = "KEY is `connection.entity`; with one, it also shows the watermark's history and "
                "its latest edits. Like the edits, it needs only the `state` block of project.yml.",
     .example = "pz state show shop.orders"},
    {"state set", verb_state_set, "KEY", .min_arguments = 1, .max_arguments = 1,
     .flags = EDIT_FLAGS | F(VALUE) | F(CURSOR) | F(TYPE), .code = E_STATE_USAGE,
     .summary = "Set a watermark",
     .details =
         "Moves it either way. `--cursor` and `--type` create one, and must match one that exists.",
     .example = "pz state set shop.orders --value 2030-01-01 --reason backfill"},
    {"state rollback", verb_state_rollback, "KEY", .min_arguments = 1, .max_arguments = 1,
     .flags = EDIT_FLAGS | F(TO_RUN), .code = E_STATE_USAGE,
     .summary = "Move a watermark back to where a run left it",
     .details = "`pz state show KEY` lists the runs. The next run reads the later rows again.",
     .example = "pz state rollback shop.orders --to-run ID --dry-run"},
    {"state clear", verb_state_clear, "KEY", .min_arguments = 1, .max_arguments = 1,
     .flags = EDIT_FLAGS, .code = E_STATE_USAGE, .summary = "Remove a watermark",
     .details = "The next run reads the entity from its start. Its remembered column types, and "
                "any unfinished read, go too.",
     .example = "pz state clear shop.orders --yes"},
    {"schema", .is_group = true, .summary = "Manage the baselines that drift is measured from"},
    {"schema accept", verb_schema_accept, "[KEY...]", .max_arguments = SIZE_MAX,
     .flags = STATE_FLAGS, .summary = "Accept the schemas that the latest run saw",
     .details = "Makes them the baselines for `on_source_drift`: for each KEY, or for every entity "
                "that differs. It opens no source.",
     .example = "pz schema accept shop.orders"},
    {"cdc", .is_group = true, .summary = "See or end the change feeds"},
    {"cdc status", verb_cdc_status, .flags = PROJECT_FLAGS | F(LOG_FORMAT) | F(STATE_URL),
     .summary = "Check each change feed with its server",
     .details = "Shows how much log the server keeps for each, and what would stop a run. It "
                "changes nothing, and exits with 1 if any feed is unhealthy.",
     .example = "pz cdc status --log-format json"},
    {"cdc drop", verb_cdc_drop, "KEY", .min_arguments = 1, .max_arguments = 1,
     .flags = PROJECT_FLAGS | F(LOG_FORMAT) | F(STATE_URL), .code = E_CDC_USAGE,
     .summary = "Release a change feed's position",
     .details = "KEY is `connection.entity`. Drops its replication slot and clears its token, so "
                "the next run takes a snapshot.",
     .example = "pz cdc drop shop.orders"},
    {"delta", .is_group = true, .summary = "Look after Delta Lake tables"},
    {"delta history", verb_delta_history, DELTA_VERB(F(VERSION_LIMIT)),
     .summary = "List a table's versions",
     .details = "KEY is `connection.entity`. The times are those that `timestamp` goes by.",
     .example = "pz delta history lake.orders --limit 10"},
    {"delta optimize", verb_delta_optimize, DELTA_VERB(F(DRY_RUN)),
     .summary = "Join a table's small files",
     .details = "Also rewrites the files that have deletion vectors. The rows stay the same.",
     .example = "pz delta optimize lake.orders"},
    {"delta vacuum", verb_delta_vacuum, DELTA_VERB(F(RETAIN) | F(FORCE) | F(DRY_RUN)),
     .summary = "Delete the files that only old versions need",
     .details = "Those versions can then no longer be read or restored.",
     .example = "pz delta vacuum lake.orders --dry-run"},
    {"delta restore", verb_delta_restore, DELTA_VERB(F(TO_VERSION) | F(TO_TIMESTAMP) | F(DRY_RUN)),
     .summary = "Take a table back to an earlier version",
     .details = "It does so in a new version, so it can be undone. Watermarks stay as they are.",
     .example = "pz delta restore lake.orders --to-version 12"},
    {"restore", verb_restore, .flags = F(PROJECT) | F(FEEDS) | F(UPDATE),
     .summary = "Fetch the project's connector packages",
     .details = "Installs them under .pz/packages, and pins their versions and hashes in "
                "pz.lock.json. Once that exists, it is obeyed.",
     .example = "pz restore --feeds ./packages"},
    {"clean", verb_clean,
     .flags = F(PROJECT) | F(ENV) | F(KEEP_LAST) | F(OLDER_THAN) | F(PURGE) | F(DRY_RUN),
     .summary = "Remove the staged rows of old runs",
     .details = "Results stay unless `--purge` is given. It also removes what killed runs left in "
                "a Spark `work_dir`, which `--env` helps to find. It never touches state, or a run "
                "that is still going.",
     .example = "pz clean --older-than 30d --purge"},
    {"connectors", verb_connectors, .flags = PROJECT_FLAGS, .summary = "List the connectors",
     .details = "Those that are built in, and those of the project's packages, which it starts to "
                "ask what they can do. It needs no project.",
     .example = "pz connectors"},
    {"connector", .is_group = true, .summary = "Develop an external connector"},
    {"connector test", verb_connector_test, "PACKAGE", .min_arguments = 1, .max_arguments = 1,
     .flags = F(PROBE_CONFIG), .code = E_CONNECTOR_USAGE,
     .summary = "Check a connector against the protocol",
     .details = "PACKAGE is a package's folder, or a program. It overwrites the entity that the "
                "config names under `write`, and exits with 1 if a check fails.",
     .example = "pz connector test .pz/packages/Pz.Example.Feather/1.0.0 --config probe.yml"},
    {"mcp", verb_mcp, .is_group = true, .flags = F(ALLOW_RUN) | F(ALLOW_PATH) | F(PROJECT) | F(ENV),
     .summary = "Serve the project to a coding agent",
     .details =
         "An MCP server on stdin and stdout, which the agent's client starts. Its tools stay "
         "inside the project, and run nothing without `--allow-run`.",
     .example = "pz mcp --allow-run"},
    {"mcp init", verb_mcp_init, "[CLIENT...]", .max_arguments = SIZE_MAX,
     .offer.words = mcp_client_names,
     .flags = F(ALL_CLIENTS) | F(ALLOW_RUN) | F(SKILL_LOCATIONS) | F(PROJECT), .code = E_MCP_INIT,
     .summary = "Add the server to a client's settings",
     .details = "CLIENT is `vscode`, `claude-code`, `copilot-cli` or `opencode`. The rest of its "
                "file stays as it is. Also writes a skill that teaches the agent pz.",
     .example = "pz mcp init claude-code --allow-run"},
    {"serve", verb_serve,
     .flags = F(PROJECT) | F(ENV) | F(LISTEN) | F(DB) | F(MAX_RUNNING) | F(MAX_QUEUED) |
              F(KEEP_RUNS) | F(KEEP_FOR) | F(NEW_TOKEN),
     .code = E_SERVE_USAGE, .summary = "Run schedules, an API and a web page",
     .details =
         "The token is `PZ_SERVER_TOKEN`, or else one that is made and printed at the first start.",
     .example = "pz serve --env prod"},
    {"completion", verb_completion, "SHELL", .min_arguments = 1, .max_arguments = 1,
     .offer.words = completion_shells, .summary = "Print a shell's completion script",
     .details = "SHELL is `bash`, `zsh`, `fish` or `pwsh`.",
     .example = "source <(pz completion bash)"},
    {0},
};

bool verb_takes(const Verb *verb, FlagId flag) {
    return flag == FLAG_HELP || (verb->flags >> flag & 1);
}

Verbs verbs_available(Arena *a) {
    Verbs found = {0};
    for (const Verb *verb = verbs; verb->name; verb++)
        if (verb->run) PUSH(a, found, verb);
    return found;
}

const char *verb_last_word(const Verb *verb) {
    const char *space = strrchr(verb->name, ' ');
    return space ? space + 1 : verb->name;
}

Verbs verbs_under(Arena *a, const Verb *group) {
    Str prefix = str_of(group ? text_format(a, "%s ", group->name) : "");
    Verbs found = {0};
    for (const Verb *verb = verbs; verb->name; verb++)
        if (str_eq(str_between(verb->name, verb_last_word(verb)), prefix)) PUSH(a, found, verb);
    return found;
}

Flags verb_available_flags(Arena *a, const Verb *verb) {
    Flags found = {0};
    for (FlagId id = 0; id < FLAG_COUNT; id++)
        if (verb_takes(verb, id)) PUSH(a, found, &flags[id]);
    return found;
}
