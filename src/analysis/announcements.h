/* Follows the alarms of each system, the nodes that it loses, and its shutdown. Many processes can
 * be told of one such thing, and it can come and go, so each is known by its first record.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/messages.h"
#include "event/announcement.h"

typedef struct AnnouncementTracker AnnouncementTracker;

AnnouncementTracker *announcements_new(const Basics *basics, const MessageTracker *messages);
void announcements_free(AnnouncementTracker *tracker);
void announcements_track(AnnouncementTracker *tracker, const Event *event);

/* An alarm or a lost node. All is zero for an event that is about neither. */
typedef struct {
    TraceAnnouncementKind kind; /* ANNOUNCES_ALARM or ANNOUNCES_NODE_DOWN, even where it ends */
    const char *subject;        /* the alarm's id, or the node's name */
    FrameNumber first_in;
    FrameNumber ended_in; /* the alarm was cleared or the node came back, and it stayed that way */
} Announcement;

Announcement announcements_find(const AnnouncementTracker *tracker, EventId event);

/* The first frame that tells of the loss of the node with this name, or NO_FRAME. */
FrameNumber announcements_loss_of(const AnnouncementTracker *tracker, const char *node);

/* The first order to shut down that the trace shows. */
typedef struct {
    FrameNumber ordered_in; /* NO_FRAME if there is none */
    const char *node;
    const char *signal; /* such as "sigterm"; NULL if the program itself gave the order */
} Shutdown;

Shutdown announcements_shutdown(const AnnouncementTracker *tracker);
