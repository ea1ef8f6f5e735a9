/* Pairs each send with its receive, and so finds the sender that a receive does not name and the
 * recipient behind a name or an alias.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "analysis/guess.h"
#include "analysis/identity/names.h"
#include "analysis/messages/clocks.h"

typedef struct MessageTracker MessageTracker;

MessageTracker *messages_new(const Basics *basics, const NameTracker *names);
void messages_free(MessageTracker *tracker);

/* What a message's content says about its way, where it follows a known protocol. */
typedef struct {
    NamingId other_party; /* a request's sender, or a reply's sender or recipient */
    bool is_guess;        /* another process could have sent this message */
    bool is_unique;       /* it is the reply to a known request, so no other message is like it */
} MessageHint;

void messages_track(MessageTracker *tracker, const Event *event, const MessageHint *hint);

/* Corrects the pairs with all that has been tracked by now. More events may follow. Without
 * `is_final` it may wait for more of them, so that it can be called before every question. */
void messages_review(MessageTracker *tracker, bool is_final);

EventId messages_last_reviewed(const MessageTracker *tracker);

/* What the latest review has proved about the nodes' clocks. Valid until the next. */
const Clocks *messages_clocks(const MessageTracker *tracker);

/* The party at the other end of a send or receive. NO_NAMING if that is not known, or the event is
 * neither. It can become known later, when the other end turns up. */
NamingId messages_other_party(const MessageTracker *tracker, EventId event);
NamingId messages_recipient(const MessageTracker *tracker, EventId event);

/* Whether the event is a send that has the message's content and went to a live recipient. */
bool messages_is_full_send(const MessageTracker *tracker, EventId event);
bool messages_is_full_receive(const MessageTracker *tracker, EventId event);

/* The other end of a send or receive, or NO_EVENT. A review can change it. */
EventId messages_partner(const MessageTracker *tracker, EventId event);

/* Of a full send or receive: the message's nodes_hash_term, its kind, and whether it holds a
 * reference. */
uint64_t messages_content(const MessageTracker *tracker, EventId event);
TraceMessageKind messages_kind(const MessageTracker *tracker, EventId event);
bool messages_has_reference(const MessageTracker *tracker, EventId event);

/* For a send to a name whose owner was not known: a hash of the name and its node. Else 0. */
uint64_t messages_unknown_name(const MessageTracker *tracker, EventId send);

/* Whether the event is a receive of `timeout` that nobody sent, as an expired `after` shows. */
bool messages_is_timeout(const MessageTracker *tracker, EventId event);

/* Whether the trace has shown a send, or a receive, of this process. Until it has, the absence of
 * one means nothing, since the trace flags are not in the file. */
bool messages_shows_sends(const MessageTracker *tracker, ProcessId process);
bool messages_shows_receives(const MessageTracker *tracker, ProcessId process);

EventId messages_latest_send(const MessageTracker *tracker, ProcessId process);

typedef struct {
    FrameNumber sent_in;     /* on a receive */
    FrameNumber received_in; /* on a send */
    int64_t delivery_time;
    bool is_timeout;           /* see messages_is_timeout */
    bool paired_by_content;    /* the send did not say which process it was for */
    bool receive_named_sender; /* by itself, as a request, a reply or a seq_trace record can */

    /* On one receive for each pair of nodes whose clocks differ. Elsewhere it has no messages. */
    ClockOffset skew;
} MessageFindings;

/* Whether the event is the one whose findings have a `skew`. */
bool messages_shows_skew(const MessageTracker *tracker, EventId event);

/* `complete` says that the whole file has been tracked. */
Guesses messages_find(const MessageTracker *tracker, EventId event, bool complete,
                      MessageFindings *found);
