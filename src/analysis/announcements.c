/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/announcements.h"

#include "analysis/storage/texts.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "syntax/escape.h"

DEFINE_ID(TopicId, NO_TOPIC);

/* One alarm of one system, or one node. */
typedef struct {
    TraceAnnouncementKind kind;
    const char *subject;
    EventId first, end;
    bool is_visitor; /* a hidden node that came during the trace, as a tool or a shell does */
} Topic;

struct AnnouncementTracker {
    const Basics *basics;
    const MessageTracker *messages;
    Rows topics;
    Table topic_by_subject;
    Table topic_by_event;
    Texts texts;
    EventId shutdown;
    const char *signal;
};

ROW_ACCESSORS(AnnouncementTracker, topics, TopicId, Topic, topic_at, edit_topic);

AnnouncementTracker *announcements_new(const Basics *basics, const MessageTracker *messages)
{
    AnnouncementTracker *tracker = g_new(AnnouncementTracker, 1);
    *tracker = (AnnouncementTracker){ basics, .messages = messages };
    return tracker;
}

void announcements_free(AnnouncementTracker *tracker)
{
    rows_clear(&tracker->topics);
    table_clear(&tracker->topic_by_subject);
    table_clear(&tracker->topic_by_event);
    texts_clear(&tracker->texts);
    g_free(tracker);
}

static const char *spell(AnnouncementTracker *tracker, EtfTerm subject)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    trace_add_party(&text, subject);
    return texts_keep(&tracker->texts, text_string(&text));
}

/* A node is the same to all systems, so its key has NO_SYSTEM. */
static uint64_t key_of(const char *subject, SystemId system)
{
    return etf_mix(hash_of_text(subject), system);
}

static TopicId identify(AnnouncementTracker *tracker, TraceAnnouncementKind kind, EtfTerm subject,
                        SystemId system)
{
    const char *text = spell(tracker, subject);
    TopicId id = table_get(&tracker->topic_by_subject, key_of(text, system));
    if (!id) {
        id = rows_new_id(&tracker->topics);
        *edit_topic(tracker, id) = (Topic){ kind, .subject = text };
        table_set(&tracker->topic_by_subject, key_of(text, system), id);
    }
    return id;
}

static void note(AnnouncementTracker *tracker, EventId event, TopicId id, bool is_over)
{
    Topic *topic = edit_topic(tracker, id);
    if (!topic->first && (is_over || topic->is_visitor))
        return;
    topic->first = earlier_event(topic->first, event);
    topic->end = is_over ? earlier_event(topic->end, event) : NO_EVENT;
    table_set(&tracker->topic_by_event, key_of_pair(event, 0), id);
}

static void track_alarm(AnnouncementTracker *tracker, const Event *event, TraceAnnouncement told)
{
    /* A handler can fetch the message after its sender has gone on to clear the alarm. */
    if (event->seen->inbound && messages_partner(tracker->messages, event->id))
        return;
    TopicId id =
        identify(tracker, ANNOUNCES_ALARM, told.subject, system_of(tracker->basics, event->id));
    note(tracker, event->id, id, told.kind == ANNOUNCES_ALARM_CLEARED);
}

/* The VM sends these itself. A process that passes one on may do so at any time. */
static void track_node(AnnouncementTracker *tracker, const Event *event, TraceAnnouncement told)
{
    if (!event->seen->inbound)
        return;
    TopicId id = identify(tracker, ANNOUNCES_NODE_DOWN, told.subject, NO_SYSTEM);
    if (told.kind == ANNOUNCES_NODE_UP && told.is_hidden_node)
        edit_topic(tracker, id)->is_visitor = true;
    note(tracker, event->id, id, told.kind == ANNOUNCES_NODE_UP);
}

static bool goes_to_init(const AnnouncementTracker *tracker, const Event *event)
{
    Party recipient =
        namings_party(tracker->basics->namings, messages_recipient(tracker->messages, event->id));
    return g_strcmp0(recipient.local, "<0.0.0>") == 0 || etf_is_atom(event->seen->other, "init");
}

void announcements_track(AnnouncementTracker *tracker, const Event *event)
{
    TraceAnnouncement told = trace_announcement_of(event->seen);
    if (told.kind == ANNOUNCES_ALARM || told.kind == ANNOUNCES_ALARM_CLEARED) {
        track_alarm(tracker, event, told);
    } else if (told.kind == ANNOUNCES_NODE_DOWN || told.kind == ANNOUNCES_NODE_UP) {
        track_node(tracker, event, told);
    } else if (told.kind && !tracker->shutdown &&
               (told.kind == ANNOUNCES_SIGNAL || goes_to_init(tracker, event))) {
        tracker->shutdown = event->id;
        tracker->signal = told.subject.start ? spell(tracker, told.subject) : NULL;
    }
}

Announcement announcements_find(const AnnouncementTracker *tracker, EventId event)
{
    if (tracker->topic_by_event.used == 0)
        return (Announcement){ 0 };
    const Topic *topic =
        topic_at(tracker, table_get(&tracker->topic_by_event, key_of_pair(event, 0)));
    return (Announcement){ topic->kind, topic->subject,
                           event_log_frame(tracker->basics->log, topic->first),
                           event_log_frame(tracker->basics->log, topic->end) };
}

FrameNumber announcements_loss_of(const AnnouncementTracker *tracker, const char *node)
{
    TopicId id = node ? table_get(&tracker->topic_by_subject, key_of(node, NO_SYSTEM)) : NO_TOPIC;
    return event_log_frame(tracker->basics->log, topic_at(tracker, id)->first);
}

Shutdown announcements_shutdown(const AnnouncementTracker *tracker)
{
    const LoggedEvent *order = event_log_at(tracker->basics->log, tracker->shutdown);
    return (Shutdown){ order->frame, namings_party(tracker->basics->namings, order->who).node,
                       tracker->signal };
}
