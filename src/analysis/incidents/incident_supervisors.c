/* exit/2 is not traced, and a supervisor that is older than the trace does not say that it is one.
 * So a supervisor is followed by what it does: a child's exit signal leaves a vacancy, a spawn
 * fills it, and an exit with `shutdown` while a crash has left one open means that it has given up.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/incidents/incident_state.h"
#include "etf/term.h"
#include "event/children.h"

/* A supervisor waits up to five seconds for each child that it stops. After twice that without an
 * event, it has left the vacancy open, as it does for a temporary child. */
#define LONGEST_REACTION_NS (10 * NS_PER_SECOND)

/* What is not known to be a supervisor has finished if other mail finds it silent for this long. */
#define SILENCE_NS 2000000

/* How many vacancies are compared with a new child, so that the time stays linear. */
#define MOST_VACANCIES_TRIED 16

static void end_reaction(IncidentTracker *tracker, ProcessId process)
{
    Reaction *reaction = edit_reaction(tracker, process);
    *reaction = (Reaction){ .has_restarted = reaction->has_restarted };
}

static bool is_supervisor(const IncidentTracker *tracker, ProcessId process)
{
    return roles_is_supervisor(tracker->roles, process) ||
           reaction_of(tracker, process)->has_restarted;
}

static bool has_crashed(const IncidentTracker *tracker, ProcessId process)
{
    return fate_of(tracker, process)->is_crash || incidents_has(tracker, process);
}

bool incidents_is_handling_crash(const IncidentTracker *tracker, ProcessId process)
{
    return incidents_has(tracker, reaction_of(tracker, process)->trouble);
}

static void leave_vacancy(IncidentTracker *tracker, const Event *signal, ProcessId child)
{
    Reaction *reaction = edit_reaction(tracker, signal->process);
    if (fate_of(tracker, child)->has_left_vacancy)
        return;
    edit_fate(tracker, child)->has_left_vacancy = true;
    if (reaction->first_vacancy)
        edit_fate(tracker, reaction->last_vacancy)->next_vacancy = child;
    else
        reaction->first_vacancy = child;
    reaction->last_vacancy = child;
}

/* Whether the process has just been stopped, with the others of its kind, because of the trouble.
 */
static bool tie_if_stopped(IncidentTracker *tracker, const Event *news, ProcessId child)
{
    const Reaction *reaction = reaction_of(tracker, news->process);
    EtfTerm reason = news->seen->content.parts->body;
    if (!has_crashed(tracker, reaction->trouble) || fate_of(tracker, child)->gave_up ||
        processes_exit(tracker->basics->processes, child) < reaction->since ||
        !is_reason_of_stop(reason))
        return false;
    incident_tie(tracker, child, reaction->trouble, TIE_STOPPED);
    leave_vacancy(tracker, news, child);
    return true;
}

static bool is_above(const IncidentTracker *tracker, ProcessId signaller, ProcessId process)
{
    bool is_alive = processes_is_traced(tracker->basics->processes, signaller) &&
                    !processes_exit(tracker->basics->processes, signaller);
    return is_alive || signaller == roles_supervisor(tracker->roles, process) ||
           signaller == process_named(tracker->basics,
                                      processes_parent(tracker->basics->processes, process));
}

static void be_stopped(IncidentTracker *tracker, const Event *signal, ProcessId parent)
{
    ProcessId trouble =
        has_crashed(tracker, parent) ? parent : reaction_of(tracker, parent)->trouble;
    end_reaction(tracker, signal->process);
    Reaction *reaction = edit_reaction(tracker, signal->process);
    reaction->trouble = trouble;
    reaction->since = signal->id;
    reaction->is_being_stopped = true;
}

