/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/vitals/locks.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "etf/term.h"

/* A process that asks for a lock, and does nothing else but sleep between its tries. */
typedef struct {
    uint64_t resource;
    EventId first_try, latest_try;
    EventId refusal; /* the latest */
    uint32_t refusals;
    bool was_found_waiting; /* our recorder has found it in the sleep that global makes */
} Asker;

struct LockTracker {
    const Basics *basics;
    const RequestTracker *requests;
    const ReadingTracker *readings;
    const StillTracker *stills;
    Rows askers;
    Table holdings;          /* for each resource, the event that shows who holds it */
    EventId sampled[2];      /* the latest `lock` records of two resources, the later first */
    uint64_t latest_sampled; /* the resource of that */
};

ROW_ACCESSORS(LockTracker, askers, ProcessId, Asker, asker_at, edit_asker);

LockTracker *locks_new(const Basics *basics, const RequestTracker *requests,
                       const ReadingTracker *readings, const StillTracker *stills)
{
    LockTracker *tracker = g_new(LockTracker, 1);
    *tracker = (LockTracker){ basics, requests, readings, .stills = stills };
    return tracker;
}

void locks_free(LockTracker *tracker)
{
    rows_clear(&tracker->askers);
    table_clear(&tracker->holdings);
    g_free(tracker);
}

static uint64_t key_of_resource(const LockTracker *tracker, EtfTerm resource)
{
    return nodes_hash_term(tracker->basics->nodes, resource, NULL);
}

static void track_try(LockTracker *tracker, const Event *event, uint64_t resource)
{
    Asker *asker = edit_asker(tracker, event->process);
    if (!asker->first_try || asker->resource != resource)
        *asker = (Asker){ resource, .first_try = event->id };
    asker->latest_try = event->id;
}

static void track_release(LockTracker *tracker, const Event *event, uint64_t resource)
{
    if (process_of(tracker->basics, table_get(&tracker->holdings, resource)) == event->process)
        table_set(&tracker->holdings, resource, NO_EVENT);
}

/* False unless the message is {set_lock, {Resource, Requester}}, or the same with del_lock. */
static bool track_call(LockTracker *tracker, const Event *event)
{
    static const char *const verbs[] = { "set_lock", "del_lock", NULL };
    const TraceMessage *message = event->seen->content.parts;
    EtfTerm call[2], id[2];
    if (!message || message->kind != MESSAGE_CALL || !etf_leads_with_one_of(message->body, verbs) ||
        !etf_tuple(message->body, call, 2) || !etf_tuple(call[1], id, 2))
        return false;
    (etf_is_atom(call[0], "set_lock") ? track_try : track_release)(tracker, event,
                                                                   key_of_resource(tracker, id[0]));
    return true;
}

static void track_answer(LockTracker *tracker, const Event *event, Asker *asker)
{
    Membership membership = requests_of_event(tracker->requests, event->id);
    if (membership.part != PART_REPLY ||
        requests_describe(tracker->requests, membership.request).sent != asker->latest_try)
        return;
    if (etf_is_atom(event->seen->content.parts->body, "true")) {
        table_set(&tracker->holdings, asker->resource, asker->latest_try);
        *asker = (Asker){ 0 };
    } else {
        asker->refusal = event->id;
        asker->refusals++;
    }
}

static void track_sample(LockTracker *tracker, const Event *event)
{
    uint64_t resource = key_of_resource(tracker, etf_lookup(event->seen->facts, "resource"));
    table_set(&tracker->holdings, resource, event->id);
    if (resource != tracker->latest_sampled)
        tracker->sampled[1] = tracker->sampled[0];
    tracker->sampled[0] = event->id;
    tracker->latest_sampled = resource;
}

void locks_track(LockTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    if (seen->action == ACTION_SHOW_LOCK)
        track_sample(tracker, event);
    if ((seen->action == ACTION_SEND && track_call(tracker, event)) ||
        !asker_at(tracker, event->process)->first_try)
        return;
    Asker *asker = edit_asker(tracker, event->process);
    if (seen->action == ACTION_SHOW_STILL)
        asker->was_found_waiting |= etf_is_atom(etf_lookup(seen->facts, "wait"), "lock");
    else if (seen->action == ACTION_RECEIVE && seen->content.parts)
        track_answer(tracker, event, asker);
    else if (trace_may_end_call(seen))
        *asker = (Asker){ 0 };
}

/* A sample must be of the latest census, and a request must not have its release in a gap. */
static bool still_holds(const LockTracker *tracker, EventId holding)
{
    const Basics *basics = tracker->basics;
    const LoggedEvent *logged = event_log_at(basics->log, holding);
    if (!holding || processes_exit(basics->processes, process_of(basics, holding)))
        return false;
    return logged->action == ACTION_SHOW_LOCK
               ? readings_is_current(tracker->readings, system_of(basics, holding), holding)
               : !has_gap_after(basics, holding) && !losses_may_be_anywhere(basics->losses);
}

/* A stack does not say which lock a process waits for, so we guess only if just one is held. */
static LockWait wait_by_samples(const LockTracker *tracker, const Still *still)
{
    bool is_only = still->wait == WAIT_LOCK && !still_holds(tracker, tracker->sampled[1]);
    return is_only ? (LockWait){ still->record, still->record, .held_in = tracker->sampled[0],
                                 .is_guess = true }
                   : (LockWait){ 0 };
}

/* A process that was refused once may only have tried the lock, without waiting for it. */
static LockWait wait_by_tries(const LockTracker *tracker, const Asker *asker)
{
    const Basics *basics = tracker->basics;
    if ((asker->refusals < 2 && !asker->was_found_waiting) || !asker->refusal ||
        has_gap_after(basics, asker->refusal))
        return (LockWait){ 0 };
    return (LockWait){ asker->latest_try, asker->first_try,
                       .held_in = table_get(&tracker->holdings, asker->resource),
                       .is_guess = !asker->was_found_waiting };
}

LockWait locks_wait(const LockTracker *tracker, ProcessId process)
{
    if (tracker->holdings.used == 0 || losses_hide_the_end(tracker->basics->losses))
        return (LockWait){ 0 };
    Still still = stills_lasting(tracker->stills, process);
    LockWait wait = wait_by_tries(tracker, asker_at(tracker, process));
    if (!wait.asked)
        wait = wait_by_samples(tracker, &still);
    wait.holder = process_of(tracker->basics, wait.held_in);
    return still_holds(tracker, wait.held_in) && wait.holder != process ? wait : (LockWait){ 0 };
}
