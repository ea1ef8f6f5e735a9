/* A supervisor kills a child at once, as `brutal_kill` asks, or after it has waited for it in vain.
 * An application master kills what is left of its application.
 *
 * Where the trace lacks the call of exit/2, a kill shows only as an exit with the reason `killed`.
 * A supervisor monitors a child only while it starts or stops it. So if it gets a DOWN with that
 * reason for a child that has started, it has killed the child itself.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/incidents/incident_state.h"
#include "etf/term.h"

/* A timeout after a shorter silence than this may be an `after 0`, which waits for nothing. */
#define SHORTEST_PATIENCE_NS (NS_PER_SECOND / 10)

/* An application master looks at every process of the node, which can take seconds. It does not
 * wait for those that it kills, so their exits can come just after its own. */
#define LONGEST_SWEEP_NS (5 * NS_PER_SECOND)
#define LONGEST_AFTER_SWEEP_NS (NS_PER_SECOND / 100)

ROW_ACCESSORS(IncidentTracker, patiences, ProcessId, Patience, patience_of, edit_patience);
ROW_ACCESSORS(IncidentTracker, sweeps, SystemId, EventId, sweep_of, edit_sweep);

static int64_t time_between(const IncidentTracker *tracker, EventId start, EventId end)
{
    return event_log_time_between(tracker->basics->log, start, end);
}

static bool may_stop_children(const IncidentTracker *tracker, ProcessId process)
{
    return roles_is_supervisor(tracker->roles, process) ||
           supervision_of(tracker, process)->was_told_to_stop;
}

/* A supervisor gets {timeout, Timer, kill} when the time for all its dynamic children is up. */
static bool is_timer_for_several(const TraceMessage *message)
{
    EtfTerm parts[3];
    return etf_tuple(message->body, parts, 3) && etf_is_atom(parts[0], "timeout") &&
           etf_is_atom(parts[2], "kill");
}

static void track_patience(IncidentTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->inbound ? event->seen->content.parts : NULL;
    Patience *patience = edit_patience(tracker, event->process);
    bool is_for_several = message && is_timer_for_several(message);
    if (is_for_several ||
        (message && message->kind == MESSAGE_TIMEOUT && !patience->is_for_several))
        *patience = (Patience){ .timeout = event->id,
                                .wait_start = patience->latest_event,
                                .is_for_several = is_for_several };
    else if (event->seen->action == ACTION_SEND || event->seen->action == ACTION_SPAWN)
        *patience = (Patience){ 0 };
    if (event->seen->content.parts || event->seen->action == ACTION_TAKE)
        patience->latest_event = event->id;
}

static bool is_decided(const IncidentTracker *tracker, ProcessId child)
{
    return stop_of(tracker, child)->is_deliberate || stop_of(tracker, child)->slow.supervisor;
}

static void track_killed_child(IncidentTracker *tracker, ProcessId supervisor, ProcessId child)
{
    Stop *stop = edit_stop(tracker, child);
    Patience *patience = edit_patience(tracker, supervisor);
    EventId asked = kills_order_to_stop(tracker->kills, supervisor, child),
            signal = kills_of(tracker->kills, child)->shown,
            time_up = patience->timeout > asked || !asked ? patience->timeout : signal;
    if (!asked && stop->asker == supervisor)
        asked = stop->asked;
    int64_t waited = time_between(tracker, asked ? asked : patience->wait_start, time_up);
    /* A wait that began before the trace did was no `after 0`. */
    bool was_long = waited >= SHORTEST_PATIENCE_NS || (patience->timeout && !patience->wait_start);
    bool has_waited = asked ? time_up > asked : patience->is_for_several || was_long;
    /* A child that was asked, and is killed before its time is up, was killed by someone else. */
    stop->is_deliberate = !asked && !has_waited;
    /* Its exit was taken for a crash, and may have been tied to an earlier one as such. */
    Fate *fate = edit_fate(tracker, child);
    if (stop->is_deliberate && fate->tie != TIE_STOPPED) {
        fate->follows = fate->root = NO_PROCESS;
        fate->tie = TIE_NONE;
        fate->guesses = 0;
    }
    if (has_waited) {
        stop->slow = (SlowStop){ supervisor, time_up,
                                 asked || !patience->is_for_several ? waited : NO_DURATION };
        edit_supervision(tracker, supervisor)->latest_slow = child;
    }
    if (!patience->is_for_several)
        patience->timeout = NO_EVENT;
}

/* One that has followed a linked process was dead before anybody could stop it. */
static bool may_have_stopped(const IncidentTracker *tracker, ProcessId supervisor, ProcessId child)
{
    bool is_child = roles_supervisor(tracker->roles, child) == supervisor ||
                    exits_were_linked(tracker->exits, supervisor, child);
    return child && is_child && may_stop_children(tracker, supervisor) &&
           !fate_of(tracker, child)->is_starting && !exits_followed(tracker->exits, child);
}

