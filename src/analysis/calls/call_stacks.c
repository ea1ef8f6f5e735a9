/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/calls/call_stacks.h"

static void add_time(Call *call, int64_t ns)
{
    assert(ns >= 0);
    call->time_on_top += MIN(ns, INT64_MAX - call->time_on_top);
}

/* Gives the time since the process's previous such event to the call on top, if it was running. */
static void advance_time(CallRows *rows, EventId event, Stack *stack)
{
    if (stack->top && !stack->is_scheduled_out && !stack->is_collecting) {
        Call *top = edit_call(rows, stack->top);
        int64_t spent = event_log_time_between(rows->basics->log, stack->timed_until, event);
        if (spent == NO_DURATION)
            top->lacks_time = true;
        else
            add_time(top, spent);
    }
    stack->timed_until = event;
}

static Call *pop(CallRows *rows, ProcessId process, Stack *stack)
{
    Call *call = edit_call(rows, stack->top);
    assert(call->parent < stack->top);
    table_set(&rows->innermost_open, key_of_pair(process, call->function), call->shadowed);
    stack->top = call->parent;
    return call;
}

void call_stacks_place(CallRows *rows, Call *call, bool repeats)
{
    call->below = repeats ? call_at(rows, call->shadowed)->below : call->parent;
    call->depth = call_at(rows, call->below)->depth + 1;
}

static void push(CallRows *rows, ProcessId process, Stack *stack, CallId id)
{
    Call *call = edit_call(rows, id);
    const Call *top = call_at(rows, stack->top);
    /* A tail call returns where its caller would have. So does a body call in a recursion. */
    bool is_tail_call = call->continuation && call->continuation == top->continuation &&
                        call->continuation != top->function;
    call->parent = stack->top;
    call->shadowed = table_set(&rows->innermost_open, key_of_pair(process, call->function), id);
    call->chain_start = is_tail_call ? top->chain_start : id;
    call->time_on_top = 0;
    call->lacks_time = false;
    call->parent_is_guess = stack->top_is_guess;
    call->stack_is_guess = stack->top_is_guess || top->stack_is_guess;
    call_stacks_place(rows, call, call_repeats_in_chain(call));
    stack->top = id;
    stack->top_is_guess = false;
}

/* Nothing says when this call ended, so its time goes to its caller. */
static void hand_time_to_caller(CallRows *rows, Call *call)
{
    Call *caller = edit_call(rows, call->parent);
    add_time(caller, call->time_on_top);
    caller->lacks_time |= call->lacks_time;
    call->time_on_top = 0;
}

static void apply_return(CallRows *rows, EventId event, ProcessId process, Stack *stack)
{
    Step *step = edit_step(rows, event);
    bool has_own_call = false;
    while (call_at(rows, stack->top)->end == event) {
        CallId id = stack->top;
        Call *call = pop(rows, process, stack);
        if (call->returned && !has_own_call) {
            step->call = id;
            has_own_call = true;
        } else if (!call->returned && call->parent) {
            hand_time_to_caller(rows, call);
        }
    }
    stack->top_is_guess = step->leaves_doubt;
}

static void discard_stack(CallRows *rows, EventId event, ProcessId process, Stack *stack)
{
    while (stack->top)
        pop(rows, process, stack)->end = event;
    stack->top_is_guess = false;
}

void call_stacks_apply(CallRows *rows, EventId event, ProcessId process)
{
    Step *step = edit_step(rows, event);
    Stack *stack = edit_stack(rows, process);
    TraceAction action = action_of(rows, event);
    CallId started = starts_call(rows, event) ? step->call : NO_CALL;

    /* A call from before a gap may have returned in it. It is not open, and has no known end. */
    if (step->follows_gap)
        discard_stack(rows, NO_EVENT, process, stack);
    step->call = started ? started : stack->top;
    step->top_is_guess = stack->top_is_guess;

    bool returns = action == ACTION_RETURN || action == ACTION_RAISE || action == ACTION_RESUME;
    bool schedules = action == ACTION_SCHEDULE_IN || action == ACTION_SCHEDULE_OUT;
    bool collects = action == ACTION_START_COLLECTION || action == ACTION_END_COLLECTION;
    if (!started && !returns && !schedules && !collects && !step->discards_stack)
        return;
    advance_time(rows, event, stack);
    if (step->discards_stack)
        discard_stack(rows, event, process, stack);

    if (schedules)
        stack->is_scheduled_out = action == ACTION_SCHEDULE_OUT;
    else if (collects)
        stack->is_collecting = action == ACTION_START_COLLECTION;
    else /* A process that calls or returns is running, even if no event has said so. */
        stack->is_scheduled_out = stack->is_collecting = false;

    if (returns)
        apply_return(rows, event, process, stack);
    if (started) {
        while (call_at(rows, stack->top)->end == event)
            pop(rows, process, stack);
        push(rows, process, stack, started);
    }
}

void call_stacks_rebuild(CallRows *rows)
{
    rows_clear(&rows->stacks);
    table_clear(&rows->innermost_open);
    for (EventId event = 1; event <= event_log_latest(rows->basics->log); event++) {
        if (step_at(rows, event)->is_noted)
            call_stacks_apply(rows, event, process_of(rows->basics, event));
    }
}
