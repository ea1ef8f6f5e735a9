/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/calls.h"

#include "analysis/rows.h"
#include "analysis/table.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "syntax/escape.h"

DEFINE_ID(FunctionId, NO_FUNCTION);

typedef struct {
    const char *text;
    bool has_returned; /* some call of it has, so its returns are traced */
} Function;

typedef struct {
    int64_t time_on_top;
    EventId start;
    EventId end; /* its return, or else the event that showed it to be over */
    FunctionId function;
    FunctionId continuation; /* the function that it will return to, if the trace says */
    CallId parent;
    CallId shadowed; /* the next outer open call of the same function */
    CallId
        chain_start; /* the call with which its chain of tail calls began; itself if it is none */
    uint32_t depth;
    bool returned : 1;
    bool may_be_tail_call : 1; /* the trace cannot tell */
    bool lacks_time : 1;       /* part of its time on top could not be measured */
    bool end_is_guess : 1;     /* a return_to ended it, and may have ended more or fewer */
} Call;

typedef struct {
    CallId top;
    EventId timed_until; /* the time up to this event has been added to the calls */
    bool is_scheduled_out;
    bool is_collecting;
    bool uses_return_to;
    bool has_just_returned; /* the latest change to the stack was a return_from */
} Stack;

struct CallTracker {
    const EventLog *log;
    const Namings *namings;
    const LossTracker *losses;

    Rows calls;
    Rows functions;
    Rows stacks;
    Rows call_of_event; /* the innermost call that each event is part of */
    Table function_by_name;
    Table innermost_open; /* by process and function */
    GStringChunk *texts;
    bool has_returns;    /* the file has some return_from, exception_from or return_to */
    bool has_exceptions; /* so exceptions are traced */
};

ROW_ACCESSORS(CallTracker, calls, CallId, Call, call_at, edit_call);
ROW_ACCESSORS(CallTracker, functions, FunctionId, Function, function_at, edit_function);
ROW_ACCESSORS(CallTracker, stacks, ProcessId, Stack, stack_of, edit_stack);
ROW_ACCESSORS(CallTracker, call_of_event, EventId, CallId, call_of_event, edit_call_of_event);

CallTracker *calls_new(const EventLog *log, const Namings *namings, const LossTracker *losses)
{
    CallTracker *tracker = g_new(CallTracker, 1);
    *tracker = (CallTracker){ log, namings, losses, .texts = g_string_chunk_new(1 << 12) };
    return tracker;
}

void calls_free(CallTracker *tracker)
{
    rows_clear(&tracker->calls);
    rows_clear(&tracker->functions);
    rows_clear(&tracker->stacks);
    rows_clear(&tracker->call_of_event);
    table_clear(&tracker->function_by_name);
    table_clear(&tracker->innermost_open);
    g_string_chunk_free(tracker->texts);
    g_free(tracker);
}

static FunctionId identify_function(CallTracker *tracker, EtfTerm term)
{
    TraceMfa mfa;
    if (!trace_mfa_parse(&mfa, term))
        return NO_FUNCTION;
    uint64_t key =
        etf_mix(etf_mix(etf_hash_atom(mfa.module), mfa.arity), etf_hash_atom(mfa.function));
    FunctionId id = table_get(&tracker->function_by_name, key);
    if (!id) {
        TEXT_ON_STACK(text, ETF_NAME_SIZE);
        trace_add_mfa(&text, &mfa);
        id = rows_new_id(&tracker->functions);
        edit_function(tracker, id)->text =
            g_string_chunk_insert_const(tracker->texts, text_string(&text));
        table_set(&tracker->function_by_name, key, id);
    }
    return id;
}

/* fprof adds {cp, Caller} to a call, and the match specification {message, {caller}} adds Caller.
 */
static FunctionId identify_continuation(CallTracker *tracker, EtfTerm match_result)
{
    EtfTerm pair[2];
    bool wrapped = etf_tuple(match_result, pair, 2) && etf_is_atom(pair[0], "cp");
    return identify_function(tracker, wrapped ? pair[1] : match_result);
}

