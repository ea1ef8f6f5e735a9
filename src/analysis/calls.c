/* Rebuilds each process's stack of traced calls, and adds up the time that each spends on top.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "etf/term.h"
#include "event/reason.h"
#include "event/spelling.h"
#include "syntax/print.h"

static Id function_of(Analysis *analysis, EtfTerm term)
{
    TraceMfa mfa;
    if (!trace_mfa_parse(&mfa, term))
        return 0;
    uint64_t key =
        etf_mix(etf_mix(etf_hash_atom(mfa.module), mfa.arity), etf_hash_atom(mfa.function));
    Id id = table_get(&analysis->function_of_key, key);
    if (!id) {
        TEXT_ON_STACK(text, KEPT_TEXT_SIZE);
        trace_add_mfa(&text, &mfa);
        id = add_zeroed(analysis->functions);
        function_at(analysis, id)->text = intern(analysis, &text);
        table_set(&analysis->function_of_key, key, id);
    }
    return id;
}

/* The function that a call returns to, if fprof's {cp, Caller} or {message, {caller}} gives it. */
static Id continuation_of(Analysis *analysis, EtfTerm match_result)
{
    EtfTerm pair[2];
    bool wrapped = etf_tuple(match_result, pair, 2) && etf_is_atom(pair[0], "cp");
    return function_of(analysis, wrapped ? pair[1] : match_result);
}

/* A call from before a gap may have returned in it. */
static Id unless_before_gap(const Analysis *analysis, Id call)
{
    return call_at(analysis, call)->start >= analysis->last_gap ? call : 0;
}

static Id innermost_open(const Step *step, Id function)
{
    return unless_before_gap(
        step->analysis, table_get(&step->analysis->open_calls, pair_key(step->process, function)));
}

void calls_note_enclosing(Step *step)
{
    Process *process = step_process(step);
    if (process->top_call)
        step->event->enclosing = process->top_call =
            unless_before_gap(step->analysis, process->top_call);
}

void calls_account(Step *step)
{
    Process *process = step_process(step);
    if (process->top_call && !process->descheduled && !process->collecting) {
        Call *top = call_at(step->analysis, process->top_call);
        int64_t spent = time_between(event_at(step->analysis, process->accounted), step->event);
        top->untimed |= spent == NO_DURATION;
        top->time_on_top += MIN(MAX(spent, 0), INT64_MAX - top->time_on_top);
    }
    process->accounted = step->id;
}

/* A process that calls or returns is running, even if the event that says so is missing. */
static void account_running(Step *step)
{
    calls_account(step);
    step_process(step)->descheduled = step_process(step)->collecting = false;
}

void calls_track_call(Step *step)
{
    Analysis *analysis = step->analysis;
    Id function = function_of(analysis, step->parsed->roles[ROLE_MFA]);
    if (!function)
        return;
    account_running(step);
    Process *process = step_process(step);
    Id continuation = continuation_of(analysis, step->parsed->roles[ROLE_MATCH_RESULT]),
       id = add_zeroed(analysis->calls);
    const Call *top = call_at(analysis, process->top_call);
    /* A tail call inherits its caller's continuation. In recursion, so does a body call. */
    bool inherits = continuation && continuation == top->continuation;
    bool tail = inherits && continuation != top->function;
    *call_at(analysis, id) = (Call){
        .start = step->id,
        .parent = process->top_call,
        .function = function,
        .continuation = continuation,
        .shadowed = unless_before_gap(
            analysis, table_set(&analysis->open_calls, pair_key(step->process, function), id)),
        .chain = tail ? top->chain : id,
        .depth = top->depth + 1,
        .tail = tail,
        .maybe_tail = !continuation || (inherits && continuation == top->function),
    };
    step->event->detail = process->top_call = id;
    process->just_returned = false;
}

static const Call *pop(Step *step, bool returned)
{
    Analysis *analysis = step->analysis;
    Process *process = step_process(step);
    Call *call = call_at(analysis, process->top_call);
    table_set(&analysis->open_calls, pair_key(step->process, call->function), call->shadowed);
    call->end = step->id;
    call->returned = returned;
    if (returned)
        function_at(analysis, call->function)->returns = true;
    process->top_call = call->parent;
    return call;
}

/* Nothing says when it ended, so its time stays with its caller. */
static void pop_unreturned(Step *step)
{
    Call *call = call_at(step->analysis, step_process(step)->top_call),
         *caller = call_at(step->analysis, call->parent);
    pop(step, false);
    caller->time_on_top += MIN(call->time_on_top, INT64_MAX - caller->time_on_top);
    caller->untimed |= call->untimed;
    call->time_on_top = 0;
}

