/* tasks/run/plan.c: lays out a flow's stages, and finds what its steps allow. */
#include "tasks/order.h"
#include "tasks/run/writer.h"

static Stage *add_stage(Flow *flow, const StepType *type, const TaskStep *step, NodeResult *node) {
    Stage *stage = &flow->stages.items[flow->stages.len];
    *stage = (Stage){flow,
                     flow->stages.len++,
                     step,
                     type,
                     node ? node : NEW(&flow->arena, NodeResult),
                     .state = arena_alloc(&flow->arena, type->state_size),
                     .holds_marks = type->traits & STEP_GATHERS};
    if (stage->index) stage->cursor = stage[-1].cursor;
    if (step) stage->origin_name = text_format(&flow->arena, "\"%s\"", step->keys.name);
    return stage;
}

static const Place *place_at(const Flow *flow, const TaskSlot *slot) {
    return bound_place(flow->job->bound, slot);
}

static bool may_write(const Stage *stage, unsigned methods, const Place *place) {
    if (!stage->step) return false;
    FOR_EACH (slot, stage->step->slots)
        if (stage->step->methods & (*slot)->methods & methods &&
            (!place || place_at(stage->flow, *slot) == place))
            return true;
    return false;
}

static bool blocks(const Place *read, const Place *written) {
    const Connector *connector = place_connector(read);
    return read == written ||
           (connector->statements->reads_block_writes && connector == place_connector(written));
}

bool flow_may_write_near(const Flow *flow, const Place *place) {
    if (!place_connector(place)->statements) return false;
    const BoundTask *bound = flow->job->bound;
    const Place *store = bound_cursor_store(bound);
    if (bound->runs_others || flow->job->parent || (store && blocks(place, store))) return true;
    FOR_EACH (stage, flow->stages)
        if (stage->step && stage->step->methods & METHODS_WRITING_TABLES)
            FOR_EACH (slot, stage->step->slots)
                if (blocks(place, place_at(flow, *slot))) return true;
    return false;
}

static Err *set_batch_size(Stage *stage) {
    Value size;
    if (!expression_is_given(&stage->step->batch)) return NULL;
    TRY(stage_evaluate(stage, &stage->step->batch, NULL, &size));
    if (value_to_int(size, &stage->batch.size) && stage->batch.size > 0) return NULL;
    return err_new(E_STEP, stage->step->batch.at, "batch must be a positive integer, not %s",
                   size.kind ? json_text(&stage->scratch, size) : "undefined");
}

static Err *open_step(Stage *stage, bool *spools) {
    const TaskStep *step = stage->step;
    Value config = {0}, spool;
    if (step->keys.cursor.field) TRY(tracker_open(stage));
    TRY(set_batch_size(stage));
    TRY(stage_evaluate(stage, &step->spool, NULL, &spool));
    *spools = jsonata_is_true(spool);
    if (stage->type->traits & STEP_CONFIG_ONCE) TRY(stage_config(stage, NULL, &config));
    return stage->type->open ? stage->type->open(stage, config) : NULL;
}

static bool may_ride(const Stage *stage) {
    return stage->step && !stage->batch.size && !stage->tracker;
}

static bool shares_writer(const Stage *earlier, const Stage *later) {
    FOR_EACH (slot, later->step->slots) {
        const Place *place = place_at(later->flow, *slot);
        if (may_write(earlier, METHODS_WRITING_TABLES, place) &&
            may_write(later, METHODS_WRITING_TABLES, place))
            return true;
    }
    return false;
}

/* An item goes on to its next write on the same connection, so that the two are in item order. */
static void find_riders(Flow *flow) {
    Stage *writer = NULL;
    FOR_EACH (stage, flow->stages) {
        if (writer && may_ride(stage) && shares_writer(writer, stage))
            for (Stage *rider = writer + 1; rider <= stage; rider++) rider->rides = true;
        if (may_write(stage, METHODS_WRITING_TABLES, NULL)) writer = stage;
        else if (!may_ride(stage) || !(stage->type->traits & STEP_HARMLESS)) writer = NULL;
    }
}

