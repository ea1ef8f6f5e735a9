/* A process is taken to wait from a request of its own until the reply is sent, or until its next
 * sign of life. A cycle of such waits is a deadlock if it lasts: nothing breaks it but a caller
 * that gives up, an exit or the end of the trace. If one of them just goes on, its request was
 * asynchronous. To the waits that last, we add those that the samples and the locks show.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/deadlocks.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "etf/term.h"
#include "event/exits/reason.h"
#include "event/start.h"

/* A cycle that an `after 0` breaks within this time had nobody waiting. */
#define SHORTEST_DEADLOCK_NS 1000000

/* A borrower that has asked its pool again for less time may yet get what another gives back. */
#define SHORTEST_DRY_POOL_NS NS_PER_SECOND

/* Each wait pays for this many steps along chains of waits, which keeps the time linear. */
#define STEPS_FOR_WAIT 32

DEFINE_ID(CycleId, NO_CYCLE);

typedef struct {
    EventId closed_by;
    EventId broken_by; /* NO_EVENT while it lasts */
    ProcessId first_casualty;
    bool is_deadlock;
    Guesses guesses;
} Cycle;

typedef struct {
    EventId request; /* NO_EVENT unless it is waiting */
    ProcessId server;
    CycleId held_by;      /* the latest cycle that it was part of, or stuck behind */
    CycleId timed_out_in; /* the cycle, if any, that held the latest of its requests to time out */
    uint32_t callers;     /* that are waiting for it */
    bool is_member;       /* of `held_by`, by its present request */
    bool is_standing;     /* its wait is known to last, whatever events were lost */
    bool server_is_guess;
} Waiter;

typedef struct {
    CycleId cycle;
    EventId next; /* in the cycle; NO_EVENT for one that is only stuck behind it */
} Mark;

typedef struct {
    bool is_behaviour;
    bool died_of_timeout;
} Traits;

struct DeadlockTracker {
    const Basics *basics;
    const MessageTracker *messages;
    const RequestTracker *requests;
    const EarlyWaitTracker *early_waits;
    const StillTracker *stills;
    const LockTracker *locks;
    const LoanTracker *loans;
    Rows traits;

    EventId reviewed;
    Rows cycles;
    Rows marks;
    Rows waiters;
    uint64_t steps_left;
};

ROW_ACCESSORS(DeadlockTracker, traits, ProcessId, Traits, traits_of, edit_traits);
ROW_ACCESSORS(DeadlockTracker, cycles, CycleId, Cycle, cycle_at, edit_cycle);
ROW_ACCESSORS(DeadlockTracker, marks, EventId, Mark, mark_of, edit_mark);
ROW_ACCESSORS(DeadlockTracker, waiters, ProcessId, Waiter, waiter_at, edit_waiter);

DeadlockTracker *deadlocks_new(const Basics *basics, const MessageTracker *messages,
                               const RequestTracker *requests, const EarlyWaitTracker *early_waits,
                               const StillTracker *stills, const LockTracker *locks,
                               const LoanTracker *loans)
{
    DeadlockTracker *tracker = g_new(DeadlockTracker, 1);
    *tracker =
        (DeadlockTracker){ basics, messages, requests, early_waits, stills, locks, .loans = loans };
    return tracker;
}

void deadlocks_free(DeadlockTracker *tracker)
{
    rows_clear(&tracker->traits);
    rows_clear(&tracker->cycles);
    rows_clear(&tracker->marks);
    rows_clear(&tracker->waiters);
    g_free(tracker);
}

void deadlocks_track(DeadlockTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    TraceStart start;
    TraceFailedCall call;
    if (seen->action == ACTION_SPAWN && !seen->inbound && event->other &&
        trace_start_parse(&start, seen->function) && start.is_behaviour)
        edit_traits(tracker, process_named(tracker->basics, event->other))->is_behaviour = true;
    else if (seen->action == ACTION_EXIT && trace_reason_failed_call(seen->reason, &call) &&
             etf_is_atom(call.why, "timeout"))
        edit_traits(tracker, event->process)->died_of_timeout = true;
}

