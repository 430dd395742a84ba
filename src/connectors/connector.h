/* connectors/connector.h: the one interface between the engine and a place that holds data.
 *
 * A connector declares its options as tables and gets them back as filled structs; it never sees
 * YAML. The engine asks about capabilities, never names. Data moves as relations that DuckDB
 * scans, never row by row.
 *
 * A `Link` is one open connection, made for one node and used by one thread. */
#pragma once

#include "config/cursor.h"
#include "config/entity.h"
#include "connectors/pacer.h"
#include "pcp/remote.h"
#include "spark/cluster.h"
#include "sql/duck.h"
#include "sql/scan.h"
#include "sql/stream.h"
#include "sql/types/shape.h"

typedef enum {
    CAP_APPEND = 1 << 0,
    CAP_REPLACE = 1 << 1,
    CAP_MERGE = 1 << 2,
    CAP_COLUMN_PRUNING = 1 << 3,        /* reads only `ReadSpec.columns` */
    CAP_PREDICATE_PUSHDOWN = 1 << 4,    /* can make use of `ReadSpec.predicate` */
    CAP_STREAMING_READ = 1 << 5,        /* a full read may be fused into its consumer */
    CAP_DISCARDS_FAILED_WRITE = 1 << 6, /* so the write's input may be fused into it */
    CAP_RATE_LIMIT = 1 << 7,            /* makes each request through `LinkEnv.pacer` */
    CAP_BOUNDED_WINDOW = 1 << 8,        /* a read can stop at the high end of `ReadSpec.range` */
    CAP_EXACTLY_ONCE = 1 << 9,          /* commits `WriteSpec.commit_id` with the rows */
    CAP_EVOLVE = 1 << 10,               /* honours `schema_policy` */
    CAP_APPLY_DELETES = 1 << 11,        /* a merge takes `WriteSpec.deletes` */
    CAP_CHANGE_CAPTURE = 1 << 12,       /* has a `feed` */
    CAP_SCHEMAS = 1 << 13,              /* a dot in an entity parts a schema from a table */
    CAP_OWN_SCHEMA_POLICY = 1 << 14, /* is told `schema_policy`, and fits rows to tables itself */
    CAP_ARROW_READ = 1 << 15,  /* rows always come as Arrow, and never by a scan of DuckDB's */
    CAP_ARROW_WRITE = 1 << 16, /* likewise */
    CAP_POINTERS = 1 << 20,    /* a contract's column may have a `pointer` */
} Capability;

typedef struct {
    const Option *table;
    size_t size;        /* of the struct that the table fills */
    ErrCode code;       /* for its mistakes, if not E_OPTION */
    const char *schema; /* with `Connector.late`: a JSON Schema in place of the table, or NULL */
} OptionSet;

typedef struct {
    int64_t groups, extra_rows;
} RepeatedKeys;

/* What a link is opened for. */
typedef struct {
    const char *run_id;
    int64_t started_at_us;
    const char *node_id; /* NULL if it is for no node */
    int64_t attempt;     /* from 1 */
} LinkPurpose;

/* What the engine lends a link. It outlives the link. */
typedef struct {
    Arena *arena;     /* the node's own */
    Diag *notices;    /* notes and warnings for the user */
    Session *session; /* the node's DuckDB connection */
    ScanHost *scans;  /* turns a connector's own reader into a relation */
    const char *project_dir;
    const char *work_dir;    /* for scratch files; made by its first user, removed after the run */
    const char *rejects_dir; /* for rows set aside; made by its first user, and kept */
    const atomic_bool *cancelled; /* long loops check it and return E_CANCELLED */
    Pacer pacer;
    RepeatedKeys *repeated_keys; /* that a merge collapsed */
    bool is_reused;              /* see `Connector.reset` */
    LinkPurpose purpose;
    RemoteLog *log;
    RemoteFacts *facts;
} LinkEnv;

