/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/shaper.h"

#include "etf/term.h"
#include "event/coverage/loss.h"
#include "live/stream/funs.h"
#include "live/stream/keepers.h"
#include "live/stream/logs.h"
#include "live/stream/modules.h"
#include "live/stream/own_work.h"
#include "live/stream/sockets.h"
#include "live/stream/states.h"
#include "live/stream/telemetry.h"
#include "secrets/hide.h"

/* Records wait for a socket's addresses no longer than this, and in no more memory. */
#define PATIENCE_US G_USEC_PER_SEC
#define MOST_WAITING ((size_t)64 << 20)

struct Shaper {
    uint32_t node;
    int64_t shift_ns;
    GByteArray *node_name; /* the encoded atom, once the node's first record has come */
    bool is_paused;

    SocketBook *sockets; /* NULL unless sockets are recorded */
    StateBook *states;   /* NULL unless states are recorded */
    Secrets *secrets;    /* NULL if they are to be kept */
    Keepers keepers;
    Hooks hooks;
    Logs logs;
    Modules modules;
    OwnWork own_work;
    Questions *questions;

    GByteArray *with_funs; /* the record in hand, if it has been rewritten */
    EventSink sink;
    GQueue waiting; /* entries as the agent sent them; the first needs an answer */
    size_t waiting_weight;
    GQueue finished;
};

/* NULL if the event can stay as it is. The caller frees the result. */
static GByteArray *without_secrets(Secrets *secrets, const TraceEvent *event)
{
    TraceMessage message;
    trace_message_parse(&message, event->elements[ELEMENT_MESSAGE]);
    secrets_forget_old_requests(secrets);
    secrets_learn(secrets, event, &message);
    return secrets_hide(secrets, event, &message);
}

static void finish(void *data, const TraceEvent *event)
{
    Shaper *shaper = data;
    if (own_work_has_caused(&shaper->own_work, event))
        return;
    questions_see(shaper->questions, event);
    TraceEvent safe;
    g_autoptr(GByteArray) term = shaper->secrets ? without_secrets(shaper->secrets, event) : NULL;
    if (term) {
        trace_event_parse(&safe, term_in(term));
        event = &safe;
    }
    g_queue_push_tail(&shaper->finished, entry_new(event, shaper->node, shaper->shift_ns));
}

Shaper *shaper_new(const LiveJob *job, uint32_t node)
{
    Shaper *shaper = g_new(Shaper, 1);
    *shaper = (Shaper){
        .node = node,
        .node_name = g_byte_array_new(),
        .sockets = job->events & TRACES_SOCKETS ? socket_book_new() : NULL,
        .states = job->events & TRACES_STATE ? state_book_new() : NULL,
        .secrets = *job->values[LIVE_KEEP_SECRETS] ? NULL : secrets_new(),
        .hooks.wants_returns = job->events & TRACES_RETURN,
        .questions = questions_new(!*job->values[LIVE_NO_SNAPSHOT], job->events & TRACES_MAILBOX),
        .with_funs = g_byte_array_new(),
        .sink = { finish, shaper, g_byte_array_new() },
    };
    return shaper;
}

void shaper_free(Shaper *shaper)
{
    g_byte_array_unref(shaper->node_name);
    g_clear_pointer(&shaper->sockets, socket_book_free);
    g_clear_pointer(&shaper->states, state_book_free);
    g_clear_pointer(&shaper->secrets, secrets_free);
    keepers_clear(&shaper->keepers);
    hooks_clear(&shaper->hooks);
    logs_clear(&shaper->logs);
    modules_clear(&shaper->modules);
    own_work_clear(&shaper->own_work);
    questions_free(shaper->questions);
    g_byte_array_unref(shaper->with_funs);
    g_byte_array_unref(shaper->sink.scratch);
    g_queue_clear_full(&shaper->waiting, g_free);
    g_queue_clear_full(&shaper->finished, g_free);
    g_free(shaper);
}

void shaper_set_shift(Shaper *shaper, int64_t shift_ns)
{
    shaper->shift_ns = shift_ns;
}

void shaper_add_cookie(Shaper *shaper, EtfAtom cookie)
{
    if (shaper->secrets && !secrets_is_harmless(cookie))
        secrets_add_cookie(shaper->secrets, cookie);
}

/* Whether the event is the agent's record with this name and size. */
static bool is_note(const TraceEvent *event, const char *name, EtfTerm *parts, size_t size)
{
    return event->kind == EVENT_NONE && etf_tuple(event->term, parts, size) &&
           etf_is_atom(parts[0], name);
}

/* The levels of erltrace_agent_budget.erl are the values of TracePause. */
static bool read_level(const TraceEvent *event, TracePause *pause, EtfTerm *time)
{
    EtfTerm parts[3];
    EtfToken level;
    if (!is_note(event, "level", parts, 3) || !etf_match(parts[1], ETF_INTEGER, &level))
        return false;
    *pause = (TracePause)CLAMP(level.integer, PAUSE_NONE, PAUSE_ALL_BUT_CRASHES);
    *time = parts[2];
    return true;
}