/* A call from before a gap may have returned in it, and so no longer counts as open. */
static CallId unless_before_gap(const CallTracker *tracker, const Event *event, CallId call)
{
    bool is_before_gap =
        call && losses_since(tracker->losses, call_at(tracker, call)->start, event->who);
    return is_before_gap ? NO_CALL : call;
}

static CallId innermost_open(const CallTracker *tracker, const Event *event, FunctionId function)
{
    CallId call = table_get(&tracker->innermost_open, key_of_pair(event->process, function));
    return unless_before_gap(tracker, event, call);
}

static void add_time(Call *call, int64_t ns)
{
    assert(ns >= 0);
    call->time_on_top += MIN(ns, INT64_MAX - call->time_on_top);
}

/* Gives the time since the process's previous such event to the call on top, if it was running. */
static void advance_time(CallTracker *tracker, const Event *event, Stack *stack)
{
    if (stack->top && !stack->is_scheduled_out && !stack->is_collecting) {
        Call *top = edit_call(tracker, stack->top);
        int64_t spent = event_log_time_between(tracker->log, stack->timed_until, event->id);
        if (spent == NO_DURATION)
            top->lacks_time = true;
        else
            add_time(top, spent);
    }
    stack->timed_until = event->id;
}

/* A process that calls or returns is running, even if the event that says so is missing. */
static Stack *running_stack(CallTracker *tracker, const Event *event)
{
    Stack *stack = edit_stack(tracker, event->process);
    advance_time(tracker, event, stack);
    stack->is_scheduled_out = stack->is_collecting = false;
    return stack;
}

static bool is_tail_call(const CallTracker *tracker, CallId call)
{
    return call_at(tracker, call)->chain_start != call;
}

static void track_call(CallTracker *tracker, const Event *event)
{
    FunctionId function = identify_function(tracker, event->seen->function);
    if (!function)
        return;
    Stack *stack = running_stack(tracker, event);
    const Call *top = call_at(tracker, stack->top);
    FunctionId continuation = identify_continuation(tracker, event->seen->match_result);

    /* A tail call returns where its caller would have. So does a body call in a recursion, which
     * is why a caller that would return to its own function leaves the question open. */
    bool inherits = continuation && continuation == top->continuation;
    bool in_recursion = inherits && continuation == top->function;

    CallId id = rows_new_id(&tracker->calls);
    CallId shadowed =
        table_set(&tracker->innermost_open, key_of_pair(event->process, function), id);
    *edit_call(tracker, id) = (Call){
        .start = event->id,
        .function = function,
        .continuation = continuation,
        .parent = stack->top,
        .shadowed = unless_before_gap(tracker, event, shadowed),
        .chain_start = inherits && !in_recursion ? top->chain_start : id,
        .depth = top->depth + 1,
        .may_be_tail_call = !continuation || in_recursion,
    };
    *edit_call_of_event(tracker, event->id) = stack->top = id;
    stack->has_just_returned = false;
}

/* Ends the call on top, and returns it. `returned` says that the event is its own return. */
static CallId pop(CallTracker *tracker, const Event *event, Stack *stack, bool returned)
{
    CallId id = stack->top;
    Call *call = edit_call(tracker, id);
    assert(!call->end && call->parent < id);
    table_set(&tracker->innermost_open, key_of_pair(event->process, call->function),
              call->shadowed);
    call->end = event->id;
    call->returned = returned;
    if (returned)
        edit_function(tracker, call->function)->has_returned = true;
    stack->top = call->parent;
    return id;
}

/* Nothing says when this call ended, so its time goes to its caller. */
static void pop_unreturned(CallTracker *tracker, const Event *event, Stack *stack)
{
    Call *call = edit_call(tracker, pop(tracker, event, stack, false));
    Call *caller = edit_call(tracker, call->parent);
    add_time(caller, call->time_on_top);
    caller->lacks_time |= call->lacks_time;
    call->time_on_top = 0;
}

