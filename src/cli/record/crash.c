/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/crash.h"

#include "etf/term.h"
#include "event/exits/harmless.h"
#include "event/start.h"
#include "report/summary.h"
#include "syntax/escape.h"
#include "syntax/print.h"

#define REASON_SIZE 300

/* A process whose exit was dropped would be remembered for ever. */
#define MOST_PROCESSES 500000

struct CrashWatch {
    /* The initial call of each living process that we saw spawned, since some reasons are harmless
     * only for some workers. A key is an Entry that holds nothing but its `who`. */
    GHashTable *initial_calls;
};

CrashWatch *crash_watch_new(void)
{
    CrashWatch *watch = g_new(CrashWatch, 1);
    watch->initial_calls =
        g_hash_table_new_full(entry_hash_who, entry_has_same_who, g_free, g_free);
    return watch;
}

void crash_watch_free(CrashWatch *watch)
{
    g_hash_table_unref(watch->initial_calls);
    g_free(watch);
}

static void remember_start(CrashWatch *watch, const Entry *entry)
{
    TraceStart start;
    if (!trace_start_parse(&start, entry->detail))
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

static char *describe(const Entry *exit)
{
    TEXT_ON_STACK(who, ETF_NAME_SIZE);
    TEXT_ON_STACK(why, REASON_SIZE);
    etf_print(&who, exit->who, &(EtfStyle){ .syntax = &etf_erlang });
    trace_add_reason(&why, exit->detail, &(EtfStyle){ .syntax = &etf_erlang });
    return g_strconcat(text_string(&who), " crashed with ", text_string(&why), NULL);
}

char *crash_watch_see(CrashWatch *watch, const Entry *entry)
{
    if (entry->topic == TELLS_START)
        remember_start(watch, entry);
    if (entry->topic != TELLS_EXIT)
        return NULL;
    bool is_harmless =
        trace_exit_is_harmless(entry->detail, g_hash_table_lookup(watch->initial_calls, entry));
    g_hash_table_remove(watch->initial_calls, entry);
    return is_harmless ? NULL : describe(entry);
}
