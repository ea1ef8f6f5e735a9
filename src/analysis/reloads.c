/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/reloads.h"

#include "analysis/storage/texts.h"
#include "etf/term.h"
#include "event/coverage/notice.h"
#include "syntax/escape.h"

/* What is known of a module. */
enum {
    CALLED = 1,
    RELOADED,
};

struct ReloadTracker {
    const Basics *basics;
    Table modules;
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

static void add_reload(ReloadTracker *tracker, EventId id, EtfAtom module)
{
    if (table_set(&tracker->modules, etf_hash_atom(module), RELOADED) == RELOADED)
        return;
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    etf_add_name(&name, module);
    Reload reload = { texts_keep(&tracker->texts, text_string(&name)),
                      event_log_frame(tracker->basics->log, id) };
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
            add_reload(tracker, id, token.atom);
    }
}

void reloads_track(ReloadTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    EtfAtom module;
    if (event->seen->action == ACTION_CALL && etf_leading_atom(event->seen->function, &module)) {
        uint64_t key = etf_hash_atom(module);
        if (!table_get(&tracker->modules, key))
            table_set(&tracker->modules, key, CALLED);
    } else if (message && message->kind == MESSAGE_REQUEST && message->protocol == PROTOCOL_CODE) {
        track_request(tracker, event->id, message->body);
    }
}

/* The module's name follows the notice's words, up to a space. */
void reloads_track_notice(ReloadTracker *tracker, EventId id, const TraceEvent *notice)
{
    TraceNotice parsed = trace_notice_parse(notice);
    if (parsed.kind != NOTICE_RELOADED)
        return;
    const uint8_t *name = parsed.words.end, *end = notice->elements[ELEMENT_TEXT].end;
    const uint8_t *space = memchr(name, ' ', (size_t)(end - name));
    add_reload(tracker, id, (EtfAtom){ name, (uint32_t)((space ? space : end) - name), false });
}

uint32_t reloads_count(const ReloadTracker *tracker)
{
    return tracker->reloads->len;
}

Reload reloads_at(const ReloadTracker *tracker, uint32_t index)
{
    return g_array_index(tracker->reloads, Reload, index);
}
