/* engine/run/member.c: what each kind of node does at each step of an attempt. */
#include "base/fault.h"
#include "engine/run/deletes.h"
#include "engine/run/drift.h"
#include "engine/run/on_cluster.h"
#include "engine/run/staging.h"

static const Sql *query_of(Arena *a, const UnitMember *member) {
    int64_t trial_rows = member->unit->run->trial_rows;
    if (member->node->kind != NODE_SOURCE)
        return SQL_OF(
            a, "{}",
            sql_trusted(increment_fill_sql(a, member->unit->run->positions, member->node)));
    if (member->kept_rows) return member->kept_rows;
    if (!trial_rows) return member->reading.query;
    return SQL_OF(a, "{} LIMIT {}", sql_part(member->reading.query), sql_int(trial_rows));
}

/* Under the unit's `scans_lock`. False if no reader of pz's own is open. */
static bool measure_reader(const UnitMember *member, NodeProgress *out) {
    if (member->live_scan) {
        ScanProgress read = scan_progress(member->live_scan);
        *out = (NodeProgress){read.rows, read.bytes, read.parts, read.total_bytes};
    } else if (member->live_stream) {
        StreamProgress read = stream_progress(member->live_stream);
        *out = (NodeProgress){read.rows, read.bytes, read.chunks};
    }
    return member->live_scan || member->live_stream;
}

static void show_reader(UnitMember *member, Relation relation) {
    pthread_mutex_lock(&member->unit->scans_lock);
    measure_reader(member, &member->last_read);
    member->live_scan = relation.scan;
    member->live_stream = relation.stream;
    pthread_mutex_unlock(&member->unit->scans_lock);
}

bool member_progress(UnitMember *member, NodeProgress *out) {
    if (on_cluster_progress(member, out)) return true;
    pthread_mutex_lock(&member->unit->scans_lock);
    bool measured = measure_reader(member, out);
    pthread_mutex_unlock(&member->unit->scans_lock);
    return measured;
}

static Err *open_at_token(UnitMember *source, const LinkSite *site, const Position *position) {
    ReadMode mode = source->read_mode;
    if (position->group->refusal) return err_copy(position->group->refusal);
    mode.token = position->polls_from;
    return source_open(&source->reading, site, source->node, mode);
}

static Err *open_source(UnitMember *source, const LinkSite *site) {
    const Positions *positions = source->unit->run->positions;
    Position *position = position_of(positions, source->node);
    bool is_feed = node_is_feed(source->node);
    TRY(on_cluster_offer_read(source));
    if (is_feed)
        source->capture =
            (Capture){position, &source->reading, *site, source->read_mode.infer_from_all,
                      positions->use == STATE_ADVANCE};
    else if (!source->node->resumes_by_token)
        source->increment = (Increment){position, &source->reading, *site, source->read_mode};
    TRY(fault_point("before-read"));
    if (source->kept_rows) return NULL;
    TRY(is_feed                          ? capture_open(&source->capture)
        : source->node->resumes_by_token ? open_at_token(source, site, position)
        : position                       ? increment_open(&source->increment)
                   : source_open(&source->reading, site, source->node, source->read_mode));
    on_cluster_take_read(source);
    show_reader(source, source->reading.relation);
    source->sampled = source->reading.relation.sampled && !source->read_mode.infer_from_all;
    return NULL;
}

Err *member_open(UnitMember *member) {
    AUTO(Arena) a = {0};
    LinkSite site = unit_site(member->unit);
    site.log = &member->log;
    site.retries = member->retries;
    if (member->node->kind == NODE_SINK)
        return node_link_open(&member->writing, &site, member->node);
    if (member->node->engine) return on_cluster_open(member);
    if (member->node->kind == NODE_SOURCE) TRY(open_source(member, &site));
    if (member->mode != STEP_FUSED) return NULL;
    TRY(staging_stream(site.session, member->node->name, query_of(&a, member)));
    member->streams = true;
    return NULL;
}

