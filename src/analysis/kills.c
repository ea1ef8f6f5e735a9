/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/kills.h"

#include "analysis/storage/texts.h"
#include "event/callers.h"
#include "event/log.h"
#include "syntax/escape.h"

/* A process that is still there so long after a threat has survived it, unless nobody can. */
#define LONGEST_DYING_NS NS_PER_SECOND

DEFINE_ID(KillId, NO_KILL);

typedef struct {
    KillId deadly;        /* the first threat that no process survives */
    KillId doubtful;      /* one that it may trap or outlive */
    uint64_t reason_hash; /* with which it would exit of that; 0 stands for `killed` */
    KillId fatal;         /* the one that it has died of */
    bool was_killed;      /* its exit has the reason `killed` */
} Target;

/* The code purger takes one order at a time, but its mailbox can hold several. */
typedef struct {
    uint32_t open_orders;
    EventId order;      /* the latest to arrive */
    const char *module; /* of that; NULL if it kills nobody, or is not the only one */
} Purger;

struct KillTracker {
    const Basics *basics;
    const ExitTracker *exits;
    Rows kills;
    Rows targets;
    Rows purgers;
    Table by_event;
    Table stops;   /* by sender and target: the latest signal `shutdown` */
    Table unheard; /* by sender, target and reason: the latest signal that can be trapped */
    Table trapped; /* by receive: the signal behind it */
    Texts names;
    ProcessId latest_victim;
};

ROW_ACCESSORS(KillTracker, kills, KillId, Kill, kill_at, edit_kill);
ROW_ACCESSORS(KillTracker, targets, ProcessId, Target, target_of, edit_target);
ROW_ACCESSORS(KillTracker, purgers, ProcessId, Purger, purger_of, edit_purger);

KillTracker *kills_new(const Basics *basics, const ExitTracker *exits)
{
    KillTracker *tracker = g_new(KillTracker, 1);
    *tracker = (KillTracker){ basics, .exits = exits };
    return tracker;
}

void kills_free(KillTracker *tracker)
{
    rows_clear(&tracker->kills);
    rows_clear(&tracker->targets);
    rows_clear(&tracker->purgers);
    table_clear(&tracker->by_event);
    table_clear(&tracker->stops);
    table_clear(&tracker->unheard);
    table_clear(&tracker->trapped);
    texts_clear(&tracker->names);
    g_free(tracker);
}

static EventId exit_of(const KillTracker *tracker, ProcessId process)
{
    return processes_exit(tracker->basics->processes, process);
}

static const char *keep_name(KillTracker *tracker, EtfAtom atom)
{
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    etf_add_name(&name, atom);
    return texts_keep(&tracker->names, text_string(&name));
}

static int64_t time_of(const KillTracker *tracker, EventId event)
{
    return event_log_at(tracker->basics->log, event)->ns;
}

static bool is_recent(const KillTracker *tracker, KillId threat, EventId now)
{
    return threat && time_of(tracker, now) - time_of(tracker, kill_at(tracker, threat)->shown) <=
                         LONGEST_DYING_NS;
}

/* A process that has followed a linked one is taken to have died of that. */
static void settle(KillTracker *tracker, ProcessId process)
{
    const Target *target = target_of(tracker, process);
    if (!exit_of(tracker, process) || target->fatal || exits_followed(tracker->exits, process))
        return;
    bool has_same_reason = target->reason_hash
                               ? target->reason_hash == exits_reason_hash(tracker->exits, process)
                               : target->was_killed;
    KillId fatal = NO_KILL;
    if (target->was_killed && target->deadly)
        fatal = target->deadly;
    else if (has_same_reason && is_recent(tracker, target->doubtful, exit_of(tracker, process)))
        fatal = target->doubtful;
    if (fatal) {
        edit_target(tracker, process)->fatal = fatal;
        tracker->latest_victim = process;
    }
}

static KillId add_threat(KillTracker *tracker, Kill kill)
{
    KillId id = rows_new_id(&tracker->kills);
    *edit_kill(tracker, id) = kill;
    table_set(&tracker->by_event, key_of_pair(kill.shown, 0), id);
    return id;
}

static bool is_same_purge(const Kill *kill, ProcessId purger)
{
    return kill->kind == KILL_PURGE && kill->killer == purger;
}

