/* What the analysis knows about a frame, so far. Asking changes nothing.
 * Frame numbers are 0, durations NO_DURATION and strings NULL where nothing is known.
 * Strings live as long as the analysis.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/analysis.h"
#include "syntax/escape.h"

#define NO_DURATION (-1)

/* The longest name or other text that is kept. */
#define KEPT_TEXT_SIZE ETF_NAME_SIZE

typedef enum {
    OUTCOME_NONE,
    OUTCOME_ANSWERED,
    OUTCOME_LATE,
    OUTCOME_SERVER_DIED,
    OUTCOME_NO_REPLY,
    OUTCOME_PENDING,
    OUTCOME_UNKNOWN,
} Outcome;

const char *outcome_name(Outcome outcome);

/* Why a link could be wrong. */
typedef enum {
    GUESS_BY_CONTENT,
    GUESS_EQUAL_MESSAGES,
    GUESS_ACROSS_GAP,
    GUESS_RECEIVED_FIRST,
    GUESS_REPLIER,
    GUESS_TIMEOUT,
    GUESS_RETURN_TO,
    GUESS_STILL_OPEN,
    GUESS_SERVED,
    GUESS_TRAPPED_EXIT,
    GUESS_MAILBOX,
    GUESS_EXIT_ORDER,
    GUESS_UNTRACED_ARRIVAL,
    GUESS_CAUGHT,
    GUESS_COUNT,
} Guess;

const char *guess_text(Guess guess);

/* A process or port as it was known at some event. */
typedef struct {
    uint32_t process; /* numbered from 1; the same across renames */
    const char *text, *local, *node, *name;
    uint32_t system; /* its running node; 1 is that of the file's first event */
} Party;

typedef struct {
    uint32_t id; /* for analysis_call */
    uint32_t frame, return_frame, depth, parent;
    uint32_t repeats;   /* the outer call of this function, if only tail calls lead here from it */
    uint32_t end_frame; /* its return, or the frame that showed it to be over */
    const char *function;
    int64_t duration, own_time; /* if it has returned */
    int64_t time_on_top;        /* so far, whether it has or not */
    bool returned, raised, recursive;
    bool lost;    /* it has no end, and events were lost after it */
    bool certain; /* if it had ended, the trace would show that */
} CallFindings;

typedef struct {
    int64_t ns;
    bool timed;
    Party who, from, to;
    const char *initial_call, *parent;
    uint32_t spawned_in, exit_in;
    bool is_birth;             /* the first record of one, the parent's or the child's */
    unsigned guesses;          /* a bit for each Guess */
    bool scheduler_is_message; /* settles TraceEvent's scheduler_in_doubt */

    uint32_t sent_in, received_in;
    int64_t delivery_time;
    bool timeout;
    bool paired_by_content; /* the send did not say which process it was for */

    bool is_request, is_reply,
        is_first;     /* is_first: no earlier record shows this request or reply */
    uint32_t request; /* its first frame, on all its records */
    uint32_t request_in, reply_in, failed_request;
    int64_t reply_time;
    Outcome outcome;
    bool never_received;
    const char *server, *request_tag;

    uint32_t call_in, return_in, start_in, end_in;
    int64_t duration, own_time;
    uint32_t started_call;
    uint32_t ended_call; /* the innermost call that this event ended */
    uint32_t open_call;  /* the innermost call that this event is part of */
    uint32_t depth, parent_in;

    uint32_t content_in;
    int64_t mailbox_time;

    uint32_t exit_root, exit_during, linked_exits;
} Findings;

#define NO_FINDINGS                                                                                \
    ((Findings){ .delivery_time = NO_DURATION,                                                     \
                 .reply_time = NO_DURATION,                                                        \
                 .duration = NO_DURATION,                                                          \
                 .own_time = NO_DURATION,                                                          \
                 .mailbox_time = NO_DURATION })

/* `complete` says that the whole file has been added. Until then, a request has no outcome yet. */
bool analysis_find(const Analysis *analysis, uint32_t frame, bool complete, Findings *findings);

/* The number of the pair of processes, from 0; -1 if they exchanged no message. */
int64_t analysis_stream(const Analysis *analysis, const Findings *findings);

uint32_t analysis_stream_count(const Analysis *analysis);

/* Calls are numbered from 1, each after its parent. */
uint32_t analysis_call_count(const Analysis *analysis);
CallFindings analysis_call(const Analysis *analysis, uint32_t id);

/* A process as it was last known, with the last name that it had. */
uint32_t analysis_process_count(const Analysis *analysis);
Party analysis_process(const Analysis *analysis, uint32_t process, const char **initial_call);
