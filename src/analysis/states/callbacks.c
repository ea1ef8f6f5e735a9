/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/callback_state.h"

#define TOPIC_SIZE 40

CallbackTracker *callbacks_new(const Basics *basics, const MessageTracker *messages,
                               const TakeTracker *takes)
{
    CallbackTracker *tracker = g_new(CallbackTracker, 1);
    *tracker =
        (CallbackTracker){ basics, takes, takes_new(basics, messages), .room = g_byte_array_new() };
    return tracker;
}

void callbacks_free(CallbackTracker *tracker)
{
    takes_free(tracker->matches);
    rows_clear(&tracker->runs);
    rows_clear(&tracker->run_ids);
    rows_clear(&tracker->servers);
    rows_clear(&tracker->inserted);
    queues_clear(&tracker->postponed);
    table_clear(&tracker->returning);
    texts_clear(&tracker->topics);
    g_byte_array_unref(tracker->room);
    g_free(tracker);
}

RunId callback_add_run(CallbackTracker *tracker, Run run)
{
    RunId id = rows_new_id(&tracker->runs);
    *edit_run(tracker, id) = run;
    return *edit_run_of(tracker, run.start) = id;
}

const char *callback_keep_topic(CallbackTracker *tracker, const TracePrompt *prompt)
{
    TEXT_ON_STACK(topic, TOPIC_SIZE);
    trace_add_topic(&topic, prompt);
    return topic.length > 0 ? texts_keep(&tracker->topics, text_string(&topic)) : NULL;
}

void callbacks_track_recorder(CallbackTracker *tracker, const TraceEvent *event)
{
    if (event->kind != EVENT_RECORDING)
        return;
    EtfElements words = etf_elements(etf_lookup(event->elements[ELEMENT_DETAILS], "events"));
    for (EtfTerm word; etf_next_element(&words, &word);)
        tracker->records_states |= etf_is_atom(word, "state");
}

Glimpse callbacks_track(CallbackTracker *tracker, const Event *event)
{
    TraceAction action = event->seen->action;
    if (action == ACTION_CALL)
        return callback_follow_call(tracker, event);
    if (action == ACTION_RETURN || action == ACTION_RAISE)
        return callback_follow_return(tracker, event);
    if (action == ACTION_SHOW_STATE)
        return callback_follow_state(tracker, event);
    if (action == ACTION_RECEIVE && tracker->runs.last_id)
        takes_track(tracker->matches, event);
    else if (action == ACTION_TAKE && tracker->records_states)
        callback_follow_take(tracker, event);
    else if (action == ACTION_POSTPONE && tracker->records_states)
        callback_follow_postponing(tracker, event);
    return (Glimpse){ .kind = GLIMPSE_NONE };
}

const Run *callbacks_run(const CallbackTracker *tracker, EventId event)
{
    return run_at(tracker, *run_of(tracker, event));
}

bool callbacks_receive_is_guess(const CallbackTracker *tracker, const Run *run)
{
    TakeFindings take;
    return takes_find(tracker->matches, run->receive, false, &take) != 0;
}