/* The first counts, but the purger's signal shows more than the answer that has led it to that. */
static void threaten_deadly(KillTracker *tracker, ProcessId process, Kill kill)
{
    const Target *target = target_of(tracker, process);
    const Kill *earlier = kill_at(tracker, target->deadly);
    bool is_answer = event_log_at(tracker->basics->log, earlier->shown)->action == ACTION_RECEIVE;
    if (target->fatal || (earlier->kind && !(is_answer && is_same_purge(earlier, kill.killer))))
        return;
    kill.is_deadly = true;
    edit_target(tracker, process)->deadly = add_threat(tracker, kill);
    settle(tracker, process);
}

/* Of two threats in a row, the first ends a process that either would end. */
static void threaten(KillTracker *tracker, ProcessId process, Kill kill, uint64_t reason_hash)
{
    KillId id = add_threat(tracker, kill);
    Target *target = edit_target(tracker, process);
    if (is_recent(tracker, target->doubtful, kill.shown))
        return;
    target->doubtful = id;
    target->reason_hash = reason_hash;
    settle(tracker, process);
}

static Kill purge_by(const KillTracker *tracker, const Event *event)
{
    const Purger *purger = purger_of(tracker, event->process);
    bool is_known =
        purger->module && !losses_since(tracker->basics->losses, purger->order, event->who);
    return (Kill){ KILL_PURGE, event->id, event->process,
                   .purge = is_known ? purger->order : NO_EVENT,
                   .module = is_known ? purger->module : NULL };
}

static uint64_t key_of_signal(const KillTracker *tracker, ProcessId sender, ProcessId target,
                              EtfTerm reason)
{
    return etf_mix(key_of_pair(sender, target),
                   nodes_hash_term(tracker->basics->nodes, reason, NULL));
}

static Kill describe_signal(KillTracker *tracker, const Event *event, ProcessId target)
{
    const Kill *earlier = kill_at(tracker, target_of(tracker, target)->deadly);
    EtfAtom module;
    TracePlace place;
    const char *caller = trace_place_parse(&place, event->seen->match_result)
                             ? keep_name(tracker, place.function.module)
                             : NULL;
    Kill kill = purge_by(tracker, event);
    if (etf_leading_atom(trace_purged_module(event->seen->match_result), &module))
        kill.module = keep_name(tracker, module);
    else if (g_strcmp0(caller, "erts_code_purger") != 0 && !is_same_purge(earlier, event->process))
        kill = (Kill){ KILL_SIGNAL, event->id, event->process, .caller = caller };
    return kill;
}

static void track_signal(KillTracker *tracker, const Event *event, TraceSignal signal)
{
    ProcessId target = etf_is(signal.target, ETF_PID)
                           ? process_with_pid(tracker->basics, signal.target)
                           : NO_PROCESS;
    /* The records of two processes can overtake each other, so a signal can follow its exit. */
    EventId exit = exit_of(tracker, target);
    if (!target || (exit && event_log_time_between(tracker->basics->log, event->id, exit) < 0))
        return;
    Kill kill = describe_signal(tracker, event, target);
    if (etf_is_atom(signal.reason, "kill")) {
        threaten_deadly(tracker, target, kill);
        return;
    }
    if (etf_is_atom(signal.reason, "shutdown"))
        table_set(&tracker->stops, key_of_pair(event->process, target), event->id);
    table_set(&tracker->unheard, key_of_signal(tracker, event->process, target, signal.reason),
              event->id);
    if (!etf_is_atom(signal.reason, "normal"))
        threaten(tracker, target, kill,
                 nodes_hash_term(tracker->basics->nodes, signal.reason, NULL));
}

/* A process that has a signal in its mailbox decides by itself whether to end. */
static void track_trapped_signal(KillTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    ProcessId sender = process_with_pid(tracker->basics, message->process);
    EventId signal = table_set(
        &tracker->unheard, key_of_signal(tracker, sender, event->process, message->body), NO_EVENT);
    if (!signal)
        return;
    table_set(&tracker->trapped, key_of_pair(event->id, 0), signal);
    edit_target(tracker, event->process)->doubtful = NO_KILL;
}

