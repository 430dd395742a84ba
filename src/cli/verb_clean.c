/* cli/verb_clean.c: `pz clean`. */
#include "cli/console.h"
#include "cli/requests.h"
#include "cli/verbs.h"
#include "engine/run/work_folders.h"

#include <inttypes.h>

static Err *read_flags(Arena *a, const Invocation *call, CleanRequest *out) {
    *out = (CleanRequest){.purge = flag_given(call, FLAG_PURGE),
                          .dry_run = flag_given(call, FLAG_DRY_RUN)};
    const char *age = flag_text(call, FLAG_OLDER_THAN);
    if (age && flag_given(call, FLAG_KEEP_LAST))
        return err_hint(
            err_new(E_CLEAN_USAGE, NO_LOC, "--keep-last and --older-than exclude one another"),
            "give one of them");
    Duration duration = {0};
    if (age && (!duration_parse(age, &duration) || duration.ms <= 0))
        return err_hint(
            err_new(E_CLEAN_VALUE, NO_LOC, "--older-than cannot be %s", str_quote(a, str_of(age))),
            "give a positive whole number and a unit, as in 90m, 12h or 7d");
    out->older_than_ms = duration.ms;
    return flag_int(call, FLAG_KEEP_LAST, &out->keep_last);
}

Status verb_clean(Arena *a, const Invocation *call) {
    CleanRequest request;
    const char *dir = NULL;
    Err *err = read_flags(a, call, &request);
    if (!err) err = request_project_dir(a, call, &dir);
    if (err) return console_fail(err);
    AUTO(Diag) diag = {0};
    Sweep sweep = retention_clean(&diag, dir, request);
    ProjectRequest project = request_project(call);
    project.dir = dir;
    work_folders_clean(&diag, &project, request.dry_run, &sweep);
    if (sweep.live_runs)
        diag_note(&diag, "left %" PRId64 " run%s that %s still going", sweep.live_runs,
                  plural(sweep.live_runs), sweep.live_runs == 1 ? "is" : "are");
    console_report(&diag, stdout);
    console_line(stdout, "%s", sweep_describe(a, sweep, request));
    return sweep.failures ? STATUS_NODE_FAILED : STATUS_OK;
}