static void track_exit_signal(IncidentTracker *tracker, const Event *signal)
{
    const TraceMessage *message = signal->seen->content.parts;
    ProcessId sender = process_with_pid(tracker->basics, message->process);
    if (!etf_is(message->process, ETF_PID) || tie_if_stopped(tracker, signal, sender))
        return;
    if (is_above(tracker, sender, signal->process)) {
        be_stopped(tracker, signal, sender);
        return;
    }
    if (!processes_exit(tracker->basics->processes, sender) &&
        incident_is_crash(tracker, sender, message->body))
        edit_fate(tracker, sender)->is_crash = true;
    bool is_crash = has_crashed(tracker, sender);
    if (!is_crash && !is_supervisor(tracker, signal->process) &&
        !reaction_of(tracker, signal->process)->trouble)
        return;

    Reaction *reaction = edit_reaction(tracker, signal->process);
    if (!is_crash && !processes_exit(tracker->basics->processes, sender) &&
        etf_is_atom(message->body, "shutdown")) {
        reaction->unknown_signaller = sender;
        return;
    }
    leave_vacancy(tracker, signal, sender);
    if (!reaction->is_being_stopped) {
        reaction->trouble = sender;
        reaction->since = signal->id;
    }
}

static void track_down(IncidentTracker *tracker, const Event *down)
{
    ProcessId dead = process_with_pid(tracker->basics, down->seen->content.parts->process);
    tie_if_stopped(tracker, down, dead);
    if (reaction_of(tracker, down->process)->unknown_signaller == dead)
        edit_reaction(tracker, down->process)->unknown_signaller = NO_PROCESS;
}

/* How well a new child fits the place of a dead one, from worst to best. */
typedef enum {
    FIT_NONE,
    FIT_POSSIBLE, /* the dead one is older than the trace, so it may have run anything */
    FIT_CODE,
    FIT_NAME,
} Fit;

static Fit fit_of_vacancy(const IncidentTracker *tracker, ProcessId vacancy, ProcessId child)
{
    const char *name = namings_last_known(tracker->basics->namings, child).name;
    if (name && name == namings_last_known(tracker->basics->namings, vacancy).name)
        return FIT_NAME;
    if (initial_calls_of(tracker->initial_calls, vacancy) ==
        initial_calls_of(tracker->initial_calls, child))
        return FIT_CODE;
    return processes_birth(tracker->basics->processes, vacancy) ? FIT_NONE : FIT_POSSIBLE;
}

/* Children are restarted in the order of their start, and not in that of their deaths. So this
 * takes the oldest of the vacancies that fit best. */
static ProcessId take_vacancy(IncidentTracker *tracker, Reaction *reaction, ProcessId child)
{
    ProcessId best = NO_PROCESS, before_best = NO_PROCESS;
    ProcessId vacancy = reaction->first_vacancy, before = NO_PROCESS;
    Fit best_fit = FIT_NONE;
    for (int tried = 0; vacancy && tried < MOST_VACANCIES_TRIED; tried++) {
        Fit fit = fit_of_vacancy(tracker, vacancy, child);
        if (fit > best_fit) {
            best_fit = fit;
            best = vacancy;
            before_best = before;
        }
        before = vacancy;
        vacancy = fate_of(tracker, vacancy)->next_vacancy;
    }
    if (!best)
        return NO_PROCESS;
    ProcessId next = fate_of(tracker, best)->next_vacancy;
    if (before_best)
        edit_fate(tracker, before_best)->next_vacancy = next;
    else
        reaction->first_vacancy = next;
    if (!next)
        reaction->last_vacancy = before_best;
    return best;
}

static void track_spawn(IncidentTracker *tracker, const Event *spawn)
{
    Reaction *reaction = edit_reaction(tracker, spawn->process);
    ProcessId child = process_named(tracker->basics, spawn->other);
    ProcessId vacancy = child ? take_vacancy(tracker, reaction, child) : NO_PROCESS;
    if (!vacancy)
        return;
    edit_fate(tracker, child)->replaces = vacancy;
    reaction->has_restarted = true;
    if (!reaction->first_vacancy)
        end_reaction(tracker, spawn->process);
}

/* A supervisor that has been restarted starts all its children anew, before it acknowledges that.
 */
