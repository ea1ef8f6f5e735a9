/* Knows what a pool has lent, to whom, and whether it came back. Any server may be a pool: it lends
 * a process by naming it in a reply, and has it back when a message to it names that process.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/roles/roles.h"
#include "analysis/vitals/readings.h"

typedef struct LoanTracker LoanTracker;

LoanTracker *loans_new(const Basics *basics, const RequestTracker *requests,
                       const RoleTracker *roles, const ReadingTracker *readings);
void loans_free(LoanTracker *tracker);
void loans_track(LoanTracker *tracker, const Event *event);

typedef struct {
    EventId lent_in; /* the send of the reply */
    ProcessId borrower;
    const char *tag; /* of the request */
    ProcessId item;
} Loan;

/* Of Loan, oldest first: what the server had lent before this event, and never has back. NULL if
 * there is none; else the caller frees it. */
GArray *loans_kept(const LoanTracker *tracker, ProcessId server, EventId before);

/* A pool may lend what no pid stands for. This gives the receive of the server's latest reply to
 * the process, unless that has sent it something since. It is kept only in a trace with samples. */
EventId loans_last_word(const LoanTracker *tracker, ProcessId server, ProcessId process);

/* Whether the server has had anything back. If not, its replies may be no loans at all. */
bool loans_have_returned(const LoanTracker *tracker, ProcessId server);
