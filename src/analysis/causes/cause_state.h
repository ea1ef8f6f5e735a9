/* The state of the cause tracker, which only its own files include:
 *   causes.c         notes what only a record's terms tell, and answers the questions
 *   cause_tokens.c   the causes of seq_trace's records
 *   cause_work.c     goes through the events, and follows what each process is working on
 *   cause_spans.c    the same where a span or a passive read shows it for sure
 *   cause_runs.c     the same where the run of a callback shows it
 *   cause_choice.c   infers that where the trace has no takes
 *   cause_habits.c   learns for that what each kind of message leads to
 *   cause_times.c    accounts for the time of each request
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/causes/causes.h"
#include "analysis/requests/request_work.h"
#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "event/exits/reason.h"

/* A piece of work is known by the receive of its message, by a take that has no receive, or by the
 * birth of its process, or by the start of a span. An action is what a process does while it works:
 * a send, a spawn, a call, a return, a log event, a write to a socket, a signal or its exit. */

/* There is one for nearly every event, so it is packed. */
typedef struct {
    EventId work;   /* that the event is part of. For a signal, or an exit from outside, what is
                       behind it */
    EventId origin; /* the highest work above it that was known at the time */
    PackedGuesses guesses;
    bool is_withheld; /* the work is more likely wrong than right, so nobody is told */
} Cause;

/* A message that has arrived, and that its process is not yet thought to have reached. */
typedef struct {
    EventId next;
} Arrival;

/* A hash of a message's kind and leading atom. Messages of one topic are handled alike. */
typedef uint16_t Topic;

typedef struct {
    EventId work;
    RequestId serving; /* the request that the work is, until its reply */
    Guesses guesses;   /* about the work */
    bool is_withheld;  /* as in a Cause */
    bool has_takes;
    bool is_pinned;    /* it surely does nothing else until it has answered what it is serving */
    bool is_finished;  /* the work was a request, and has been answered */
    bool has_had_mail; /* other than the replies to its own requests */
    bool is_server;    /* it has answered a request, or acknowledged its start */

    EventId latest_event;
    EventId latest_step;  /* its latest action, take or waking */
    EventId maybe_waking; /* with takes: it was woken by this, if it acts before its next take */
    EventId run;          /* the start of the callback that it is surely still in */
    ProcessId latest_replier;
    RequestId latest_made; /* its latest action, if that was a request */
    bool has_had_reply;    /* in its present work */

    /* The rest of this part is for a process without takes. */
    EventId handling;       /* the message that it is thought to have turned to last */
    uint8_t steps;          /* since then */
    bool was_alone;         /* that message had no rival, so it shows a habit */
    bool is_asking;         /* its latest step was a request */
    bool was_woken;         /* its latest step was the end of a wait */
    EventId newest_reached; /* of all messages that it has turned to */
    EventId latest_rival;   /* a timeout, a gap or an awaited message, which may have been work */

    EventId oldest_arrival, newest_arrival;
    EventId newest_after_silence; /* of those, the last that likely found the process idle */
    EventId latest_chore;         /* the newest message that it has got to and that is no request */

    /* The requests that have come, and are not known to be behind anything. */
    RequestId first_unexplained, last_unexplained;

    /* Its time on a scheduler, if the trace shows that. */
    bool shows_turns;
    EventId turn_start;
    int64_t ended_turns, used_at_step;
} Worker;

typedef struct {
    int64_t running, waiting;
    EventId started;   /* the server turned to it at this event's time */
    EventId accounted; /* the time up to here has been put down to some part */
    EventId behind;
    RequestId next_unexplained;
    RequestId first_made, last_made, next_made;
    Guesses guesses;

    /* Of a span: what its process goes back to afterwards. */
    EventId outer_work;
    RequestId outer_request;
    PackedGuesses outer_guesses;
    bool was_pinned;

    bool has_come;  /* it is or was among its server's unexplained ones */
    bool is_listed; /* among those made for another */
} Timing;

/* What the terms of a process's records have said. */
typedef struct {
    EventId latest_event; /* kept only once the trace has a gap */
    uint8_t handling;     /* a TraceHandling, at its exit */
    bool ended_itself;    /* its reason is `normal`, has a stack or is that of a failed call */
    EventId token_work;   /* what its seq_trace token stands for */
    uint64_t token;       /* a hash of that token's label and serial */
} Notes;

