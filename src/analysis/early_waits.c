/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/early_waits.h"

#include "analysis/storage/rows.h"
#include "etf/term.h"

typedef struct {
    EventId seen_in;    /* its first `waiting` or `stack` record */
    EventId went_on_in; /* its first event that cannot happen in the midst of a call */
    bool server_is_guess;
} Process;

struct EarlyWaitTracker {
    const EventLog *log;
    const Namings *namings;
    const LossTracker *losses;
    const MessageTracker *messages;
    Rows processes;
};

ROW_ACCESSORS(EarlyWaitTracker, processes, ProcessId, Process, process_at, edit_process);

EarlyWaitTracker *early_waits_new(const EventLog *log, const Namings *namings,
                                  const LossTracker *losses, const MessageTracker *messages)
{
    EarlyWaitTracker *tracker = g_new(EarlyWaitTracker, 1);
    *tracker = (EarlyWaitTracker){ log, namings, losses, .messages = messages };
    return tracker;
}

void early_waits_free(EarlyWaitTracker *tracker)
{
    rows_clear(&tracker->processes);
    g_free(tracker);
}

/* The call's tag is unknown, so any reply or DOWN is taken to end it. Other messages, links and
 * collections also come to a process that waits. */
static bool goes_on(const EarlyWaitTracker *tracker, const Event *event)
{
    static const bool own_doings[ACTION_COUNT] = {
        [ACTION_SEND] = true,  [ACTION_TAKE] = true,   [ACTION_CALL] = true, [ACTION_RETURN] = true,
        [ACTION_RAISE] = true, [ACTION_RESUME] = true, [ACTION_EXIT] = true, [ACTION_LOG] = true,
        [ACTION_WRITE] = true, [ACTION_SPAWN] = true,
    };
    const TraceObservation *seen = event->seen;
    if (seen->action != ACTION_RECEIVE)
        return own_doings[seen->action];
    TraceMessageKind kind = messages_kind(tracker->messages, event->id);
    return kind == MESSAGE_REPLY || kind == MESSAGE_ANSWER || kind == MESSAGE_DOWN ||
           messages_is_timeout(tracker->messages, event->id);
}

void early_waits_track(EarlyWaitTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    const Process *process = process_at(tracker, event->process);
    if ((seen->action == ACTION_WAIT || seen->action == ACTION_SHOW_STACK) && !process->seen_in) {
        Process *found = edit_process(tracker, event->process);
        found->seen_in = event->id;
        found->server_is_guess = seen->other.start && etf_lookup(seen->facts, "monitors").start;
    } else if (!process->went_on_in && goes_on(tracker, event)) {
        edit_process(tracker, event->process)->went_on_in = event->id;
    }
}

EarlyWait early_waits_describe(const EarlyWaitTracker *tracker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->log, event);
    if (logged->action != ACTION_WAIT)
        return (EarlyWait){ 0 };
    const Process *caller = process_at(tracker, namings_process(tracker->namings, logged->who));
    if (caller->seen_in != event || (caller->went_on_in && caller->went_on_in < event))
        return (EarlyWait){ 0 };
    return (EarlyWait){ true, caller->server_is_guess,
                        namings_process(tracker->namings, logged->other), caller->went_on_in };
}

Guesses early_waits_find(const EarlyWaitTracker *tracker, EventId event, bool complete,
                         EarlyWaitFindings *found)
{
    const LoggedEvent *logged = event_log_at(tracker->log, event);
    *found = (EarlyWaitFindings){ 0 };
    if (logged->action != ACTION_WAIT)
        return 0;
    EarlyWait wait = early_waits_describe(tracker, event);
    /* The record travels apart from the events, so the reply may be in a gap before it too. */
    found->lasts = complete && wait.is_early && !wait.end &&
                   !losses_since(tracker->losses, NO_EVENT, logged->who);
    const Process *caller = process_at(tracker, namings_process(tracker->namings, logged->who));
    found->went_on_in = event_log_frame(tracker->log, caller->went_on_in);
    found->server_seen_in =
        event_log_frame(tracker->log, process_at(tracker, wait.server)->seen_in);
    return caller->server_is_guess ? guess_bit(GUESS_MONITORED) : 0;
}
