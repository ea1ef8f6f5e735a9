/* Finds the work that users think in, in socket data and in telemetry, and gives it to the request
 * tracker. What both sources show is one request.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/incidents/incidents.h"
#include "analysis/requests/request_work.h"
#include "analysis/sockets/sockets.h"
#include "secrets/knowledge.h"

typedef struct WorkTracker WorkTracker;

WorkTracker *work_new(const Basics *basics, const Secrets *secrets, const MessageTracker *messages,
                      RequestTracker *requests, const IncidentTracker *incidents,
                      const SocketTracker *sockets);
void work_free(WorkTracker *tracker);
void work_track(WorkTracker *tracker, const Event *event);

/* About a reply that comes in several reads or writes in quick succession. */
typedef struct {
    FrameNumber whole_in; /* on each piece but the last: that one */
    FrameNumber began_in; /* on the last piece: the first */
} PieceFindings;

PieceFindings work_find_piece(const WorkTracker *tracker, EventId event);
