/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/crash.h"

#include "cli/study.h"
#include "etf/term.h"
#include "event/exits/harmless.h"
#include "event/start.h"
#include "report/summary.h"
#include "syntax/escape.h"
#include "syntax/print.h"

#define REASON_SIZE 300

/* A process whose exit was dropped would be remembered for ever. */
#define MOST_PROCESSES 500000

/* The events that explain an exit follow it at once, but may come in the node's next batch. */
#define SETTLING_US (G_USEC_PER_SEC / 2)

/* Nothing is read from the nodes during a judgement. So it looks back over no more than this many
 * entries in full, and is followed by a rest that is this many times as long as it took. */
#define MOST_LOOKED_BACK 100000
#define REST_FACTOR 4

struct CrashWatch {
    GQueue held;     /* empty, or an exit with a bad reason and all entries since */
    GQueue suspects; /* those of the held entries that are exits with a bad reason */
    int64_t rests_until_us;

    /* The initial call of each living process that we saw spawned, since some reasons are harmless
     * only for some workers. A key is an Entry that holds nothing but its `who`. */
    GHashTable *initial_calls;
};

CrashWatch *crash_watch_new(void)
{
    CrashWatch *watch = g_new0(CrashWatch, 1);
    watch->initial_calls =
        g_hash_table_new_full(entry_hash_who, entry_has_same_who, g_free, g_free);
    return watch;
}

void crash_watch_free(CrashWatch *watch)
{
    g_queue_clear_full(&watch->held, g_free);
    g_queue_clear(&watch->suspects);
    g_hash_table_unref(watch->initial_calls);
    g_free(watch);
}

static void remember_start(CrashWatch *watch, const Entry *entry)
{
    TraceEvent event;
    TraceStart start;
    entry_decode(entry, &event);
    if (!trace_start_parse(&start, event.elements[ELEMENT_MFA]))
        return;
    TEXT_ON_STACK(initial_call, ETF_NAME_SIZE);
    trace_add_initial_call(&initial_call, &start);

    size_t size = etf_size(entry->who);
    Entry *key = g_malloc0(sizeof *key + size);
    memcpy(key->bytes, entry->who.start, size);
    key->who = (EtfTerm){ key->bytes, key->bytes + size };
    if (g_hash_table_size(watch->initial_calls) >= MOST_PROCESSES)
        g_hash_table_remove_all(watch->initial_calls);
    g_hash_table_replace(watch->initial_calls, key, g_strdup(text_string(&initial_call)));
}

static EtfTerm reason_of(const Entry *exit)
{
    TraceEvent event;
    entry_decode(exit, &event);
    return event.elements[ELEMENT_REASON];
}

char *crash_describe(const Entry *exit)
{
    TEXT_ON_STACK(who, ETF_NAME_SIZE);
    TEXT_ON_STACK(why, REASON_SIZE);
    etf_print(&who, exit->who, &(EtfStyle){ .syntax = &etf_erlang });
    trace_add_reason(&why, reason_of(exit), &(EtfStyle){ .syntax = &etf_erlang });
    return g_strconcat(text_string(&who), " crashed with ", text_string(&why), NULL);
}

static bool is_exit_with_bad_reason(CrashWatch *watch, const Entry *entry)
{
    if (entry->kind == EVENT_SPAWNED)
        remember_start(watch, entry);
    if (entry->kind != EVENT_EXIT)
        return false;
    bool is_harmless =
        trace_exit_is_harmless(reason_of(entry), g_hash_table_lookup(watch->initial_calls, entry));
    g_hash_table_remove(watch->initial_calls, entry);
    return !is_harmless;
}

bool crash_watch_hold(CrashWatch *watch, Entry *entry)
{
    if (is_exit_with_bad_reason(watch, entry)) {
        /* It may have waited for other nodes, so the time for it to settle starts anew. */
        entry->arrived_us = g_get_monotonic_time();
        g_queue_push_tail(&watch->suspects, entry);
    }
    if (watch->suspects.length > 0)
        g_queue_push_tail(&watch->held, entry);
    return watch->suspects.length > 0;
}

/* The held entries are the last frames of the result. */
static Analysis *analyse(const CrashWatch *watch, const Window *window)
{
    Analysis *analysis = analysis_new();
    GQueue earlier = G_QUEUE_INIT;
    window_list(window, MOST_LOOKED_BACK, &earlier);
    const GList *const parts[] = { earlier.head, watch->held.head };
    FrameNumber frame = NO_FRAME;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        for (const GList *link = parts[i]; link; link = link->next) {
            const Entry *entry = link->data;
            study_add_frame(analysis, ++frame, entry->bytes, entry->size);
        }
    }
    g_queue_clear(&earlier);
    analysis_review(analysis, true);
    return analysis;
}

static bool is_crash(const Analysis *analysis, FrameNumber frame)
{
    Findings found;
    return analysis_find(analysis, frame, true, &found) && found.incident.is_crash;
}

const Entry *crash_watch_judge(CrashWatch *watch, const Window *window, bool is_last,
                               GQueue *released)
{
    int64_t now_us = g_get_monotonic_time();
    int64_t settled_us = is_last ? now_us : now_us - SETTLING_US;
    const Entry *first = g_queue_peek_head(&watch->suspects), *crash = NULL;
    if (!first || first->arrived_us > settled_us || (!is_last && now_us < watch->rests_until_us))
        return NULL;

    g_autoptr(Analysis) analysis = analyse(watch, window);
    FrameNumber frame = analysis_last_frame(analysis) - watch->held.length + 1;
    for (Entry *entry; (entry = g_queue_peek_head(&watch->held)); frame++) {
        if (entry == g_queue_peek_head(&watch->suspects)) {
            if (!crash && entry->arrived_us > settled_us)
                break;
            if (!crash && is_crash(analysis, frame))
                crash = entry;
            g_queue_pop_head(&watch->suspects);
        }
        g_queue_push_tail(released, g_queue_pop_head(&watch->held));
    }
    int64_t done_us = g_get_monotonic_time();
    watch->rests_until_us = done_us + MAX(SETTLING_US, REST_FACTOR * (done_us - now_us));
    return crash;
}
