/* engine/run/unit.h: a root with the nodes fused into it, which one worker runs as one statement.
 * Checks that share a scan are a unit too, whose members do not depend on one another.
 *
 * A unit and its members belong to the worker from its start until it is joined. Once the
 * last attempt has ended they are read-only, and later workers may look at them. */
#pragma once

#include "engine/run/capture.h"
#include "engine/run/increment.h"
#include "engine/run/plan.h"

#include <pthread.h>

typedef struct UnitMember UnitMember;
typedef struct Unit Unit;

typedef enum { PHASE_OPEN, PHASE_EXECUTE, PHASE_COMMIT } MemberPhase;

/* A member's dealings with its connection's breaker, whose openings are numbered from 1. */
typedef struct {
    int64_t waits, waited_for, admitted_after;
} BreakerTicket;

/* Where a cluster finds a node's rows. */
typedef struct {
    const Endpoint *cluster;
    SparkTable table;
} Delivery;

/* One node's part in a run. */
struct UnitMember {
    const Node *node;
    const Step *step;
    Unit *unit;           /* NULL if the node is not selected */
    UnitMember *consumer; /* of a fused member; following it leads to the root */
    StepMode mode;

    NodeStatus status;
    int64_t rows;
    Err *error;
    Diag notices;
    bool streams;      /* its name is a view of its query */
    bool stored;       /* it is in the store */
    bool sampled;      /* a source whose types came from a sample, in its last attempt */
    bool commit_tried; /* of a sink: an earlier attempt may have committed */

    bool is_on_cluster;     /* its step's cluster does its work; a source finds out as it opens */
    bool is_borrowed;       /* its name is a view of files, until the run ends */
    ClusterRows on_cluster; /* of a pipeline there, while its unit runs */
    VEC(Delivery) deliveries;

    const Sql *kept_rows; /* of a source that is not read: the rows that an earlier run staged */
    Increment increment;  /* of an incremental source */
    Capture capture;      /* of a feed */
    Drift drift;          /* of a watched source, in `drift_arena` */
    Arena drift_arena;
    RepeatedKeys repeated_keys; /* of a merge */

    Provenance provenance;
    MemberPhase phase; /* how far it got in its last attempt */
    int64_t retries;   /* after failures of its own */
    BreakerTicket breaker;
    NodeOperations operations; /* of all attempts */
    RemoteFacts remote;        /* likewise */
    RemoteLog log;             /* the journal takes its lines at any time */

    ReadMode read_mode;     /* a source's, for the next attempt */
    OpenSource reading;     /* of a source */
    NodeLink writing;       /* of a sink */
    Scan *live_scan;        /* under the unit's `scans_lock` */
    Stream *live_stream;    /* likewise */
    NodeProgress last_read; /* of the reader that was closed last */
};

/* What the units of one run share. */
typedef struct {
    Workspace *workspace;
    const char *dir;     /* the run's folder; NULL for a trial */
    int64_t trial_rows;  /* see RunRequest */
    UnitMember *members; /* one for each node of the graph, by its index */
    Positions *positions;
} RunContext;

struct Unit {
    const RunContext *run;
    VEC(UnitMember *) members; /* in graph order, so the root is last */
    UnitMember *root;
    Session session;
    pthread_mutex_t scans_lock;
    atomic_bool cancelled;         /* by its timeout, or with the run */
    _Atomic(UnitMember *) working; /* the member whose step is under way */

    Arena lasting;                 /* until the run ends, for what later units look at */
    VEC(NodeLink *) cluster_links; /* of this attempt */
    SparkProgress cluster_progress;
};

static inline LinkSite unit_site(Unit *unit) {
    return (LinkSite){unit->run->workspace, &unit->session, unit->run->dir, &unit->cancelled};
}

static inline bool unit_is_cancelled(const Unit *unit) {
    return atomic_load(&unit->cancelled) || atomic_load(&unit->run->workspace->cancelled);
}

/* unit.c. One attempt. Leaves every member succeeded, failed or skipped, and every link closed. */
void unit_run(Unit *unit);

/* Takes `err`, and frees the error that the member had. */
void member_set_outcome(UnitMember *member, NodeStatus status, Err *err);

/* Whether it failed on names or types, before any row. */
bool member_did_not_bind(const UnitMember *member);

/* member.c: the steps of one node. In an attempt, each member is opened; the root is executed;
 * each is verified; the root is committed. */
MUST_USE Err *member_open(UnitMember *member);
MUST_USE Err *member_execute(UnitMember *member);
MUST_USE Err *member_verify(UnitMember *member);
MUST_USE Err *member_commit(UnitMember *member);

/* Computes an open, fused member by itself, to see whether it fails. With `store_rows`, a pipeline
 * is staged, and its consumer reads the table from then on. */
MUST_USE Err *member_prove(UnitMember *member, bool store_rows);

/* Closes the link and keeps the notices. What a member that did not succeed stored is dropped. */
void member_close(UnitMember *member);

/* What a source has read so far. Safe from any thread. False if nothing measures it. */
bool member_progress(UnitMember *member, NodeProgress *out);
