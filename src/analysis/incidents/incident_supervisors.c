/* Few traces have the calls of exit/2, and a supervisor that is older than the trace does not say
 * that it is one. So a supervisor is followed by what it does: a child's exit signal leaves a
 * vacancy, and a spawn fills it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/incidents/incident_state.h"
#include "etf/term.h"
#include "event/children.h"
#include "event/start.h"

/* A supervisor waits up to five seconds for each child that it stops. After twice that without an
 * event, it has left the vacancy open, as it does for a temporary child. */
#define LONGEST_REACTION_NS (10 * NS_PER_SECOND)

/* What is not known to be a supervisor has finished if other mail finds it silent for this long. */
#define SILENCE_NS 2000000

/* A supervisor that stops a child reports within this time of the child's DOWN that it ended badly.
 * The child's exit signal may have come long before. */
#define LONGEST_REPORTING_NS (NS_PER_SECOND / 10)

/* How many vacancies are compared with a new child, so that the time stays linear. */
#define MOST_VACANCIES_TRIED 16

static void end_reaction(IncidentTracker *tracker, ProcessId process)
{
    *edit_reaction(tracker, process) = (Reaction){ 0 };
}

static bool acts_as_supervisor(const IncidentTracker *tracker, ProcessId process)
{
    return roles_is_supervisor(tracker->roles, process) ||
           supervision_of(tracker, process)->latest_restart;
}

static bool is_soon_after(const IncidentTracker *tracker, EventId start, const Event *event)
{
    return start &&
           event_log_time_between(tracker->basics->log, start, event->id) < LONGEST_REPORTING_NS;
}

bool incidents_is_handling_crash(const IncidentTracker *tracker, const Event *event)
{
    const News *news = news_of(tracker, event->process);
    const Supervision *supervision = supervision_of(tracker, event->process);
    bool is_stopping_child = supervision->was_told_to_stop ||
                             stop_of(tracker, news->dead)->slow.supervisor == event->process;
    return incidents_has(tracker, reaction_of(tracker, event->process)->trouble) ||
           is_soon_after(tracker, exit_of(tracker, supervision->latest_slow), event) ||
           (is_stopping_child && incidents_has(tracker, news->dead) &&
            is_soon_after(tracker, news->latest, event));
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
    bool is_newcomer = processes_birth(tracker->basics->processes, child) > reaction->since &&
                       !fate_of(tracker, child)->replaces;
    if (!has_crashed(tracker, reaction->trouble) || fate_of(tracker, child)->gave_up ||
        is_newcomer || processes_exit(tracker->basics->processes, child) < reaction->since ||
        !is_reason_of_stop(reason))
        return false;
    incident_tie(tracker, child, reaction->trouble, TIE_STOPPED);
    leave_vacancy(tracker, news, child);
    return true;
}

static bool is_child_of(const IncidentTracker *tracker, ProcessId child, ProcessId parent)
{
    return parent && (parent == roles_supervisor(tracker->roles, child) ||
                      parent == roles_linked_parent(tracker->roles, child) ||
                      parent == parent_of(tracker, child));
}

static void be_stopped(IncidentTracker *tracker, const Event *order, ProcessId parent)
{
    ProcessId trouble =
        has_crashed(tracker, parent) ? parent : reaction_of(tracker, parent)->trouble;
    *edit_reaction(tracker, order->process) =
        (Reaction){ .trouble = trouble, .since = order->id, .is_being_stopped = true };
}

/* False unless the signal is from the process's parent, or from one that lives and so has sent it
 * on purpose. The process may have older mail to get through, and may even restart a child first.
 */
static bool track_order_to_stop(IncidentTracker *tracker, const Event *signal, ProcessId sender)
{
    bool is_parent = is_child_of(tracker, signal->process, sender);
    if (!is_parent &&
        (!processes_is_traced(tracker->basics->processes, sender) || exit_of(tracker, sender)))
        return false;
    be_stopped(tracker, signal, sender);
    if (is_parent || etf_is_atom(signal->seen->content.parts->body, "shutdown"))
        edit_supervision(tracker, signal->process)->was_told_to_stop = true;
    return true;
}

/* A process that is known to be no supervisor has just been told that a start failed. */
static bool is_refused_start(const IncidentTracker *tracker, ProcessId starter, ProcessId child)
{
    return fate_of(tracker, child)->is_starting && !roles_is_supervisor(tracker->roles, starter) &&
           initial_calls_code_of(tracker->initial_calls, starter);
}

static void track_exit_signal(IncidentTracker *tracker, const Event *signal)
{
    const TraceMessage *message = signal->seen->content.parts;
    ProcessId process = signal->process,
              sender = process_with_pid(tracker->basics, message->process);
    if (!etf_is(message->process, ETF_PID) || track_order_to_stop(tracker, signal, sender) ||
        is_refused_start(tracker, process, sender))
        return;
    if (!exit_of(tracker, sender) && incident_is_bad_reason(tracker, sender, message->body))
        edit_fate(tracker, sender)->has_bad_reason = true;
    bool is_crash = has_crashed(tracker, sender);
    bool may_be_parent = !is_crash && etf_is_atom(message->body, "shutdown") &&
                         !is_child_of(tracker, sender, process);
    if ((!may_be_parent && tie_if_stopped(tracker, signal, sender)) ||
        (!is_crash && !acts_as_supervisor(tracker, process) &&
         !reaction_of(tracker, process)->trouble))
        return;

    Reaction *reaction = edit_reaction(tracker, process);
    if (may_be_parent)
        reaction->unknown_signaller = sender;
    if (may_be_parent && !exit_of(tracker, sender))
        return;
    leave_vacancy(tracker, signal, sender);
    if (may_be_parent && reaction->trouble)
        return;
    edit_supervision(tracker, process)->latest_vacancy = sender;
    if (!reaction->is_being_stopped && !supervision_of(tracker, process)->was_told_to_stop) {
        reaction->trouble = sender;
        reaction->since = signal->id;
    }
}