static bool may_give_many_rows(const UnitMember *member) {
    enum { FEW_BYTES = 16 * MIB };
    if (member->mode != STEP_FUSED) return member->rows == ROWS_UNKNOWN || member->rows > MANY_ROWS;
    if (member->node->kind != NODE_SOURCE) return !member->node->parents.len; /* reads by itself */
    Scan *scan = member->reading.relation.scan;
    return !scan || scan_progress(scan).total_bytes > FEW_BYTES;
}

static bool has_large_input(const Unit *unit) {
    FOR_EACH (member, unit->members)
        FOR_EACH (parent, (*member)->node->parents)
            if (may_give_many_rows(&unit->run->members[(*parent)->index])) return true;
    return false;
}

static Err *write_sink(UnitMember *sink) {
    NodeLink *link = &sink->writing;
    const Sql *query = staging_query(&link->arena, sink->node->parents.items[0]->name);
    WriteSpec *spec = arena_copy(&link->arena, &sink->node->write, sizeof *spec);
    positions_describe_write(&link->arena, sink->unit->run->positions, sink->node, spec);
    const char *run_dir = sink->unit->run->dir;
    if (run_dir)
        spec->receipt_path =
            text_format(&link->arena, "%s/" RUN_RECEIPTS_DIR "/%s", run_dir, sink->node->id);
    spec->may_be_large = has_large_input(sink->unit);
    spec->is_replay |= spec->commit_id && sink->commit_tried;
    bool has_them = false;
    if (spec->is_replay) TRY(link->connector->has_commit(link->handle, spec, &has_them));
    sink->provenance = has_them ? PROVENANCE_CARRIED_FORWARD : PROVENANCE_NONE;
    if (has_them) return NULL;
    if (sink->node->deletes_from) TRY(deletes_prepare(link, sink->node, &spec->deletes));
    if (sink->step->route.cluster) {
        TRY(on_cluster_rows_to_write(sink, &spec->on_cluster));
        query = NULL;
    }
    TRY(fault_point("before-write"));
    return link->connector->write(link->handle, spec, query, &sink->rows);
}

static Err *store(UnitMember *member) {
    AUTO(Arena) a = {0};
    Session *session = &member->unit->session;
    const char *name = member->node->name;
    if (!member->step->has_table && !member->step->route.cluster && member->mode == STEP_STAGED)
        return on_cluster_send(member, member->step->route.sent_to.items[0], query_of(&a, member));
    Err *err = member->mode == STEP_VIEW
                   ? staging_store_view(session, name, query_of(&a, member))
                   : staging_store_table(session, name, query_of(&a, member), &member->rows);
    member->stored = !err;
    return err;
}

Err *member_execute(UnitMember *member) {
    if (member->node->kind == NODE_SINK) return write_sink(member);
    if (member->is_on_cluster) return on_cluster_execute(member);
    bool reads = member->node->kind == NODE_SOURCE && !member->kept_rows;
    Err *err = reads && capture_polls(&member->capture) ? capture_store_poll(&member->capture)
                                                        : store(member);
    return reads ? source_explain(&member->reading, err) : err;
}

static Err *watch_drift(UnitMember *source) {
    const RunContext *run = source->unit->run;
    DriftPolicy policy = run->workspace->project.on_source_drift;
    if (run->trial_rows || !drift_watches(policy, source->node)) return NULL;
    Fields columns;
    TRY(session_describe(&source->reading.link.arena, &source->unit->session, source->reading.query,
                         &columns));
    Arena_cleanup(&source->drift_arena);
    source->drift = (Drift){0};
    Err *err = drift_check(&source->drift_arena, run->positions->store, policy, source->node,
                           columns, run->workspace->run.id, &source->drift);
    if (!source->drift.observed.hints_hash) Arena_cleanup(&source->drift_arena);
    return err;
}

static Err *settle_feed(UnitMember *feed) {
    TRY(capture_settle(&feed->capture, &feed->rows));
    feed->stored = true;
    return NULL;
}