typedef struct {
    const char *label; /* `<connection>.<entity>`, for messages */
    const char *entity;
    const ReadConfig *config;
    const void *options; /* filled from `Connector.read_options` */
    /* Hints. The relation may hold more columns and rows; the engine cuts them. */
    TextList columns;      /* empty: all. Names ignore case, and some may not exist */
    const char *predicate; /* DuckDB SQL over bare column names, or NULL */
    bool infer_from_all;   /* a sample proved wrong: take types from the whole input */
    bool keeps_spellings;  /* dates that are stored as text stay that text */
    /* Of an incremental read. `range` is a hint too. Rows with a NULL cursor are wanted besides. */
    const char *cursor; /* the column; NULL for a full read */
    CursorRange range;
    Value readings;    /* `Relation.readings` of the last read that was committed, or undefined */
    const char *token; /* `Relation.next_token` of the last read that was committed, or NULL */
    bool resumes_by_token;
    bool is_glance; /* the first rows are enough */
    bool is_for_task;
    bool is_tracked; /* by a task's cursor, which would pass by the rows that a read leaves out */
    /* Where `Connector.sharing` allows: asks for `Relation.shared`. It need not be connected. */
    const Cluster *cluster;
    bool is_for_cluster_alone; /* if that is given, `Relation.query` will at most be glanced at */
} ReadSpec;

enum { MANY_ROWS = 200000 };

typedef struct {
    const char *label;
    const char *entity;
    const WriteConfig *config;
    const void *options;   /* filled from `Connector.write_options` */
    const char *commit_id; /* of an exactly-once append: 32 hex digits that name these rows */
    bool is_replay;        /* an earlier run may have committed under that id */
    bool skips_if_empty;   /* an append of no rows need leave no trace */
    bool may_be_large;     /* a hint: past MANY_ROWS, its query is worth planning twice */
    /* Of a merge under `on_delete: delete` or `soft`: a SELECT with the key columns of the rows
     * that are gone. None is among the upserts, and both are in one commit. */
    const Sql *deletes;
    /* A file in which a write that cannot be undone may note how far it came. `pz retry` gives it
     * back. Its folder may not exist yet. NULL if nothing is kept. */
    const char *receipt_path;
    /* Where `Connector.sharing` allows: the rows are these, and the cluster writes the files. The
     * write's query is then NULL. */
    const ClusterRows *on_cluster;
} WriteSpec;

/* An entity, open for reading. Valid until its link closes. */
typedef struct {
    const Sql *query; /* a SELECT that the link's session may run, any number of times */
    /* One of these is set if the connector's own code produces the rows. */
    Scan *scan;
    Stream *stream;
    /* The columns come from a sample. The scan fails with E_SAMPLE_MISMATCH at any row for which
     * `infer_from_all` would give other columns, so once it has finished they are final. */
    bool sampled;
    /* Of an incremental read: a JSON object with what later reads must keep to, or NULL. */
    const char *readings;
    /* With `ReadSpec.resumes_by_token`: where the next read starts, once the scan has ended. */
    const char *const *next_token;
    /* Where DuckDB reads by itself: fails if `source` changed under the scan. May be NULL. */
    Err *(*check_unchanged)(const void *source);
    const void *source;
    /* With `ReadSpec.cluster`: the same rows as it reads them by itself, or else why it cannot. */
    const SparkTable *shared;
    const char *obstacle;
} Relation;

/* Whether the connector's own reader met a fault while DuckDB was scanning it. */
static inline bool relation_has_failed(const Relation *relation) {
    if (relation->stream) return stream_has_failed(relation->stream);
    return relation->scan && scan_has_failed(relation->scan);
}

/* Has that reader check the rows that DuckDB never asked for. Gives its fault, if any. */
static inline MUST_USE Err *relation_finish(const Relation *relation) {
    if (relation->check_unchanged) return relation->check_unchanged(relation->source);
    if (relation->stream) return stream_finish(relation->stream);
    return relation->scan ? scan_finish(relation->scan) : NULL;
}

typedef struct Link Link;

/* The columns that lead each change. */
#define CHANGE_OP "_pz_op"           /* VARCHAR: insert, update or delete */
#define CHANGE_LSN "_pz_lsn"         /* VARCHAR: its bytes sort the changes of one key in order */
#define CHANGE_TIME "_pz_changed_at" /* TIMESTAMP or TIMESTAMPTZ; may be NULL */

#define FEED_RESET_HINT                                                                            \
    "a new snapshot is needed: empty the targets, so that no deleted row stays, and run with "     \
    "--full-refresh"