static void track_down(IncidentTracker *tracker, const Event *down)
{
    ProcessId dead = process_with_pid(tracker->basics, down->seen->content.parts->process);
    Reaction *reaction = edit_reaction(tracker, down->process);
    /* A child that the process has killed itself is no trouble for it to deal with. */
    if (reaction->trouble == dead &&
        (stop_of(tracker, dead)->is_deliberate || stop_of(tracker, dead)->slow.supervisor))
        end_reaction(tracker, down->process);
    tie_if_stopped(tracker, down, dead);
    if (reaction->unknown_signaller == dead)
        reaction->unknown_signaller = NO_PROCESS;
}

static void track_system_message(IncidentTracker *tracker, const Event *event)
{
    static const char *const orders[] = { "terminate", NULL };
    if (!etf_leads_with_one_of(event->seen->content.parts->body, orders))
        return;
    be_stopped(tracker, event, NO_PROCESS);
    edit_supervision(tracker, event->process)->was_told_to_stop = true;
}

/* A child says that its start went well with {ack, Child, {ok, Child}}. */
static void track_start_ack(IncidentTracker *tracker, const Event *ack)
{
    EtfTerm parts[3];
    ProcessId child = process_with_pid(tracker->basics, ack->seen->content.parts->sender);
    if (fate_of(tracker, child)->is_starting && etf_tuple(ack->seen->content.term, parts, 3) &&
        trace_started_child(parts[2]).start)
        edit_fate(tracker, child)->is_starting = false;
}

static void track_birth(IncidentTracker *tracker, const Event *spawn)
{
    ProcessId child = processes_born_in(tracker->basics->processes, spawn);
    TraceStart start;
    if (child && trace_start_parse(&start, spawn->seen->function) && start.is_behaviour)
        edit_fate(tracker, child)->is_starting = true;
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
    const char *dead_name = namings_last_known(tracker->basics->namings, vacancy).name;
    if (name && dead_name)
        return name == dead_name ? FIT_NAME : FIT_NONE;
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

static void fill_vacancy(IncidentTracker *tracker, ProcessId supervisor, ProcessId child)
{
    Reaction *reaction = edit_reaction(tracker, supervisor);
    ProcessId vacancy = child && !fate_of(tracker, child)->replaces
                            ? take_vacancy(tracker, reaction, child)
                            : NO_PROCESS;
    if (!vacancy)
        return;
    edit_fate(tracker, child)->replaces = vacancy;
    Supervision *supervision = edit_supervision(tracker, supervisor);
    edit_fate(tracker, vacancy)->earlier_restart = supervision->latest_restart;
    supervision->latest_restart = vacancy;
    supervision->has_reported_limit = false;
    /* A signal that may be its parent's is still in its mailbox. */
    if (!reaction->first_vacancy && !reaction->unknown_signaller)
        end_reaction(tracker, supervisor);
}

/* The records of two processes can overtake each other. So a child that ends at once may show its
 * whole life before its supervisor shows the spawn. */
static void track_early_exit(IncidentTracker *tracker, const Event *exit)
{
    ProcessId parent = parent_of(tracker, exit->process);
    EventId birth = processes_birth(tracker->basics->processes, exit->process);
    const Reaction *reaction = reaction_of(tracker, parent);
    if (reaction->since && reaction->latest_event < birth &&
        event_log_time_between(tracker->basics->log, reaction->latest_event, birth) <=
            LONGEST_REACTION_NS)
        fill_vacancy(tracker, parent, exit->process);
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
    /* A supervisor sends itself this when a restart has failed. */
    static const char *const retries[] = { "try_again_restart", NULL };
    if (etf_leads_with_one_of(message->body, retries))
        return false;
    return message->kind == MESSAGE_SYSTEM ||
           (is_other_mail && silence > SILENCE_NS && !acts_as_supervisor(tracker, event->process));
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
             (reaction->since || supervision_of(tracker, event->process)->latest_restart))
        track_reply(tracker, event);
    else if (reaction->since && kind == MESSAGE_DOWN && seen->inbound)
        track_down(tracker, event);
    else if (reaction->since && seen->action == ACTION_SPAWN && !seen->inbound)
        fill_vacancy(tracker, event->process, process_named(tracker->basics, event->other));
    else if (seen->action == ACTION_SPAWN && !seen->inbound)
        track_spawn_in_branch(tracker, event);
    else if (kind == MESSAGE_SYSTEM && seen->inbound)
        track_system_message(tracker, event);
    else if (seen->action == ACTION_EXIT)
        track_early_exit(tracker, event);
    else if (kind == MESSAGE_START_ACK)
        track_start_ack(tracker, event);
    if (seen->action == ACTION_SPAWN)
        track_birth(tracker, event);

    if (reaction_of(tracker, event->process)->since && seen->from_tracer)
        edit_reaction(tracker, event->process)->latest_event = event->id;
}
