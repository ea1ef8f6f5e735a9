/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/calls/calls.h"

#include "analysis/calls/call_resumes.h"
#include "analysis/calls/call_stacks.h"
#include "analysis/storage/texts.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "syntax/escape.h"

/* How far the search for other calls that a return may belong to goes, before it assumes one. */
#define MOST_RIVALS 64

/* In a live capture, events and questions take turns. Each pays for so many events to be gone
 * through again, which keeps the time linear. */
#define SETTLING_CREDIT 64

typedef struct {
    EventId latest; /* NO_EVENT until its first call or return */
    bool uses_return_to;
    bool uses_return_from;
    bool has_just_returned; /* the latest change to the stack was a return_from */
    bool is_unsure;         /* some return_to may have ended more or fewer calls */
} Process;

/* What calls_settle changes, though it is given a const tracker. It changes only conclusions. */
typedef struct {
    CallRows rows;
    EventId settled_until;
    uint64_t credit;
} Conclusions;

struct CallTracker {
    const Basics *basics;
    Conclusions *conclusions;
    CallRows *rows; /* those of the conclusions */
    Rows processes;
    Table function_by_name;
    Texts texts;
    EventId latest_step;
    EventId latest_timed; /* the latest event of the file that has a time */
    bool has_returns;     /* the file has some return_from, exception_from or return_to */
    bool has_return_to;
    bool has_exceptions; /* so exceptions are traced */
};

ROW_ACCESSORS(CallTracker, processes, ProcessId, Process, process_at, edit_process);

CallTracker *calls_new(const Basics *basics)
{
    Conclusions *conclusions = g_new(Conclusions, 1);
    *conclusions = (Conclusions){ .rows = { .basics = basics } };
    conclusions->rows.functions.last_id = BOTTOM_OF_STACK;
    CallTracker *tracker = g_new(CallTracker, 1);
    *tracker = (CallTracker){ basics, conclusions, .rows = &conclusions->rows };
    return tracker;
}

void calls_free(CallTracker *tracker)
{
    rows_clear(&tracker->rows->calls);
    rows_clear(&tracker->rows->functions);
    rows_clear(&tracker->rows->steps);
    rows_clear(&tracker->rows->stacks);
    table_clear(&tracker->rows->innermost_open);
    g_free(tracker->conclusions);
    rows_clear(&tracker->processes);
    table_clear(&tracker->function_by_name);
    texts_clear(&tracker->texts);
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
        id = rows_new_id(&tracker->rows->functions);
        edit_function(tracker->rows, id)->text = texts_keep(&tracker->texts, text_string(&text));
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
    EtfTerm caller = wrapped ? pair[1] : match_result;
    return etf_is_atom(caller, "undefined") ? BOTTOM_OF_STACK : identify_function(tracker, caller);
}

static bool is_named(const CallTracker *tracker, FunctionId function, const char *text)
{
    return g_strcmp0(function_at(tracker->rows, function)->text, text) == 0;
}

static void note_call(CallTracker *tracker, const Event *event, Step *step)
{
    FunctionId function = identify_function(tracker, event->seen->function);
    if (!function)
        return;
    step->function = (unsigned)function & STEP_FUNCTION_MASK;
    step->call = rows_new_id(&tracker->rows->calls);
    /* OTP's behaviours wake from hibernation here, which shows even if scheduling is not traced. */
    step->discards_stack = is_named(tracker, function, "proc_lib:wake_up/3");
    edit_function(tracker->rows, function)->is_traced = true;
    *edit_call(tracker->rows, step->call) = (Call){
        .start = event->id,
        .function = function,
        .continuation = identify_continuation(tracker, event->seen->match_result),
    };
}

static CallId innermost_open(const CallTracker *tracker, const Event *event, FunctionId function)
{
    return table_get(&tracker->rows->innermost_open, key_of_pair(event->process, function));
}