static bool is_count_read(const Stage *writer) {
    for (const Stage *rider = writer + 1; rider->rides; rider++) {
        const TaskStep *step = rider->step;
        if (writer->step->last_reader || step->reads_input) return true;
        if (!(rider->type->traits & STEP_KEEPS_ITEM) && !expression_is_given(&step->run_if) &&
            !expression_is_given(&step->skip_if))
            break;
    }
    return false;
}

/* The last stage that writes, if the rows of one item can commit together with its cursor. That
 * takes a store that gets all the writes, one right behind the other. */
static const Stage *find_committer(const Flow *flow, const Stage *reader, const Place *store) {
    const Stage *last = NULL;
    FOR_EACH (stage, flow->stages) {
        if (stage->type->traits & STEP_RUNS_OTHERS) return NULL;
        if (!may_write(stage, METHODS_ALL & ~METHODS_READING, NULL)) continue;
        if (stage <= reader || (last && !stage->rides)) return NULL;
        FOR_EACH (slot, stage->step->slots)
            if (place_at(flow, *slot) != store) return NULL;
        last = stage;
    }
    return place_connector(store)->statements ? last : NULL;
}

/* A write that is safe to repeat needs none of this. */
static void plan_exactly_once(Flow *flow) {
    const Place *store = bound_cursor_store(flow->job->bound);
    Stage *reader = NULL;
    bool is_needed = false;
    FOR_EACH (stage, flow->stages) {
        if (!reader && stage->step && stage->tracker) reader = stage;
        is_needed |= store && may_write(stage, METHODS_UNSAFE_TO_REPEAT, store);
    }
    if (!reader || !is_needed) return;
    reader->tracker->committer = find_committer(flow, reader, store);
    if (reader->tracker->committer) {
        flow->exact = reader->tracker;
        flow_writer(flow, store)->waits_for_marks = true;
        return;
    }
    AUTO(Diag) diag = {0};
    err_hint(diag_warning(&diag, E_TASK_CURSOR, reader->step->at,
                          "the cursor cannot commit with the rows, so a crash may repeat some"),
             "write only to the cursor_store, a database, in steps that follow each other");
    run_report_once(flow->run, stage_shown(reader), &diag);
}

static const TaskStep *last_file_writer(TaskSteps steps) {
    const TaskStep *last = NULL;
    FOR_EACH (step, steps)
        if (step->methods & 1 << METHOD_WRITE) last = step;
    return last;
}

static bool is_output_dropped(const Flow *flow) {
    return !flow->is_vote && !flow->job->parent && output_mode(flow->run) == OUTPUT_NONE;
}

void flow_plan(Flow *flow, TaskSteps steps, NodeResult *nodes) {
    const TaskStep *publisher = last_file_writer(steps);
    flow->stages.items = NEW_ARRAY(&flow->arena, Stage, steps.len * 2 + 2);
    flow->timed = add_stage(flow, &start_stage, NULL, NULL);
    FOR_EACH (step, steps) {
        Stage *stage = add_stage(flow, step->type, step, &nodes[step - steps.items]);
        bool spools = false, is_last = step == &steps.items[steps.len - 1];
        Err *err = flow->error ? NULL : open_step(stage, &spools);
        if (err) stage_fail(stage, err);
        if (spools || step == publisher)
            spool_configure(add_stage(flow, &spool_stage, NULL, NULL), step == publisher,
                            !is_last || !is_output_dropped(flow));
    }
    add_stage(flow, &end_stage, NULL, NULL);
    find_riders(flow);
    FOR_EACH (stage, flow->stages) stage->count_is_read = stage->step && is_count_read(stage);
    if (!flow->error) plan_exactly_once(flow);
}
