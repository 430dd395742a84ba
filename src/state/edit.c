#include "state/edit.h"

#include "base/clock.h"
#include "base/suggest.h"
#include "state/history.h"
#include "state/slice.h"

static const char *const action_names[] = {"set", "rollback", "clear"};

Err *watermark_missing_error(Arena *a, StateStore *store, const char *key) {
    StateEntries entries;
    TRY(state_list(a, store, SCOPE_WATERMARKS, &entries));
    TextList keys = {0};
    FOR_EACH (entry, entries) PUSH(a, keys, entry->key);
    Err *err = err_new(E_NO_WATERMARK, NO_LOC, "%s has no watermark", str_quote(a, str_of(key)));
    const char *meant = suggest_nearest(key, keys);
    if (meant) return err_hint(err, "did you mean \"%s\"?", meant);
    return err_hint(err, "`pz state show` lists the keys, and `pz state set` with --cursor and "
                         "--type creates one");
}

static Err *lacks(const Edit *edit, const char *flag) {
    return err_hint(
        err_new(E_STATE_USAGE, NO_LOC, "`pz state %s` needs %s", edit->record.action, flag),
        "see `pz state %s --help`", edit->record.action);
}

static Err *stored_type(Arena *a, const Edit *edit, CursorType *out) {
    if (edit->record.type && cursor_type_parse(edit->record.type, out)) return NULL;
    return err_hint(err_new(E_STATE_VALUE, NO_LOC, "the watermark of %s has the unknown type %s",
                            edit->request.key,
                            str_quote(a, value_str(value_get(edit->watermark.payload, "type")))),
                    "remove it with `pz state clear`, then set it with --cursor and --type");
}

static Err *check_matches(const char *flag, const char *given, const char *stored) {
    if (!given || !stored || text_eq_nocase(given, stored)) return NULL;
    return err_hint(err_new(E_STATE_USAGE, NO_LOC, "%s is %s, but the stored watermark has %s",
                            flag, given, stored),
                    "leave it out, or remove the watermark first with `pz state clear`");
}

static bool is_key(const char *text) {
    Str key = str_of(text);
    const char *dot = strchr(text, '.');
    return dot && dot > text && dot[1] && !strpbrk(text, " \t\r\n") &&
           str_valid_utf8_len(key) == key.len;
}

static Err *plan_creation(Arena *a, StateStore *store, Edit *edit) {
    const EditRequest *request = &edit->request;
    if (!request->cursor && !request->type) return watermark_missing_error(a, store, request->key);
    if (!request->cursor || !request->type)
        return lacks(edit, "both --cursor and --type to create a watermark");
    if (!is_key(request->key))
        return err_hint(err_new(E_STATE_USAGE, NO_LOC, "%s is not the key of an entity",
                                str_quote(a, str_of(request->key))),
                        "write it as connection.entity");
    edit->record.cursor = request->cursor;
    edit->record.type = text_lower(a, request->type);
    return NULL;
}

static Err *plan_set(Arena *a, StateStore *store, Edit *edit) {
    const EditRequest *request = &edit->request;
    CursorType type = CURSOR_BIGINT;
    if (!request->value) return lacks(edit, "--value");
    if (request->type && !cursor_type_parse(text_lower(a, request->type), &type))
        return suggest_hint(err_new(E_STATE_USAGE, NO_LOC, "--type cannot be %s",
                                    str_quote(a, str_of(request->type))),
                            request->type, text_list_of(cursor_type_names));
    if (!edit->watermark.version) TRY(plan_creation(a, store, edit));
    TRY(stored_type(a, edit, &type));
    TRY(check_matches("--cursor", request->cursor, edit->record.cursor));
    TRY(check_matches("--type", request->type, edit->record.type));
    edit->record.target = "value";
    Str value = str_trim(str_of(request->value));
    if (cursor_parse(type, str_dup(a, value), &edit->next.value)) return NULL;
    return err_hint(err_new(E_STATE_VALUE, NO_LOC, "%s is not a cursor of the type %s",
                            str_quote(a, value), edit->record.type),
                    "write it as in %s", cursor_example(type));
}

static Err *find_target(Arena *a, const Edit *edit, Watermark current, Watermark *out) {
    const EditRequest *request = &edit->request;
    Value results = {0};
    if (run_id_is_valid(request->to_run))
        TRY(err_prefix(
            run_results_read(a, run_dir_path(a, request->project_dir, request->to_run), &results),
            "run %s", request->to_run));
    const char *problem = NULL;
    if (results.kind == V_UNDEFINED) problem = "has no results here";
    else if (!run_stored_watermark(a, results, request->key, out))
        problem = "stored no watermark for it";
    else if (!text_eq_nocase(out->column, current.column) ||
             !cursor_types_agree(out->value.type, current.value.type))
        problem = text_format(a, "used the cursor %s (%s)", out->column,
                              cursor_type_names[out->value.type]);
    if (!problem) return NULL;
    return err_hint(err_new(E_NO_RUN_WATERMARK, NO_LOC, "cannot roll back %s: run %s %s",
                            request->key, str_quote(a, str_of(request->to_run)), problem),
                    "`pz state show %s` lists the runs to choose from", request->key);
}