struct CauseTracker {
    const Basics *basics;
    const MessageTracker *messages;
    const TakeTracker *takes;
    const ExitTracker *exits;
    const KillTracker *kills;
    const RequestTracker *requests;
    const CallbackTracker *callbacks;

    Rows notes;
    Rows after_gap; /* by event: some of its process's events before it may be missing */
    EventId first_after_gap;
    Rows topics;          /* by receive */
    Rows token_works;     /* by seq_trace send */
    Table token_requests; /* those sends that are requests or spawns, by their tag or child */

    /* The rest is worked out on demand, and forgotten when a review changes the pairs. */
    EventId settled;
    EventId reviewed;
    Rows causes;
    Rows arrivals;
    Rows workers;
    Rows timings;
    Table habits;          /* how often a topic has led to a move */
    Table fastest_replies; /* by server and tag, in microseconds plus one */
};

ROW_ACCESSORS(CauseTracker, notes, ProcessId, Notes, notes_of, edit_notes);
ROW_ACCESSORS(CauseTracker, after_gap, EventId, bool, is_after_gap, edit_after_gap);
ROW_ACCESSORS(CauseTracker, topics, EventId, Topic, topic_of, edit_topic);
ROW_ACCESSORS(CauseTracker, token_works, EventId, EventId, token_work_of, edit_token_work);
ROW_ACCESSORS(CauseTracker, causes, EventId, Cause, cause_of, edit_cause);
ROW_ACCESSORS(CauseTracker, arrivals, EventId, Arrival, arrival_at, edit_arrival);
ROW_ACCESSORS(CauseTracker, workers, ProcessId, Worker, worker_at, edit_worker);
ROW_ACCESSORS(CauseTracker, timings, RequestId, Timing, timing_of, edit_timing);

/* The request that a piece of work is, or NO_REQUEST. */
static inline RequestId cause_request_of(const CauseTracker *tracker, EventId work)
{
    Membership membership = requests_shown_in(tracker->requests, work);
    bool is_rest = membership.part == PART_MORE &&
                   requests_describe(tracker->requests, membership.request).server;
    return membership.part == PART_REQUEST || is_rest ? membership.request : NO_REQUEST;
}

static inline RequestId cause_request_in(const CauseTracker *tracker, FrameNumber frame)
{
    return requests_shown_in(tracker->requests, event_log_of_frame(tracker->basics->log, frame))
        .request;
}

/* The step that the event is a record of, or NO_EVENT. */
EventId cause_step_of(const CauseTracker *tracker, EventId event);

/* The same for a piece of work. A behaviour's own timeout is work too, though no message. */
static inline EventId cause_step_of_work(const CauseTracker *tracker, EventId work)
{
    EventId step = cause_step_of(tracker, work);
    return step ? step : work;
}

/* The cause of the event's step, or else of the event. It is blank if it is withheld. */
const Cause *cause_behind(const CauseTracker *tracker, EventId event);

void cause_tokens_track(CauseTracker *tracker, const Event *event);

/* Takes the next event in the file. */
void cause_work_advance(CauseTracker *tracker, EventId event);

/* Adds a message to those that the process has yet to reach. */
void cause_choice_arrive(CauseTracker *tracker, Worker *worker, EventId receive);

/* The process has turned to some work for sure, and so is past all those messages. */
void cause_choice_forget(Worker *worker);

/* A process that has had no event for this long is most likely blocked or idle. */
#define SILENCE_NS 1000000

/* Whether that much time lies between two events, or could, since they have no times. */
bool cause_choice_is_long(const CauseTracker *tracker, EventId start, EventId end);

/* Which message a process without takes has reached by one of its actions, or by the end of a
 * sleep. That and all before it are no longer arrivals. */
typedef struct {
    EventId reached;  /* NO_EVENT if it is still at its present work */
    EventId skipped;  /* the latest that it got through on the way, with no action */
    bool is_shown;    /* a callback's arguments show the message, as a take would */
    bool is_certain;  /* of the action itself, and not of those around it */
    bool is_unlikely; /* no request, and only the first of several of which none fits */
} Choice;

/* The process has surely got to this message. */
Choice cause_choice_reach(CauseTracker *tracker, Worker *worker, EventId receive);