/* A return ends the innermost open call of its function, and with it all calls above that. */
static void note_return(CallTracker *tracker, const Event *event, Step *step, Process *process)
{
    CallRows *rows = tracker->rows;
    FunctionId function = identify_function(tracker, event->seen->function);
    CallId returning = innermost_open(tracker, event, function);
    process->uses_return_from = tracker->has_returns = true;
    tracker->has_exceptions |= event->seen->action == ACTION_RAISE;
    if (!returning || step->follows_gap)
        return;
    for (CallId id = stack_of(rows, event->process)->top; id >= returning;
         id = call_at(rows, id)->parent)
        edit_call(rows, id)->end = event->id;
    edit_call(rows, returning)->returned = true;
    edit_function(rows, function)->has_returned = true;
}

/* Whether ending this call is not yet enough for `resumed` to be the function that goes on. */
static bool returns_further(const CallRows *rows, CallId ended, FunctionId resumed)
{
    const Call *call = call_at(rows, ended);
    bool arrives = call->continuation ? call->continuation == resumed
                                      : call_at(rows, call->parent)->function == resumed;
    return call->parent && (call->chain_start != ended || !arrives);
}

/* The first choice of what a return_to ends, which has to do without the later events. */
static void note_resume(CallTracker *tracker, const Event *event, Step *step, Process *process)
{
    CallRows *rows = tracker->rows;
    FunctionId named = identify_function(tracker, event->seen->function);
    FunctionId function = named ? named : BOTTOM_OF_STACK;
    CallId resumed = innermost_open(tracker, event, function);
    CallId top = step->follows_gap ? NO_CALL : stack_of(rows, event->process)->top;
    step->function = (unsigned)function & STEP_FUNCTION_MASK;
    process->uses_return_to = tracker->has_returns = tracker->has_return_to = true;
    /* Where both are traced, return_from has ended the calls already. */
    if (!top || (process->has_just_returned && (!resumed || resumed == top)))
        return;

    CallId outermost = top;
    while (returns_further(rows, outermost, function))
        outermost = call_at(rows, outermost)->parent;
    /* In a recursion, any open call of the function may be the one that goes on. An untraced
     * function may be running inside any of the calls. */
    const Call *goes_on = call_at(rows, call_at(rows, outermost)->parent);
    bool is_recursion = goes_on->shadowed && !call_repeats_in_chain(goes_on);
    process->is_unsure |= resumed ? is_recursion : named && outermost != top;
    step->leaves_doubt = process->is_unsure;
    for (CallId id = top; id >= outermost; id = call_at(rows, id)->parent) {
        Call *call = edit_call(rows, id);
        call->end = event->id;
        call->returned = true;
        call->end_is_guess = process->is_unsure;
    }
}

void calls_track(CallTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    bool returns = action == ACTION_RETURN || action == ACTION_RAISE;
    bool moves = action == ACTION_CALL || returns || action == ACTION_RESUME;
    if (event->seen->clock != CLOCK_NONE)
        tracker->latest_timed = event->id;
    if (!moves && !process_at(tracker, event->process)->latest)
        return;

    Process *process = edit_process(tracker, event->process);
    Step *step = edit_step(tracker->rows, event->id);
    step->is_noted = true;
    step->follows_gap = losses_since(tracker->basics->losses, process->latest, event->who);
    if (action == ACTION_CALL)
        note_call(tracker, event, step);
    else if (returns)
        note_return(tracker, event, step, process);
    else if (action == ACTION_RESUME)
        note_resume(tracker, event, step, process);
    else if (action == ACTION_SCHEDULE_OUT)
        step->discards_stack = is_named(tracker, identify_function(tracker, event->seen->function),
                                        "erlang:hibernate/3");
    else
        step->discards_stack = action == ACTION_EXIT;

    if (moves)
        process->has_just_returned = returns;
    process->latest = tracker->latest_step = event->id;
    tracker->conclusions->credit += SETTLING_CREDIT;
    call_stacks_apply(tracker->rows, event->id, event->process);
}

static const Process *process_of_call(const CallTracker *tracker, const Call *call)
{
    return process_at(tracker, process_of(tracker->rows->basics, call->start));
}

/* An outer call returned while this one seemed open, so it had ended without an event. */
static bool was_passed_over(const CallRows *rows, const Call *call)
{
    return call->end && !call->returned && !step_at(rows, call->end)->discards_stack;
}

