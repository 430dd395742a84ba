/* engine/graph/compiler.h: what the steps of tier 2 share. Private to this folder. */
#pragma once

#include "engine/graph/graph.h"

#define STAGING_SCHEMA "staging"
#define CTE_PREFIX "__pz_cte__"
#define SINK_MARKER "__pz_sink__"
#define WATERMARK_MARKER "__pz_watermark__"

typedef struct Unit Unit;
typedef VEC(Unit *) Units;

/* An entity that some call reads. */
typedef struct {
    Node *node;
    const Doc *keywords; /* of the first call that has any */
    Loc keywords_at;
    /* What its readers need, gathered by pushdown. */
    TextList columns;
    bool needs_all_columns;
} Source;

typedef struct {
    Node *node; /* NULL if the call is wrong */
    Loc at;
} SinkCall;

typedef struct {
    Unit *target;
    Loc at;
} RefCall;

typedef struct {
    const char *label;
    const char *name;   /* the text of the string that the call renders */
    const char *marker; /* that string as SQL */
    Loc at;
} WatermarkCall;

typedef VEC(WatermarkCall) WatermarkCalls;

/* How one query uses one of its parents. */
typedef struct {
    Node *node;
    size_t calls;    /* source() or ref() calls that rendered its name */
    size_t mentions; /* times that `staging.<name>` stands in the code */
} Input;

/* One pipeline file on its way to a node. */
struct Unit {
    const Pipeline *pipeline;
    Node *node; /* an ephemeral's is left out of the graph */
    Str rendered;
    Str query;             /* the part of `rendered` that is the query */
    VEC(Source *) sources; /* one for each call, as in `refs` and `sinks` */
    VEC(RefCall) refs;
    VEC(SinkCall) sinks;
    WatermarkCalls watermarks;
    Units ephemerals; /* those it refers to: each once, by name */
    VEC(Input) inputs;
    bool has_reader;
};

/* A WHERE term, waiting for DuckDB to print it. */
typedef struct {
    Node *source;
    const char *tree; /* JSON, with bare column names */
    bool may_raise;
} FilterTerm;

typedef struct {
    Arena *arena;
    Diag *diag;
    Session *session;
    const Project *project;
    const RunIdentity *run;
    const char *keep_ephemeral;
    Graph *graph;
    VEC(Unit) units; /* one for each pipeline, in the project's order */
    VEC(Source *) sources;
    Map sources_by_label;        /* of Source */
    Map sinks_by_label;          /* of Node */
    Map entities_by_loose_label; /* of Entity */
    Map staged_by_name;    /* of Node, ignoring case: the sources and the pipelines in the graph */
    VEC(FilterTerm) terms; /* a source's are adjacent */
} Compiler;

static inline bool unit_is_ephemeral(const Unit *unit) {
    return unit->pipeline->materialization == AS_EPHEMERAL;
}

static inline bool unit_has_node(const Compiler *c, const Unit *unit) {
    return !unit_is_ephemeral(unit) ||
           (c->keep_ephemeral && text_eq(c->keep_ephemeral, unit->pipeline->name));
}

static inline Source *source_of(const Compiler *c, const Node *node) {
    return map_get(&c->sources_by_label, str_of(node->read.label));
}

/* render.c. Fills `rendered` and the unit's calls. False if there is no text to go on with. */
bool unit_render(Compiler *c, Unit *unit);

/* entities.c */
void entities_index_loosely(Compiler *c); /* before any is declared */

typedef struct {
    const Connection *connection;
    const char *entity;
    const Doc *keywords;
    Loc at;
} EntityCall;

const char *entity_call_label(Arena *a, const EntityCall *call); /* <connection>.<entity> */
Source *source_declare(Compiler *c, const EntityCall *call);
void source_settle_options(Compiler *c, Source *source);             /* after every call is known */
Node *sink_declare(Compiler *c, Unit *unit, const EntityCall *call); /* NULL after an error */

/* statement.c. Fills `query`. */
void unit_cut_query(Compiler *c, Unit *unit);

/* inline.c. Fills the node's `sql` and `origins`. */
void unit_build_sql(Compiler *c, Unit *unit);

/* engines.c. The first fills the node's `engine`, and the second follows rendering. The third
 * stands in for queries_analyze, which needs DuckDB's parser. */
void engine_find(Compiler *c, Unit *unit);
void engine_check_calls(Compiler *c, const Unit *unit);
void engine_analyze(Compiler *c, const Unit *unit);

/* cycles.c */
void cycles_report(Compiler *c);

/* order.c. Takes nodes that know their parents; fills the graph's `nodes` and `by_name`. */
void graph_order(Arena *a, Nodes nodes, Graph *graph);

/* checks.c. The first appends to the other nodes; the second follows mentions_find. */
void checks_add_nodes(Compiler *c, Nodes *nodes);
void checks_add_needs(Compiler *c);

/* awaits.c */
void awaits_assign(Compiler *c);

/* Both arrays go by node index. The search passes by what `reached` marks, which may be NULL, and
 * notes in `seen_for` the last goal for which it came to a node. */
bool node_waits_for(Node *start, const Node *goal, const bool *reached, const Node **seen_for);

/* mentions.c. Fills `named_in_sql`, `spelled_out` and each input's `mentions`. */
void mentions_find(Compiler *c);

/* analyze.c. Parses every query, for its faults, its scans and what it lets sources skip. */
MUST_USE Err *queries_analyze(Compiler *c);

/* watermark.c. Fills `read.cursor` and `resume` of the sources that the unit compares with
 * watermark(), and rewrites those comparisons in the node's `sql`. */
void watermarks_settle(Compiler *c, Arena *scratch, const Unit *unit);

/* scans.c. Fills `scanned_twice` of the unit's inputs. `tree` is undefined if there is none. */
void scans_count(Arena *scratch, const Unit *unit, Value tree);

/* pushdown.c. Gathers from each reader, then fills the sources' `read.columns`. */
void pushdown_gather(Compiler *c, Arena *scratch, const Unit *unit, Value tree);
void pushdown_settle_columns(Compiler *c);

/* filter.c. Fills the sources' `read.predicate` from `terms`. */
void filters_print(Compiler *c);

/* feeds.c. The first is false if no feed is above the sink; it fills `deletes_from`. */
bool feeds_check_sink(Compiler *c, Node *sink);
void feeds_check_names(Compiler *c, const Node *feed);

/* pairing.c. Fills the sinks' `incremental_sources` and the sources' `resume.rereads_ties`. */
void pairings_check(Compiler *c);
void pairing_check_readers(Compiler *c, const Node *source);

/* After a source has turned out to resume by a token. */
void pairings_check_again(Arena *a, Diag *diag, Graph *graph);

/* node.c */
const char *node_compute_id(Arena *a, const Node *node);

/* place.c. The file of a byte of a node's SQL, with the line if that can be told. */
Loc place_in_sql(const Node *node, size_t offset);
Loc place_in_rendered(const Pipeline *pipeline, Str rendered, size_t offset);
