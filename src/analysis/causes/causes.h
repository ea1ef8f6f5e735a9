/* Links each event to the message that its process was working on, and says where the time of each
 * request went. With takes or traced callbacks that is exact. Otherwise it is inferred from
 * seq_trace tokens, or from order and timing, and is a guess unless the trace leaves no other way.
 *
 * The work is done only when someone asks, from what the other trackers have kept.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/kills.h"
#include "analysis/requests/requests.h"
#include "analysis/states/callbacks.h"

typedef struct CauseTracker CauseTracker;

CauseTracker *causes_new(const Basics *basics, const MessageTracker *messages,
                         const TakeTracker *takes, const ExitTracker *exits,
                         const KillTracker *kills, const RequestTracker *requests,
                         const CallbackTracker *callbacks);
void causes_free(CauseTracker *tracker);
void causes_track(CauseTracker *tracker, const Event *event);

/* Catches up with the events that have been tracked. Call it before any of the questions below.
 * With `complete`, it starts again if the messages have been reviewed since. */
void causes_settle(CauseTracker *tracker, bool complete);

/* Causes form a forest. A step in it is a message, a spawn, a call of exit/2 or an exit, known by
 * its first record. */
typedef struct {
    FrameNumber step;  /* that the frame is a record of, if any */
    FrameNumber above; /* the step that led to that, or else to the frame */

    /* A reply that was put off has the message that released it above it, but also follows from
     * its request. On a record of such a reply, this is that request. */
    FrameNumber deferred_request;
    bool is_own_work; /* the frame is an action of its process, and `above` what that worked on */
    Guesses guesses;  /* about `above` */
} CauseFindings;

CauseFindings causes_find(const CauseTracker *tracker, FrameNumber frame);

/* The same as CauseFindings.above, for walking upward. In a trace that is wrongly paired, that can
 * lead round in a circle. */
FrameNumber causes_above(const CauseTracker *tracker, FrameNumber frame);

/* The highest step above the frame, or NO_FRAME. */
FrameNumber causes_origin(const CauseTracker *tracker, FrameNumber frame);

/* Whether any link from the frame up to its origin is in doubt. A very long chain counts as such.
 */
bool causes_have_guesses_above(const CauseTracker *tracker, FrameNumber frame);

/* The step that a process is working on as of the latest event, or NO_FRAME. */
FrameNumber causes_latest_work(const CauseTracker *tracker, ProcessId process, Guesses *guesses);

/* For a receive: a hash of its message's kind and leading atom. */
uint32_t causes_topic(const CauseTracker *tracker, FrameNumber receive);

/* A part that the trace cannot tell is NO_DURATION, and counts as `other`. */
typedef struct {
    FrameNumber behind;      /* the step that the server was busy with when the request came */
    FrameNumber released_by; /* for a reply that was put off: the step that led to it */
    int64_t queued, running, waiting, other;
    Guesses guesses;
} TimeSplit;

/* For any frame of a request. The parts add up to `reply_time`. If that is NO_DURATION, so are
 * they. */
TimeSplit causes_split_time(const CauseTracker *tracker, FrameNumber request, int64_t reply_time);

/* The requests that the server made for this one, in order. Each gives NO_FRAME at the end. */
FrameNumber causes_first_made(const CauseTracker *tracker, FrameNumber request);
FrameNumber causes_next_made(const CauseTracker *tracker, FrameNumber made);
