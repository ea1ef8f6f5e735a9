/* Rebuilds each process's stack of traced calls, and adds up the time that each call spends on
 * top of it. Only some functions are traced, and of those perhaps only the calls.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"
#include "analysis/guess.h"

typedef struct CallTracker CallTracker;

CallTracker *calls_new(const Basics *basics);
void calls_free(CallTracker *tracker);
void calls_track(CallTracker *tracker, const Event *event);

/* What is known about one call. */
typedef struct {
    const char *function; /* such as "lists:seq/2"; equal functions are the same pointer */
    FrameNumber call_in;
    FrameNumber return_in; /* NO_FRAME unless it was seen to return or raise */
    FrameNumber end_in;    /* its return, or else the frame that showed it to be over */
    CallId caller;         /* the innermost call that was open at its start */
    CallId parent;  /* the next call in its stack, which shows only the latest round of a loop */
    uint32_t depth; /* in that stack, from 1 */
    int64_t duration;
    int64_t time_open; /* its duration, or else the time for which it is known to have been open */
    int64_t own_time;  /* without callees, collections and time scheduled out, if it returned */
    int64_t time_on_top; /* the same so far, whether it has returned or not */
    bool returned;       /* or raised */
    bool raised;
    bool return_is_guess; /* it may have ended elsewhere, so its times are guesses too */
    bool is_recursive;    /* an outer call of the same function is open */
    bool end_may_be_lost; /* it has no end, and there is a gap after its start */
    bool end_would_show;  /* its function's returns are traced, so it is open if it looks so */
} CallFacts;

/* Revises all calls in the light of the events so far. calls_find does this by itself for a
 * complete file, but puts it off while that grows. It takes time in proportion to the file, unless
 * nothing has been added. */
void calls_settle(const CallTracker *tracker);

/* The file has stopped growing, so calls_find will not put that off again. */
void calls_expect_no_more(CallTracker *tracker);

/* Calls are numbered from 1 to this, each after its parent. */
uint32_t calls_count(const CallTracker *tracker);
CallFacts calls_describe(const CallTracker *tracker, CallId call);

typedef struct {
    CallId started;        /* by this event */
    CallId ended;          /* by this event; the innermost, if it ends several */
    CallId open;           /* the innermost that this event is part of, which includes those two */
    FrameNumber call_in;   /* on an event that ends a call */
    FrameNumber return_in; /* on an event that starts one */
    FrameNumber parent_in; /* the call around this event, or around its own call */
    uint32_t depth;        /* of the open call */
    int64_t duration, own_time; /* of the call that it starts or ends */
} CallFindings;

/* `complete` says that the whole file has been tracked. */
Guesses calls_find(const CallTracker *tracker, EventId event, bool complete, CallFindings *found);