static bool take_step(DeadlockTracker *tracker)
{
    if (tracker->steps_left == 0)
        return false;
    tracker->steps_left--;
    return true;
}

static void close_cycle(DeadlockTracker *tracker, ProcessId closer)
{
    CycleId id = rows_new_id(&tracker->cycles);
    edit_cycle(tracker, id)->closed_by = waiter_at(tracker, closer)->request;
    ProcessId process = closer;
    do {
        Waiter *member = edit_waiter(tracker, process);
        member->held_by = id;
        member->is_member = true;
        process = member->server;
        *edit_mark(tracker, member->request) = (Mark){ id, waiter_at(tracker, process)->request };
    } while (process != closer);
}

static bool is_in_open_cycle(const DeadlockTracker *tracker, const Waiter *waiter)
{
    return waiter->is_member && !cycle_at(tracker, waiter->held_by)->broken_by;
}

static void begin_wait(DeadlockTracker *tracker, ProcessId caller, EventId request,
                       ProcessId server)
{
    /* A request to oneself is never waited for, since gen refuses such a call. */
    if (!server || server == caller)
        return;
    Waiter *waiter = edit_waiter(tracker, caller);
    waiter->request = request;
    waiter->server = server;
    tracker->steps_left += STEPS_FOR_WAIT;
    edit_waiter(tracker, server)->callers++;
    if (waiter->callers == 0)
        return;
    while (server != caller && waiter_at(tracker, server)->request &&
           !is_in_open_cycle(tracker, waiter_at(tracker, server)) && take_step(tracker))
        server = waiter_at(tracker, server)->server;
    if (server == caller)
        close_cycle(tracker, caller);
}

static bool was_held_since(const DeadlockTracker *tracker, ProcessId process, EventId since)
{
    CycleId id = waiter_at(tracker, process)->held_by;
    return id && (!cycle_at(tracker, id)->broken_by || cycle_at(tracker, id)->broken_by > since);
}

/* Marks the waits from this one up to a cycle, if they lead to one. */
static void look_for_blocker(DeadlockTracker *tracker, ProcessId caller)
{
    EventId since = waiter_at(tracker, caller)->request;
    ProcessId blocker = waiter_at(tracker, caller)->server;
    while (!was_held_since(tracker, blocker, since) && waiter_at(tracker, blocker)->request &&
           take_step(tracker))
        blocker = waiter_at(tracker, blocker)->server;
    if (!was_held_since(tracker, blocker, since))
        return;
    for (ProcessId process = caller; process != blocker;
         process = waiter_at(tracker, process)->server) {
        Waiter *waiter = edit_waiter(tracker, process);
        waiter->held_by = edit_mark(tracker, waiter->request)->cycle =
            waiter_at(tracker, blocker)->held_by;
    }
}

static RequestId request_of(const DeadlockTracker *tracker, EventId event)
{
    return requests_of_event(tracker->requests, event).request;
}

static bool may_have_ended_unseen(const DeadlockTracker *tracker, EventId wait)
{
    const Basics *basics = tracker->basics;
    return has_gap_after(basics, wait) || losses_may_be_anywhere(basics->losses);
}

/* A caller whose reply could have come without a record may have stopped waiting long ago. Our
 * recorder notes an early wait only if it traces the caller's receives.
 * This walks the cycle once, as closing it did. */
static Guesses guesses_about_members(const DeadlockTracker *tracker, const Cycle *cycle)
{
    EventId event = cycle->closed_by;
    Guesses guesses = 0;
    do {
        NamingId caller = event_log_at(tracker->basics->log, event)->who;
        EarlyWait wait = early_waits_describe(tracker->early_waits, event);
        bool shows_receives =
            wait.is_early ||
            messages_shows_receives(tracker->messages, process_named(tracker->basics, caller));
        const Waiter *waiter = waiter_at(tracker, process_named(tracker->basics, caller));
        if (!waiter->is_standing && (may_have_ended_unseen(tracker, event) || !shows_receives))
            guesses |= guess_bit(GUESS_CYCLE_REPLY);
        if (wait.server_is_guess || waiter->server_is_guess)
            guesses |= guess_bit(GUESS_CYCLE_SERVER);
        event = mark_of(tracker, event)->next;
    } while (event != cycle->closed_by);
    return guesses;
}