/* One read of a change feed. Valid until its link closes. */
typedef struct {
    /* Of a poll: the three columns above, then the entity's. An insert or an update holds the
     * whole new row, and a delete at least the key. A change of key is a delete of the old one
     * and then an update. Rows may come in any order.
     * Of a snapshot: the entity's columns alone, as `Connector.read` gives them.
     * The engine scans it once, to its end. */
    Relation relation;
    TextList key; /* the columns that identify a row; the engine refuses a feed with none */
    const char *snapshot_lsn; /* the CHANGE_LSN to give a snapshot's rows: all zeros */
    /* Where the next poll starts. The engine looks only after the scan, which may therefore set
     * it. A later poll may repeat changes that this read has, and must miss none that it lacks. */
    const char *token;
} Changes;

typedef struct {
    const char *position_name; /* of what holds the position on the server, such as a slot */
    int64_t retained_bytes;    /* of log that the server keeps for it; -1 if unknown */
    TextList problems;         /* each with its remedy; none if a run would work */
} FeedStatus;

typedef struct {
    const char *position_name;
    bool dropped;         /* something was removed from the server */
    TextList remediation; /* statements that pz leaves for the user to run */
} FeedDrop;

/* What `sync: {mode: cdc}` reads. `token` is the `Changes.token` of the last read that every sink
 * has committed, or NULL. The server may be told to forget what lies before it, and nothing more.
 * Results are in the link's arena. Previews and `pz test` use `Connector.read` instead. */
typedef struct {
    /* With no token, a snapshot; else a poll, which ends at the changes that exist as it starts.
     * `spec` has no hints, but it has `readings` and `infer_from_all`. In a poll, a contract is led
     * by the three columns. E_FEED_SETUP: a prerequisite is not met. E_FEED_BROKEN: changes since
     * `token` are lost; the engine adds FEED_RESET_HINT, unless the error has a hint. `out` does
     * not move.
     */
    Err *(*read)(Link *link, const ReadSpec *spec, const char *token, Changes *out);

    /* For `pz cdc status` and `validate --connect`. Changes nothing on the server. */
    Err *(*status)(Link *link, const ReadSpec *spec, const char *token, FeedStatus *out);

    /* Releases what the server keeps for this reader. It is no error if there is nothing. */
    Err *(*drop)(Link *link, const ReadSpec *spec, FeedDrop *out);
} ChangeFeed;

/* A column, as a write finds it. */
typedef struct {
    const char *name;
    const Shape *shape;    /* NULL if it takes values of any type */
    bool defaults_to_null; /* it is known that leaving it out is the same as writing NULL */
} TargetColumn;

typedef VEC(TargetColumn) TargetColumns;

/* What a database offers to tasks: its own SQL, and several writes in one transaction. */
typedef struct {
    SqlDialect dialect;
    bool reads_block_writes; /* even those to another table, or by another connection */

    /* Until `end`, `Connector.commit` applies a write and makes nothing visible. After any failure
     * only `Connector.reset` or `close` is due. E_START_AGAIN: the transaction was undone to change
     * a table.
     */
    Err *(*begin)(Link *link);
    Err *(*end)(Link *link);

    /* Outside a transaction, it commits at once. `*rows` are those that it changed. */
    Err *(*execute)(Link *link, const Sql *statement, int64_t *rows);

    /* How a statement calls the entity's table. */
    Err *(*name)(Link *link, const char *entity, SqlArg *out);

    /* Fails where an append of `query` would lose part of a value. It writes nothing. */
    Err *(*check_rows)(Link *link, const WriteSpec *spec, const Sql *query);

    /* With no link in use: lets another DuckDB in this process open the same files. Optional. */
    Err *(*release)(Session *session);
} Statements;

/* Of a connector whose files a cluster can read and write by itself. Each gives the reason why it
 * cannot for this entity, or NULL. Neither does I/O, so the files may yet turn out otherwise.
 * `sees_folders`: the cluster has this machine's paths. */
typedef struct {
    const char *(*why_not_read)(const void *connection, const ReadSpec *spec, bool sees_folders);
    const char *(*why_not_written)(const void *connection, const WriteSpec *spec,
                                   bool sees_folders);
} Sharing;

#define FOLDER_IS_NOT_SHARED "its files are in a folder, and `work_dir` is not"

