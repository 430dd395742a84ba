/* tasks/run/outcome.c: what the end of a group means for its items and cursors. */
#include "tasks/run/writer.h"

Value write_count_value(Arena *a, int64_t rows) {
    return value_of_member(a, "rows", value_of_double((double)rows));
}

static void report_refusal(Entry *entry) {
    const Write *write = entry->write;
    Item item = {write->change_count > 1 ? entry->change.data : write->item,
                 .origin = write->origin, .position = write->position, .count = write->count};
    Err *err = entry->error;
    size_t row = 0;
    while (write->change_count > 1 && entry - row > write->group->entries &&
           (entry - row - 1)->write == write)
        row++;
    if (write->positions) {
        item.position = write->positions[row];
        item.count = 0;
    } else if (write->change_count > 1) {
        err_prefix(err, "row %zu of its data", row + 1);
    }
    stage_fail_item(write->stage, &item, err);
}

static void take_outcome(Flow *flow, Entry *entry, bool is_last_of_write) {
    const Write *write = entry->write;
    if (entry->is_exact && entry->state == ENTRY_COMMITTED)
        cursor_reach(flow, &(Item){entry->change.data, .cursor = entry->cursor, .is_final = true},
                     false);
    if (entry->state == ENTRY_REFUSED) report_refusal(entry);
    if (!write || !is_last_of_write || !write_is_lost(write)) return;
    write->stage->node->rows--;
    if (write->is_undone && (!flow->first_undone || write->number < flow->first_undone))
        flow->first_undone = write->number;
}

void group_take_outcomes(Flow *flow, Group *group) {
    for (size_t i = 0; i < group->len; i++)
        take_outcome(flow, &group->entries[i],
                     i + 1 == group->len || group->entries[i + 1].write != group->entries[i].write);
    if (group->outage) stage_fail(group->blamed, group->outage);
}

bool item_conclude(Arena *a, Item *item) {
    const Write *write = item->write;
    if (!write) return true;
    if (!write->group->is_collected) flow_settle(write->stage->flow);
    item->write = NULL;
    if (write_is_lost(write)) return false;
    if (!item->is_count) return true;
    const char *name = write->stage->step->keys.name;
    item->is_count = false;
    item->value = write_count_value(a, write->rows);
    if (value_get(item->steps, name).kind != V_UNDEFINED)
        item->steps = steps_with(a, item->steps, name, item->value);
    return true;
}