Choice cause_choose(CauseTracker *tracker, Worker *worker, EventId event);

/* What a process does next in its work. */
typedef enum {
    MOVE_NOTHING,
    MOVE_ANSWER,       /* the very request that it is handling */
    MOVE_ANSWER_OTHER, /* one that it had put aside */
    MOVE_ASK,
    MOVE_CAST,
    MOVE_SEND,
    MOVE_SPAWN,
    MOVE_SLEEP,
    MOVE_RESUME, /* after a reply, or another message that it was blocked for */
    MOVE_OTHER,
    MOVE_COUNT,
} Move;

typedef enum {
    HABIT_SELDOM,
    HABIT_UNKNOWN,
    HABIT_OFTEN,
} Habit;

/* The move that an action is, for a process that is handling this message. */
Move cause_habits_move(const CauseTracker *tracker, EventId action, EventId receive);

/* Notes, and tells, what messages like this one lead to after so many steps. */
void cause_habits_learn(CauseTracker *tracker, EventId receive, unsigned steps, Move move);
Habit cause_habits_of(const CauseTracker *tracker, EventId receive, unsigned steps, Move move);

/* Counts a step of a process without takes, and learns from it if its work is beyond doubt. */
void cause_choice_step(CauseTracker *tracker, Worker *worker, Move move);

/* How a stretch of a process's time has ended. */
typedef enum {
    ENDED_BY_ACTION,
    ENDED_BY_REPLY,  /* to a request of its own, or the timeout in place of that */
    ENDED_BY_WAKING, /* a timeout, or another message that it was blocked for */
} StretchEnd;

void cause_work_turn_to(CauseTracker *tracker, Worker *worker, EventId work, Guesses guesses,
                        EventId now);
void cause_work_begin(CauseTracker *tracker, Worker *worker, Choice choice, Guesses guesses,
                      EventId now);
void cause_work_wake(CauseTracker *tracker, Worker *worker, EventId event, StretchEnd end);

/* `event` is the action's own record, and `step` the first record of what it does. */
void cause_work_act(CauseTracker *tracker, Worker *worker, EventId event, EventId step);

/* For an event that is too slight a sign for the process to have moved on. */
void cause_work_stay(CauseTracker *tracker, const Worker *worker, EventId event);

/* These take a call, a return or an exception, and a state that our recorder has noted. */
void cause_runs_follow_call(CauseTracker *tracker, Worker *worker, EventId call);
void cause_runs_follow_return(CauseTracker *tracker, Worker *worker, EventId event);
void cause_runs_follow_state(CauseTracker *tracker, Worker *worker, EventId event);

/* What the worker's actions are put down to. That is its present work, unless its callback resumes
 * an earlier one. `guesses` are the doubts about the present work. */
Cause cause_runs_blame(const CauseTracker *tracker, const Worker *worker, Guesses guesses);

/* Takes an event of telemetry. */
void cause_spans_follow(CauseTracker *tracker, Worker *worker, EventId event);

/* Takes a read that is part of a piece of work, and that the process has surely got to. */
void cause_spans_follow_read(CauseTracker *tracker, Worker *worker, EventId read);

void cause_times_request_came(CauseTracker *tracker, Worker *worker, RequestId request);
void cause_times_request_made(CauseTracker *tracker, const Worker *worker, RequestId made);
void cause_times_turn(const CauseTracker *tracker, Worker *worker, EventId in_or_out);

/* Before a take: the present work has most likely held up the requests that have long been there.
 */
void cause_times_before_take(CauseTracker *tracker, Worker *worker, EventId take);

/* The worker has just been given other work, of which `now` is the first sign. */
void cause_times_begin(CauseTracker *tracker, Worker *worker, EventId now, EventId skipped);

/* Puts the time since the worker's latest step down to the request that it is serving. */
void cause_times_step(CauseTracker *tracker, Worker *worker, EventId now, StretchEnd end);

/* The same for the end of a request of its own that has no other record, and took `duration`. */
void cause_times_step_over(CauseTracker *tracker, Worker *worker, EventId now, int64_t duration);

void cause_times_answered(CauseTracker *tracker, RequestId request);

/* Whether the server has answered this kind of request in a small part of `duration`. */
bool cause_times_is_usually_faster(const CauseTracker *tracker, RequestId request,
                                   int64_t duration);