static Err *plan_rollback(Arena *a, StateStore *store, Edit *edit) {
    const EditRequest *request = &edit->request;
    if (!request->to_run) return lacks(edit, "--to-run");
    if (!edit->watermark.version) return watermark_missing_error(a, store, request->key);
    Watermark current;
    if (!watermark_parse(a, edit->watermark.payload, &current))
        return err_hint(err_new(E_STATE_VALUE, NO_LOC,
                                "the watermark of %s is not a value of a known type", request->key),
                        "correct it with `pz state set`, or remove it with `pz state clear`");
    TRY(find_target(a, edit, current, &edit->next));
    edit->record.target = text_format(a, "run:%s", request->to_run);
    edit->record.type = cursor_type_names[edit->next.value.type];
    if (cursor_compare(edit->next.value, current.value) < 0) return NULL;
    return err_hint(
        err_new(E_STATE_VALUE, NO_LOC, "run %s left %s at %s, which is not before the current %s",
                request->to_run, request->key, cursor_text(a, edit->next.value), edit->record.from),
        "choose an earlier run, or move it forward with `pz state set`");
}

static Err *plan_clear(Arena *a, StateStore *store, Edit *edit) {
    const char *key = edit->request.key;
    TRY(state_get(a, store, SCOPE_READINGS, key, &edit->readings));
    bool has_any = edit->watermark.version || edit->slice.version || edit->readings.version;
    StateEntry token;
    TRY(state_get(a, store, SCOPE_SYNC_STATE, key, &token));
    if (!edit->watermark.version && (token.version || value_get(edit->slice.payload, "cdc").kind))
        return err_hint(
            err_new(E_NO_WATERMARK, NO_LOC, "%s is a change feed, with no watermark", key),
            "`pz cdc drop` clears its token");
    return has_any ? NULL : watermark_missing_error(a, store, key);
}

Err *edit_plan(Arena *a, StateStore *store, const EditRequest *request, Edit *out) {
    *out = (Edit){*request};
    TRY(state_get(a, store, SCOPE_WATERMARKS, request->key, &out->watermark));
    TRY(state_get(a, store, SCOPE_SLICES, request->key, &out->slice));
    Value stored = out->watermark.payload;
    out->record = (AuditRecord){
        .action = action_names[request->action],
        .key = request->key,
        .cursor = value_text(a, value_get(stored, "cursor")),
        .type = value_text(a, value_get(stored, "type")),
        .from = value_text(a, value_get(stored, "value")),
        .from_run_id = value_text(a, value_get(stored, "runId")),
        .reason = request->reason,
    };
    if (request->action == EDIT_CLEAR) return plan_clear(a, store, out);
    TRY((request->action == EDIT_SET ? plan_set : plan_rollback)(a, store, out));
    out->next = (Watermark){out->record.cursor, out->next.value, WATERMARK_MANUAL};
    out->record.to = cursor_text(a, out->next.value);
    return NULL;
}

Err *edit_check_idle(const Edit *edit) {
    AUTO(Arena) a = {0};
    TextList ids;
    TRY(run_ids_unsorted(&a, edit->request.project_dir, &ids));
    FOR_EACH (id, ids)
        if (run_is_live(run_dir_path(&a, edit->request.project_dir, *id)))
            return err_hint(err_new(E_STATE_BUSY, NO_LOC, "run %s is still going", *id),
                            "wait for it to end, then edit again");
    return NULL;
}

static Err *change_watermark(Arena *a, StateStore *store, Edit *edit) {
    if (edit->request.action != EDIT_CLEAR)
        return watermark_save(a, store, &edit->watermark, edit->next);
    if (edit->watermark.version) return state_remove(store, SCOPE_WATERMARKS, &edit->watermark);
    return state_check_unchanged(store, SCOPE_WATERMARKS, &edit->watermark);
}

/* The watermark goes first: dropping the slice alone would have its rows delivered twice, with no
 * warning. */
static Err *apply(Arena *a, StateStore *store, Edit *edit, bool *changed) {
    TRY(state_check_unchanged(store, SCOPE_SLICES, &edit->slice));
    TRY(change_watermark(a, store, edit));
    *changed = true;
    edit->record.time = clock_format_iso(a, clock_wall_us());
    Err *unlogged = err_prefix(audit_append(edit->request.project_dir, &edit->record),
                               "the edit is made, but not logged");
    if (edit->request.action != EDIT_CLEAR) return unlogged;
    /* The next run decides on a shared slice, and a first read's is what the edit asks for. */
    Err *err = slice_is_shared(edit->slice.payload, edit->request.key)
                   ? NULL
                   : state_remove(store, SCOPE_SLICES, &edit->slice);
    if (!err) err = state_remove(store, SCOPE_READINGS, &edit->readings);
    if (!err) return unlogged;
    err_free(unlogged);
    return err_prefix(err, "the watermark is removed, but clear it again to remove the rest");
}

Err *edit_apply(Arena *a, StateStore *store, Edit *edit, bool *changed) {
    *changed = false;
    TRY(edit_check_idle(edit));
    StateLock *lock;
    Err *err = state_lock(store, edit->request.key, &lock);
    if (err && err->code == E_STATE_CONFLICT) err->code = E_STATE_BUSY;
    TRY(err);
    err = apply(a, store, edit, changed);
    state_unlock(lock);
    return err;
}