/* The purger is sent {Order, Module, From, Reference}, and answers {reply, Order, _, Reference}. */
static void track_purge_order(KillTracker *tracker, const Event *event, EtfAtom order)
{
    EtfTerm parts[4];
    EtfAtom module;
    if (!etf_tuple(event->seen->content.term, parts, 4) || !etf_leading_atom(parts[1], &module) ||
        !etf_is(parts[2], ETF_PID) || !etf_is(parts[3], ETF_REF))
        return;
    Purger *purger = edit_purger(tracker, event->process);
    if (losses_since(tracker->basics->losses, purger->order, event->who))
        purger->open_orders = 0;
    bool can_kill = purger->open_orders == 0 && !etf_atom_is(order, "soft_purge");
    *purger = (Purger){ purger->open_orders + 1, event->id,
                        can_kill ? keep_name(tracker, module) : NULL };
}

static void track_purgers_send(KillTracker *tracker, const Event *event)
{
    static const char *const reply[] = { "reply", NULL };
    Purger *purger = edit_purger(tracker, event->process);
    if (etf_leads_with_one_of(event->seen->content.term, reply))
        *purger = (Purger){ purger->open_orders - 1, .order = purger->order };
}

/* {check_process_code, {Reference, Pid}, true} tells the purger that Pid runs the old code. */
static void track_code_check(KillTracker *tracker, const Event *event)
{
    EtfTerm parts[3], tag[2];
    Kill kill = purge_by(tracker, event);
    if (kill.module && etf_tuple(event->seen->content.term, parts, 3) &&
        etf_is_atom(parts[2], "true") && etf_tuple(parts[1], tag, 2) && etf_is(tag[1], ETF_PID))
        threaten_deadly(tracker, process_with_pid(tracker->basics, tag[1]), kill);
}

static void track_log(KillTracker *tracker, const Event *event)
{
    TraceLog log;
    ProcessId process = trace_log_of_observation(&log, event->seen)
                            ? process_with_pid(tracker->basics, trace_log_outgrown_process(&log))
                            : NO_PROCESS;
    if (process)
        threaten_deadly(tracker, process, (Kill){ KILL_HEAP_LIMIT, .shown = event->id });
}

static void track_receive(KillTracker *tracker, const Event *event)
{
    static const char *const orders[] = { "purge", "soft_purge", "finish_after_on_load", NULL };
    EtfAtom label;
    if (event->seen->content.parts->kind == MESSAGE_EXIT && tracker->unheard.used > 0)
        track_trapped_signal(tracker, event);
    else if (!etf_leading_atom(event->seen->content.term, &label))
        return;
    else if (etf_atom_is(label, "log"))
        track_log(tracker, event);
    else if (etf_atom_is(label, "check_process_code"))
        track_code_check(tracker, event);
    else if (etf_atom_is_one_of(label, orders))
        track_purge_order(tracker, event, label);
}

static void track_exit(KillTracker *tracker, const Event *event)
{
    if (etf_is_atom(event->seen->reason, "killed"))
        edit_target(tracker, event->process)->was_killed = true;
    settle(tracker, event->process);
}

void kills_track(KillTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    TraceSignal signal;
    tracker->latest_victim = NO_PROCESS;
    if (seen->action == ACTION_RECEIVE && seen->content.parts)
        track_receive(tracker, event);
    else if (seen->action == ACTION_SEND && purger_of(tracker, event->process)->open_orders > 0)
        track_purgers_send(tracker, event);
    else if (seen->action == ACTION_EXIT && exit_of(tracker, event->process) == event->id)
        track_exit(tracker, event);
    else if (seen->action == ACTION_LOG)
        track_log(tracker, event);
    else if (seen->action == ACTION_REACH_HEAP_LIMIT)
        threaten(tracker, event->process, (Kill){ KILL_HEAP_LIMIT, .shown = event->id }, 0);
    else if (trace_observed_signal(seen, &signal))
        track_signal(tracker, event, signal);
}

const Kill *kills_of(const KillTracker *tracker, ProcessId process)
{
    return kill_at(tracker, target_of(tracker, process)->fatal);
}

ProcessId kills_latest_victim(const KillTracker *tracker)
{
    return tracker->latest_victim;
}

const Kill *kills_shown_in(const KillTracker *tracker, EventId event)
{
    return kill_at(tracker, table_get(&tracker->by_event, key_of_pair(event, 0)));
}

EventId kills_order_to_stop(const KillTracker *tracker, ProcessId sender, ProcessId process)
{
    return table_get(&tracker->stops, key_of_pair(sender, process));
}

EventId kills_signal_behind(const KillTracker *tracker, EventId receive)
{
    return table_get(&tracker->trapped, key_of_pair(receive, 0));
}
