/* Recognises the messages in which a system says that something has happened to it as a whole: an
 * alarm, a node that comes or goes, and the order to shut down.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/observation.h"

typedef enum {
    ANNOUNCES_NOTHING,
    ANNOUNCES_ALARM,
    ANNOUNCES_ALARM_CLEARED,
    ANNOUNCES_NODE_DOWN,
    ANNOUNCES_NODE_UP,
    ANNOUNCES_SIGNAL, /* one of the operating system's that ends the VM */
    ANNOUNCES_STOP,   /* what init:stop/0 and its like send to init */
} TraceAnnouncementKind;

/* It borrows the record's bytes. */
typedef struct {
    TraceAnnouncementKind kind;
    EtfTerm subject;     /* the alarm's id, the node or the signal */
    bool is_hidden_node; /* the message says that the node is a hidden one, as tools are */
} TraceAnnouncement;

TraceAnnouncement trace_announcement_of(const TraceObservation *seen);