/* Where a caller's receives are not traced, only its death can show that it timed out. */
static bool shows_timeout(const DeadlockTracker *tracker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    ProcessId process = process_named(tracker->basics, logged->who);
    return messages_is_timeout(tracker->messages, event) ||
           (logged->action == ACTION_EXIT && traits_of(tracker, process)->died_of_timeout &&
            !messages_shows_receives(tracker->messages, process));
}

static void break_cycle(DeadlockTracker *tracker, const Waiter *breaker, EventId event)
{
    Cycle *cycle = edit_cycle(tracker, breaker->held_by);
    RequestFindings request;
    requests_find(tracker->requests, breaker->request, true, &request);
    int64_t lasted = event_log_time_between(tracker->basics->log, cycle->closed_by, event);
    bool has_timed_out = shows_timeout(tracker, event);
    cycle->broken_by = event;
    cycle->is_deadlock =
        (has_timed_out || event_log_at(tracker->basics->log, event)->action == ACTION_EXIT) &&
        request.outcome != OUTCOME_ANSWERED &&
        (lasted == NO_DURATION || lasted >= SHORTEST_DEADLOCK_NS);
    cycle->guesses = guesses_about_members(tracker, cycle) |
                     (has_timed_out ? 0 : guess_bit(GUESS_CYCLE_WAITING));
}

static void end_wait(DeadlockTracker *tracker, ProcessId caller, EventId event)
{
    Waiter *waiter = edit_waiter(tracker, caller);
    if (is_in_open_cycle(tracker, waiter))
        break_cycle(tracker, waiter, event);
    else if (tracker->cycles.last_id && !mark_of(tracker, waiter->request)->cycle)
        look_for_blocker(tracker, caller);
    if (messages_is_timeout(tracker->messages, event))
        waiter->timed_out_in = mark_of(tracker, waiter->request)->cycle;
    edit_waiter(tracker, waiter->server)->callers--;
    waiter->request = NO_EVENT;
    waiter->is_member = false;
}

static bool ends_wait(const DeadlockTracker *tracker, const Waiter *waiter, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    /* A later recording has found the process in a call, which takes the place of this one. */
    if (logged->action == ACTION_WAIT)
        return early_waits_describe(tracker->early_waits, event).is_early;
    EarlyWait early = early_waits_describe(tracker->early_waits, waiter->request);
    if (early.is_early)
        return event == early.end;
    if (logged->action != ACTION_RECEIVE)
        return messages_is_full_send(tracker->messages, event) || logged->action == ACTION_TAKE ||
               logged->action == ACTION_LOG || logged->action == ACTION_WRITE ||
               logged->action == ACTION_EXIT ||
               (logged->action == ACTION_SPAWN && !logged->inbound);
    RequestId awaited = request_of(tracker, waiter->request);
    if (messages_is_timeout(tracker->messages, event) ||
        (awaited && request_of(tracker, event) == awaited))
        return true;
    TraceMessageKind kind = messages_kind(tracker->messages, event);
    return (kind == MESSAGE_START_ACK || kind == MESSAGE_DOWN) &&
           process_named(tracker->basics, messages_other_party(tracker->messages, event)) ==
               waiter->server;
}

/* The caller's own trace may never show that the reply has come. */
static void end_answered_wait(DeadlockTracker *tracker, const RequestFacts *request)
{
    if (!request->sent || waiter_at(tracker, request->caller)->request != request->sent)
        return;
    end_wait(tracker, request->caller, request->reply_sent);
    /* Its timer may have run out while the reply was on its way. */
    if (request->timeout)
        edit_waiter(tracker, request->caller)->timed_out_in =
            mark_of(tracker, request->sent)->cycle;
}

