/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/identity/processes.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "etf/term.h"

typedef struct {
    NamingId parent;
    EventId birth;
    EventId exit;
    bool parent_told_birth;
    bool child_told_birth;
    bool is_traced;
    bool lacks_scheduler_ids;
    bool has_scheduler_ids;
} Process;

struct ProcessTracker {
    const EventLog *log;
    NodeTracker *nodes;
    Namings *namings;
    Rows processes;
    Table latest_by_numbers; /* the latest process with a system's pid or port */
};

ROW_ACCESSORS(ProcessTracker, processes, ProcessId, Process, process_at, edit_process);

ProcessTracker *processes_new(const EventLog *log, NodeTracker *nodes, Namings *namings)
{
    ProcessTracker *tracker = g_new(ProcessTracker, 1);
    *tracker = (ProcessTracker){ .log = log, .nodes = nodes, .namings = namings };
    return tracker;
}

void processes_free(ProcessTracker *tracker)
{
    rows_clear(&tracker->processes);
    table_clear(&tracker->latest_by_numbers);
    g_free(tracker);
}

static bool is_process(EtfTerm term, EtfToken *token)
{
    return etf_peek(term, token) && (token->kind == ETF_PID || token->kind == ETF_PORT);
}

static uint64_t key_of_process(const ProcessTracker *tracker, NodeId node, const EtfToken *token)
{
    SystemId system = nodes_system(tracker->nodes, node);
    return etf_mix(key_of_pair(system, token->id.serial) + token->kind, token->id.number);
}

/* `is_alive` says that the record could not be about a process that has exited. */
static NamingId identify(ProcessTracker *tracker, NodeId node, const EtfToken *token, bool is_alive)
{
    uint64_t key = key_of_process(tracker, node, token);
    ProcessId process = table_get(&tracker->latest_by_numbers, key);
    if (!process || (is_alive && process_at(tracker, process)->exit)) {
        process = rows_new_id(&tracker->processes);
        table_set(&tracker->latest_by_numbers, key, process);
    }
    NamingId naming = namings_current(tracker->namings, process);
    if (namings_node(tracker->namings, naming) != node)
        naming = namings_respell(tracker->namings, process, node, token);
    return naming;
}

NamingId processes_identify(ProcessTracker *tracker, EtfTerm term)
{
    EtfToken token;
    if (!is_process(term, &token))
        return NO_NAMING;
    return identify(tracker, nodes_identify(tracker->nodes, &token.id), &token, false);
}

ProcessId processes_known(const ProcessTracker *tracker, EtfTerm term)
{
    EtfToken token;
    if (!is_process(term, &token))
        return NO_PROCESS;
    NodeId node = nodes_identify(tracker->nodes, &token.id);
    return table_get(&tracker->latest_by_numbers, key_of_process(tracker, node, &token));
}

static void note_writer(ProcessTracker *tracker, NodeId node, const TraceObservation *seen,
                        const EtfToken *who)
{
    NodeId previous = nodes_writer(tracker->nodes);
    if (node == previous)
        return;
    /* A child that has just been born cannot be known already, but its parent can. */
    EtfToken parent;
    bool is_newborn =
        seen->action == ACTION_SPAWN && seen->inbound && is_process(seen->other, &parent);
    ProcessId known = table_get(&tracker->latest_by_numbers,
                                key_of_process(tracker, previous, is_newborn ? &parent : who));
    nodes_change_writer(tracker->nodes, node, known && !process_at(tracker, known)->exit);
}

/* An exiting process still has events, such as unregistering, scheduling and sending. */
static bool proves_alive(const TraceObservation *seen, const EtfToken *who)
{
    TraceAction action = seen->action;
    return seen->from_tracer && who->kind == ETF_PID &&
           (action == ACTION_RECEIVE || action == ACTION_CALL || action == ACTION_SPAWN ||
            action == ACTION_EXIT);
}

static bool is_birth(const TraceObservation *seen)
{
    return seen->action == ACTION_SPAWN || seen->action == ACTION_OPEN;
}

