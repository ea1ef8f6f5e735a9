/* Links probes to the dbg sends that they were joined to, and times messages in the mailbox.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "event/probe.h"

/* A joined probe stands within microseconds of its send, but a busy node can put many events
 * between. */
#define MOST_EVENTS_TO_SEND 20000

/* The probes give a message's size and nothing else, so that is its queue's key. */
static uint64_t mailbox_key(const Step *step)
{
    return etf_mix(pair_key(step->process, step_process(step)->mailbox_emptied),
                   (uint64_t)trace_probe_number(step->parsed, "size"));
}

static void track_queued(Step *step, int64_t length)
{
    Process *process = step_process(step);
    if (length == 1) {
        process->mailbox_emptied = step->id;
        process->in_mailbox = 0;
    }
    process->in_mailbox++;
    queue_push(step->analysis, (Queue){ .key = mailbox_key(step) }, step->id);
}

static void track_consumed(Step *step, int64_t length)
{
    Analysis *analysis = step->analysis;
    Process *process = step_process(step);
    Queue queue = { .key = mailbox_key(step) };
    Id last = queue_newest(analysis, queue);
    if (!last)
        return;
    Id queued = queue_remove_after(analysis, queue, last, last);
    step->event->partner = queued;
    event_at(analysis, queued)->partner = step->id;
    /* A selective receive may take any message of that size, also one that we never saw arrive. */
    if (queued != last || process->in_mailbox != length || queued < analysis->last_gap) {
        add_guess(step->event, GUESS_MAILBOX);
        add_guess(event_at(analysis, queued), GUESS_MAILBOX);
    }
    process->in_mailbox--;
}

void probes_track(Step *step)
{
    const TraceEvent *parsed = step->parsed;
    EtfToken distance;
    if (etf_match(parsed->roles[ROLE_SEND_DISTANCE], ETF_INTEGER, &distance)) {
        step->event->is_joined = true;
        step->event->send_distance = (int32_t)CLAMP(distance.integer, INT32_MIN, INT32_MAX);
    }
    if (trace_is_send_probe(parsed))
        messages_note_stream(step->analysis, step->event);
    else if (trace_is_probe(parsed, "message-queued"))
        track_queued(step, trace_probe_number(parsed, "queue_length"));
    else if (trace_is_probe(parsed, "message-receive"))
        track_consumed(step, trace_probe_number(parsed, "queue_length"));
}

static bool is_send_of(const Analysis *analysis, const Event *probe, Id id)
{
    const Event *send = event_at(analysis, id);
    return send->kind == EVENT_SEND && send->ns - probe->ns == probe->send_distance &&
           process_id_of(analysis, send->who) == process_id_of(analysis, probe->who);
}

void probes_find(const Analysis *analysis, Id id, Findings *findings)
{
    const Event *probe = event_at(analysis, id);
    if (probe->partner)
        findings->mailbox_time = time_between(event_at(analysis, MIN(id, probe->partner)),
                                              event_at(analysis, MAX(id, probe->partner)));
    for (Id distance = 1;
         probe->is_joined && distance < MOST_EVENTS_TO_SEND && !findings->content_in; distance++) {
        if (distance < id && is_send_of(analysis, probe, id - distance))
            findings->content_in = event_at(analysis, id - distance)->frame;
        else if (id + distance < analysis->events->len &&
                 is_send_of(analysis, probe, id + distance))
            findings->content_in = event_at(analysis, id + distance)->frame;
    }
}
