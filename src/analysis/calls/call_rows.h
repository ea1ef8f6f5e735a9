/* What the parts of the call tracker share. Nothing outside the tracker includes this.
 *
 *   calls.c         notes a Step for each event, makes a first choice of the calls that it ends,
 *                   and answers questions
 *   call_stacks.c   works out parents, depths and times from the steps and those ends
 *   call_resumes.c  chooses again what each return_to ends, once the later events are known
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"

DEFINE_ID(FunctionId, NO_FUNCTION);

/* The VM names `undefined` as the function that a process's first function returns to. */
#define BOTTOM_OF_STACK ((FunctionId)1)

typedef struct {
    const char *text;
    bool is_traced;    /* the file has a call of it */
    bool has_returned; /* some call of it has, so its returns are traced */
    bool seen_inside;  /* it is not traced, and surely went on while a traced call was open */
    bool seen_outside; /* it is not traced, and surely ran while no traced call was open */
} Function;

typedef struct {
    int64_t time_on_top;
    EventId start;
    EventId end; /* its return, or else the event that showed it to be over */

    /* It may have ended without a sign at any time after this event. NO_EVENT if it cannot. */
    EventId surely_open_until;
    FunctionId function;
    FunctionId continuation; /* the function that it will return to, if the trace says */
    CallId parent;           /* the innermost call that was open at its start */
    CallId below;            /* the same, but passing over the earlier rounds of a loop */
    CallId shadowed;         /* the next outer open call of the same function */
    CallId chain_start;      /* the first call of its chain of tail calls, which may be itself */
    uint32_t depth;          /* counted along `below` */
    bool returned : 1;
    bool lacks_time : 1;      /* part of its time on top could not be measured */
    bool end_is_guess : 1;    /* the event at `end` may be another call's return */
    bool parent_is_guess : 1; /* the return_to before it may have ended more or fewer calls */
    bool stack_is_guess : 1;  /* its parent or any call further out is in doubt */
} Call;

/* These bits of a FunctionId hold more functions than a VM can load. */
#define STEP_FUNCTION_BITS 27
#define STEP_FUNCTION_MASK ((1u << STEP_FUNCTION_BITS) - 1)

/* An event of a process that makes traced calls. With the event log, these are enough to build the
 * stacks again. There is one for each such event, so it is packed. */
typedef struct {
    CallId call;                            /* the innermost that the event is part of */
    unsigned function : STEP_FUNCTION_BITS; /* the one that a call or a return names */
    unsigned is_noted : 1;                  /* false for the events that have no step */
    unsigned follows_gap : 1;    /* events of the process may be missing just before it */
    unsigned discards_stack : 1; /* the process exits or hibernates, or has just woken */
    unsigned leaves_doubt : 1;   /* a return_to that may have ended more or fewer calls */
    unsigned top_is_guess : 1;   /* the latest call or return before it left such doubt */
} Step;

typedef struct {
    CallId top;
    EventId timed_until; /* the time up to this event has been added to the calls */
    bool is_scheduled_out;
    bool is_collecting;
    bool top_is_guess;
} Stack;

typedef struct {
    const Basics *basics;
    Rows calls;
    Rows functions;
    Rows steps;
    Rows stacks;
    Table innermost_open; /* by process and function */
} CallRows;

ROW_ACCESSORS(CallRows, calls, CallId, Call, call_at, edit_call);
ROW_ACCESSORS(CallRows, functions, FunctionId, Function, function_at, edit_function);
ROW_ACCESSORS(CallRows, steps, EventId, Step, step_at, edit_step);
ROW_ACCESSORS(CallRows, stacks, ProcessId, Stack, stack_of, edit_stack);

static inline TraceAction action_of(const CallRows *rows, EventId event)
{
    return (TraceAction)event_log_at(rows->basics->log, event)->action;
}

/* Whether the step starts a call. That is then its `call`. */
static inline bool starts_call(const CallRows *rows, EventId event)
{
    return step_at(rows, event)->function && action_of(rows, event) == ACTION_CALL;
}
