/* A recorded state belongs to the latest take, unless its record names the event that a gen_statem
 * has had from its own queue. Nothing shows which events it postpones. So each take after which it
 * goes to wait with some is a candidate, until it next waits with none.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/callback_state.h"

static uint64_t key_of_candidate(ProcessId process, const Server *server, uint64_t message)
{
    return etf_mix(key_of_pair(process, server->stretch), message);
}

void callback_follow_take(CallbackTracker *tracker, const Event *event)
{
    Server *server = edit_server(tracker, event->process);
    TraceMessage message;
    trace_message_parse(&message, event->seen->taken);
    TracePrompt prompt = { PROMPT_INFO, .content = message.body };
    server->is_holding_back = server->has_postponed;
    server->stretch += !server->has_postponed;
    server->has_postponed = false;
    server->recorded = NO_RUN;
    server->taken = callback_hash(tracker, event->seen->taken);
    server->topic = message.kind == MESSAGE_DOWN   ? "DOWN"
                    : message.kind == MESSAGE_EXIT ? "EXIT"
                                                   : callback_keep_topic(tracker, &prompt);
}

void callback_follow_postponing(CallbackTracker *tracker, const Event *event)
{
    Server *server = edit_server(tracker, event->process);
    EventId take = takes_latest(tracker->takes, event->process);
    if (server->taken && !server->has_postponed)
        queue_push(&tracker->postponed, key_of_candidate(event->process, server, server->taken),
                   take);
    if (!server->is_holding_back)
        server->first_held_back = take;
    server->has_postponed = true;
}

/* A postponed event is tried again only after a change of state. Any other was inserted, most
 * likely by the run before. */
static void find_postponed(CallbackTracker *tracker, ProcessId process, const TracePrompt *prompt,
                           Run *run)
{
    const Server *server = server_at(tracker, process);
    uint64_t message = callback_hash_prompt(tracker, prompt);
    QueueWalk walk = queue_walk(&tracker->postponed, key_of_candidate(process, server, message));
    if (!walk.at || walk.at > server->transition) {
        const Run *before = run_at(tracker, server->recorded);
        run->resumes = before->resumes;
        run->topic = before->start ? before->topic : run->topic;
        run->is_guess = server->is_holding_back && message != server->taken;
        return;
    }
    run->resumes = queue_take(&walk);
    bool was_surely_postponed = run->resumes == server->first_held_back || prompt->caller.start;
    run->is_guess = !was_surely_postponed || walk.at || message == server->taken;
    run->topic = callback_keep_topic(tracker, prompt);
}

static void note_transition(CallbackTracker *tracker, const Event *event, EtfTerm name)
{
    Server *server = edit_server(tracker, event->process);
    uint64_t hash = callback_hash(tracker, name);
    server->transition = hash != server->recorded_name ? event->id : server->transition;
    server->recorded_name = hash;
}

Glimpse callback_follow_state(CallbackTracker *tracker, const Event *event)
{
    EtfTerm facts = event->seen->facts, queued[2];
    Glimpse glimpse = { GLIMPSE_FOUND, 0, event->seen->result, etf_lookup(facts, "name"),
                        etf_lookup(facts, "module") };
    tracker->records_states = true;
    if (etf_is_atom(etf_lookup(facts, "found"), "true")) {
        note_transition(tracker, event, glimpse.name);
        return glimpse;
    }
    Run run = { event->id, event->id, .topic = server_at(tracker, event->process)->topic };
    TracePrompt prompt;
    if (etf_tuple(etf_lookup(facts, "event"), queued, 2) &&
        trace_prompt_of_event(&prompt, queued[0], queued[1]))
        find_postponed(tracker, event->process, &prompt, &run);
    edit_server(tracker, event->process)->recorded = callback_add_run(tracker, run);
    note_transition(tracker, event, glimpse.name);
    glimpse.kind = GLIMPSE_LEFT;
    return glimpse;
}
