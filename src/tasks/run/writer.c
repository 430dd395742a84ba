/* tasks/run/writer.c: fills a writer's groups, and says when each is to commit. */
#include "tasks/run/writer.h"

#include "base/clock.h"
#include "base/limits.h"

enum { GROUP_ENTRIES = 32768, GROUP_MS = 1000, MARK_PATIENCE_MS = 200 };
#define GROUP_BYTES (16 * MIB)
#define LARGEST_GROUP_BYTES (128 * MIB) /* while it waits for a checkpoint */

Writer *flow_writer(Flow *flow, const Place *place) {
    FOR_EACH (writer, flow->writers)
        if ((*writer)->place == place) return *writer;
    Writer *writer = NEW(&flow->arena, Writer);
    *writer = (Writer){flow,
                       place,
                       .changes_by_table.ignore_case = true,
                       .span = SIZE_MAX,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    PUSH(&flow->arena, flow->writers, writer);
    return writer;
}

typedef struct {
    WriteTarget target;
    int64_t *change_count; /* of its table */
} CountedTarget;

static int64_t *change_count_of(Writer *writer, const char *table) {
    Str name = table_bare_name(table);
    int64_t *count = map_get(&writer->changes_by_table, name);
    if (count) return count;
    count = NEW(&writer->arena, int64_t);
    map_put(&writer->arena, &writer->changes_by_table, str_of(str_dup(&writer->arena, name)),
            count);
    return count;
}

int64_t flow_changes_to(Flow *flow, const Place *place, const char *table) {
    Writer *writer = flow_writer(flow, place);
    return flow->foreign_count + writer->statement_count + *change_count_of(writer, table);
}

Err *writer_target(Writer *writer, Method method, Value args, Loc at, const WriteTarget **cached) {
    if (*cached && target_is_for(*cached, writer->place, method, args)) return NULL;
    AUTO(Arena) scratch = {0};
    Str identity = target_identity(&scratch, writer->place, method, args);
    *cached = map_get(&writer->targets, identity);
    if (*cached) return NULL;
    Arena *a = &writer->arena;
    CountedTarget made;
    TRY(target_make(&scratch, writer->place, method, args, at, &made.target)); /* leaves nothing */
    TRY(target_make(a, writer->place, method, args, at, &made.target));
    made.change_count =
        made.target.table ? change_count_of(writer, made.target.table) : &writer->statement_count;
    *cached = arena_copy(a, &made, sizeof made);
    map_put(a, &writer->targets, (Str){str_dup(a, identity), identity.len}, *cached);
    return NULL;
}

void group_release(Group *group) {
    if (!group || --group->holders) return;
    Arena_cleanup(&group->arena);
    free(group->entries);
    free(group);
}

static void collect(Writer *writer, bool waits) {
    Group *group = writer->sealed;
    if (!group) return;
    pthread_mutex_lock(&writer->lock);
    while (writer->due && waits) pthread_cond_wait(&writer->changed, &writer->lock);
    group->is_collected = !writer->due;
    pthread_mutex_unlock(&writer->lock);
    if (!group->is_collected) return;
    writer->sealed = NULL;
    group_take_outcomes(writer->flow, group);
    free(group->entries);
    group->entries = NULL;
    group_release(group->earlier);
    group_release(group);
}

static void *commit_groups(void *argument) {
    Writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (!writer->is_stopping) {
        Group *group = writer->due;
        if (!group) {
            pthread_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        pthread_mutex_unlock(&writer->lock);
        group_commit(writer, group);
        pthread_mutex_lock(&writer->lock);
        writer->due = NULL;
        pthread_cond_broadcast(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

/* Rows that no checkpoint follows would be written again by the next run. */
static void give_up_unmarked(Group *group) {
    for (size_t i = group->len; i-- > 0 && !group->entries[i].may_end;)
        if (group->entries[i].write) group->entries[i].write->is_undone = true;
}

static void seal(Writer *writer) {
    collect(writer, true);
    Group *group = writer->open;
    if (!group) return;
    writer->sealed = group;
    writer->open = NULL;
    writer->is_hurried = false;
    if (writer->waits_for_marks && writer->flow->error) give_up_unmarked(group);
    if (!writer->has_thread)
        writer->has_thread = pthread_create(&writer->thread, NULL, commit_groups, writer) == 0;
    if (!writer->has_thread) group_commit(writer, group);
    pthread_mutex_lock(&writer->lock);
    writer->due = writer->has_thread ? group : NULL;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

static void settle(Writer *writer) {
    seal(writer);
    collect(writer, true);
}

static size_t group_bytes(const Group *group) {
    return group->arena.reserved_bytes + group->len * sizeof(Entry);
}

static bool is_full(const Group *group) {
    return group->len >= GROUP_ENTRIES || group_bytes(group) >= GROUP_BYTES;
}

static bool may_end(const Group *group) {
    return group && group->entries[group->len - 1].may_end;
}

/* It does not wait for the thread, so that groups grow while the connection is the slower side. */
static void seal_if_due(Writer *writer) {
    Group *group = writer->open;
    if (!may_end(group)) return;
    bool is_old = writer->is_hurried || clock_coarse_ms() - group->started_ms >= GROUP_MS;
    if (is_full(group) || (is_old && !writer->sealed)) seal(writer);
}

static Entry *add_entry(Writer *writer) {
    if (!writer->open) {
        writer->open = heap_alloc(sizeof(Group));
        *writer->open = (Group){writer, .first_number = writer->flow->write_count + 1,
                                .started_ms = clock_coarse_ms(), .holders = 1};
    }
    Group *group = writer->open;
    if (group->len == group->cap) {
        group->cap = GREATER(group->cap * 2, 64);
        group->entries = heap_resize(group->entries, group->cap * sizeof(Entry));
    }
    return &group->entries[group->len++];
}

static Write *start_write(Group *group, Stage *stage, const Item *item, size_t count) {
    Flow *flow = stage->flow;
    Write *write = arena_alloc_raw(&group->arena, sizeof *write);
    *write = (Write){group,
                     stage,
                     item->write,
                     stage->last_write = ++flow->write_count,
                     item->position,
                     item->count,
                     .origin = item->origin,
                     .change_count = count};
    if ((size_t)item->count == count)
        write->positions =
            arena_copy(&group->arena, stage->batch.positions.items, count * sizeof(int64_t));
    if (flow->run->rejects.fd >= 0 && count == 1)
        write->item = value_copy(&group->arena, item->value);
    if (item->write && item->write->group != group && !group->earlier) {
        group->earlier = item->write->group;
        write_hold(item->write);
    }
    write_hold(write);
    return write;
}

static Write *add_changes(Writer *writer, Stage *stage, const Item *item, const Change *changes,
                          size_t count) {
    bool rows_stand_alone = stage->step->keys.error_handling != ON_ERROR_FAIL ||
                            !place_connector(writer->place)->statements;
    Write *write = NULL;
    for (size_t i = 0; i < count; i++) {
        Entry *entry = add_entry(writer);
        Arena *a = &writer->open->arena;
        if (!write) write = start_write(writer->open, stage, item, count);
        *entry = (Entry){
            {changes[i].target, value_copy(a, changes[i].data), value_copy(a, changes[i].where)},
            write,
            .may_end = !writer->waits_for_marks && (rows_stand_alone || i + 1 == count)};
    }
    ++*((const CountedTarget *)changes->target)->change_count;
    return write;
}

static void commit_without_mark(Writer *writer, const Stage *stage) {
    Tracker *tracker = writer->flow->exact;
    if (!tracker->has_warned)
        run_report_notice(
            writer->flow->run, stage_shown(stage), SEVERITY_WARNING,
            err_hint(err_new(E_TASK_CURSOR, stage->step->at,
                             "too many rows wait for the cursor to move, so they commit without "
                             "it, and a crash would repeat them"),
                     "read in the cursor's order with `ordered: true`, or write with `upsert`"));
    tracker->has_warned = true;
    writer->open->entries[writer->open->len - 1].may_end = true;
    seal(writer);
}

Write *writer_add(Writer *writer, Stage *stage, const Item *item, const Change *changes,
                  size_t count) {
    Write *write = add_changes(writer, stage, item, changes, count);
    if (writer->waits_for_marks && group_bytes(writer->open) > LARGEST_GROUP_BYTES)
        commit_without_mark(writer, stage);
    else if (!writer->waits_for_marks && is_full(writer->open)) seal(writer);
    if (!writer->open) flow_unpark_below(stage);
    return write;
}

Write *writer_add_alone(Writer *writer, Stage *stage, const Item *item, const Change *change) {
    settle(writer);
    Write *write = add_changes(writer, stage, item, change, 1);
    writer->open->stands_alone = true;
    settle(writer);
    return write;
}

Err *writer_add_cursor(Writer *writer, TaskCursor *cursor, Value value, bool is_exact) {
    if (!writer->cursor_target)
        TRY(writer_target(writer, METHOD_UPSERT, cursor_table_args(&writer->arena),
                          (Loc){writer->flow->job->bound->task.file}, &writer->cursor_target));
    Entry *entry = add_entry(writer);
    *entry = (Entry){{writer->cursor_target, value_copy(&writer->open->arena, value)},
                     .cursor = cursor,
                     is_exact,
                     is_exact || !writer->waits_for_marks};
    writer->is_hurried |= !is_exact;
    if (is_exact) writer->open->marked_len = writer->open->len;
    seal_if_due(writer);
    return NULL;
}

void flow_settle(Flow *flow) {
    FOR_EACH (writer, flow->writers) settle(*writer);
}

void flow_settle_place(Flow *flow, const Place *place) {
    FOR_EACH (writer, flow->writers)
        if ((*writer)->place == place) settle(*writer);
}

void flow_hurry(Flow *flow) {
    FOR_EACH (writer, flow->writers) {
        (*writer)->is_hurried = true;
        if (may_end((*writer)->open)) seal(*writer);
        collect(*writer, true);
    }
}

/* The next checkpoint may be long in coming. The group stays open for the rows that wait for it. */
static void commit_marked_part(Writer *writer) {
    Group *group = writer->open;
    if (!group || !group->marked_len || writer->sealed ||
        clock_coarse_ms() - group->started_ms < GROUP_MS + MARK_PATIENCE_MS)
        return;
    size_t len = group->len, first_open = writer->first_open;
    group->len = group->marked_len;
    group_commit(writer, group);
    group->len = len;
    group->marked_len = 0;
    if (writer->first_open != first_open) seal(writer);
}

void flow_poll_writers(Flow *flow) {
    FOR_EACH (writer, flow->writers) {
        collect(*writer, false);
        seal_if_due(*writer);
        commit_marked_part(*writer);
    }
}

bool flow_has_settled(const Flow *flow, int64_t number) {
    FOR_EACH (writer, flow->writers) {
        const Group *oldest = (*writer)->sealed ? (*writer)->sealed : (*writer)->open;
        if (oldest && oldest->first_number <= number) return false;
    }
    return true;
}

void writer_close(Writer *writer) {
    pthread_mutex_lock(&writer->lock);
    writer->is_stopping = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (writer->has_thread) pthread_join(writer->thread, NULL);
    Arena_cleanup(&writer->lasting);
    Arena_cleanup(&writer->arena);
}
