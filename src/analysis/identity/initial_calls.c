/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/identity/initial_calls.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/texts.h"
#include "event/facts.h"
#include "event/start.h"
#include "syntax/escape.h"

typedef struct {
    const char *text; /* initial_calls_of gives this */
    const char *code; /* initial_calls_code_of gives this */
} InitialCall;

struct InitialCallTracker {
    const Basics *basics;
    const MessageTracker *messages;
    Rows calls;
    Texts texts;
};

ROW_ACCESSORS(InitialCallTracker, calls, ProcessId, InitialCall, call_of, edit_call);

InitialCallTracker *initial_calls_new(const Basics *basics, const MessageTracker *messages)
{
    InitialCallTracker *tracker = g_new(InitialCallTracker, 1);
    *tracker = (InitialCallTracker){ .basics = basics, .messages = messages };
    return tracker;
}

void initial_calls_free(InitialCallTracker *tracker)
{
    rows_clear(&tracker->calls);
    texts_clear(&tracker->texts);
    g_free(tracker);
}

static const char *spell(InitialCallTracker *tracker, const TraceStart *start)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    trace_add_initial_call(&text, start);
    return texts_keep(&tracker->texts, text_string(&text));
}

static void keep(InitialCallTracker *tracker, ProcessId process, const TraceStart *start)
{
    const char *text = spell(tracker, start);
    *edit_call(tracker, process) =
        (InitialCall){ text, trace_start_is_hidden(start) ? NULL : text };
}

static void learn(InitialCallTracker *tracker, ProcessId process, EtfTerm function)
{
    TraceStart start;
    if (process && trace_start_parse(&start, function))
        keep(tracker, process, &start);
}

/* A spawn has the arguments too, which say more about a wrapper than a snapshot can. */
static void learn_from_snapshot(InitialCallTracker *tracker, const Event *event)
{
    if (initial_calls_code_of(tracker, event->process))
        return;
    TraceFacts facts = trace_facts_parse(event->seen->facts);
    TraceStart start;
    if (!trace_start_parse_initial_call(&start, facts.initial_call))
        return;
    keep(tracker, event->process, &start);
    if (trace_start_is_hidden(&start) && trace_start_parse(&start, facts.running))
        edit_call(tracker, event->process)->code = spell(tracker, &start);
}

void initial_calls_track(InitialCallTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    const TraceMessage *message = seen->content.parts;
    if (seen->action == ACTION_SPAWN) {
        learn(tracker, processes_born_in(tracker->basics->processes, event), seen->function);
    } else if (seen->action == ACTION_LIST_NAME) {
        learn(tracker, event->process, seen->name);
    } else if (seen->action == ACTION_DESCRIBE) {
        learn_from_snapshot(tracker, event);
    } else if (message && message->kind == MESSAGE_TASK) {
        NamingId task = messages_recipient(tracker->messages, event->id);
        learn(tracker, process_named(tracker->basics, task), message->body);
    }
}

const char *initial_calls_of(const InitialCallTracker *tracker, ProcessId process)
{
    return call_of(tracker, process)->text;
}

const char *initial_calls_code_of(const InitialCallTracker *tracker, ProcessId process)
{
    return call_of(tracker, process)->code;
}
