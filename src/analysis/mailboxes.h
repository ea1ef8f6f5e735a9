/* Times each message's stay in a mailbox. Only probes see a message enter and leave one, and they
 * give its size and nothing else. So the messages of one size are taken to leave in order.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/guess.h"
#include "analysis/losses.h"

typedef struct MailboxTracker MailboxTracker;

MailboxTracker *mailboxes_new(const EventLog *log, const LossTracker *losses);
void mailboxes_free(MailboxTracker *tracker);
void mailboxes_track(MailboxTracker *tracker, const Event *event);

typedef struct {
    int64_t stay; /* on both the entering and the leaving */
} MailboxFindings;

Guesses mailboxes_find(const MailboxTracker *tracker, EventId event, MailboxFindings *found);
