/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timeline/stacks.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"

DEFINE_ID(StackId, NO_STACK);

typedef struct {
    StackId parent; /* the same stack without its innermost function */
    uint32_t depth;
    const char *function;
    int64_t own_time;
} Stack;

typedef struct {
    Rows stacks;
    Rows stack_of_call;
    Table by_parent_and_function;
} Stacks;

ROW_ACCESSORS(Stacks, stacks, StackId, Stack, stack_at, edit_stack);
ROW_ACCESSORS(Stacks, stack_of_call, CallId, StackId, stack_of_call, edit_stack_of_call);

static StackId extend(Stacks *stacks, StackId parent, const char *function)
{
    if (stack_at(stacks, parent)->depth == MOST_STACK_DEPTH)
        parent = stack_at(stacks, parent)->parent;
    uint64_t key = etf_mix(etf_mix(0, parent), (uintptr_t)function);
    StackId id = table_get(&stacks->by_parent_and_function, key);
    if (!id) {
        id = rows_new_id(&stacks->stacks);
        *edit_stack(stacks, id) =
            (Stack){ parent, stack_at(stacks, parent)->depth + 1, function, 0 };
        table_set(&stacks->by_parent_and_function, key, id);
    }
    return id;
}

static StackId place_call(Stacks *stacks, const CallFacts *call, CallId parent)
{
    /* A call whose return would not show cannot be said to contain the calls after it. */
    StackId caller = *stack_of_call(stacks, parent);
    return call->end_would_show ? extend(stacks, caller, call->function) : caller;
}

static void visit_stack(const Stacks *stacks, const Stack *stack, StackVisit *visit, void *data)
{
    const char *functions[MOST_STACK_DEPTH];
    for (const Stack *at = stack; at->depth > 0; at = stack_at(stacks, at->parent))
        functions[at->depth - 1] = at->function;
    visit(data, functions, stack->depth, stack->own_time);
}

bool report_placed_stacks(const CallTracker *calls, StackPlacer *placer, void *placer_data,
                          StackVisit *visit, void *data)
{
    Stacks stacks = { 0 };
    bool has_returns = false;
    calls_settle(calls);
    for (CallId id = 1; id <= calls_count(calls); id++) {
        CallFacts call = calls_describe(calls, id);
        StackPlace wanted = placer ? placer(placer_data, id, &call)
                                   : (StackPlace){ true, call.parent, call.time_on_top };
        if (!wanted.is_included)
            continue;
        StackId place = *edit_stack_of_call(&stacks, id) =
            place_call(&stacks, &call, wanted.parent);
        if (place) {
            Stack *stack = edit_stack(&stacks, place);
            stack->own_time += MIN(wanted.own_time, TRACE_LATEST_NS - stack->own_time);
        }
        has_returns |= call.returned;
    }
    for (StackId id = 1; has_returns && id <= stacks.stacks.last_id; id++)
        visit_stack(&stacks, stack_at(&stacks, id), visit, data);
    rows_clear(&stacks.stacks);
    rows_clear(&stacks.stack_of_call);
    table_clear(&stacks.by_parent_and_function);
    return has_returns;
}

bool report_stacks(const CallTracker *calls, StackVisit *visit, void *data)
{
    return report_placed_stacks(calls, NULL, NULL, visit, data);
}
