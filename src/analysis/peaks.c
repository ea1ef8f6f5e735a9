/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/peaks.h"

#include "analysis/storage/rows.h"
#include "etf/term.h"
#include "event/facts.h"

typedef struct {
    EventId latest_arrival;
    EventId peak; /* the event that shows it */
    EventId arrival_before_peak;
    uint32_t peak_length;
} Mailbox;

struct PeakTracker {
    const Basics *basics;
    const MessageTracker *messages;
    bool notes_arrivals; /* it does from the first peak or sample of a process on */
    Rows mailboxes;
    Rows arrivals_before; /* for each receive, the same process's receive before it */
};

ROW_ACCESSORS(PeakTracker, mailboxes, ProcessId, Mailbox, mailbox_of, edit_mailbox);
ROW_ACCESSORS(PeakTracker, arrivals_before, EventId, EventId, arrival_before, edit_arrival_before);

PeakTracker *peaks_new(const Basics *basics, const MessageTracker *messages)
{
    PeakTracker *tracker = g_new(PeakTracker, 1);
    *tracker = (PeakTracker){ .basics = basics, .messages = messages };
    return tracker;
}

void peaks_free(PeakTracker *tracker)
{
    rows_clear(&tracker->mailboxes);
    rows_clear(&tracker->arrivals_before);
    g_free(tracker);
}

static void note_arrival(PeakTracker *tracker, EventId event)
{
    if (!messages_is_full_receive(tracker->messages, event) ||
        messages_is_timeout(tracker->messages, event))
        return;
    Mailbox *mailbox = edit_mailbox(tracker, process_of(tracker->basics, event));
    *edit_arrival_before(tracker, event) = mailbox->latest_arrival;
    mailbox->latest_arrival = event;
    /* A sample can stand in the file before the receives that it has counted. */
    const LoggedEvent *peak = event_log_at(tracker->basics->log, mailbox->peak);
    if (peak->action != ACTION_ENQUEUE &&
        event_log_time_between(tracker->basics->log, event, mailbox->peak) != NO_DURATION)
        mailbox->arrival_before_peak = event;
}

static void start_noting_arrivals(PeakTracker *tracker, EventId now)
{
    for (EventId earlier = 1; !tracker->notes_arrivals && earlier < now; earlier++)
        note_arrival(tracker, earlier);
    tracker->notes_arrivals = true;
}

static void note_length(PeakTracker *tracker, const Event *event, int64_t length)
{
    if (length <= mailbox_of(tracker, event->process)->peak_length)
        return;
    start_noting_arrivals(tracker, event->id);
    Mailbox *mailbox = edit_mailbox(tracker, event->process);
    mailbox->peak = event->id;
    mailbox->arrival_before_peak = mailbox->latest_arrival;
    mailbox->peak_length = (uint32_t)MIN(length, INT32_MAX);
}

void peaks_track(PeakTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    EtfToken length;
    if (seen->action == ACTION_RECEIVE && tracker->notes_arrivals)
        note_arrival(tracker, event->id);
    else if (seen->action == ACTION_SHOW_USAGE)
        start_noting_arrivals(tracker, event->id);
    else if (seen->action == ACTION_SAMPLE_MAILBOX || seen->action == ACTION_ENQUEUE)
        note_length(tracker, event, seen->mailbox.length);
    else if (seen->action == ACTION_DESCRIBE &&
             etf_match(trace_facts_parse(seen->facts).queue_length, ETF_INTEGER, &length))
        note_length(tracker, event, length.integer);
}

Peak peaks_of(const PeakTracker *tracker, ProcessId process)
{
    const Mailbox *mailbox = mailbox_of(tracker, process);
    return (Peak){ event_log_frame(tracker->basics->log, mailbox->peak), mailbox->peak_length };
}

void peaks_visit_senders(const PeakTracker *tracker, ProcessId process, Arrivals which,
                         SenderVisit *visit, void *data)
{
    const Mailbox *mailbox = mailbox_of(tracker, process);
    bool is_all = which == ARRIVALS_ALL;
    EventId arrival = is_all ? mailbox->latest_arrival : mailbox->arrival_before_peak;
    for (uint32_t left = is_all ? UINT32_MAX : mailbox->peak_length; arrival && left > 0; left--) {
        visit(data,
              process_named(tracker->basics, messages_other_party(tracker->messages, arrival)));
        arrival = *arrival_before(tracker, arrival);
    }
}
