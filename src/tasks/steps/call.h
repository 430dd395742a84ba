/* tasks/steps/call.h: the parts of `call_method`. Private to this folder. */
#pragma once

#include "tasks/methods/target.h"
#include "tasks/run/flow.h"

typedef struct {
    const Place *place;
    Method method;
    Value args; /* an object */
} Call;

/* The state of its stage. */
typedef struct {
    const WriteTarget *target; /* the latest */
} CallState;

MUST_USE Err *call_read(Stage *stage, const Item *item, Call call);
MUST_USE Err *call_request(Stage *stage, const Item *item, Call call);
MUST_USE Err *call_write(Stage *stage, const Item *item, Call call);

/* Fails if JSONata has left out `where` or a key of it, as its value was undefined. */
MUST_USE Err *where_check_whole(const Stage *stage);
