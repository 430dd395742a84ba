/* engine/run/advance.c: the writes to state, in an order that a crash cannot spoil. */
#include "base/fault.h"
#include "base/id.h"
#include "engine/run/kept_rows.h"
#include "engine/run/wiring.h"

enum { COMMIT_ID_DIGITS = 32 };

void positions_describe_write(Arena *a, const Positions *positions, const Node *sink,
                              WriteSpec *spec) {
    TextList slice_ids = {0};
    bool may_skip = true, any_replays = false;
    FOR_EACH (source, sink->incremental_sources) {
        const Position *position = position_of(positions, *source);
        PUSH(a, slice_ids, position->slice.id);
        may_skip &= position->slice.from.value.is_set || !position->is_typed;
        any_replays |= position->is_replay || position->is_reused;
    }
    /* The first run makes the target even with no rows, unless it has had none to infer types from.
     * The idle ones after it would only litter. */
    spec->skips_if_empty = slice_ids.len && may_skip && spec->config->strategy == STRATEGY_APPEND;
    if (!slice_ids.len || !node_commits_slices(sink)) return;
    text_list_sort(&slice_ids);
    spec->commit_id = id_of_content(a, str_of(text_list_join(a, slice_ids, " ")), COMMIT_ID_DIGITS);
    spec->is_replay = any_replays;
}

static Err *save_slice(Positions *positions, Position *p) {
    return state_put(&p->arena, positions->store, SCOPE_SLICES, &p->slice_entry,
                     slice_to_json(&p->arena, &p->slice));
}

static Err *keep_slice(Positions *positions, Session *session, Position *p) {
    if (p->is_kept) return NULL;
    if (!p->slice.is_snapshot && !p->kept_on) {
        TRY(fault_point("before-rows-kept"));
        TRY(kept_rows_write(positions->workspace, session, p));
    }
    TRY(fault_point("before-slice-recorded"));
    p->slice.sinks = wiring_describe(&p->arena, &positions->workspace->graph, p->source);
    TRY(save_slice(positions, p));
    p->is_kept = true;
    return NULL;
}

static Err *prepare_commit(Positions *positions, Session *session, const Node *sink, int64_t rows) {
    FOR_EACH (source, sink->incremental_sources) {
        Position *position = position_of(positions, *source);
        TRY(state_lock_check(position->lock));
        if ((rows && node_commits_slices(sink)) ||
            (position->slice.is_snapshot && position->is_settled))
            TRY(err_prefix(keep_slice(positions, session, position),
                           "%s: cannot keep the rows of %s", sink->name, (*source)->read.label));
    }
    return NULL;
}

Err *positions_prepare_commit(Positions *positions, Session *session, const Node *sink,
                              int64_t rows) {
    if (!sink->incremental_sources.len) return NULL;
    pthread_mutex_lock(&positions->lock);
    Err *err = prepare_commit(positions, session, sink, rows);
    pthread_mutex_unlock(&positions->lock);
    return err;
}

/* Without a watermark, only `hasNulls` keeps the next run from taking the same NULL rows again. */
static Err *save_readings(Positions *positions, Position *p) {
    Arena *a = &p->arena;
    bool has_nulls = p->slice.has_nulls && !p->slice.next.value.is_set && !p->stored.value.is_set;
    if (!has_nulls && !p->slice.readings.kind && !p->readings_entry.version) return NULL;
    Buf text = buf_new(a);
    JsonWriter w = {.out = &text};
    json_begin_object(&w, NULL);
    if (p->slice.readings.kind) json_put_value(&w, "columns", p->slice.readings);
    if (has_nulls) json_put_bool(&w, "hasNulls", true);
    json_end_object(&w);
    if (p->readings_entry.version &&
        text_eq(buf_text(&text), json_text(a, p->readings_entry.payload)))
        return NULL;
    return state_put(a, positions->store, SCOPE_READINGS, &p->readings_entry, buf_text(&text));
}

/* A retry takes the id of a refresh to mean that the source has been refreshed. */
static const char *advanced_by(const Positions *positions, const Position *p) {
    const char *earlier = p->slice.token ? p->token.run_id : p->stored.run_id;
    return position_predates_refresh(positions, p) ? earlier ?: "" : positions->workspace->run.id;
}

static Err *save_position(Positions *positions, Position *p) {
    TRY(fault_point("before-readings-saved"));
    TRY(save_readings(positions, p));
    TRY(fault_point("before-watermark-saved"));
    if (p->slice.next.value.is_set) {
        Watermark next = p->slice.next;
        next.run_id = advanced_by(positions, p);
        TRY(watermark_save(&p->arena, positions->store, &p->watermark_entry, next));
        p->stored = next;
    }
    if (p->slice.token)
        TRY(sync_token_save(&p->arena, positions->store, &p->token_entry,
                            (SyncToken){p->slice.token, advanced_by(positions, p)}));
    return NULL;
}

static Err *advance(Positions *positions, Position *p) {
    if (!p->is_edited) TRY(save_position(positions, p));
    TRY(fault_point("before-slice-dropped"));
    TRY(state_remove(positions->store, SCOPE_SLICES, &p->slice_entry));
    TRY(fault_point("before-rows-dropped"));
    p->is_kept = false;
    p->advanced = true;
    kept_rows_sweep(positions->workspace, p);
    return NULL;
}

/* A group's watermarks are separate writes. The marks tell the next run to finish them, where it
 * would otherwise replay one member beside a new slice of another. */
Err *position_group_advance(Positions *positions, PositionGroup *group) {
    FOR_EACH (member, group->members) {
        Position *p = *member;
        if (group->members.len == 1 || !p->is_kept || p->slice.delivered) continue;
        TRY(fault_point("before-slice-marked"));
        p->slice.delivered = true;
        TRY(save_slice(positions, p));
    }
    FOR_EACH (member, group->members)
        if ((*member)->is_settled) TRY(advance(positions, *member));
    return NULL;
}

static void warn_of_unsaved(const PositionGroup *group, Err *err, Diag *notices) {
    AUTO(Arena) a = {0};
    TextList keys = {0};
    bool are_kept = true;
    FOR_EACH (member, group->members) {
        if ((*member)->advanced) continue;
        PUSH(&a, keys, (*member)->source->read.label);
        are_kept &= (*member)->is_kept && !(*member)->slice.token;
    }
    if (keys.len)
        err_hint(diag_warning(notices, W_STATE_NOT_SAVED, NO_LOC,
                              "the sinks have committed, but the state of %s was not saved: %s",
                              text_list_join(&a, keys, ", "), err->message),
                 "%s; the next run %s", err->hint ? err->hint : "mend that",
                 are_kept ? "saves it, and repeats no row in an exactly-once sink"
                          : "reads these rows again");
    err_free(err);
}

static void close_end(Positions *positions, const Node *source, Diag *notices) {
    PositionGroup *group = position_of(positions, source)->group;
    if (--group->open_ends || positions->use != STATE_ADVANCE) return;
    /* Every sink that could want the group's slices has ended, so no worker looks at them. */
    Err *err = position_group_advance(positions, group);
    if (err) warn_of_unsaved(group, err, notices);
    FOR_EACH (member, group->members) {
        state_unlock((*member)->lock);
        (*member)->lock = NULL;
    }
}

void positions_node_succeeded(Positions *positions, const Node *node, Diag *notices) {
    if (node_keeps_position(node)) close_end(positions, node, notices);
    FOR_EACH (source, node->incremental_sources) close_end(positions, *source, notices);
}
