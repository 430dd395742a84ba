/* cli/verb_state_edit.c: `pz state set`, `rollback` and `clear`. */
#include "cli/console.h"
#include "cli/requests.h"
#include "cli/verbs.h"
#include "state/edit.h"
#include "state/slice.h"

#include <unistd.h>

static const char *consequence(Arena *a, const Edit *edit) {
    Watermark current;
    if (!edit->next.value.is_set) return "the next run reads the entity from its start";
    if (!watermark_parse(a, edit->watermark.payload, &current))
        return "the next run reads only the rows after the new value";
    int order = cursor_compare(edit->next.value, current.value);
    if (order > 0) return "no run will read the rows in between";
    return order ? "the next run reads the rows in between again, and an append repeats them"
                 : NULL;
}

static void print_plan(Arena *a, const Edit *edit) {
    const AuditRecord *record = &edit->record;
    console_line(stdout, "%s: %s -> %s", record->key, record->from ? record->from : "(none)",
                 record->to ? record->to : "(none)");
    const char *effect = consequence(a, edit);
    if (effect) console_line(stdout, "note: %s", effect);
    if (slice_is_shared(edit->slice.payload, edit->request.key))
        console_line(stdout, "note: the next run first completes a read that is shared with other "
                             "entities, unless their watermarks are edited too");
    else if (edit->slice.version)
        console_line(
            stdout,
            "note: an unfinished read is given up, so a sink that has its rows may get them again");
}

static Err *confirm(const Invocation *call, bool *agreed) {
    *agreed = flag_given(call, FLAG_YES);
    if (*agreed) return NULL;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return err_hint(
            err_new(E_STATE_USAGE, NO_LOC, "there is no terminal to confirm the edit on"),
            "add --yes, or --dry-run to change nothing");
    fputs("proceed? [y/N] ", stdout);
    fflush(stdout);
    char line[64];
    Str answer = str_trim(str_of(fgets(line, sizeof line, stdin) ? line : ""));
    *agreed = str_eq_nocase(answer, STR("y")) || str_eq_nocase(answer, STR("yes"));
    return NULL;
}

static Err *carry_out(Arena *a, const Invocation *call, StateStore *store,
                      const EditRequest *request, bool *changed) {
    Edit edit;
    TRY(edit_plan(a, store, request, &edit));
    print_plan(a, &edit);
    if (flag_given(call, FLAG_DRY_RUN)) {
        console_line(stdout, "dry run: nothing changed");
        return NULL;
    }
    bool agreed;
    TRY(edit_check_idle(&edit));
    TRY(confirm(call, &agreed));
    if (agreed) TRY(edit_apply(a, store, &edit, changed));
    console_line(stdout, agreed ? "done, and logged in " AUDIT_FILE : "nothing changed");
    return NULL;
}

static Status edit_state(Arena *a, const Invocation *call, EditAction action) {
    AUTO(OpenState) state = {0};
    Status status = request_state(a, call, &state);
    if (status != STATUS_OK) return status;
    if (state.project.state.origin)
        console_line(stdout, "%s", state_describe(a, &state.project.state));
    EditRequest request = {
        .action = action,
        .project_dir = state.project.dir,
        .key = call->arguments.items[0],
        .reason = flag_text(call, FLAG_REASON),
        .value = flag_text(call, FLAG_VALUE),
        .cursor = flag_text(call, FLAG_CURSOR),
        .type = flag_text(call, FLAG_TYPE),
        .to_run = flag_text(call, FLAG_TO_RUN),
    };
    bool changed = false;
    status = console_fail(carry_out(a, call, state.store, &request, &changed));
    return status != STATUS_OK && changed ? STATUS_NODE_FAILED : status;
}

Status verb_state_set(Arena *a, const Invocation *call) {
    return edit_state(a, call, EDIT_SET);
}

Status verb_state_rollback(Arena *a, const Invocation *call) {
    return edit_state(a, call, EDIT_ROLLBACK);
}

Status verb_state_clear(Arena *a, const Invocation *call) {
    return edit_state(a, call, EDIT_CLEAR);
}
