/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/patterns.h"

#include "syntax/pattern/pattern.h"

/* Looking for more would cost as much as trying the pattern. */
#define MOST_CLUES 4

static void free_pattern(void *pattern)
{
    etf_pattern_free(pattern);
}

EtfRecords *patterns_load_records(Command *command, const char *folder)
{
    g_autoptr(GError) error = NULL;
    EtfRecords *records = folder ? etf_records_new() : NULL;
    if (records && !etf_records_load(records, folder, &error))
        command_fail(command, "--records: %s", error->message);
    return records;
}

GPtrArray *patterns_parse(Command *command, const char *option, char **texts, const char *syntax,
                          const EtfRecords *records)
{
    GPtrArray *patterns = g_ptr_array_new_with_free_func(free_pattern);
    g_autoptr(GError) error = NULL;
    bool is_elixir = g_strcmp0(syntax, "elixir") == 0;
    if (syntax && !is_elixir && !g_str_equal(syntax, "erlang"))
        command_fail(command, "--syntax %s: give erlang or elixir", syntax);
    EtfStyle style = { .syntax = is_elixir ? &etf_elixir : &etf_erlang, .records = records };
    for (char **text = texts; text && *text && !command->error; text++) {
        EtfPattern *pattern = etf_pattern_new(*text, &style, &error);
        if (pattern)
            g_ptr_array_add(patterns, pattern);
        else
            command_fail(command, "--%s %s: %s", option, *text, error->message);
    }
    return patterns;
}

static int longest_first(gconstpointer left, gconstpointer right)
{
    return (int)((const EtfAtom *)right)->size - (int)((const EtfAtom *)left)->size;
}

GArray *patterns_clues(const GPtrArray *patterns)
{
    GArray *clues = g_array_new(false, false, sizeof(EtfAtom));
    for (guint i = 0; i < patterns->len; i++)
        etf_pattern_add_clues(patterns->pdata[i], clues);
    g_array_sort(clues, longest_first);
    return g_array_set_size(clues, MIN(clues->len, MOST_CLUES));
}

bool patterns_all_occur(const GPtrArray *patterns, EtfTerm term)
{
    for (guint i = 0; i < patterns->len; i++) {
        if (!etf_pattern_occurs(patterns->pdata[i], term))
            return false;
    }
    return true;
}

bool patterns_any_occurs(const GPtrArray *patterns, EtfTerm term)
{
    for (guint i = 0; i < patterns->len; i++) {
        if (etf_pattern_occurs(patterns->pdata[i], term))
            return true;
    }
    return false;
}
