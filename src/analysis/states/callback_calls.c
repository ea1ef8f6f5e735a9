/* A callback's arguments tell its message, which is then paired with a receive as a take would be.
 * Callbacks call one another, and only the outermost has the server's real state.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/callback_state.h"

static uint64_t hash_function(EtfTerm function)
{
    TraceMfa mfa;
    return trace_mfa_parse(&mfa, function)
               ? etf_mix(etf_hash_atom(mfa.module) + mfa.arity, etf_hash_atom(mfa.function))
               : 0;
}

/* A run's end may not be traced. It is over all the same once the server takes another message. */
static bool is_in_run(const CallbackTracker *tracker, const Event *event, const Server *server)
{
    EventId start = run_at(tracker, server->latest)->start;
    return server->depth > 0 && takes_latest(tracker->takes, event->process) < start &&
           !has_gap_after(tracker->basics, start);
}

/* A run can end unseen: its returns may not be traced, or it may throw. A callback for a message
 * that is waiting suggests that, but the open run may also have called it by chance. So where ends
 * are traced, that takes a call, which no other message equals, or a second such message. */
static bool shows_run_is_over(CallbackTracker *tracker, const Event *event,
                              const TracePrompt *prompt)
{
    EventId waiting =
        trace_prompt_names_message(prompt)
            ? takes_waiting(tracker->matches, event->process, callback_hash_prompt(tracker, prompt))
            : NO_EVENT;
    if (!waiting)
        return false;
    Server *server = edit_server(tracker, event->process);
    edit_run(tracker, server->latest)->will_end = false;
    server->doubted = server->doubted ? server->doubted : waiting;
    return !tracker->has_returns || prompt->kind == PROMPT_CALL || waiting != server->doubted;
}

/* Inserted events go first. A postponed one is tried again only after a change of state. */
static EventId take_put_off(CallbackTracker *tracker, ProcessId process, Server *server)
{
    const Inserted *inserted = inserted_at(tracker, server->first_inserted);
    if (inserted->prompt == server->prompt) {
        server->first_inserted = inserted->next;
        return inserted->by;
    }
    QueueWalk postponed = queue_walk(&tracker->postponed, etf_mix(server->prompt, process));
    return postponed.at && postponed.at < server->transition ? queue_take(&postponed) : NO_EVENT;
}

/* A continue or an entry into a state follows the run before it, or else the server's start. */
static void find_own_work(const CallbackTracker *tracker, const Event *event, const Run *before,
                          Run *run)
{
    EventId take = takes_latest(tracker->takes, event->process);
    if (take > before->start || (before->start && has_gap_after(tracker->basics, before->start)))
        return;
    run->resumes =
        before->start ? before->start : processes_birth(tracker->basics->processes, event->process);
    run->is_guess = !before->end;
}

static void find_message(CallbackTracker *tracker, const Event *event, const TracePrompt *prompt,
                         Run *run)
{
    TraceObservation take = { ACTION_TAKE, .taken = trace_prompt_message(prompt, tracker->room) };
    Event as_take = *event;
    as_take.seen = &take;
    takes_track(tracker->matches, &as_take);
    run->receive = takes_receive(tracker->matches, event->id);
    run->lacks_message = !run->receive;
}

