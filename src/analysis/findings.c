/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"

const char *outcome_name(Outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_ANSWERED] = "answered",       [OUTCOME_LATE] = "late",
        [OUTCOME_SERVER_DIED] = "server_died", [OUTCOME_NO_REPLY] = "no_reply",
        [OUTCOME_PENDING] = "pending",         [OUTCOME_UNKNOWN] = "unknown",
    };
    return names[outcome];
}

const char *guess_text(Guess guess)
{
    static const char *const texts[GUESS_COUNT] = {
        [GUESS_BY_CONTENT] =
            "The name or alias is unknown, so the message was paired by node and content",
        [GUESS_EQUAL_MESSAGES] =
            "Equal messages from several senders were under way, and were paired in order",
        [GUESS_ACROSS_GAP] = "Events were lost nearby, and the true partner may be among them",
        [GUESS_RECEIVED_FIRST] =
            "The receive was recorded first, and may be of an equal message from elsewhere",
        [GUESS_REPLIER] = "The reply's send is not in the trace, so it is credited to the server",
        [GUESS_TIMEOUT] =
            "The caller did other work first, so its timeout may not be this request's",
        [GUESS_RETURN_TO] = "return_to does not say how many calls it ends",
        [GUESS_STILL_OPEN] = "No return of the enclosing function is traced, so it may have ended",
        [GUESS_SERVED] = "The trace does not show which request the server had reached",
        [GUESS_MAILBOX] = "Another message of the same size may have been in the mailbox",
        [GUESS_EXIT_ORDER] =
            "The linked exits are on two nodes, whose clocks decided which came first",
        [GUESS_UNTRACED_ARRIVAL] =
            "The first of these equal sends may be from before the receiver was traced",
        [GUESS_CAUGHT] =
            "An untraced exception may have ended this call, and an outer one returned",
        [GUESS_TRAPPED_EXIT] =
            "The process trapped the exit signal, then ended with the same reason",
    };
    return texts[guess];
}

static Party party_of(const Analysis *analysis, Id id)
{
    const Naming *naming = naming_at(analysis, id);
    return (Party){ naming->process, naming->text,
                    naming->local,   node_at(analysis, naming->node)->name,
                    naming->name,    vm_of(analysis, id) };
}

static uint32_t frame_of(const Analysis *analysis, Id event)
{
    return event_at(analysis, event)->frame;
}

static void find_process(const Analysis *analysis, Id id, Findings *findings)
{
    const Event *event = event_at(analysis, id);
    const Process *process = process_of(analysis, event->who);
    findings->who = party_of(analysis, event->who);
    findings->from = event->inbound ? party_of(analysis, event->peer) : findings->who;
    findings->to = event->inbound ? findings->who : party_of(analysis, event->peer);
    findings->initial_call = process->initial_call;
    findings->parent = naming_at(analysis, process->parent)->text;
    findings->spawned_in = frame_of(analysis, process->spawned);
    findings->exit_in = frame_of(analysis, process->exited);
    findings->is_birth = process->spawned == id || process_of(analysis, event->peer)->spawned == id;
    findings->scheduler_is_message = process->lacks_scheduler;
    if (process->exited == id) {
        findings->exit_root = frame_of(analysis, process->exit_root);
        findings->linked_exits = process->linked_exits;
    }
}

static void find_other_half(const Analysis *analysis, const Event *event, bool complete,
                            Findings *findings)
{
    const Event *other = event_at(analysis, event->partner);
    findings->timeout = event->timeout && event->inbound && !event->partner;
    findings->paired_by_content = event->guesses >> GUESS_BY_CONTENT & 1;
    if (event->provisional && !complete)
        findings->guesses &= ~(1u << GUESS_RECEIVED_FIRST);
    else
        *(event->inbound ? &findings->sent_in : &findings->received_in) = other->frame;
    /* CPU time is a scheduler's own, and uptime a node's. */
    if (event->clock == CLOCK_WALL || (event->clock == CLOCK_UPTIME &&
                                       vm_of(analysis, event->who) == vm_of(analysis, other->who)))
        findings->delivery_time =
            event->inbound ? time_between(other, event) : time_between(event, other);
    if (complete && trace_is_message(event->kind) && event->partner &&
        messages_could_be_shifted(analysis, event->inbound ? other : event))
        findings->guesses |= 1u << GUESS_UNTRACED_ARRIVAL;
    /* A send that is never paired has made no guess. */
    if (!event->partner && !event->inbound)
        findings->guesses &= ~(1u << GUESS_ACROSS_GAP | 1u << GUESS_RECEIVED_FIRST);
}

static void find_slice(const Analysis *analysis, Id id, Findings *findings)
{
    Id other = event_at(analysis, id)->partner;
    *(other < id ? &findings->start_in : &findings->end_in) = frame_of(analysis, other);
    findings->duration =
        time_between(event_at(analysis, MIN(id, other)), event_at(analysis, MAX(id, other)));
}

bool analysis_find(const Analysis *analysis, uint32_t frame, bool complete, Findings *findings)
{
    Id id = frame < analysis->event_of_frame->len
                ? g_array_index(analysis->event_of_frame, Id, frame)
                : 0;
    const Event *event = event_at(analysis, id);
    *findings = NO_FINDINGS;
    if (!event->who)
        return false;
    findings->ns = event->ns;
    findings->timed = event->clock != CLOCK_NONE;
    findings->guesses = event->guesses;
    find_process(analysis, id, findings);
    if (trace_is_message(event->kind) || event->kind == EVENT_SEQ_SEND ||
        event->kind == EVENT_SEQ_RECEIVE)
        find_other_half(analysis, event, complete, findings);
    else if (event->kind == EVENT_PROBE)
        probes_find(analysis, id, findings);
    else if (event->partner)
        find_slice(analysis, id, findings);
    if ((trace_is_message(event->kind) && event->detail) || event->kind == EVENT_EXIT)
        requests_find(analysis, id, complete, findings);
    calls_find(analysis, id, complete, findings);
    return true;
}

int64_t analysis_stream(const Analysis *analysis, const Findings *findings)
{
    return (int64_t)table_get(&analysis->streams,
                              messages_stream_key(findings->from.process, findings->to.process)) -
           1;
}

uint32_t analysis_stream_count(const Analysis *analysis)
{
    return (uint32_t)analysis->streams.used;
}

uint32_t analysis_process_count(const Analysis *analysis)
{
    return analysis->processes->len - 1;
}

Party analysis_process(const Analysis *analysis, uint32_t id, const char **initial_call)
{
    const Process *process = process_at(analysis, id);
    Party party = party_of(analysis, process->naming);
    party.name = naming_at(analysis, process->last_named)->name;
    *initial_call = process->initial_call;
    return party;
}
