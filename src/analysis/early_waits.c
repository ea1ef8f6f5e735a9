/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/early_waits.h"

#include "analysis/storage/rows.h"
#include "etf/term.h"

typedef struct {
    EventId seen_in;    /* its first `waiting` or `stack` record */
    EventId went_on_in; /* its first event that cannot happen in the midst of a call */
    Outcome failure;    /* what that event shows, if the call has failed */
    bool has_run;       /* the recorder has found that it ran after its `waiting` record */
    bool shows_events;
} Process;

struct EarlyWaitTracker {
    const Basics *basics;
    const HorizonTracker *horizons;
    const MessageTracker *messages;
    Rows callers;
    Rows guessed_servers;
};

ROW_ACCESSORS(EarlyWaitTracker, callers, ProcessId, Process, process_at, edit_process);
ROW_ACCESSORS(EarlyWaitTracker, guessed_servers, EventId, bool, server_is_guess,
              edit_server_is_guess);

EarlyWaitTracker *early_waits_new(const Basics *basics, const HorizonTracker *horizons,
                                  const MessageTracker *messages)
{
    EarlyWaitTracker *tracker = g_new(EarlyWaitTracker, 1);
    *tracker = (EarlyWaitTracker){ basics, horizons, .messages = messages };
    return tracker;
}

void early_waits_free(EarlyWaitTracker *tracker)
{
    rows_clear(&tracker->callers);
    rows_clear(&tracker->guessed_servers);
    g_free(tracker);
}

/* A DOWN ends the call only if it may be the server's, since a process can monitor others too. One
 * from before the `waiting` record did not end it, as the recorder found the call still open. */
static bool goes_on(const EarlyWaitTracker *tracker, const Event *event, const Process *process)
{
    if (!trace_may_end_call(event->seen))
        return false;
    if (event->seen->action != ACTION_RECEIVE || event->seen->content.parts->kind != MESSAGE_DOWN)
        return true;
    ProcessId server =
        process_named(tracker->basics, event_log_at(tracker->basics->log, process->seen_in)->other);
    ProcessId dead =
        process_named(tracker->basics, messages_other_party(tracker->messages, event->id));
    return process->seen_in && (!server || !dead || dead == server);
}

/* The event ends the call. A DOWN is known to be its server's only if the record names one. */
static Outcome failure_in(const EarlyWaitTracker *tracker, const Event *end, const Process *caller)
{
    const TraceMessage *message = end->seen->inbound ? end->seen->content.parts : NULL;
    if (!caller->seen_in || !message ||
        losses_since(tracker->basics->losses, caller->seen_in, end->who) ||
        losses_may_be_anywhere(tracker->basics->losses))
        return OUTCOME_NONE;
    if (messages_is_timeout(tracker->messages, end->id))
        return OUTCOME_NO_REPLY;
    if (message->kind != MESSAGE_DOWN || *server_is_guess(tracker, caller->seen_in) ||
        !event_log_at(tracker->basics->log, caller->seen_in)->other)
        return OUTCOME_NONE;
    return etf_is_atom(message->body, "noconnection") ? OUTCOME_CONNECTION_LOST
                                                      : OUTCOME_SERVER_DIED;
}

static void track_end(EarlyWaitTracker *tracker, const Event *end)
{
    Process *caller = edit_process(tracker, end->process);
    caller->went_on_in = end->id;
    caller->failure = failure_in(tracker, end, caller);
}

/* The recorder goes on looking at a caller that may hide its events. */
static void track_later_look(Process *caller, const Event *look)
{
    EtfTerm innermost = { 0 };
    TraceMfa function;
    etf_list_elements(etf_lookup(look->seen->facts, "stack"), &innermost, 1);
    caller->has_run = true;
    if (!trace_mfa_parse(&function, innermost) || !etf_atom_is(function.function, "do_call"))
        caller->went_on_in = earlier_event(caller->went_on_in, look->id);
}

void early_waits_track(EarlyWaitTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    const Process *process = process_at(tracker, event->process);
    /* What an earlier recording of the node has shown says nothing of this one. */
    EventId known_since = earlier_event(process->seen_in, process->went_on_in);
    if (known_since && known_since < horizons_recording_start(tracker->horizons, event->who))
        *edit_process(tracker, event->process) = (Process){ 0 };

    if (seen->action == ACTION_WAIT && seen->other.start &&
        etf_lookup(seen->facts, "monitors").start)
        *edit_server_is_guess(tracker, event->id) = true;
    if ((seen->action == ACTION_WAIT || seen->action == ACTION_SHOW_STACK) && !process->seen_in)
        edit_process(tracker, event->process)->seen_in = event->id;
    else if (seen->action == ACTION_SHOW_STACK)
        track_later_look(edit_process(tracker, event->process), event);
    else if (!process->went_on_in && goes_on(tracker, event, process))
        track_end(tracker, event);
    if (process->seen_in && seen->from_tracer && !trace_action_is_look(seen->action))
        edit_process(tracker, event->process)->shows_events = true;
}

EarlyWait early_waits_describe(const EarlyWaitTracker *tracker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    if (logged->action != ACTION_WAIT)
        return (EarlyWait){ 0 };
    const Process *caller = process_at(tracker, process_named(tracker->basics, logged->who));
    if (caller->seen_in != event || (caller->went_on_in && caller->went_on_in < event))
        return (EarlyWait){ 0 };
    return (EarlyWait){ true, *server_is_guess(tracker, event),
                        process_named(tracker->basics, logged->other), caller->went_on_in };
}

Guesses early_waits_find(const EarlyWaitTracker *tracker, EventId event, bool complete,
                         EarlyWaitFindings *found)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    *found = (EarlyWaitFindings){ 0 };
    if (logged->action != ACTION_WAIT)
        return 0;
    EarlyWait wait = early_waits_describe(tracker, event);
    found->lasts = complete && wait.is_early && !wait.end &&
                   !losses_hide_the_end(tracker->basics->losses) &&
                   !losses_since(tracker->basics->losses, event, logged->who);
    const Process *caller = process_at(tracker, process_named(tracker->basics, logged->who));
    found->went_on_in = event_log_frame(tracker->basics->log, caller->went_on_in);
    found->server_seen_in =
        event_log_frame(tracker->basics->log, process_at(tracker, wait.server)->seen_in);
    found->failure = wait.is_early ? caller->failure : OUTCOME_NONE;
    if (found->failure == OUTCOME_SERVER_DIED)
        found->server_exit_in = event_log_frame(
            tracker->basics->log, processes_exit(tracker->basics->processes, wait.server));
    bool ran_unseen = found->lasts && caller->has_run && !caller->shows_events;
    return (*server_is_guess(tracker, event) ? guess_bit(GUESS_MONITORED) : 0) |
           (ran_unseen ? guess_bit(GUESS_RAN_UNSEEN) : 0);
}