static void track_down(IncidentTracker *tracker, const Event *down)
{
    const TraceMessage *message = down->seen->content.parts;
    if (!etf_is_atom(message->body, "killed") ||
        requests_of_event(tracker->requests, down->id).part == PART_DOWN)
        return;
    ProcessId child = process_with_pid(tracker->basics, message->process);
    const Kill *kill = kills_of(tracker->kills, child);
    bool is_its_doing =
        !kill->kind || (kill->killer == down->process && !is_decided(tracker, child));
    if (is_its_doing && may_have_stopped(tracker, down->process, child))
        track_killed_child(tracker, down->process, child);
}

/* The arity of a master's initial call differs between releases. Where the snapshot could not read
 * that call, it has found the master in main_loop. */
static bool is_application_master(const IncidentTracker *tracker, ProcessId process)
{
    const char *code = initial_calls_code_of(tracker->initial_calls, process);
    return code && (g_str_has_prefix(code, "application_master:init/") ||
                    g_str_has_prefix(code, "application_master:main_loop/"));
}

static void track_exit_signal(IncidentTracker *tracker, const Event *signal)
{
    const TraceMessage *message = signal->seen->content.parts;
    ProcessId sender = process_with_pid(tracker->basics, message->process);
    if (exit_of(tracker, sender) && is_application_master(tracker, signal->process))
        *edit_sweep(tracker, system_of(tracker->basics, signal->id)) = signal->id;
    if (!exit_of(tracker, sender) && etf_is_atom(message->body, "shutdown"))
        *edit_stop(tracker, signal->process) = (Stop){ sender, .asked = signal->id };
}

/* The code that has called exit/2 tells an orderly stop also where messages are paused. */
static void track_victim(IncidentTracker *tracker, ProcessId victim)
{
    static const char *const supervisors[] = { "supervisor", "supervisor2",
                                               "Elixir.DynamicSupervisor", NULL };
    static const char *const owners[] = { "application_master", "Elixir.Task", NULL };
    const Kill *kill = kills_of(tracker->kills, victim);
    if (!kill->caller || !kill->is_deadly)
        return;
    if (g_strv_contains(owners, kill->caller))
        edit_stop(tracker, victim)->is_deliberate = true;
    else if (g_strv_contains(supervisors, kill->caller))
        track_killed_child(tracker, kill->killer, victim);
}

/* Whether only messages could tell that the kill was part of an orderly stop. */
static bool may_be_orderly(const IncidentTracker *tracker, ProcessId victim)
{
    const Kill *kill = kills_of(tracker->kills, victim);
    return !kill->kind || (kill->kind == KILL_SIGNAL && !is_decided(tracker, victim) &&
                           (kill->killer == parent_of(tracker, victim) ||
                            exits_were_linked(tracker->exits, kill->killer, victim)));
}

static void track_exit(IncidentTracker *tracker, const Event *exit)
{
    const Kill *kill = kills_of(tracker->kills, exit->process);
    if (!etf_is_atom(exit->seen->reason, "killed") || exits_followed(tracker->exits, exit->process))
        return;
    EventId sweep = *sweep_of(tracker, system_of(tracker->basics, exit->id));
    EventId end = exit_of(tracker, process_of(tracker->basics, sweep));
    int64_t since = time_between(tracker, end ? end : sweep, exit->id);
    bool is_swept =
        since != NO_DURATION && since <= (end ? LONGEST_AFTER_SWEEP_NS : LONGEST_SWEEP_NS);
    if (kill->kind ? is_application_master(tracker, kill->killer) : is_swept)
        edit_stop(tracker, exit->process)->is_deliberate = true;
    else if (may_be_orderly(tracker, exit->process) &&
             losses_since(tracker->basics->losses, exit->id, exit->who))
        edit_fate(tracker, exit->process)->own_guesses = guess_bit(GUESS_KILL_IN_PAUSE);
}

void incident_kills_track(IncidentTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->inbound ? event->seen->content.parts : NULL;
    if (kills_latest_victim(tracker->kills))
        track_victim(tracker, kills_latest_victim(tracker->kills));
    if (message && message->kind == MESSAGE_DOWN)
        track_down(tracker, event);
    else if (message && message->kind == MESSAGE_EXIT)
        track_exit_signal(tracker, event);
    else if (event->seen->action == ACTION_EXIT)
        track_exit(tracker, event);
    if (may_stop_children(tracker, event->process))
        track_patience(tracker, event);
}

void incidents_find_kill(const IncidentTracker *tracker, EventId event, KillFindings *found)
{
    const EventLog *log = tracker->basics->log;
    *found = (KillFindings){ 0 };
    if (event_log_at(log, event)->action != ACTION_EXIT)
        return;
    ProcessId process = process_of(tracker->basics, event);
    const Kill *kill = kills_of(tracker->kills, process);
    const SlowStop *slow = &stop_of(tracker, process)->slow;
    *found = (KillFindings){
        .kind = slow->supervisor ? KILL_SLOW_STOP : kill->kind,
        .shown_in = event_log_frame(log, kill->shown ? kill->shown : slow->timeout),
        .killer = slow->supervisor ? slow->supervisor : kill->killer,
        .purge_in = event_log_frame(log, kill->purge),
        .module = kill->module,
        .patience = slow->patience,
    };
}
