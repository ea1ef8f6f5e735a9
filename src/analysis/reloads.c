/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/reloads.h"

#include "analysis/storage/texts.h"
#include "etf/term.h"
#include "event/coverage/notice.h"
#include "syntax/escape.h"

/* What is known of a module. */
enum {
    CALLED = 1,
    LISTED,
};

struct ReloadTracker {
    const Basics *basics;
    Table modules;
    bool has_recorder; /* our recorder made the trace */
    bool traces_calls; /* some functions may have patterns, which nobody sets again */
    GArray *reloads;
    Texts texts;
};

ReloadTracker *reloads_new(const Basics *basics)
{
    ReloadTracker *tracker = g_new(ReloadTracker, 1);
    *tracker = (ReloadTracker){ basics, .reloads = g_array_new(false, false, sizeof(Reload)) };
    return tracker;
}

void reloads_free(ReloadTracker *tracker)
{
    table_clear(&tracker->modules);
    g_array_unref(tracker->reloads);
    texts_clear(&tracker->texts);
    g_free(tracker);
}

static void add_reload(ReloadTracker *tracker, EventId id, EtfAtom module, bool was_traced)
{
    if (table_set(&tracker->modules, etf_hash_atom(module), LISTED) == LISTED)
        return;
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    etf_add_name(&name, module);
    Reload reload = { texts_keep(&tracker->texts, text_string(&name)),
                      event_log_frame(tracker->basics->log, id), was_traced };
    g_array_append_val(tracker->reloads, reload);
}

/* The releases have the module's name at different places of the request, so any atom may be it. */
static void track_request(ReloadTracker *tracker, EventId id, EtfTerm request)
{
    static const char *const loads[] = { "load_file", "load_binary", "load_module",
                                         "finish_loading", NULL };
    EtfReader reader = etf_reader(request);
    if (!etf_leads_with_one_of(request, loads))
        return;
    for (EtfToken token; etf_next(&reader, &token);) {
        if (token.kind == ETF_ATOM && table_get(&tracker->modules, etf_hash_atom(token.atom)))
            add_reload(tracker, id, token.atom, true);
    }
}

/* A function that is seldom called may have had no call before its module was loaded. These
 * requests are never made for a module's first use: {load_file, Module}, {load_binary, Module, ...}
 * and {finish_loading, [{Module, ...}, ...], false}. */
static void track_deliberate_load(ReloadTracker *tracker, EventId id, EtfTerm request)
{
    EtfTerm parts[4];
    EtfAtom module;
    size_t count = etf_tuple_elements(request, parts, G_N_ELEMENTS(parts));
    if (count < 2)
        return;
    if (etf_leads_with_one_of(request, (const char *[]){ "load_file", "load_binary", NULL }) &&
        etf_leading_atom(parts[1], &module))
        add_reload(tracker, id, module, false);
    if (count != 3 || !etf_is_atom(parts[0], "finish_loading") || !etf_is_atom(parts[2], "false"))
        return;
    EtfElements prepared = etf_elements(parts[1]);
    for (EtfTerm each; etf_next_element(&prepared, &each) && etf_leading_atom(each, &module);)
        add_reload(tracker, id, module, false);
}

void reloads_track(ReloadTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    EtfAtom module;
    if (event->seen->action == ACTION_CALL && etf_leading_atom(event->seen->function, &module)) {
        uint64_t key = etf_hash_atom(module);
        tracker->traces_calls |= !tracker->has_recorder;
        if (!table_get(&tracker->modules, key))
            table_set(&tracker->modules, key, CALLED);
    } else if (message && message->kind == MESSAGE_REQUEST && message->protocol == PROTOCOL_CODE) {
        track_request(tracker, event->id, message->body);
        if (tracker->traces_calls)
            track_deliberate_load(tracker, event->id, message->body);
    }
}

/* The module's name follows the notice's words, up to a space. */
static void track_notice(ReloadTracker *tracker, EventId id, const TraceEvent *notice)
{
    TraceNotice parsed = trace_notice_parse(notice);
    if (parsed.kind != NOTICE_RELOADED)
        return;
    const uint8_t *name = parsed.words.end, *end = notice->elements[ELEMENT_TEXT].end;
    const uint8_t *space = memchr(name, ' ', (size_t)(end - name));
    add_reload(tracker, id, (EtfAtom){ name, (uint32_t)((space ? space : end) - name), false },
               true);
}

/* A recorder that names its tracer sets the patterns again, and says so in a notice. */
static void track_heading(ReloadTracker *tracker, EtfTerm facts)
{
    EtfElements events = etf_elements(etf_lookup(facts, "events"));
    tracker->has_recorder = true;
    for (EtfTerm word; !etf_lookup(facts, "tracer").start && etf_next_element(&events, &word);)
        tracker->traces_calls |= etf_is_atom(word, "call");
}

void reloads_track_recorder(ReloadTracker *tracker, EventId id, const TraceEvent *event)
{
    if (event->kind == EVENT_NOTICE)
        track_notice(tracker, id, event);
    else if (event->kind == EVENT_RECORDING)
        track_heading(tracker, event->elements[ELEMENT_DETAILS]);
}

uint32_t reloads_count(const ReloadTracker *tracker)
{
    return tracker->reloads->len;
}

Reload reloads_at(const ReloadTracker *tracker, uint32_t index)
{
    return g_array_index(tracker->reloads, Reload, index);
}
