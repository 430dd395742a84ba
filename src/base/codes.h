/* base/codes.h: every error and warning code. A code prints as PZ and four digits.
 *
 * Codes are a promise to users' scripts: never renumber or reuse one. `make docs` turns this
 * table into docs/errors.md. */
#pragma once

/* From here up, a code is the Delta connector's, and prints as PZDL and its last four digits. */
enum { DELTA_CODES = 10000 };

/* X(name, number, meaning) */
#define ERROR_CODES(X)                                                                             \
    X(E_CONFIG, 101, "A project file is missing, does not parse, or has a wrong or unknown key.")  \
    X(E_VARS, 102, "`--vars` is not a JSON object, or `vars:` is not a map.")                      \
    X(E_ENV_UNSET, 103, "`${VAR}` or `env()` names a variable that is not set.")                   \
    X(E_TEMPLATE, 104, "A template does not parse or render.")                                     \
    X(E_NAME_TAKEN, 110, "Two pipelines, or two sources, share a name.")                           \
    X(E_SIDECAR_ORPHAN, 111, "A sidecar names a pipeline that does not exist.")                    \
    X(E_RETIRED_INPUT, 112, "A sink has the retired `input` option.")                              \
    X(E_CHECK, 113, "A check is malformed.")                                                       \
    X(E_ENGINE_SETTING, 120, "A value under `engine:` is wrong.")                                  \
    X(E_RETRY, 121, "A `retry` block is wrong.")                                                   \
    X(E_MAX_CONCURRENCY, 122, "`max_concurrency` is below 1, or is not on a connection.")          \
    X(E_RETENTION, 123, "`retention` is wrong.")                                                   \
    X(E_STATE_SETTING, 124, "`state:` is wrong.")                                                  \
    X(E_STATE_TARGET, 125, "The state backend's connection or URL is missing or wrong.")           \
    X(E_DRIFT_POLICY, 126, "`on_source_drift` is wrong.")                                          \
    X(E_NO_OBSERVED_SCHEMA, 127,                                                                   \
      "`pz schema accept` names an entity whose schema the latest run did not record.")            \
    X(E_INIT_NOT_EMPTY, 130, "`pz init` was given a folder that is not empty.")                    \
    X(E_INIT_TEMPLATE, 131, "`pz init` was given an unknown template.")                            \
    X(E_INIT_USAGE, 132, "`pz init` needs a folder or `--list-templates`, not both.")              \
    X(E_MATERIALIZATION, 134, "`materialization` is not `table`, `view` or `ephemeral`.")          \
    X(W_YAML_EXTENSION, 135, "Warning: a `.yaml` file stands where only `.yml` is read.")          \
    X(E_BAD_NAME, 136, "A pipeline or connection name is not a plain identifier.")                 \
    X(E_UNKNOWN_TARGET, 201, "A call names an unknown pipeline or connection, or is malformed.")   \
    X(E_CYCLE, 202, "`ref()` calls form a cycle.")                                                 \
    X(E_EPHEMERAL_CHAIN, 204, "An ephemeral pipeline refers to another.")                          \
    X(E_EPHEMERAL_CHECKS, 205, "An ephemeral pipeline has checks.")                                \
    X(E_TWO_WRITERS, 206, "Two pipelines write one entity.")                                       \
    X(E_SINK_CALL, 208, "`sink()` is malformed or misplaced.")                                     \
    X(E_MERGE_NO_KEYS, 209, "A merge has no `keys`.")                                              \
    X(E_SELECTOR, 210, "A selector or node name is malformed or matches nothing.")                 \
    X(E_KEYS_NO_MERGE, 211, "`keys` is given without `strategy: merge`.")                          \
    X(E_CURSOR, 212, "The cursor is not in the contract, or has a type that cannot be one.")       \
    X(E_WINDOW, 213, "`initial`, `max_window`, `until` or `lookback` is wrong.")                   \
    X(E_APPEND_MAY_REPEAT, 214, "An incremental read feeds an append that could repeat rows.")     \
    X(E_SEVERAL_FLOWS, 215, "`pz run` needs a selection, as the project has several flows.")       \
    X(E_SELECTION_CLASH, 216, "Names, `--select` and `--all` exclude one another.")                \
    X(E_TOKENS_NO_CURSOR, 217, "A read `path` has date tokens but no date cursor.")                \
    X(E_PATH_TOKENS, 218, "A path's date tokens are unknown or out of order.")                     \
    X(E_PARTITION_BY, 219, "`partition_by` is malformed or does not fit `path`.")                  \
    X(E_TOKENS_NO_WINDOW, 221, "A read `path` has date tokens but no `max_window`.")               \
    X(E_FILES_PER_PARTITION, 222, "`files_per_partition` is not a positive whole number.")         \
    X(W_DEAD_END, 223, "Warning: nothing reads or writes a pipeline's result.")                    \
    X(E_WATERMARK_USE, 224, "`watermark()` is not compared with a bare column of its entity.")     \
    X(E_INCREMENTAL_TWICE, 225, "An entity is incremental by both `sync` and `watermark()`.")      \
    X(E_WATERMARK_CURSOR, 227, "The column compared with `watermark()` cannot be a cursor.")       \
    X(E_CUT_DESCENDING, 229, "`max_pages` would cut an incremental read that comes newest first.") \
    X(E_STAGING_CLASH, 230, "A pipeline has the name of a source's staging table.")                \
    X(E_TWO_CURSORS, 231, "`watermark()` is compared with two columns of one entity.")             \
    X(W_RUN_CONSTANT, 232, "Warning: `run_id` or `run_started_at` changes a node id every run.")   \
    X(E_OPTION, 301, "A connector option is unknown, missing or wrong.")                           \
    X(E_NOT_INSTALLED, 304, "A connector package is not installed.")                               \
    X(E_NO_CONNECTOR, 305,                                                                         \
      "A connection names an unknown connector, or two connectors share a name.")                  \
    X(E_MANIFEST, 306,                                                                             \
      "A package's manifest is malformed, or is for another version of the protocol.")             \
    X(E_ATTACH, 311,                                                                               \
      "A database file cannot be opened, or the set-up of a native read or write fails.")          \
    X(E_NO_WINDOWS, 313, "The connector cannot read a bounded window.")                            \
    X(E_NO_PARTITIONING, 314,                                                                      \
      "An external connector cannot write by `partition_by`, or to a dated `path`.")               \
    X(E_TWO_RESUMES, 315, "`watermark()` is used beside `sync` mode `auto` or `cdc`.")             \
    X(E_FEED_PARTITIONS, 316, "A read that resumes by a token has several partitions.")            \
    X(E_NO_PACING, 317, "The connector does not take `rate_limit`.")                               \
    X(E_RATE_LIMIT, 318, "`rate_limit` is wrong, or is not on a connection.")                      \
    X(E_PARTITION_IDS, 319, "A connector gives two partitions one id.")                            \
    X(E_NO_PACKAGE, 320, "No feed has the package, or what a feed gives is no safe package.")      \
    X(E_LOCK_STALE, 321, "pz.lock.json is malformed, out of date, or for another platform.")       \
    X(E_LOCK_MISSING, 322, "The project has connector packages and no pz.lock.json.")              \
    X(E_FLOATING_VERSION, 323, "A package's version floats.")                                      \
    X(E_NO_STRATEGY, 324, "The connector lacks the write strategy.")                               \
    X(E_PACKAGE_CLASH, 325, "Two packages ship a file of one name.")                               \
    X(E_INSTALLED_CHANGED, 326, "An installed file or manifest has changed since `pz restore`.")   \
    X(E_PACKAGE_HASH, 327, "A package differs from its hash in the lock.")                         \
    X(E_PACKAGE_FEED, 328, "A package feed cannot be reached, or refuses.")                        \
    X(E_RESTORE_DISK, 329, "`pz restore` could not write to the disk.")                            \
    X(E_PROBE, 330, "`validate --connect` could not read an entity, or log in.")                   \
    X(E_CONTRACT_DRIFT, 331,                                                                       \
      "The data lacks a column of its contract, or its schema has drifted.")                       \
    X(E_RETIRED_INCREMENTAL, 332, "A read has the retired `incremental` option.")                  \
    X(E_RETIRED_WRITE, 333, "A write has a retired `mode`, `accept_duplicates` or `write`.")       \
    X(E_SYNC_OR_WRITE, 334, "`sync` or a write setting such as `strategy` is wrong.")              \
    X(E_READ_WRITE_PAIR, 335, "A sink's strategy would lose the rows of earlier runs.")            \
    X(E_NO_ON_DELETE, 336, "A merge below a change feed has no `on_delete`.")                      \
    X(E_NO_CDC_SOURCE, 337, "`on_delete` has no change feed upstream, or has several sources.")    \
    X(E_NO_CHANGE_FEED, 338, "The source cannot capture changes, or its table has no key.")        \
    X(E_NO_DELETES, 339, "The sink cannot apply deletes.")                                         \
    X(E_DELETE_KEY, 340,                                                                           \
      "A merge key is missing or NULL among the deletes, or a pipeline changes it.")               \
    X(E_OPTIONS_TWICE, 341, "An entity has options both in connections.yml and in a call.")        \
    X(E_ENTITY_NAME, 344, "An entity name is empty, or has an empty part or bare whitespace.")     \
    X(E_RESERVED_KEY, 345, "A connector declares a key that pz reserves.")                         \
    X(E_RETIRED_FOLDER, 346, "The project has a retired `sources/` or `sinks/` folder.")           \
    X(E_RETIRED_OUTPUTS, 347, "A file has the retired `outputs:` block.")                          \
    X(E_RETIRED_QUALIFIER, 348, "`schema` or `table` is given as an option.")                      \
    X(E_TWO_READERS, 349, "Several pipelines read one stateful source.")                           \
    X(E_NO_FLOOR, 351, "`watermark()` gives an upper bound but no lower one.")                     \
    X(E_RETIRED_FEEDS, 352, "project.yml has the retired `feeds:` key.")                           \
    X(E_NO_DATABASE, 353, "A database file that is to be read does not exist.")                    \
    X(E_NO_ENTRYPOINT, 354,                                                                        \
      "A package has no name, no program for this platform, or an unknown runtime.")               \
    X(E_SPAWN, 355, "A connector's program could not be started.")                                 \
    X(E_HANDSHAKE, 356, "A connector's handshake failed, or contradicts its manifest.")            \
    X(E_PROTOCOL, 357,                                                                             \
      "A connector broke the protocol, sent malformed Arrow data, or stopped answering.")          \
    X(E_CONNECTOR_DIED, 358, "A connector's process ended in the middle of its work.")             \
    X(E_UNSIGNED_EXTENSION, 359,                                                                   \
      "A connector needs an unsigned DuckDB extension, which the connection does not allow.")      \
    X(E_NOT_A_PROCESS, 360, "A package has no manifest, or is a .NET library.")                    \
    X(E_FORMAT, 361, "`format` is unknown, or cannot be used that way.")                           \
    X(E_FORMAT_OPTION, 362, "A format's option is wrong, or belongs to another format.")           \
    X(E_NATIVE_FEED, 363, "A connector that reads only through DuckDB cannot give a feed.")        \
    X(W_AUTH_IN_CLEAR, 364,                                                                        \
      "Warning: credentials go over plain HTTP or to an unpinned host, or a connector has "        \
      "advice.")                                                                                   \
    X(E_PATH_ESCAPES, 365, "A relative `path` leaves the connection's `root`.")                    \
    X(E_TOKEN_ROTATED, 366, "An OAuth2 server replaced the refresh token.")                        \
    X(E_COLUMN_TYPE, 368, "A contract names an unknown type.")                                     \
    X(E_DRY_COMPILE, 401, "DuckDB rejects a pipeline's SQL before the run.")                       \
    X(E_EXTENSION, 402, "A DuckDB extension does not install or load.")                            \
    X(W_REDACT_UNKNOWN, 403, "Warning: a sidecar redacts a column that does not exist.")           \
    X(E_INTERNAL, 500, "An unexpected failure inside pz.")                                         \
    X(E_NODE, 501, "A node failed for a reason with no code of its own, such as an SQL error.")    \
    X(E_RETRY_NO_RUN, 502, "`pz retry` finds no earlier run.")                                     \
    X(E_RETRY_LIVE, 503, "`pz retry` finds that the latest run is still going.")                   \
    X(E_RETRY_FATAL, 504, "`pz retry` finds that the latest run was cancelled or fatal.")          \
    X(E_CURSOR_TYPE, 505, "The cursor does not fit the data, or the stored watermark.")            \
    X(E_BREAKER_OPEN, 506, "The connection's breaker is open.")                                    \
    X(E_CDC_USAGE, 507, "`pz cdc drop` needs exactly one entity.")                                 \
    X(E_NOT_CDC, 508, "`pz cdc drop` names an entity that is no change feed.")                     \
    X(E_CHECK_FAILED, 510, "A check found violations.")                                            \
    X(E_CLEAN_USAGE, 511, "`pz clean` was given both `--keep-last` and `--older-than`.")           \
    X(E_CLEAN_VALUE, 512, "`--keep-last` or `--older-than` is wrong.")                             \
    X(E_NO_WATERMARK, 513, "`pz state` finds no watermark under that key.")                        \
    X(E_NO_RUN_WATERMARK, 514, "That run recorded no watermark to roll back to.")                  \
    X(E_STATE_VALUE, 515, "A value is not of the cursor's type, or a rollback would go forward.")  \
    X(E_STATE_USAGE, 516, "`pz state` lacks an argument or `--yes`, or was given a wrong one.")    \
    X(E_STATE_BUSY, 517, "State cannot be edited while a run is live.")                            \
    X(E_STATE_UNREACHABLE, 518, "The state backend does not answer, or refuses the login.")        \
    X(E_STATE_SCHEMA, 519,                                                                         \
      "The state backend's tables are newer than this pz, or could not be migrated.")              \
    X(E_STATE_CONFLICT, 520, "Another run holds the entity, or has changed its state.")            \
    X(E_NULL_KEY, 521, "A merge key is NULL.")                                                     \
    X(W_REPEATED_KEYS, 522, "Warning: rows share a merge key, and the last was kept.")             \
    X(W_AMBIGUOUS_DATE, 524, "Warning: a column of dates stays text until `date_format` is set.")  \
    X(E_TIMEOUT, 525, "An attempt took longer than `engine.node_timeout`.")                        \
    X(E_STUCK, 526, "A node that timed out did not stop.")                                         \
    X(W_STATE_NOT_SAVED, 527, "Warning: sinks committed, but state could not be saved.")           \
    X(E_STATE_MIGRATION_LOCK, 528, "Another process is migrating the state backend's tables.")     \
    X(E_STATE_FAILED, 529, "The state backend answered, but the operation failed.")                \
    X(W_TOKEN_IN_CLEAR, 530, "Warning: `PZ_STATE_TOKEN` is sent over plain HTTP.")                 \
    X(E_PERMISSION, 531, "Permission was denied.")                                                 \
    X(E_DISK_FULL, 532, "The disk is full.")                                                       \
    X(E_RUNS_LIMIT, 534, "`pz runs --limit` is below 1.")                                          \
    X(E_SHELL, 535, "`pz completion` was given an unknown shell.")                                 \
    X(E_STATE_TOO_LONG, 536, "A key or value is too long for the sqlserver state backend.")        \
    X(E_PREVIEW_MISSING, 537, "`pz preview` finds no stored rows for that run and node.")          \
    X(E_PREVIEW_KIND, 538, "`pz preview` was given a node that has no rows to show.")              \
    X(E_PREVIEW_USAGE, 539, "`pz preview` was given flags that do not go together.")               \
    X(E_REPEATED_KEYS, 541, "Rows share a merge key under `duplicates: fail`.")                    \
    X(E_LATEST_UNKNOWN, 542, "`duplicates: latest` lacks an `order_by` column, or meets a tie.")   \
    X(E_STAGING_MISSING, 543, "`pz staging query` finds no finished run with staged rows.")        \
    X(E_STAGING_USAGE, 544, "`pz staging query` was given wrong flags.")                           \
    X(E_STAGING_SQL, 545, "The query is not one SELECT, or DuckDB rejects it.")                    \
    X(E_SINK_TYPE, 546, "A sink's connector cannot take a column's type.")                         \
    X(E_MCP_SECRET, 601, "An MCP tool was given a literal secret in place of `${VAR}`.")           \
    X(E_MCP_NAME, 602, "An MCP tool is to add what exists, or to change what does not.")           \
    X(E_MCP_NOT_EMPTY, 603, "`pz_init_project` finds the folder not empty.")                       \
    X(E_MCP_BUSY, 604, "An MCP tool is to run while another run is going.")                        \
    X(E_MCP_INIT, 605,                                                                             \
      "`pz mcp init` was given no client or an unknown one, or a client's file is not JSON.")      \
    X(E_MCP_OUTSIDE, 606, "A path that an MCP tool would use lies outside the project.")           \
    X(E_MCP_NO_PAGE, 608, "The manual has no such page, or a search is empty.")                    \
    X(E_MCP_INTERNAL, 609, "An MCP tool failed for a reason with no code of its own.")             \
    X(E_MCP_JSONC, 611, "A client's file has comments that `pz mcp init` would lose.")             \
    X(E_UNAVAILABLE, 700, "The feature is not in this version of pz.")                             \
    X(E_LIMIT, 701, "The input is past one of pz's limits.")                                       \
    X(E_BAD_VALUE, 702, "A value does not fit its column's type.")                                 \
    X(E_BAD_RECORD, 703, "A file, or a row or record in it, is malformed.")                        \
    X(E_ENCODING, 704, "A file's bytes are not valid in its encoding or compression.")             \
    X(E_NO_INPUT, 705, "A read finds no file, or an empty one.")                                   \
    X(W_AMBIGUOUS_NUMBER, 706, "Warning: a column of numbers stays text until `decimal` is set.")  \
    X(W_ROWS_REJECTED, 707, "Warning: `on_bad_rows: reject` set rows aside.")                      \
    X(E_LOSSY_WRITE, 708, "The target's format cannot hold a value exactly.")                      \
    X(E_IO, 709, "A file could not be read or written.")                                           \
    X(E_CANCELLED, 710, "The work was cancelled.")                                                 \
    X(E_ENV_FILE, 711, "`--env` names a connections file that does not exist.")                    \
    X(W_SIDECAR_REPLACED, 712, "Warning: a later sidecar replaces an earlier one.")                \
    X(W_FILE_IGNORED, 713, "Warning: a project file lies where pz does not read it.")              \
    X(E_SAMPLE_MISMATCH, 720,                                                                      \
      "A row does not fit the types of a sample. pz then infers them from all rows, and reads "    \
      "again.")                                                                                    \
    X(W_HEADER_IS_DATA, 721, "Warning: the row taken as a CSV header looks like data.")            \
    X(W_BLANK_ROWS, 722,                                                                           \
      "Warning: a CSV sink wrote rows of only NULLs or spaces, which read as blank.")              \
    X(E_STATE_DAMAGED, 730, "Stored state cannot be understood, or a newer pz wrote it.")          \
    X(E_EXACTLY_ONCE, 731, "`delivery: exactly_once` cannot be honoured for that write.")          \
    X(W_NULL_CURSOR, 732, "Warning: rows have a NULL cursor, which no later run reads.")           \
    X(W_DATE_CURSOR, 733, "Warning: a date cursor misses rows that arrive later on its last day.") \
    X(E_READING_CHANGED, 734, "New rows contradict how earlier runs read a column.")               \
    X(W_SLICE, 735, "Warning: the kept rows of an unfinished read could not be used.")             \
    X(W_TELEMETRY, 736, "Warning: traces or metrics could not be exported.")                       \
    X(W_WINDOW_STALLED, 737, "Warning: an empty window that ends with `<` holds a read back.")     \
    X(E_HTTP, 740, "An HTTP request failed.")                                                      \
    X(E_LIBRARY, 741, "A shared library that the work needs is not installed.")                    \
    X(E_API_REPLY, 742, "An API's reply is not what the read's options describe.")                 \
    X(E_API_HOST, 743, "A link or a redirect leads to a host that is not allowed.")                \
    X(E_API_PAGING, 744, "An API's pages repeat, do not end, or come in an unsafe order.")         \
    X(E_API_LOGIN, 745, "An API's login gave no token.")                                           \
    X(W_NO_DELTA_LINK, 746, "Warning: a feed gave no link for the next run.")                      \
    X(W_NO_COLUMN_FOUND, 747, "Warning: no record of an API has any of the declared columns.")     \
    X(E_JSONATA, 750,                                                                              \
      "A JSONata expression does not compile, or fails; the message has its own code.")            \
    X(E_JSONATA_USAGE, 751, "`pz jsonata` was given wrong arguments or flags.")                    \
    X(E_GRPC, 755,                                                                                 \
      "A gRPC call failed. It is reported as a failure of Spark, of a connector or of telemetry.") \
    X(E_CONNECTOR_USAGE, 756, "`pz connector test` was given a wrong package or config.")          \
    X(W_PACKAGE, 757, "Warning: a package asks for something that pz does not know.")              \
    X(W_CONNECTOR, 758,                                                                            \
      "Warning: an external connector logged a problem, skipped rows, or counts other rows than "  \
      "it was sent.")                                                                              \
    X(E_READ_SKIPPED, 759, "A connector skipped rows of a read that keeps a position.")            \
    X(E_STORE, 760, "An object store rejected a request, or its reply cannot be understood.")      \
    X(E_STORE_DENIED, 761, "An object store refuses the credentials, or none can be found.")       \
    X(E_STORE_UNCONDITIONAL, 762,                                                                  \
      "An object store lacks the conditional writes that Delta needs.")                            \
    X(E_NO_SHEET, 770, "A workbook has no sheet of that name.")                                    \
    X(W_UNCOMPUTED, 771, "Warning: a workbook has formulas with no saved result.")                 \
    X(E_HOST_KEY, 775, "An SFTP server's host key is not the one that is pinned.")                 \
    X(E_SFTP_REFUSED, 776, "An SFTP server refused a request.")                                    \
    X(E_CONNECT, 780, "A server cannot be reached, or refuses the login.")                         \
    X(E_SERVER, 781, "A server rejected a statement, or the connection to it broke.")              \
    X(E_NO_TABLE, 782, "A table that is to be read does not exist.")                               \
    X(E_TARGET_SCHEMA, 783, "A target table's columns or keys do not fit the rows.")               \
    X(W_VALUES_NULLED, 784, "Warning: values such as zero dates were read as NULL.")               \
    X(E_FEED_SETUP, 785, "A server is not set up for change capture.")                             \
    X(E_FEED_BROKEN, 786, "Changes have been missed, so a change feed needs a new snapshot.")      \
    X(E_COPY_USAGE, 787, "`pz copy` was given a wrong source, target or flag.")                    \
    X(W_STALE_ROWS, 790,                                                                           \
      "Warning: a sink may keep rows that its change feed's table has no more.")                   \
    X(W_FEED_TABLE, 791, "Warning: a captured table was altered in a way that logs no changes.")   \
    X(W_RUN_NOT_STORED, 794, "Warning: the state backend did not take a run's results.")           \
    X(E_ENGINE, 795,                                                                               \
      "A pipeline's `engine` is no Spark connection, or it uses what Spark cannot run.")           \
    X(E_SPARK, 796, "Spark failed for another reason than the pipeline's SQL.")                    \
    X(E_NOT_SHARED, 797, "pz and the cluster do not see the same files.")                          \
    X(E_TASK, 800, "A task file is wrong. As a warning: part of it has no effect.")                \
    X(E_TASK_USAGE, 801, "`pz task` was given a wrong file or flag.")                              \
    X(E_ARGUMENT, 802, "A task's argument is missing, or is not of its type.")                     \
    X(E_SLOT, 803, "A task's connector slot has no connection, or one of another type.")           \
    X(E_STEP, 804, "A step's config is wrong for an item.")                                        \
    X(E_ASSERTION, 805, "An `assert` step's condition is false.")                                  \
    X(E_NO_MATCH, 806, "A required `lookup` finds no row.")                                        \
    X(E_TASK_CURSOR, 807,                                                                          \
      "A cursor's field is missing or has no order. As a warning: what it guarantees is less "     \
      "than was asked.")                                                                           \
    X(E_TASK_CYCLE, 808, "A task runs itself, directly or through others.")                        \
    X(E_PIPELINE_FAILED, 809, "The run that `run_pipeline` started has failed.")                   \
    X(E_START_AGAIN, 810, "A table kept changing while a group of writes was applied.")            \
    X(W_METRICS, 811, "Warning: a task's metrics could not be delivered.")                         \
    X(E_SERVE_USAGE, 900, "`pz serve` was given a wrong flag, or cannot listen on its address.")   \
    X(E_SERVER_DB, 901, "The server's database is in use, damaged, or newer than this pz.")        \
    X(E_UNAUTHORIZED, 902, "A request has no valid token.")                                        \
    X(E_NOT_FOUND, 903,                                                                            \
      "A request names a route, a run, a task, a flow or a job template that does not exist.")     \
    X(E_METHOD, 904, "A route does not take that method.")                                         \
    X(E_BAD_REQUEST, 905, "A request's body or parameters are malformed.")                         \
    X(E_CONFLICT, 906,                                                                             \
      "What a request would change exists already, has changed, is in use, or is a file; or a "    \
      "run can no longer be retried.")                                                             \
    X(E_QUEUE_FULL, 907, "The queue of runs is full.")                                             \
    X(E_SERVER_BUSY, 908, "The server is stopping, or cannot do the work in time.")                \
    X(E_WORKER_DIED, 909, "The process of a run or of a request ended before its work did.")       \
    X(E_INTERRUPTED, 910, "The server stopped while the run was going.")                           \
    X(E_SCHEDULE, 911, "A schedule's cron expression or time zone is wrong.")                      \
    X(E_JOB_TEMPLATE, 912, "A job template's nodes or webhook are wrong.")                         \
    X(E_JOB_NODE, 913, "A node of a job did not succeed.")                                         \
    X(W_SLOT_SKIPPED, 914,                                                                         \
      "Warning: a time of a schedule was missed, its previous run was still going, or the clock "  \
      "was set back.")                                                                             \
    X(W_WEBHOOK, 915, "Warning: a webhook could not be delivered.")                                \
    X(W_OUTPUT_CUT, 916, "Warning: the server kept only the start of a run's output or events.")   \
    X(E_REPORT, 917, "`pz report` finds no such run, or its `--output` is no file.")               \
    X(E_DELTA_ROOT, 10101,                                                                         \
      "A Delta connection's `root` is missing or wrong, or a key is unknown.")                     \
    X(E_DELTA_STORAGE, 10102,                                                                      \
      "A Delta connection's credentials are partial, or not for its `root`.")                      \
    X(E_DELTA_VERSION_WRITE, 10105, "A write has `version`, which only reads take.")               \
    X(E_DELTA_PREDICATE, 10107, "`merge_predicate` is refused, or does not parse.")                \
    X(E_DELTA_OPTION, 10108, "A Delta write option is unknown or wrong.")                          \
    X(E_DELTA_READ, 10201,                                                                         \
      "A Delta table is missing or damaged, lacks that version, or needs a feature that pz "       \
      "lacks.")                                                                                    \
    X(E_DELTA_VERSION, 10202, "`version` or `timestamp` is malformed, or both are given.")         \
    X(E_DELTA_SCHEMA, 10301, "The rows do not fit a Delta table's columns or partitioning.")       \
    X(E_DELTA_TYPE, 10302, "Delta cannot store a type or a value.")                                \
    X(E_DELTA_NO_KEY, 10303, "A merge key is not among the columns.")                              \
    X(E_DELTA_NESTED_KEY, 10305, "A merge key is a list, a struct or a map.")                      \
    X(E_DELTA_CONFLICT, 10401, "Another writer's commit came first, and conflicts.")               \
    X(E_DELTA_WRITE, 10404,                                                                        \
      "A Delta table's rules or features forbid the write, or the table is damaged.")              \
    X(E_DELTA_NULL_KEY, 10405, "A merge key is NULL or NaN.")                                      \
    X(E_DELTA_PARTITION, 10406,                                                                    \
      "A partition value is empty, or cannot be part of a folder's name.")                         \
    X(W_DELTA_EXCLUDED, 10407,                                                                     \
      "Warning: rows that `merge_predicate` excludes were inserted beside their keys' old rows.")  \
    X(W_DELTA_CHECKPOINT, 10408,                                                                   \
      "Warning: a Delta commit holds, but its checkpoint was not written.")                        \
    X(E_DELTA_USAGE, 10601, "`pz delta` was given a wrong table or flag.")

typedef enum {
    E_NONE = 0, /* notes, and usage errors, which print without a code */
#define X(name, number, meaning) name = (number),
    ERROR_CODES(X)
#undef X
} ErrCode;