/* Of a connector that can be a pipeline's `engine`. */
typedef struct {
    Cluster *(*cluster)(Link *link); /* not yet connected */
    bool (*sees_folders)(const void *connection);
} Compute;

typedef struct Connector Connector;
struct Connection;

/* In place of option tables and their checks, for a connector that says what it takes only once it
 * runs. Each of the first three gives what `open` or a spec is to get, or NULL after a mistake. */
typedef struct {
    const void *(*connection)(Arena *a, Diag *diag, const OptionScope *scope,
                              const Connector *connector, const struct Connection *connection);
    const void *(*read)(Arena *a, Diag *diag, const OptionScope *scope, const Connector *connector,
                        const ReadSpec *spec);
    const void *(*write)(Arena *a, Diag *diag, const OptionScope *scope, const Connector *connector,
                         const WriteSpec *spec);

    /* Whether a read resumes by a token. */
    Err *(*is_feed)(const void *connection, const ReadSpec *spec, bool *out);
} LateBinding;

struct Connector {
    const char *name;
    const char *summary;           /* one line */
    const char *package, *version; /* NULL if it is built in */
    const LateBinding *late;
    unsigned caps;
    OptionSet connection_options, read_options, write_options;

    const char *token_option; /* the read option that makes a read resume by a token, or NULL */

    /* Rules across options, checked before a run, without I/O. Optional. The first may add to
     * `connection` what it derives from them, in `a`. */
    void (*check_connection)(Arena *a, Diag *diag, const Doc *block, Loc at, void *connection);
    void (*check_read)(Diag *diag, const void *connection, const ReadSpec *spec);
    void (*check_write)(Diag *diag, const void *connection, const WriteSpec *spec);

    Err *(*open)(const LinkEnv *env, const void *connection, Link **out);
    void (*close)(Link *link); /* discards what was not committed */

    /* Ends the link's reads and undoes what has not been committed. The link stays connected if it
     * can, and then uses nothing that it has put in its arena since it was opened. Optional. */
    void (*reset)(Link *link);

    /* For `validate --connect`: reaches the place and logs in. Optional. */
    Err *(*probe)(Link *link);

    /* Optional, with results in the link's arena. The bare names of the tables of a schema, or of
     * the default one for NULL; and the columns of a table's primary key, else of a unique one. */
    Err *(*list)(Link *link, const char *schema, TextList *out);
    Err *(*primary_key)(Link *link, const char *entity, TextList *out);

    /* NULL where unsupported; validation reports it before a run. */
    Err *(*read)(Link *link, const ReadSpec *spec, Relation *out);

    /* Takes the failure of a statement over the relation, and may give a better one. Optional. */
    Err *(*explain)(Link *link, Err *err);

    /* Consumes `query` in one scan and makes nothing visible. The engine then verifies the
     * sources, and only then commits. */
    Err *(*write)(Link *link, const WriteSpec *spec, const Sql *query, int64_t *rows);
    Err *(*commit)(Link *link);

    /* With CAP_EXACTLY_ONCE: whether all rows of `spec->commit_id` are in the target. After
     * `false` they are written again under that id, and the target must then hold them once. */
    Err *(*has_commit)(Link *link, const WriteSpec *spec, bool *found);

    /* With CAP_MERGE: the columns of the table that `spec` writes to; none if it is missing. */
    Err *(*describe)(Link *link, const WriteSpec *spec, TargetColumns *out);

    /* A task's method `request`, tried once, with the reply in the link's arena. Unless it
     * `may_repeat`, a failure is transient only if a second try could not act twice. Optional. */
    Err *(*request)(Link *link, Value args, bool may_repeat, Value *out);

    const ChangeFeed *feed;       /* with CAP_CHANGE_CAPTURE */
    const Statements *statements; /* of a database */
    const Sharing *sharing;
    const Compute *compute;
};

/* The built-in connectors, ending with NULL. */
extern const Connector *const connector_registry[];

const Connector *connector_find(const char *name);

void connector_report_reserved_key(Diag *diag, const Connector *connector, const char *key, Loc at);

/* The names of the bits in `caps`, for `pz connectors`. */
TextList connector_capability_names(Arena *a, unsigned caps);
