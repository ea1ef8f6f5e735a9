/* Lets other trackers add the requests that are no messages: HTTP exchanges, queries, jobs and
 * spans. Each call is about the event that is being tracked, or an earlier one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/requests/requests.h"

/* This is enough for any detail that is worth keeping. */
#define WORK_DETAIL_SIZE 500

/* What its finder may note of a piece of work. */
typedef struct {
    int64_t duration;  /* of one that only its end shows, else NO_DURATION */
    int64_t pool_wait; /* likewise */
    EventId failure;
    EventId failure_end; /* the last piece of the reply that begins in `failure`, if it has one */
    bool is_made;
    bool is_synchronous;
    bool is_housekeeping;
    bool has_others;
    bool was_in_vain;    /* it has an end, but its client had stopped waiting by then */
    bool would_show_end; /* so it is still under way for as long as the trace shows none */
} Work;

/* With `is_performed`, the process does the work. Otherwise it asks a peer, and waits. */
RequestId requests_open_work(RequestTracker *tracker, EventId event, NamingId process,
                             RequestKind kind, bool is_performed);

/* Valid for as long as the tracker. */
Work *requests_edit_work(RequestTracker *tracker, RequestId id);

/* Of two sources, the later overrules the earlier. `text` is one line, and safe to print. */
void requests_tell_work(RequestTracker *tracker, RequestId id, WorkDetail detail, const char *text);
const char *requests_detail_of(const RequestTracker *tracker, RequestId id, WorkDetail detail);

/* Adds a record that neither begins nor ends the work. */
void requests_join_work(RequestTracker *tracker, RequestId id, EventId event);

/* Adds a process's receive of the bytes that a port has sent in `first`. */
void requests_repeat_work(RequestTracker *tracker, EventId first, const Event *receive);

/* Notes the reply. If there is one already, the work has gone on until this event. */
void requests_end_work(RequestTracker *tracker, RequestId id, EventId event);

/* Notes that no reply will be seen, and the event that shows why, if there is one. */
void requests_abandon_work(RequestTracker *tracker, RequestId id, EventId event, Outcome outcome);

/* Whether the work has had neither of the last two. False for NO_REQUEST. */
bool requests_is_open_work(const RequestTracker *tracker, RequestId id);

/* The work that the process has been given to finish goes on in a process that it has spawned. */
void requests_hand_on_work(RequestTracker *tracker, RequestId id, EventId birth, NamingId child);

/* The later of two requests has turned out to be the rest of the earlier one. */
void requests_fold_work(RequestTracker *tracker, RequestId earlier, RequestId later);

bool requests_has_work(const RequestTracker *tracker);

/* See Work. */
int64_t requests_duration_of(const RequestTracker *tracker, RequestId id);