/* A return ends the innermost open call of its function, and with it all calls above that. */
static void track_return(CallTracker *tracker, const Event *event)
{
    CallId call = innermost_open(tracker, event, identify_function(tracker, event->seen->function));
    Stack *stack = running_stack(tracker, event);
    stack->has_just_returned = tracker->has_returns = true;
    tracker->has_exceptions |= event->seen->action == ACTION_RAISE;
    if (!call)
        return;
    while (stack->top != call)
        pop_unreturned(tracker, event, stack);
    *edit_call_of_event(tracker, event->id) = pop(tracker, event, stack, true);
}

/* Whether ending this call is not yet enough for `resumed` to be the function that goes on. */
static bool returns_further(const CallTracker *tracker, CallId ended, FunctionId resumed)
{
    const Call *call = call_at(tracker, ended);
    if (!call->parent)
        return false;
    bool arrives = call_at(tracker, call->parent)->function == resumed ||
                   (resumed && call->continuation == resumed);
    return is_tail_call(tracker, ended) || !arrives;
}

/* One return_to ends a whole chain of tail calls, and names only the function that goes on. */
static void track_resume(CallTracker *tracker, const Event *event)
{
    FunctionId function = identify_function(tracker, event->seen->function);
    CallId resumed = innermost_open(tracker, event, function);
    Stack *stack = running_stack(tracker, event);
    /* Where both are traced, return_from has ended the calls already. */
    bool is_redundant = stack->has_just_returned && (!resumed || resumed == stack->top);
    stack->uses_return_to = tracker->has_returns = true;
    stack->has_just_returned = false;
    if (!stack->top || is_redundant)
        return;

    CallId innermost = pop(tracker, event, stack, true), ended = innermost;
    bool is_guess = false;
    for (; returns_further(tracker, ended, function); ended = pop(tracker, event, stack, true)) {
        const Call *call = call_at(tracker, ended);
        /* The function that goes on is not traced, and may as well be running inside the caller. */
        is_guess |= !resumed && call->may_be_tail_call &&
                    call->function != call_at(tracker, stack->top)->function;
    }
    /* In a recursion, the function that goes on may be any of its open calls. */
    is_guess |= call_at(tracker, ended)->may_be_tail_call && call_at(tracker, stack->top)->shadowed;

    for (CallId id = innermost; is_guess && id != stack->top; id = call_at(tracker, id)->parent)
        edit_call(tracker, id)->end_is_guess = true;
    *edit_call_of_event(tracker, event->id) = innermost;
}

static void track_exit(CallTracker *tracker, const Event *event)
{
    Stack *stack = edit_stack(tracker, event->process);
    advance_time(tracker, event, stack);
    while (stack->top)
        pop(tracker, event, stack, false);
}

static void track_interruption(CallTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    Stack *stack = edit_stack(tracker, event->process);
    advance_time(tracker, event, stack);
    if (action == ACTION_SCHEDULE_IN || action == ACTION_SCHEDULE_OUT)
        stack->is_scheduled_out = action == ACTION_SCHEDULE_OUT;
    else
        stack->is_collecting = action == ACTION_START_COLLECTION;
}

void calls_track(CallTracker *tracker, const Event *event)
{
    static void (*const handlers[ACTION_COUNT])(CallTracker *, const Event *) = {
        [ACTION_CALL] = track_call,
        [ACTION_RETURN] = track_return,
        [ACTION_RAISE] = track_return,
        [ACTION_RESUME] = track_resume,
        [ACTION_EXIT] = track_exit,
        [ACTION_SCHEDULE_IN] = track_interruption,
        [ACTION_SCHEDULE_OUT] = track_interruption,
        [ACTION_START_COLLECTION] = track_interruption,
        [ACTION_END_COLLECTION] = track_interruption,
    };
    if (stack_of(tracker, event->process)->top) {
        Stack *stack = edit_stack(tracker, event->process);
        stack->top = unless_before_gap(tracker, event, stack->top);
        *edit_call_of_event(tracker, event->id) = stack->top;
    }
    if (handlers[event->seen->action])
        handlers[event->seen->action](tracker, event);
}