static void track_spawn_in_branch(IncidentTracker *tracker, const Event *spawn)
{
    const Fate *parent = fate_of(tracker, spawn->process);
    ProcessId predecessor = parent->replaces ? parent->replaces : parent->branch_replaces;
    EventId birth = processes_birth(tracker->basics->processes, spawn->process);
    if (predecessor && spawn->other && !requests_of_event(tracker->requests, birth).request)
        edit_fate(tracker, process_named(tracker->basics, spawn->other))->branch_replaces =
            predecessor;
}

/* A child that was asked for replaces nobody. And a supervisor takes its mail in order, so once it
 * has answered a later request, it has done all that it will about the exit. */
static void track_reply(IncidentTracker *tracker, const Event *reply)
{
    ProcessId child =
        process_with_pid(tracker->basics, trace_started_child(reply->seen->content.parts->body));
    if (fate_of(tracker, child)->replaces)
        edit_fate(tracker, child)->replaces = NO_PROCESS;
    RequestFacts request = requests_describe(
        tracker->requests, requests_of_event(tracker->requests, reply->id).request);
    EventId since = reaction_of(tracker, reply->process)->since;
    if (since && request.received > since)
        end_reaction(tracker, reply->process);
}

/* A permanent child that keeps ending normally wears its supervisor out too. */
static void track_own_exit(IncidentTracker *tracker, const Event *exit)
{
    const Reaction *reaction = reaction_of(tracker, exit->process);
    const Fate *child = fate_of(tracker, reaction->trouble);
    bool is_known = is_supervisor(tracker, exit->process);
    if (!etf_is_atom(exit->seen->reason, "shutdown") || reaction->is_being_stopped ||
        reaction->unknown_signaller ||
        !(has_crashed(tracker, reaction->trouble) || child->replaces))
        return;
    Fate *fate = edit_fate(tracker, exit->process);
    fate->gave_up = is_known || !initial_calls_of(tracker->initial_calls, exit->process);
    fate->may_be_no_supervisor = fate->gave_up && !is_known;
    if (has_crashed(tracker, reaction->trouble))
        incident_tie(tracker, exit->process, reaction->trouble,
                     fate->gave_up ? TIE_GAVE_UP : TIE_LINK);
}

static bool shows_it_has_moved_on(const IncidentTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    int64_t silence = event_log_time_between(
        tracker->basics->log, reaction_of(tracker, event->process)->latest_event, event->id);
    if (silence > LONGEST_REACTION_NS)
        return true;
    if (!message || event->seen->action != ACTION_RECEIVE)
        return false;
    bool is_other_mail = message->kind == MESSAGE_PLAIN || message->kind == MESSAGE_CALL ||
                         message->kind == MESSAGE_CAST;
    return message->kind == MESSAGE_SYSTEM ||
           (is_other_mail && silence > SILENCE_NS && !is_supervisor(tracker, event->process));
}

void incident_supervisors_track(IncidentTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    TraceMessageKind kind = seen->content.parts ? seen->content.parts->kind : MESSAGE_PLAIN;
    if (reaction_of(tracker, event->process)->since && seen->from_tracer &&
        shows_it_has_moved_on(tracker, event))
        end_reaction(tracker, event->process);
    const Reaction *reaction = reaction_of(tracker, event->process);

    if (kind == MESSAGE_EXIT && seen->inbound)
        track_exit_signal(tracker, event);
    else if (kind == MESSAGE_REPLY && !seen->inbound &&
             (reaction->since || reaction->has_restarted))
        track_reply(tracker, event);
    else if (reaction->since && kind == MESSAGE_DOWN && seen->inbound)
        track_down(tracker, event);
    else if (reaction->since && seen->action == ACTION_SPAWN && !seen->inbound)
        track_spawn(tracker, event);
    else if (seen->action == ACTION_SPAWN && !seen->inbound)
        track_spawn_in_branch(tracker, event);
    else if (reaction->since && seen->action == ACTION_EXIT)
        track_own_exit(tracker, event);

    if (reaction_of(tracker, event->process)->since && seen->from_tracer)
        edit_reaction(tracker, event->process)->latest_event = event->id;
}