/* The second half of the way. */
static void shape(Shaper *shaper, const Hook *hook, const TraceEvent *event)
{
    TracePause pause;
    EtfTerm time, parts[2];
    if (is_note(event, "asked", parts, 2)) {
        own_work_note_request(&shaper->own_work, parts[1]);
        return;
    }
    if (read_level(event, &pause, &time)) {
        GByteArray *out = g_byte_array_set_size(shaper->sink.scratch, 0);
        TraceEvent mark;
        trace_write_pause(out, term_in(shaper->node_name), pause, time);
        trace_event_parse(&mark, term_in(out));
        shaper->is_paused = pause != PAUSE_NONE;
        finish(shaper, &mark);
        if (shaper->states)
            state_book_note_gap(shaper->states);
        return;
    }
    if (shaper->states && state_book_add_records(shaper->states, hook, event, &shaper->sink))
        return;
    modules_add_record(&shaper->modules, hook, event, &shaper->sink);
    hooks_add_evidence(&shaper->hooks, hook, event, shaper->is_paused, &shaper->sink);
    logs_add_record(&shaper->logs, hook, event, &shaper->sink);
    telemetry_add_record(hook, event, shaper->secrets, &shaper->sink);
    bool is_own_return =
        shaper->sockets && socket_book_add_records(shaper->sockets, hook, event, &shaper->sink);
    if (!is_own_return || shaper->hooks.wants_returns)
        hooks_pass(&shaper->hooks, hook, event, &shaper->sink);
}

void shaper_advance(Shaper *shaper, int64_t now_us)
{
    for (const Entry *first; (first = g_queue_peek_head(&shaper->waiting));) {
        TraceEvent event;
        Hook hook;
        entry_decode(first, &event);
        hook_parse(&hook, &event);
        if (now_us - first->arrived_us < PATIENCE_US && shaper->waiting_weight < MOST_WAITING &&
            socket_book_must_wait(shaper->sockets, &hook, &event, shaper->questions))
            return;
        shape(shaper, &hook, &event);
        shaper->waiting_weight -= entry_weight(first);
        g_free(g_queue_pop_head(&shaper->waiting));
    }
}

/* The stages that only a recording of sockets has. False if the event goes no further for now. */
static bool passes_socket_stages(Shaper *shaper, TraceEvent *event, int64_t now_us)
{
    EtfTerm parts[4];
    TracePause pause;
    if (is_note(event, "keepers", parts, 3)) {
        keepers_note(&shaper->keepers, parts[1], parts[2]);
        return false;
    }
    if (is_note(event, "addresses", parts, 4)) {
        socket_book_learn(shaper->sockets, parts[1], parts[2], parts[3]);
        return false;
    }
    if (event->kind == EVENT_DROP ||
        (read_level(event, &pause, parts) && pause == PAUSE_ALL_BUT_CRASHES))
        keepers_miss_births(&shaper->keepers);
    if (keepers_have(&shaper->keepers, event))
        return false;

    Hook hook;
    hook_parse(&hook, event);
    if (!socket_book_must_wait(shaper->sockets, &hook, event, shaper->questions) &&
        g_queue_is_empty(&shaper->waiting))
        return true;
    Entry *entry = entry_new(event, shaper->node, 0);
    entry->arrived_us = now_us;
    shaper->waiting_weight += entry_weight(entry);
    g_queue_push_tail(&shaper->waiting, entry);
    return false;
}

void shaper_push(Shaper *shaper, const uint8_t *bytes, size_t size, int64_t now_us)
{
    TraceRecord record;
    TraceEvent *event = &record.event;
    Hook hook;
    trace_record_decode(&record, bytes, size);
    /* A tracer's mistake must not make the file unreadable, nor go untold. */
    if (!trace_record_is_sound(&record))
        trace_event_of_drop(event, 1);
    if (event->kind == EVENT_RECORDING) {
        EtfTerm name = event->elements[ELEMENT_NODE];
        g_byte_array_append(g_byte_array_set_size(shaper->node_name, 0), name.start,
                            (guint)etf_size(name));
    }
    if (funs_restore(g_byte_array_set_size(shaper->with_funs, 0), event))
        trace_event_parse(event, term_in(shaper->with_funs));
    if (!shaper->sockets || passes_socket_stages(shaper, event, now_us)) {
        hook_parse(&hook, event);
        shape(shaper, &hook, event);
    }
    trace_record_clear(&record);
}

Entry *shaper_pop(Shaper *shaper)
{
    return g_queue_pop_head(&shaper->finished);
}

GByteArray *shaper_take_question(Shaper *shaper, int64_t now_us, bool is_last)
{
    return questions_take(shaper->questions, now_us, is_last);
}
