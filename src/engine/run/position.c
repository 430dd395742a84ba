#include "engine/run/position.h"

#include "base/fault.h"
#include "base/id.h"
#include "engine/run/kept_rows.h"
#include "engine/run/wiring.h"
#include "io/process.h"

enum { SLICE_ID_DIGITS = 32 };

static void add_position(Positions *positions, const Node *source) {
    Arena *a = &positions->arena;
    Position *position = positions->by_node[source->index] = NEW(a, Position);
    *position = (Position){source, NEW(a, PositionGroup)};
    PUSH(a, position->group->members, position);
}

static void join_groups(Positions *positions, const Node *sink) {
    PositionGroup *group = position_of(positions, sink->incremental_sources.items[0])->group;
    FOR_EACH (source, sink->incremental_sources) {
        PositionGroup *other = position_of(positions, *source)->group;
        if (other == group) continue;
        FOR_EACH (member, other->members) {
            (*member)->group = group;
            PUSH(&positions->arena, group->members, *member);
        }
    }
}

Err *positions_start(Workspace *workspace, StateUse use, bool full_refresh, Positions *out) {
    Nodes nodes = workspace->graph.nodes;
    *out = (Positions){workspace, use, full_refresh, .lock = PTHREAD_MUTEX_INITIALIZER};
    out->by_node = NEW_ARRAY(&out->arena, Position *, nodes.len);
    FOR_EACH (node, nodes) {
        if (node_keeps_position(*node)) add_position(out, *node);
        if (node_commits_slices(*node) && (*node)->incremental_sources.len) join_groups(out, *node);
    }
    FOR_EACH (node, nodes) {
        if (node_keeps_position(*node)) position_of(out, *node)->group->open_ends++;
        FOR_EACH (source, (*node)->incremental_sources)
            position_of(out, *source)->group->open_ends++;
    }
    if (use == STATE_UNUSED) return NULL;
    process_allow_all_open_files(); /* each position holds a lock file */
    if (workspace->project.state.origin)
        diag_note(&out->notices, "%s", state_describe(&out->arena, &workspace->project.state));
    return state_open(&workspace->project.state, workspace->project.dir, &out->store);
}

void Positions_cleanup(Positions *positions) {
    for (size_t i = 0; positions->by_node && i < positions->workspace->graph.nodes.len; i++) {
        Position *position = positions->by_node[i];
        if (!position) continue;
        state_unlock(position->lock);
        err_free(position->group->refusal);
        position->group->refusal = NULL;
        Arena_cleanup(&position->arena);
    }
    state_close(positions->store);
    Diag_cleanup(&positions->notices);
    Arena_cleanup(&positions->arena);
}

static Err *lock_group(Positions *positions, PositionGroup *group) {
    FOR_EACH (member, group->members) {
        Err *err = state_lock(positions->store, (*member)->source->read.label, &(*member)->lock);
        if (!err) continue;
        FOR_EACH (other, group->members) {
            state_unlock((*other)->lock);
            (*other)->lock = NULL;
        }
        if (err->code != E_STATE_CONFLICT) return err;
        group->refusal = err;
        return NULL;
    }
    return fault_point("state-locked");
}

static Err *load(Positions *positions, Position *p) {
    Arena *a = &p->arena;
    const char *key = p->source->read.label;
    TRY(node_keeps_token(p->source)
            ? sync_token_load(a, positions->store, key, &p->token_entry, &p->token)
            : watermark_load(a, positions->store, key, &p->watermark_entry, &p->stored));
    TRY(state_get(a, positions->store, SCOPE_READINGS, key, &p->readings_entry));
    if (positions->use == STATE_READ_ONLY) return NULL;
    TRY(state_get(a, positions->store, SCOPE_SLICES, key, &p->slice_entry));
    p->is_kept = p->is_settled = p->slice_entry.version != NULL;
    if (!p->is_kept || slice_parse(a, p->slice_entry.payload, &p->slice)) return NULL;
    return err_hint(err_new(E_STATE_DAMAGED, NO_LOC, "%s: the entry for %s is damaged",
                            state_place(a, positions->store, SCOPE_SLICES), key),
                    "restore it from a backup; without it, sinks may get its rows twice");
}

static const char *stamp_of(Position *p) {
    return node_keeps_token(p->source) ? sync_token_stamp(&p->arena, p->token)
                                       : watermark_stamp(&p->arena, p->stored);
}

/* If not, either the run that delivered the slice died before it could drop it, or somebody has
 * edited the state. */
static bool has_current_slice(Position *p) {
    bool is_of_feed = p->slice.token != NULL; /* the entity's `sync` may have changed since */
    return p->is_kept && is_of_feed == node_keeps_token(p->source) &&
           text_eq(p->slice.after, stamp_of(p));
}

static bool was_edited(const Position *p) {
    return !p->slice.token && !node_keeps_token(p->source) &&
           (!p->stored.value.is_set || text_eq(p->stored.run_id, WATERMARK_MANUAL));
}

/* `partner` is a member of the group whose slice is to be replayed, or NULL. Beside a new slice, a
 * sink that has its rows would get them again. */