uint32_t calls_count(const CallTracker *tracker)
{
    return tracker->calls.last_id;
}

static bool end_would_show(const CallTracker *tracker, const Call *call)
{
    NamingId who = event_log_at(tracker->log, call->start)->who;
    return function_at(tracker, call->function)->has_returned ||
           stack_of(tracker, namings_process(tracker->namings, who))->uses_return_to;
}

CallFacts calls_describe(const CallTracker *tracker, CallId id)
{
    const Call *call = call_at(tracker, id);
    const LoggedEvent *start = event_log_at(tracker->log, call->start);
    const LoggedEvent *end = event_log_at(tracker->log, call->end);
    int64_t duration =
        call->returned ? event_log_time_between(tracker->log, call->start, call->end) : NO_DURATION;
    return (CallFacts){
        .function = function_at(tracker, call->function)->text,
        .call_in = start->frame,
        .return_in = call->returned ? end->frame : NO_FRAME,
        .end_in = end->frame,
        .parent = call->parent,
        .repeats = call->shadowed >= call->chain_start ? call->shadowed : NO_CALL,
        .depth = call->depth,
        .duration = duration,
        .own_time = duration == NO_DURATION || call->lacks_time ? NO_DURATION : call->time_on_top,
        .time_on_top = call->time_on_top,
        .returned = call->returned,
        .raised = call->returned && end->action == ACTION_RAISE,
        .is_recursive = call->shadowed != NO_CALL,
        .end_may_be_lost = !call->end && losses_since(tracker->losses, call->start, start->who),
        .end_would_show = end_would_show(tracker, call),
    };
}

/* Where exceptions are not traced, this call may have raised one, which an outer call of the same
 * function caught. The return that it was given is then the outer call's. */
static bool could_have_been_caught(const CallTracker *tracker, const Call *call)
{
    return !tracker->has_exceptions && call->returned &&
           event_log_at(tracker->log, call->end)->action == ACTION_RETURN && call->shadowed &&
           !call_at(tracker, call->shadowed)->returned;
}

static Guesses find_own_call(const CallTracker *tracker, EventId event, CallId id, bool complete,
                             CallFindings *found)
{
    const Call *call = call_at(tracker, id);
    CallFacts facts = calls_describe(tracker, id);
    found->duration = facts.duration;
    found->own_time = facts.own_time;
    if (event == call->start) {
        found->started = id;
        found->return_in = facts.return_in;
    } else {
        found->ended = id;
        found->call_in = facts.call_in;
    }
    return (call->end_is_guess ? guess_bit(GUESS_RETURN_TO) : 0) |
           (complete && could_have_been_caught(tracker, call) ? guess_bit(GUESS_CAUGHT) : 0);
}

Guesses calls_find(const CallTracker *tracker, EventId event, bool complete, CallFindings *found)
{
    CallId id = *call_of_event(tracker, event);
    *found = (CallFindings){ .duration = NO_DURATION, .own_time = NO_DURATION };
    if (!id)
        return 0;
    const Call *call = call_at(tracker, id);
    bool is_own = event == call->start || (event == call->end && call->returned);
    Guesses guesses = is_own ? find_own_call(tracker, event, id, complete, found) : 0;

    /* In a file without any return, nothing shows whether calls are nested or in a row. */
    if (complete && !tracker->has_returns)
        return guesses;
    const Call *around = is_own ? call_at(tracker, call->parent) : call;
    found->open = id;
    found->depth = call->depth;
    found->parent_in = event_log_frame(tracker->log, around->start);
    if (around->start && !end_would_show(tracker, around))
        guesses |= guess_bit(GUESS_STILL_OPEN);
    return guesses;
}
