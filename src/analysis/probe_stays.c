/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/probe_stays.h"

#include "analysis/storage/queues.h"

typedef struct {
    /* The latest message that entered it when it was empty. Whatever seemed to be waiting before
     * that has left unseen, and this is part of the queues' keys so that it is forgotten. */
    EventId fresh_start;
    uint32_t seen_waiting; /* the messages seen to enter since then, less those seen to leave */
} Mailbox;

/* A message entering or leaving. */
typedef struct {
    EventId other_end;
    bool is_guess;
} Passage;

struct ProbeStayTracker {
    const Basics *basics;
    Rows mailboxes;
    Rows passages;
    Queues waiting;
};

ROW_ACCESSORS(ProbeStayTracker, mailboxes, ProcessId, Mailbox, mailbox_of, edit_mailbox);
ROW_ACCESSORS(ProbeStayTracker, passages, EventId, Passage, passage_at, edit_passage);

ProbeStayTracker *probe_stays_new(const Basics *basics)
{
    ProbeStayTracker *tracker = g_new(ProbeStayTracker, 1);
    *tracker = (ProbeStayTracker){ .basics = basics };
    return tracker;
}

void probe_stays_free(ProbeStayTracker *tracker)
{
    rows_clear(&tracker->mailboxes);
    rows_clear(&tracker->passages);
    queues_clear(&tracker->waiting);
    g_free(tracker);
}

static uint64_t key_of_message(const ProbeStayTracker *tracker, const Event *event)
{
    return etf_mix(key_of_pair(event->process, mailbox_of(tracker, event->process)->fresh_start),
                   (uint64_t)event->seen->mailbox.message_size);
}

static void track_enqueue(ProbeStayTracker *tracker, const Event *event)
{
    Mailbox *mailbox = edit_mailbox(tracker, event->process);
    if (event->seen->mailbox.length == 1)
        *mailbox = (Mailbox){ .fresh_start = event->id };
    mailbox->seen_waiting++;
    queue_push(&tracker->waiting, key_of_message(tracker, event), event->id);
}

static void track_dequeue(ProbeStayTracker *tracker, const Event *event)
{
    QueueWalk same_size = queue_walk(&tracker->waiting, key_of_message(tracker, event));
    if (!same_size.at)
        return;
    Mailbox *mailbox = edit_mailbox(tracker, event->process);
    EventId entered = queue_take(&same_size);
    /* A selective receive may take any message of that size, also one that entered unseen. */
    bool is_guess = same_size.at || mailbox->seen_waiting != event->seen->mailbox.length ||
                    losses_since(tracker->basics->losses, entered, event->who);
    *edit_passage(tracker, entered) = (Passage){ event->id, is_guess };
    *edit_passage(tracker, event->id) = (Passage){ entered, is_guess };
    assert(mailbox->seen_waiting > 0);
    mailbox->seen_waiting--;
}

void probe_stays_track(ProbeStayTracker *tracker, const Event *event)
{
    if (event->seen->action == ACTION_ENQUEUE)
        track_enqueue(tracker, event);
    else if (event->seen->action == ACTION_DEQUEUE)
        track_dequeue(tracker, event);
}

Guesses probe_stays_find(const ProbeStayTracker *tracker, EventId event, ProbeStayFindings *found)
{
    const Passage *passage = passage_at(tracker, event);
    EventId other = passage->other_end;
    found->stay =
        other ? event_log_time_between(tracker->basics->log, MIN(event, other), MAX(event, other))
              : NO_DURATION;
    return passage->is_guess ? guess_bit(GUESS_MAILBOX) : 0;
}