/* A short-lived child can have told its own birth and exited before its parent's record of the
 * spawn is written. In any other case, a child that has exited is an earlier one with its pid. */
static NamingId identify_child(ProcessTracker *tracker, EtfTerm term)
{
    EtfToken token;
    if (!is_process(term, &token))
        return NO_NAMING;
    NodeId node = nodes_identify(tracker->nodes, &token.id);
    const Process *known = process_at(
        tracker, table_get(&tracker->latest_by_numbers, key_of_process(tracker, node, &token)));
    bool awaits_this_record = known->child_told_birth && !known->parent_told_birth;
    return identify(tracker, node, &token, !awaits_this_record);
}

bool processes_identify_parties(ProcessTracker *tracker, Event *event)
{
    const TraceObservation *seen = event->seen;
    EtfToken who;
    if (!is_process(seen->who, &who))
        return false;
    NodeId node = nodes_identify(tracker->nodes, &who.id);
    if (seen->from_tracer)
        note_writer(tracker, node, seen, &who);
    event->who = identify(tracker, node, &who, proves_alive(seen, &who));
    event->process = namings_process(tracker->namings, event->who);
    event->other = is_birth(seen) && !seen->inbound ? identify_child(tracker, seen->other)
                                                    : processes_identify(tracker, seen->other);
    return true;
}

static ProcessId child_of(const ProcessTracker *tracker, const Event *birth)
{
    return birth->seen->inbound ? birth->process : namings_process(tracker->namings, birth->other);
}

static void track_birth(ProcessTracker *tracker, const Event *event)
{
    bool told_by_child = event->seen->inbound;
    if (!child_of(tracker, event))
        return;
    Process *child = edit_process(tracker, child_of(tracker, event));
    child->child_told_birth |= told_by_child;
    child->parent_told_birth |= !told_by_child;
    if (!child->birth) {
        child->birth = event->id;
        child->parent = told_by_child ? event->other : event->who;
    }
}

void processes_track(ProcessTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    if (!seen->from_tracer)
        return;
    Process *process = edit_process(tracker, event->process);
    process->is_traced = true;
    process->lacks_scheduler_ids |= !seen->has_scheduler;
    process->has_scheduler_ids |= seen->proves_scheduler;
    if (is_birth(seen))
        track_birth(tracker, event);
    else if ((seen->action == ACTION_EXIT || seen->action == ACTION_CLOSE) && !process->exit)
        process->exit = event->id;
}

ProcessId processes_born_in(const ProcessTracker *tracker, const Event *event)
{
    ProcessId child = is_birth(event->seen) ? child_of(tracker, event) : NO_PROCESS;
    return processes_birth(tracker, child) == event->id ? child : NO_PROCESS;
}

EventId processes_birth(const ProcessTracker *tracker, ProcessId process)
{
    return process_at(tracker, process)->birth;
}

EventId processes_exit(const ProcessTracker *tracker, ProcessId process)
{
    return process_at(tracker, process)->exit;
}

NamingId processes_parent(const ProcessTracker *tracker, ProcessId process)
{
    return process_at(tracker, process)->parent;
}

bool processes_is_traced(const ProcessTracker *tracker, ProcessId process)
{
    return process_at(tracker, process)->is_traced;
}

uint32_t processes_count(const ProcessTracker *tracker)
{
    return tracker->processes.last_id;
}

void processes_find(const ProcessTracker *tracker, EventId event, ProcessFindings *found)
{
    const LoggedEvent *logged = event_log_at(tracker->log, event);
    const Process *process = process_at(tracker, namings_process(tracker->namings, logged->who));
    const Process *other = process_at(tracker, namings_process(tracker->namings, logged->other));
    *found = (ProcessFindings){
        .parent = namings_party(tracker->namings, process->parent).text,
        .spawned_in = event_log_frame(tracker->log, process->birth),
        .exit_in = event_log_frame(tracker->log, process->exit),
        .is_birth = process->birth == event || other->birth == event,
        .lacks_scheduler_ids = process->lacks_scheduler_ids,
        .has_scheduler_ids = process->has_scheduler_ids,
    };
}
