/* tasks/steps/call_request.c: the method `request`. */
#include "config/retry.h"
#include "tasks/run/writer.h"
#include "tasks/steps/call.h"

/* Declaring `retry` says that the request does no harm if it arrives twice. */
static Err *make_request(Work *work) {
    AUTO(TakenLine) line = NULL;
    bool may_repeat = retry_is_declared(&work->stage->step->keys.retry) ||
                      retry_is_declared(&work->place->connection.retry);
    Value reply;
    TRY(line_take(stage_site(work->stage), work->place, false, &line));
    TRY(place_connector(work->place)->request(line->link.handle, work->config, may_repeat, &reply));
    work_emit(work, reply);
    return NULL;
}

/* Without a part, it would be another request: a GET for a PUT, or a DELETE with no filter. */
static Err *check_whole(const Stage *stage) {
    static const char *const maps[] = {"query", "headers"};
    JsonataTrace args = jsonata_trace_member(stage->trace, STR("args"));
    Str lost = jsonata_lost_key(args, 0);
    const char *owner = "args";
    for (size_t i = 0; !lost.ptr && i < COUNT_OF(maps); i++) {
        owner = maps[i];
        lost = jsonata_lost_key(jsonata_trace_member(args, str_of(owner)), 0);
    }
    if (!lost.ptr) return NULL;
    return err_hint(
        err_new(E_STEP, NO_LOC, "\"%.*s\" in \"%s\" is undefined", STR_ARG(lost), owner),
        "check the field's name; if it is optional, add `?? null` to it");
}

Err *call_request(Stage *stage, const Item *item, Call call) {
    if (stage->step->reads_item) TRY(check_whole(stage));
    Item own = *item;
    if (!item_conclude(&stage->scratch, &own)) return NULL;
    return work_start((Work){make_request, stage, own, call.args, call.place});
}