static bool end_would_show(const CallTracker *tracker, const Call *call)
{
    return process_of_call(tracker, call)->uses_return_to ||
           (function_at(tracker->rows, call->function)->has_returned &&
            !was_passed_over(tracker->rows, call));
}

/* Where exceptions are not traced, a return may be that of an outer call of the same function,
 * which has caught an exception. This gives the outermost call that it can be of, if that must lie
 * inside `floor` to leave a call for the next return further out. */
static CallId outermost_rival(const CallRows *rows, CallId id, CallId floor)
{
    for (int steps = 0; call_at(rows, id)->shadowed > floor; id = call_at(rows, id)->shadowed) {
        if (++steps > MOST_RIVALS)
            return floor + 1;
    }
    return id;
}

/* Judges a call of a process that has no return_to, or has return_from as well. `floors` has for
 * each earlier call the outermost call that its return, or the next one further out, may be of. */
static void judge_by_returns(const CallTracker *tracker, CallId id, CallId *floors)
{
    CallRows *rows = tracker->rows;
    Call *call = edit_call(rows, id);
    bool exceptions_show =
        tracker->has_exceptions || process_of_call(tracker, call)->uses_return_to;
    floors[id] = floors[call->parent];
    if (call->returned && action_of(rows, call->end) != ACTION_RESUME) {
        floors[id] = exceptions_show ? id : outermost_rival(rows, id, floors[id]);
        call->end_is_guess = floors[id] != id;
    }
    bool is_sure = call->returned ? floors[id] == id || exceptions_show
                                  : exceptions_show && end_would_show(tracker, call);
    call->surely_open_until = is_sure ? NO_EVENT : call->start;
}

static bool may_have_ended(const Call *call, EventId event)
{
    return call->surely_open_until && call->surely_open_until < event;
}

/* A call that names the function it returns to shows that a call of that is open. */
static bool parent_may_have_ended(const CallRows *rows, const Call *call)
{
    const Call *parent = call_at(rows, call->parent);
    bool is_named_as_caller = call->continuation == parent->function && !parent->shadowed;
    return may_have_ended(parent, call->start) && !is_named_as_caller;
}

static void judge_calls(const CallTracker *tracker)
{
    CallRows *rows = tracker->rows;
    CallId *floors = g_new0(CallId, calls_count(tracker) + 1);
    for (CallId id = 1; id <= calls_count(tracker); id++) {
        Call *call = edit_call(rows, id);
        const Process *process = process_of_call(tracker, call);
        if (!process->uses_return_to || process->uses_return_from)
            judge_by_returns(tracker, id, floors);

        /* Calls of one function that never return are most likely the rounds of a loop. */
        bool seems_to_repeat = !call->continuation && !call->returned && call->shadowed &&
                               !call_at(rows, call->shadowed)->returned;
        call_stacks_place(rows, call, seems_to_repeat || call_repeats_in_chain(call));
        call->stack_is_guess = seems_to_repeat || call->parent_is_guess ||
                               parent_may_have_ended(rows, call) ||
                               call_at(rows, call->parent)->stack_is_guess;
    }
    g_free(floors);
}

void calls_settle(const CallTracker *tracker)
{
    Conclusions *conclusions = tracker->conclusions;
    if (conclusions->settled_until == tracker->latest_step)
        return;
    conclusions->settled_until = tracker->latest_step;
    conclusions->credit = 0;
    if (tracker->has_return_to) {
        call_resumes_settle(tracker->rows);
        call_stacks_rebuild(tracker->rows);
    }
    judge_calls(tracker);
}

void calls_expect_no_more(CallTracker *tracker)
{
    tracker->conclusions->credit = tracker->latest_step;
}

static void settle_if_paid_for(const CallTracker *tracker)
{
    Conclusions *conclusions = tracker->conclusions;
    conclusions->credit += SETTLING_CREDIT;
    if (!conclusions->settled_until || conclusions->credit >= tracker->latest_step)
        calls_settle(tracker);
}

uint32_t calls_count(const CallTracker *tracker)
{
    return tracker->rows->calls.last_id;
}