Err *member_verify(UnitMember *member) {
    const OpenSource *reading = &member->reading;
    Increment *increment = &member->increment;
    if (member->node->kind != NODE_SOURCE) return on_cluster_verify_inputs(member);
    if (member->kept_rows && member->capture.position)
        return capture_restore(member->capture.position, &member->unit->session);
    if (member->kept_rows)
        return increment->position ? increment_restore(increment->position, &member->unit->session)
                                   : NULL;
    if (!member->unit->run->trial_rows) TRY(source_verify(reading));
    TRY(fault_point("after-read"));
    TRY(watch_drift(member));
    if (member->capture.position) return settle_feed(member);
    if (member->node->resumes_by_token)
        position_take_token(position_of(member->unit->run->positions, member->node),
                            &reading->relation, member->rows);
    if (increment->position) return increment_settle(increment, &member->rows);
    /* Staged, a source counts the rows that pass its predicate. Streamed, nothing counts those. */
    if (member->mode == STEP_FUSED && !member->node->read.predicate)
        member->rows = source_rows_read(reading);
    return NULL;
}

/* A slice is kept through a session of its own, since the sink may hold a transaction in the
 * unit's. */
static Err *prepare_commit(const UnitMember *sink) {
    const RunContext *run = sink->unit->run;
    AUTO(Session) session = {0};
    if (!sink->node->incremental_sources.len) return NULL;
    TRY(session_open(&run->workspace->duck, &session));
    TRY(staging_join(&session));
    return positions_prepare_commit(run->positions, &session, sink->node, sink->rows);
}

Err *member_commit(UnitMember *member) {
    if (member->node->kind != NODE_SINK) return on_cluster_deliver(member);
    if (member->provenance) return NULL;
    TRY(prepare_commit(member));
    TRY(fault_point("before-commit"));
    member->commit_tried = true;
    TRY(member->writing.connector->commit(member->writing.handle));
    return fault_point("after-commit");
}

static Err *drain(UnitMember *member) {
    AUTO(Arena) a = {0};
    return session_drain(&member->unit->session, staging_query(&a, member->node->name));
}

static Err *end_stream(UnitMember *member) {
    if (member->streams) TRY(staging_end_stream(&member->unit->session, member->node->name));
    member->streams = false;
    return NULL;
}

static Err *stage_in_place(UnitMember *pipeline) {
    TRY(end_stream(pipeline));
    return store(pipeline);
}

Err *member_prove(UnitMember *member, bool store_rows) {
    if (member->node->engine) return on_cluster_prove(member);
    if (member->node->kind == NODE_SOURCE) {
        if (!member->reading.relation.scan) TRY(source_explain(&member->reading, drain(member)));
        return member_verify(member);
    }
    /* Fused or not, a view is computed by its consumer, which then owns its errors. */
    if (node_is_view(member->node)) return NULL;
    return store_rows ? stage_in_place(member) : drain(member);
}

static void keep_notices(UnitMember *member, NodeLink *link) {
    FOR_EACH (notice, link->notices.findings)
        diag_add(&member->notices, notice->severity, err_copy(notice->err));
}

static void count_operations(NodeOperations *total, const OperationCounts *counts) {
    total->executed += counts->executed;
    total->retried += counts->retried;
    total->throttle_wait_ms += counts->throttle_wait_ms;
}

static void gather_facts(RemoteFacts *total, const RemoteFacts *facts) {
    if (!facts->strategy) return;
    RemoteStats stats = total->stats;
    remote_stats_add(&stats, &facts->stats);
    *total = *facts;
    total->stats = stats;
}

void member_close(UnitMember *member) {
    NodeLink *link = member->node->kind == NODE_SINK ? &member->writing : &member->reading.link;
    count_operations(&member->operations, &link->operations);
    gather_facts(&member->remote, &link->facts);
    member->repeated_keys = link->repeated_keys;
    show_reader(member, (Relation){0});
    err_free(end_stream(member)); /* an interrupt may leave the view, which then fails to bind */
    if (member->status == NODE_SUCCESS || member->status == NODE_FAILED) keep_notices(member, link);
    /* Its readers ask it whether the files have stayed the same. */
    if (member->status != NODE_SUCCESS || !member->is_on_cluster)
        OpenSource_cleanup(&member->reading);
    NodeLink_cleanup(&member->writing);
    if (member->status == NODE_SUCCESS) return;
    if (member->stored) err_free(staging_drop_table(&member->unit->session, member->node->name));
    member->stored = false;
    on_cluster_forget(member);
    member->rows = ROWS_UNKNOWN;
}
