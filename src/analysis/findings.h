/* What the analysis knows about one frame, with a part for each tracker. Where nothing is known,
 * a frame number is NO_FRAME, a duration NO_DURATION and a string NULL.
 * Strings live as long as the analysis.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/announcements.h"
#include "analysis/calls/calls.h"
#include "analysis/early_waits.h"
#include "analysis/exits.h"
#include "analysis/incidents/incidents.h"
#include "analysis/logs.h"
#include "analysis/plumbing.h"
#include "analysis/probe_stays.h"
#include "analysis/requests/requests.h"
#include "analysis/slices.h"
#include "analysis/sockets/sockets.h"
#include "analysis/twins.h"
#include "analysis/work/work.h"

typedef struct {
    TraceAction action;
    int64_t ns;
    bool is_timed;   /* the record has a timestamp of its own */
    Party who;       /* the process that was observed */
    Party from, to;  /* one of them is `who` */
    Guesses guesses; /* the doubts about all that follows */

    const char *initial_call;
    ProcessFindings process;
    MessageFindings message;
    TakeFindings take;
    RequestFindings request;
    EarlyWaitFindings early_wait;
    CallFindings call;
    SliceFindings slice;
    ProbeStayFindings probe_stay;
    TwinFindings twin;
    ExitFindings exit;
    KillFindings kill;
    TableFindings table;
    IncidentFindings incident;
    DeadlockFindings deadlock;
    LogFindings log;
    Announcement announcement;
    SocketPart socket_part;
    PieceFindings piece;
    Plumbing plumbing;
} Findings;

#define NO_FINDINGS                                                                                \
    ((Findings){ .message.delivery_time = NO_DURATION,                                             \
                 .take.stay = NO_DURATION,                                                         \
                 .request.reply_time = NO_DURATION,                                                \
                 .call = { .duration = NO_DURATION, .own_time = NO_DURATION },                     \
                 .slice.duration = NO_DURATION,                                                    \
                 .probe_stay.stay = NO_DURATION })