static void note_casualty(DeadlockTracker *tracker, ProcessId process, EventId exit)
{
    CycleId id = waiter_at(tracker, process)->timed_out_in;
    if (!id || !traits_of(tracker, process)->died_of_timeout)
        return;
    edit_mark(tracker, exit)->cycle = id;
    if (!cycle_at(tracker, id)->first_casualty)
        edit_cycle(tracker, id)->first_casualty = process;
}

static void follow(DeadlockTracker *tracker, EventId event)
{
    const LoggedEvent *logged = event_log_at(tracker->basics->log, event);
    ProcessId process = process_named(tracker->basics, logged->who);
    const Waiter *waiter = waiter_at(tracker, process);
    if (waiter->request && ends_wait(tracker, waiter, event))
        end_wait(tracker, process, event);

    EarlyWait early = early_waits_describe(tracker->early_waits, event);
    if (early.is_early)
        begin_wait(tracker, process, event, early.server);
    if (logged->action == ACTION_EXIT)
        note_casualty(tracker, process, event);
    else if (logged->action != ACTION_SEND && (logged->action != ACTION_SPAWN || logged->inbound))
        return;

    RequestFacts request = requests_describe(tracker->requests, request_of(tracker, event));
    ProcessId other = process_named(tracker->basics, logged->other);
    if (request.reply_sent == event)
        end_answered_wait(tracker, &request);
    else if (request.reply_sent && request.reply_sent < event)
        return; /* another node's clock has put the reply first */
    else if (request.sent == event && request.caller == process)
        begin_wait(tracker, process, event, request.server);
    else if (logged->action == ACTION_SPAWN && traits_of(tracker, other)->is_behaviour)
        begin_wait(tracker, process, event, other);
}

/* The trace may have ended just as two asynchronous requests crossed, or their replies were lost.
 * A cycle in which our recorder found every member standing still was real, whatever was lost. */
static void judge_lasting_cycle(DeadlockTracker *tracker, Cycle *cycle)
{
    EventId event = cycle->closed_by;
    bool is_all_early = true;
    cycle->is_deadlock = true;
    cycle->guesses = guesses_about_members(tracker, cycle);
    do {
        RequestId id = request_of(tracker, event);
        RequestFacts request = requests_describe(tracker->requests, id);
        bool is_on_its_way =
            id && !request.received && messages_shows_receives(tracker->messages, request.server);
        bool is_standing = waiter_at(tracker, process_of(tracker->basics, event))->is_standing;
        if (!is_standing && (is_on_its_way || may_have_ended_unseen(tracker, event)))
            cycle->is_deadlock = false;
        if (!is_standing && id && !request.blocks_caller)
            cycle->guesses |= guess_bit(GUESS_CYCLE_WAITING);
        is_all_early &= is_standing || early_waits_describe(tracker->early_waits, event).is_early;
        event = mark_of(tracker, event)->next;
    } while (event != cycle->closed_by);
    cycle->is_deadlock |= is_all_early;
}

/* A pool waits for its borrowers. That closes a cycle only if all of them stand in a call to it. */
static LastingWait wait_of_pool(const DeadlockTracker *tracker, ProcessId pool)
{
    g_autoptr(GArray) kept = loans_kept(tracker->loans, pool, NO_EVENT_HIGHEST);
    for (guint i = 0; kept && i < kept->len; i++) {
        Still borrower = stills_lasting(tracker->stills, g_array_index(kept, Loan, i).borrower);
        if (borrower.awaited != pool || borrower.time < SHORTEST_DRY_POOL_NS)
            return (LastingWait){ 0 };
    }
    const Loan *loan = kept ? &g_array_index(kept, Loan, 0) : &(Loan){ 0 };
    return (LastingWait){ loan->borrower, loan->lent_in, loan->lent_in,
                          .is_guess = !loans_have_returned(tracker->loans, pool) };
}

