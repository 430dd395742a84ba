/* jsonata/eval/losses.c: carries the lost keys of one evaluation into the input of another.
 *
 * Both walks are over values that make_plain has passed, and so within its budgets. */
#include "jsonata/eval/eval.h"

static Value losses_of_items(Arena *a, Value array) {
    Values all = {0};
    for (size_t i = 0; i < array.len; i++) {
        Value own = losses_of(a, array.items[i]);
        if (is_undefined(own)) continue;
        while (all.len < i) PUSH(a, all, (Value){V_NULL});
        PUSH(a, all, own);
    }
    return all.len ? value_of_items(all) : UNDEFINED;
}

Value losses_of(Arena *a, Value v) {
    if (v.kind != V_OBJECT) return v.kind == V_ARRAY ? losses_of_items(a, v) : UNDEFINED;
    VEC(Member) all = {0};
    for (size_t i = 0; i < v.len + lost_keys(v); i++) {
        Value own = i < v.len ? losses_of(a, v.members[i].value) : value_of_bool(true);
        if (!is_undefined(own)) PUSH(a, all, (Member){v.members[i].key, own});
    }
    return all.len ? object_of(all.items, all.len) : UNDEFINED;
}

static Value items_with_losses(Eval *ev, Value array, Value losses) {
    Value *items = arena_copy(ev->arena, array.items, array.len * sizeof *items);
    for (size_t i = 0; i < LESSER(array.len, losses.len); i++)
        items[i] = with_losses(ev, items[i], losses.items[i]);
    return value_of_items((Values){items, array.len});
}

static Value members_with_losses(Eval *ev, Value object, Value losses) {
    Member *members = NEW_ARRAY(ev->arena, Member, object.len + losses.len);
    size_t count = 0;
    for (; count < object.len; count++) {
        Member member = object.members[count];
        members[count] =
            (Member){member.key, with_losses(ev, member.value, value_find(losses, member.key))};
    }
    for (const Member *loss = losses.members; loss < losses.members + losses.len; loss++)
        if (loss->value.kind == V_TRUE && is_undefined(value_find(object, loss->key)))
            members[count++].key = loss->key;
    return object_with_lost(ev, members, object.len, count);
}

Value with_losses(Eval *ev, Value v, Value losses) {
    if (v.kind != losses.kind || !losses.len) return v;
    if (v.kind == V_OBJECT) return members_with_losses(ev, v, losses);
    return v.kind == V_ARRAY && v.len ? items_with_losses(ev, v, losses) : v;
}