static void begin_run(CallbackTracker *tracker, const Event *event, const TraceCallback *callback)
{
    Server *server = edit_server(tracker, event->process);
    const TracePrompt *prompt = &callback->prompt;
    server->depth = 1;
    server->doubted = NO_EVENT;
    server->function = hash_function(event->seen->function);
    server->owner =
        etf_mix(etf_hash_atom(callback->module), callback_hash(tracker, callback->subject));
    server->name = callback->name.start ? callback_hash(tracker, callback->name) : 0;
    Run run = { event->id, .will_end = table_get(&tracker->returning, server->function) };
    if (server->name) {
        server->prompt = callback_hash_prompt(tracker, prompt);
        run.resumes = take_put_off(tracker, event->process, server);
    }
    if (!run.resumes && prompt->kind == PROMPT_OWN)
        find_own_work(tracker, event, run_at(tracker, server->latest), &run);
    else if (!run.resumes && trace_prompt_names_message(prompt) &&
             !takes_latest(tracker->takes, event->process))
        find_message(tracker, event, prompt, &run);

    const Run *earlier = callbacks_run(tracker, run.resumes);
    if (!run.resumes)
        server->first_inserted = NO_INSERTED;
    run.lacks_message |= earlier->lacks_message;
    run.topic = earlier->start ? earlier->topic
                : run.resumes  ? "init"
                               : callback_keep_topic(tracker, prompt);
    server->latest = callback_add_run(tracker, run);
}

Glimpse callback_follow_call(CallbackTracker *tracker, const Event *event)
{
    const Server *server = server_at(tracker, event->process);
    TraceCallback callback;
    bool is_callback = trace_callback_parse(&callback, event->seen->function);
    if (is_in_run(tracker, event, server) &&
        !(is_callback && shows_run_is_over(tracker, event, &callback.prompt))) {
        const Run *open = run_at(tracker, server->latest);
        if (hash_function(event->seen->function) == server->function)
            edit_server(tracker, event->process)->depth++;
        /* Without returns, a continue looks like a call that the run before it has made. */
        if (is_callback && callback.prompt.kind == PROMPT_OWN && !open->will_end)
            callback_add_run(tracker, (Run){ event->id, .resumes = open->start, .is_guess = true });
        return (Glimpse){ .kind = GLIMPSE_NONE };
    }
    if (!is_callback)
        return (Glimpse){ .kind = GLIMPSE_NONE };
    if (server->depth > 0)
        edit_run(tracker, server->latest)->will_end = false;
    begin_run(tracker, event, &callback);
    return (Glimpse){ GLIMPSE_ARGUMENT, server_at(tracker, event->process)->owner, callback.state,
                      callback.name, event->seen->function };
}

static void follow_actions(CallbackTracker *tracker, const Event *event, Server *server,
                           const TraceOutcome *outcome)
{
    EventId start = run_at(tracker, server->latest)->start;
    TraceActions actions = trace_actions(outcome);
    InsertedId *link = &server->first_inserted;
    for (TracePrompt prompt; trace_next_inserted(&actions, &prompt);) {
        InsertedId id = rows_new_id(&tracker->inserted);
        Inserted *inserted = edit_inserted(tracker, id);
        *inserted = (Inserted){ callback_hash_prompt(tracker, &prompt), start, *link };
        *link = id;
        link = &inserted->next;
    }
    if (actions.postpones)
        queue_push(&tracker->postponed, etf_mix(server->prompt, event->process), start);
    if (outcome->name.start && callback_hash(tracker, outcome->name) != server->name)
        server->transition = event->id;
}

Glimpse callback_follow_return(CallbackTracker *tracker, const Event *event)
{
    const Glimpse none = { .kind = GLIMPSE_NONE };
    tracker->has_returns = true;
    if (!is_in_run(tracker, event, server_at(tracker, event->process)))
        return none;
    Server *server = edit_server(tracker, event->process);
    if (hash_function(event->seen->function) != server->function || --server->depth > 0)
        return none;
    Run *run = edit_run(tracker, server->latest);
    run->end = event->id;
    *edit_run_of(tracker, event->id) = server->latest;
    TraceOutcome outcome;
    if (!trace_outcome_parse(&outcome, event->seen->result, server->name != 0))
        return none;
    run->will_end = true;
    table_set(&tracker->returning, server->function, true);
    follow_actions(tracker, event, server, &outcome);
    return (Glimpse){ GLIMPSE_RESULT, server->owner, outcome.state, outcome.name,
                      event->seen->function };
}