/* The wait that is known to last without a request to show it. A port waits for nobody. */
static LastingWait standing_wait(const DeadlockTracker *tracker, ProcessId process)
{
    LockWait lock = locks_wait(tracker->locks, process);
    Still still = stills_lasting(tracker->stills, process);
    if (lock.holder)
        return (LastingWait){ lock.holder, lock.asked, lock.since, lock.held_in, lock.is_guess };
    if (still.awaited && still.wait != WAIT_SEND)
        return (LastingWait){ still.awaited, still.record, still.record,
                              .is_guess = still.awaited_is_guess };
    return still.wait <= WAIT_LOOP ? wait_of_pool(tracker, process) : (LastingWait){ 0 };
}

/* A request says more than a sample, unless its reply may have been lost, or its caller was free to
 * go on and wait for something else. */
static void add_standing_wait(DeadlockTracker *tracker, ProcessId process)
{
    LastingWait wait = standing_wait(tracker, process);
    if (!wait.server || wait.server == process)
        return;
    Waiter *waiter = edit_waiter(tracker, process);
    EventId request = waiter->request;
    RequestId id = request_of(tracker, request);
    bool blocks = requests_describe(tracker->requests, id).blocks_caller;
    bool agrees = waiter->server == wait.server;
    if (request && !wait.lock_held_in && !may_have_ended_unseen(tracker, request) &&
        (agrees || blocks || !id)) {
        waiter->is_standing = agrees;
        waiter->server_is_guess |= agrees && wait.is_guess && !blocks;
        return;
    }
    if (request)
        end_wait(tracker, process, wait.event);
    edit_waiter(tracker, process)->is_standing = true;
    edit_waiter(tracker, process)->server_is_guess = wait.is_guess;
    begin_wait(tracker, process, wait.event, wait.server);
}

void deadlocks_review(DeadlockTracker *tracker)
{
    if (tracker->reviewed == messages_last_reviewed(tracker->messages))
        return;
    tracker->reviewed = messages_last_reviewed(tracker->messages);
    tracker->steps_left = 0;
    rows_clear(&tracker->cycles);
    rows_clear(&tracker->marks);
    rows_clear(&tracker->waiters);
    for (EventId event = 1; event <= tracker->reviewed; event++)
        follow(tracker, event);
    for (ProcessId id = 1; id <= processes_count(tracker->basics->processes); id++)
        add_standing_wait(tracker, id);

    for (CycleId id = 1; id <= tracker->cycles.last_id; id++) {
        if (!cycle_at(tracker, id)->broken_by)
            judge_lasting_cycle(tracker, edit_cycle(tracker, id));
    }
    for (ProcessId id = 1;
         tracker->cycles.last_id && id <= processes_count(tracker->basics->processes); id++) {
        EventId request = waiter_at(tracker, id)->request;
        if (request && !mark_of(tracker, request)->cycle)
            look_for_blocker(tracker, id);
    }
}

LastingWait deadlocks_lasting_wait(const DeadlockTracker *tracker, ProcessId process)
{
    const Waiter *waiter = waiter_at(tracker, process);
    EventId event = waiter->request;
    if (!event || (!waiter->is_standing && may_have_ended_unseen(tracker, event)))
        return (LastingWait){ 0 };
    LastingWait standing = standing_wait(tracker, process);
    if (standing.event == event)
        return standing;
    return (LastingWait){ waiter->server, event, event,
                          .is_guess =
                              early_waits_describe(tracker->early_waits, event).server_is_guess };
}

ProcessId deadlocks_first_casualty(const DeadlockTracker *tracker, ProcessId process)
{
    const Cycle *cycle = cycle_at(
        tracker, mark_of(tracker, processes_exit(tracker->basics->processes, process))->cycle);
    return cycle->is_deadlock ? cycle->first_casualty : NO_PROCESS;
}

void deadlocks_find(const DeadlockTracker *tracker, EventId event, DeadlockFindings *found)
{
    const Mark *mark = mark_of(tracker, event);
    const Cycle *cycle = cycle_at(tracker, mark->cycle);
    *found = (DeadlockFindings){ 0 };
    if (!cycle->is_deadlock)
        return;
    found->closed_in = event_log_frame(tracker->basics->log, cycle->closed_by);
    found->next_in = event_log_frame(tracker->basics->log, mark->next);
    found->guesses = cycle->guesses;
}
