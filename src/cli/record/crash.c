/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/crash.h"

#include "etf/term.h"
#include "event/harmless.h"
#include "event/reason.h"
#include "event/start.h"
#include "syntax/escape.h"
#include "syntax/print.h"

#define REASON_SIZE 150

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
    TEXT_ON_STACK(where, ETF_NAME_SIZE);
    EtfTerm error;
    TraceMfa place;
    bool has_stack = trace_reason_split(exit->detail, &error, &place);
    etf_print(&who, exit->who, &etf_plain_style);
    etf_print(&why, has_stack ? error : exit->detail, &etf_plain_style);
    if (has_stack) {
        text_add(&where, " in ");
        etf_print_function(&where, place.module, place.function, &etf_plain_style);
        text_add_char(&where, '/');
        text_add_uint(&where, place.arity);
    }
    return g_strconcat(text_string(&who), " crashed with ", text_string(&why), text_string(&where),
                       NULL);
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