static Err *settle_outdated_slice(Positions *positions, Position *p, const Position *partner) {
    if (!p->is_kept || has_current_slice(p)) return NULL;
    const char *label = p->source->read.label;
    p->is_edited = partner && was_edited(p);
    if (p->is_edited) {
        diag_note(
            &positions->notices,
            "%s: the edited watermark applies once the unfinished read that it shares with %s "
            "is complete; to give that read up, edit that watermark too",
            label, partner->source->read.label);
        return NULL;
    }
    if (was_edited(p) && !p->slice.delivered)
        err_hint(diag_warning(&positions->notices, W_SLICE, NO_LOC,
                              "%s: the watermark was edited, so an unfinished read is given up",
                              label),
                 "a sink that had committed its rows may get them again");
    p->is_kept = p->is_settled = false;
    return state_remove(positions->store, SCOPE_SLICES, &p->slice_entry);
}

static void begin_slice(const Positions *positions, Position *p) {
    Arena *a = &p->arena;
    Value remembered = p->starts_over ? (Value){0} : p->readings_entry.payload;
    p->is_kept = p->is_settled = p->is_edited = p->advanced = false;
    p->slice = (Slice){
        .id = id_random(a, SLICE_ID_DIGITS),
        .node_id = p->source->id,
        .after = stamp_of(p),
        .from = p->starts_over ? (Watermark){0} : p->stored,
        .read_at_us = positions->workspace->run.started_at_us,
        .has_nulls = value_get(remembered, "hasNulls").kind == V_TRUE,
        .readings = value_get(remembered, "columns"),
    };
}

static void begin_feed_slice(const Positions *positions, Position *p) {
    Slice unfinished = p->slice;
    p->finishes_snapshot = p->is_kept && !p->starts_over;
    begin_slice(positions, p);
    if (p->starts_over) return;
    p->polls_from = p->finishes_snapshot ? unfinished.token : p->token.text;
    if (p->finishes_snapshot) p->slice.readings = unfinished.readings;
}

static Err *recover(Positions *positions, PositionGroup *group) {
    bool delivered = false;
    const Position *unfinished = NULL;
    FOR_EACH (member, group->members) {
        delivered |= (*member)->slice.delivered;
        if (has_current_slice(*member)) unfinished = *member;
    }
    if (delivered || positions->full_refresh) unfinished = NULL;
    FOR_EACH (member, group->members) TRY(settle_outdated_slice(positions, *member, unfinished));
    if (delivered) TRY(position_group_advance(positions, group));
    FOR_EACH (member, group->members) kept_rows_sweep(positions->workspace, *member);
    return NULL;
}

bool position_predates_refresh(const Positions *positions, const Position *p) {
    AUTO(Arena) a = {0};
    const char *began_in = positions->refresh_began_in ?: positions->workspace->run.id;
    return positions->full_refresh &&
           strncmp(run_id_new(&a, p->slice.read_at_us), began_in, strcspn(began_in, "Z")) < 0;
}

/* Only state can tell, since a run may die between a sink's commit and its record of that. The ids
 * of runs sort by time. */
static bool has_refreshed(const Positions *positions, const Position *p) {
    const char *stored_by = p->token.text ? p->token.run_id : p->stored.run_id;
    if (!positions->refresh_began_in) return false;
    if (p->is_kept && !p->slice.from.value.is_set && !position_predates_refresh(positions, p))
        return true;
    return stored_by && is_digit(*stored_by) && strcmp(stored_by, positions->refresh_began_in) >= 0;
}

Err *position_open(Positions *positions, Position *position) {
    PositionGroup *group = position->group;
    if (group->opened) return NULL;
    group->opened = true;
    if (positions->use == STATE_ADVANCE) TRY(lock_group(positions, group));
    if (group->refusal) return NULL;
    if (positions->store)
        FOR_EACH (member, group->members) TRY(load(positions, *member));
    if (positions->use == STATE_ADVANCE) TRY(recover(positions, group));
    FOR_EACH (member, group->members) {
        bool is_feed = node_keeps_token((*member)->source);
        (*member)->starts_over = positions->full_refresh && !has_refreshed(positions, *member);
        (*member)->is_replay = (*member)->is_kept && !(*member)->starts_over && !is_feed;
        if (is_feed) begin_feed_slice(positions, *member);
        else if (!(*member)->is_replay) begin_slice(positions, *member);
        else if (!group->refusal)
            group->refusal = wiring_check(&positions->workspace->graph, (*member)->source,
                                          (*member)->slice.sinks);
    }
    return NULL;
}

int64_t positions_replay_time_us(const Positions *positions, const Node *node) {
    AUTO(Arena) a = {0};
    Map seen = {0};
    Nodes pending = {0};
    int64_t oldest_us = 0;
    for (; node; node = pending.len ? pending.items[--pending.len] : NULL) {
        if (map_get(&seen, str_of(node->name))) continue;
        map_put(&a, &seen, str_of(node->name), node);
        FOR_EACH (parent, node->parents) PUSH(&a, pending, *parent);
        const Position *position = position_of(positions, node);
        if (position && position->is_replay &&
            (!oldest_us || position->slice.read_at_us < oldest_us))
            oldest_us = position->slice.read_at_us;
    }
    return oldest_us;
}

void position_take_token(Position *position, const Relation *relation, int64_t rows) {
    const char *token = *relation->next_token;
    position->slice.token = token ? text_dup(&position->arena, token) : NULL;
    position->slice.is_plain_feed = true;
    position->slice.rows = rows;
    position->is_settled = true;
}

Err *position_take_readings(Position *position, const Relation *relation) {
    Arena *a = &position->arena;
    if (!relation->readings) return NULL;
    return json_parse(a, str_of(text_dup(a, relation->readings)), E_INTERNAL,
                      &position->slice.readings);
}
