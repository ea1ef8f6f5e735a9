/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/exits/logged_place.h"

#include "etf/alias.h"
#include "etf/term.h"
#include "event/exits/libraries.h"
#include "event/exits/reason.h"

#include <glib.h>

#define SEARCHED_SIZE 4000

/* The first is Elixir's, where the function may be "anonymous fn/1 in" its parent. */
static const char frames[] =
    "(?J)(?<file>\\S+\\.exs?):(?<line>\\d+): (?:anonymous fn/\\d+ in )?"
    "(?<function>(?<alias>[A-Z][\\w.]*)\\.[^\\s./(]+)/(?<arity>\\d+)"
    "|in (?:function|call from) +(?<function>(?<module>\\w+):[^\\s(]+)/(?<arity>\\d+)"
    " \\((?<file>[^\\s,]+?)(?:, line |:)(?<line>\\d+)\\)";

static const char exceptions[] =
    "(?|\\*\\* \\(([A-Z][\\w.]*)\\) "
    "|(?:\\*\\* )?exception (?:error|exit|throw): (.{1,100}?) (?=in (?:function|operator) ))";

static bool is_of_library(const GMatchInfo *match)
{
    g_autofree char *alias = g_match_info_fetch_named(match, "alias");
    g_autofree char *module = alias && *alias ? g_strconcat(ETF_ALIAS_PREFIX, alias, NULL)
                                              : g_match_info_fetch_named(match, "module");
    return trace_is_library_module(module);
}

/* The expressions are compiled once, and kept until the program ends. */
static GRegex *compiled(GRegex **regex, const char *pattern)
{
    if (!*regex)
        *regex = g_regex_new(pattern, 0, 0, NULL);
    return *regex;
}

/* NULL if there is none. The caller frees it. */
static char *find_place(const char *logged)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(compiled(&regex, frames), logged, 0, &match);
    while (g_match_info_matches(match) && is_of_library(match))
        g_match_info_next(match, NULL);
    if (!g_match_info_matches(match))
        return NULL;
    return g_match_info_expand_references(match, "\\g<function>/\\g<arity> (\\g<file>:\\g<line>)",
                                          NULL);
}

/* The name in Elixir's "** (KeyError) ", or the words after Erlang's "exception error: ", or NULL.
 * The caller frees it. If the text starts with that, `logged` is moved past it. */
static char *find_exception(const char **logged)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) match = NULL;
    int start, end;
    if (!g_regex_match(compiled(&regex, exceptions), *logged, 0, &match))
        return NULL;
    if (g_match_info_fetch_pos(match, 0, &start, &end) && start == 0)
        *logged += end;
    return g_match_info_fetch(match, 1);
}

void trace_add_logged_error(Text *text, const TraceLog *log, size_t size, const EtfStyle *style)
{
    TEXT_ON_STACK(searched, SEARCHED_SIZE);
    trace_add_log_text(&searched, log, style);
    const char *logged = text_string(&searched);
    bool is_short = searched.length <= size / 2;
    g_autofree char *place = is_short ? NULL : find_place(logged);
    g_autofree char *exception = place ? find_exception(&logged) : NULL;
    if (exception) {
        g_autofree char *opening = g_strconcat(exception, " in ", place, ": ", NULL);
        text_add(text, opening);
    }
    Text words = text_part(text, style->is_whole ? text->room : place ? size / 2 : size);
    if (style->is_whole && (!exception || searched.cut))
        trace_add_log_text(&words, log, style);
    else
        text_add(&words, logged);
    text_join(text, &words);
    if (place && !exception && !strstr(text_string(&words), place)) {
        text_add(text, " in ");
        text_add(text, place);
    }
}

/* Takes {Error, Stack}, and {Class, Error, Stack} whose error may have a stack of its own. */
static bool split_crash(EtfTerm crash, EtfTerm *error, TracePlace *place)
{
    EtfTerm parts[3];
    if (!etf_tuple(crash, parts, 3))
        return trace_reason_split(crash, error, place);
    if (trace_reason_split(parts[1], error, place))
        return true;
    *error = parts[1];
    return trace_stack_place(parts[2], place);
}

bool trace_log_crash(const TraceLog *log, EtfTerm *error, TracePlace *place)
{
    EtfTerm details = etf_lookup(log->report, "report"), of_process = { 0 }, crash = { 0 };
    EtfElements processes = etf_elements(details), arguments = etf_elements(log->arguments);
    etf_next_element(&processes, &of_process);
    /* A server's last message may have a stack trace too, and comes before its reason. */
    for (EtfTerm argument; etf_next_element(&arguments, &argument);)
        crash = split_crash(argument, error, place) ? argument : crash;
    return split_crash(crash, error, place) ||
           split_crash(etf_lookup(log->report, "reason"), error, place) ||
           split_crash(etf_lookup(details, "reason"), error, place) ||
           split_crash(etf_lookup(of_process, "error_info"), error, place);
}