void calls_track_return(Step *step)
{
    Id call = innermost_open(step, function_of(step->analysis, step->parsed->roles[ROLE_MFA]));
    account_running(step);
    step->analysis->any_return = step_process(step)->just_returned = true;
    step->analysis->any_exception |= step->parsed->kind == EVENT_EXCEPTION;
    if (!call)
        return;
    while (step_process(step)->top_call != call)
        pop_unreturned(step);
    step->event->detail = call;
    step->event->enclosing = pop(step, true)->parent;
}

/* One return_to ends a whole chain of tail calls, and names only the function that resumes. */
void calls_track_return_to(Step *step)
{
    Analysis *analysis = step->analysis;
    Id function = function_of(analysis, step->parsed->roles[ROLE_MFA]);
    Process *process = step_process(step);
    Id resumed = innermost_open(step, function);
    bool told_by_return_from = process->just_returned && (!resumed || resumed == process->top_call);
    account_running(step);
    analysis->any_return = process->uses_return_to = true;
    process->just_returned = false;
    if (!process->top_call || told_by_return_from)
        return;

    step->event->detail = process->top_call;
    const Call *call = pop(step, true), *top = call_at(analysis, process->top_call);
    while (process->top_call && (call->tail || (top->function != function &&
                                                (!function || call->continuation != function)))) {
        /* An untraced function resumes, and it may as well be inside this call. */
        if (!resumed && call->maybe_tail && call->function != top->function)
            add_guess(step->event, GUESS_RETURN_TO);
        call = pop(step, true);
        top = call_at(analysis, process->top_call);
    }
    if (call->maybe_tail && top->shadowed)
        add_guess(step->event, GUESS_RETURN_TO);
    step->event->enclosing = process->top_call;
}

void calls_track_exit(Step *step)
{
    calls_account(step);
    while (step_process(step)->top_call)
        pop(step, false);
}

uint32_t analysis_call_count(const Analysis *analysis)
{
    return analysis->calls->len - 1;
}

CallFindings analysis_call(const Analysis *analysis, uint32_t id)
{
    const Call *call = call_at(analysis, id);
    const Event *start = event_at(analysis, call->start), *end = event_at(analysis, call->end);
    int64_t duration = call->returned ? time_between(start, end) : NO_DURATION;
    return (CallFindings){
        .id = id,
        .frame = start->frame,
        .return_frame = call->returned ? end->frame : 0,
        .end_frame = end->frame,
        .depth = call->depth,
        .parent = call->parent,
        .repeats = call->shadowed >= call->chain ? call->shadowed : 0,
        .recursive = call->shadowed != 0,
        .function = function_at(analysis, call->function)->text,
        .duration = duration,
        .own_time = duration == NO_DURATION || call->untimed ? NO_DURATION : call->time_on_top,
        .time_on_top = call->time_on_top,
        .returned = call->returned,
        .lost = !call->end && call->start < analysis->last_gap,
        .raised = call->returned && end->kind == EVENT_EXCEPTION,
        .certain = call->returned || function_at(analysis, call->function)->returns ||
                   process_of(analysis, start->who)->uses_return_to,
    };
}

/* With return_trace alone, the return may be that of an outer call, which caught an exception. */
static bool could_have_been_caught(const Analysis *analysis, const Call *call)
{
    return !analysis->any_exception && event_at(analysis, call->end)->kind == EVENT_RETURN &&
           call->returned && call->shadowed && !call_at(analysis, call->shadowed)->returned;
}

void calls_find(const Analysis *analysis, Id id, bool complete, Findings *findings)
{
    const Event *event = event_at(analysis, id);
    bool is_end = event->kind == EVENT_RETURN || event->kind == EVENT_EXCEPTION ||
                  event->kind == EVENT_RETURN_TO;
    Id own = is_end || event->kind == EVENT_CALL ? event->detail : 0;
    if (own) {
        CallFindings call = analysis_call(analysis, own);
        findings->duration = call.duration;
        findings->own_time = call.own_time;
        if (complete && could_have_been_caught(analysis, call_at(analysis, own)))
            findings->guesses |= 1u << GUESS_CAUGHT;
        if (is_end) {
            findings->call_in = call.frame;
            findings->ended_call = own;
        } else {
            findings->started_call = own;
            findings->return_in = call.return_frame;
            findings->guesses |=
                event_at(analysis, call_at(analysis, own)->end)->guesses & 1u << GUESS_RETURN_TO;
        }
    }
    /* Without any return in the file, calls cannot be told from a nest of them. */
    if (complete && !analysis->any_return)
        return;
    findings->open_call = own ? own : event->enclosing;
    findings->depth = call_at(analysis, findings->open_call)->depth;
    Id parent = own ? call_at(analysis, own)->parent : event->enclosing;
    if (parent) {
        CallFindings enclosing = analysis_call(analysis, parent);
        findings->parent_in = enclosing.frame;
        findings->guesses |= (unsigned)!enclosing.certain << GUESS_STILL_OPEN;
    }
}