/* return_to shows nearly every end, so a call without one has lasted as long as its stack. */
static int64_t time_open(const CallTracker *tracker, const Call *call, bool end_may_be_lost)
{
    if (!call->returned && (end_may_be_lost || !process_of_call(tracker, call)->uses_return_to))
        return NO_DURATION;
    EventId end = call->end ? call->end : tracker->latest_timed;
    return event_log_time_between(tracker->rows->basics->log, call->start, end);
}

CallFacts calls_describe(const CallTracker *tracker, CallId id)
{
    const CallRows *rows = tracker->rows;
    const Call *call = call_at(rows, id);
    const LoggedEvent *start = event_log_at(rows->basics->log, call->start);
    const LoggedEvent *end = event_log_at(rows->basics->log, call->end);
    bool end_may_be_lost =
        !call->end && losses_since(tracker->basics->losses, call->start, start->who);
    int64_t open = time_open(tracker, call, end_may_be_lost);
    int64_t duration = call->returned ? open : NO_DURATION;
    return (CallFacts){
        .function = function_at(rows, call->function)->text,
        .call_in = start->frame,
        .return_in = call->returned ? end->frame : NO_FRAME,
        .end_in = end->frame,
        .caller = call->parent,
        .parent = call->below,
        .depth = call->depth,
        .duration = duration,
        .time_open = open,
        .own_time = duration == NO_DURATION || call->lacks_time ? NO_DURATION : call->time_on_top,
        .time_on_top = call->time_on_top,
        .returned = call->returned,
        .raised = call->returned && end->action == ACTION_RAISE,
        .return_is_guess = call->returned && call->end_is_guess,
        .is_recursive = call->shadowed != NO_CALL,
        .end_may_be_lost = end_may_be_lost,
        .end_would_show = end_would_show(tracker, call),
    };
}

static Guesses find_own_call(const CallTracker *tracker, EventId event, CallId id,
                             CallFindings *found)
{
    const Call *call = call_at(tracker->rows, id);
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
    if (!call->returned)
        return 0;
    if (action_of(tracker->rows, call->end) != ACTION_RESUME)
        return call->end_is_guess ? guess_bit(GUESS_CAUGHT) : 0;
    /* A return_to links to the innermost call that it ends, which an earlier one may have left. */
    bool is_guess =
        call->end_is_guess || (event == call->end && step_at(tracker->rows, event)->top_is_guess);
    return is_guess ? guess_bit(GUESS_RETURN_TO) : 0;
}

/* The doubt about the calls around an event. `is_own` says that it starts or ends `call`. */
static Guesses doubt_surroundings(const CallTracker *tracker, EventId event, const Call *call,
                                  bool is_own)
{
    const CallRows *rows = tracker->rows;
    const Call *around = is_own ? call_at(rows, call->parent) : call;
    bool is_start = event == call->start;
    if ((is_own && call->parent_is_guess) || (!is_start && step_at(rows, event)->top_is_guess))
        return guess_bit(GUESS_PARENT);
    bool is_settled = event <= tracker->conclusions->settled_until;
    bool has_doubt = is_own ? parent_may_have_ended(rows, call) : may_have_ended(call, event);
    if (has_doubt || (!is_settled && around->start && !end_would_show(tracker, around)))
        return guess_bit(GUESS_STILL_OPEN);
    return call->stack_is_guess ? guess_bit(GUESS_STACK) : 0;
}

Guesses calls_find(const CallTracker *tracker, EventId event, bool complete, CallFindings *found)
{
    const CallRows *rows = tracker->rows;
    if (complete)
        settle_if_paid_for(tracker);
    CallId id = step_at(rows, event)->call;
    *found = (CallFindings){ .duration = NO_DURATION, .own_time = NO_DURATION };
    if (!id)
        return 0;
    const Call *call = call_at(rows, id);
    bool is_own = event == call->start || (event == call->end && call->returned);
    Guesses guesses = is_own ? find_own_call(tracker, event, id, found) : 0;

    /* In a file without any return, nothing shows whether calls are nested or in a row. */
    if (complete && !tracker->has_returns)
        return guesses;
    found->open = id;
    found->depth = call->depth;
    found->parent_in =
        event_log_frame(rows->basics->log, call_at(rows, is_own ? call->parent : id)->start);
    return guesses | doubt_surroundings(tracker, event, call, is_own);
}
