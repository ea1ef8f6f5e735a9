/* The state of the callback tracker, which only its own files include:
 *   callbacks.c         holds it, and answers the questions
 *   callback_calls.c    follows the runs that traced calls and returns show
 *   callback_records.c  follows the runs that our recorder's states show
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/states/callbacks.h"
#include "analysis/storage/queues.h"
#include "analysis/storage/texts.h"
#include "event/states/callback.h"

DEFINE_ID(RunId, NO_RUN);
DEFINE_ID(InsertedId, NO_INSERTED);

/* An event that a gen_statem has given itself, and has yet to handle. */
typedef struct {
    uint64_t prompt; /* a hash of it */
    EventId by;      /* the start of the run that inserted it */
    InsertedId next;
} Inserted;

typedef struct {
    EventId transition; /* the latest that showed a gen_statem to have changed its state */

    /* This part is for traced calls. */
    RunId latest;      /* the outermost run that began last */
    uint32_t depth;    /* how many calls of its function are open; 0 once it is over */
    uint64_t function; /* a hash of that function */
    uint64_t owner;    /* as in that run's glimpses */
    uint64_t prompt;   /* a hash of what it handles, if it is a gen_statem's */
    uint64_t name;     /* a hash of the state that a gen_statem is in; 0 for another server */
    InsertedId first_inserted;
    EventId doubted; /* a waiting message that a call inside the open run was about, if any */

    /* This part is for our recorder's states. */
    RunId recorded;          /* the latest run since the latest take, if any */
    const char *topic;       /* of that take */
    uint64_t taken;          /* a hash of that take's message, or 0 if there has been none */
    uint64_t recorded_name;  /* a hash of the name in its latest recorded state */
    EventId first_held_back; /* the take after which it began to have postponed events */
    uint32_t stretch;        /* how often it has gone to wait with nothing postponed */
    bool has_postponed;      /* it has gone to wait with postponed events since that take */
    bool is_holding_back;    /* it had postponed events when it made that take */
} Server;

struct CallbackTracker {
    const Basics *basics;
    const TakeTracker *takes;
    TakeTracker *matches; /* is shown each callback's call as if it were a take */
    bool has_returns;     /* the trace has shown some function return */
    bool records_states;  /* some recording in the file has states */
    Rows runs, run_ids, servers, inserted;
    Queues postponed; /* runs or takes that may be handled again, by process and event */
    Table returning;  /* the functions that have been seen to return */
    Texts topics;
    GByteArray *room;
};

ROW_ACCESSORS(CallbackTracker, runs, RunId, Run, run_at, edit_run);
ROW_ACCESSORS(CallbackTracker, run_ids, EventId, RunId, run_of, edit_run_of);
ROW_ACCESSORS(CallbackTracker, inserted, InsertedId, Inserted, inserted_at, edit_inserted);
ROW_ACCESSORS(CallbackTracker, servers, ProcessId, Server, server_at, edit_server);

/* Adds a run that starts with `run.start`. */
RunId callback_add_run(CallbackTracker *tracker, Run run);

/* NULL if the prompt has no topic. */
const char *callback_keep_topic(CallbackTracker *tracker, const TracePrompt *prompt);

static inline uint64_t callback_hash(const CallbackTracker *tracker, EtfTerm term)
{
    return nodes_hash_term(tracker->basics->nodes, term, NULL);
}

static inline uint64_t callback_hash_prompt(CallbackTracker *tracker, const TracePrompt *prompt)
{
    return callback_hash(tracker, trace_prompt_message(prompt, tracker->room));
}

/* Each takes the events of the action in its name. A return may be an exception. */
Glimpse callback_follow_call(CallbackTracker *tracker, const Event *event);
Glimpse callback_follow_return(CallbackTracker *tracker, const Event *event);
Glimpse callback_follow_state(CallbackTracker *tracker, const Event *event);
void callback_follow_take(CallbackTracker *tracker, const Event *event);
void callback_follow_postponing(CallbackTracker *tracker, const Event *event);
