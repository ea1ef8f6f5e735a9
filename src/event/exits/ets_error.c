/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/exits/ets_error.h"

#include "etf/alias.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "syntax/escape.h"

#include <glib.h>

/* So much of a log event's text is searched. A web server tells of the request before the error. */
#define SEARCHED_SIZE 8000

/* A reference is written as its node and so many numbers. */
#define REFERENCE_NUMBERS 3

static bool parse_frame(TraceEtsError *error, EtfTerm frame)
{
    EtfAtom module;
    EtfTerm parts[4];
    if (!etf_leading_atom(frame, &module) || !etf_atom_is(module, "ets") ||
        !etf_tuple(frame, parts, 4) || !trace_mfa_parse(&error->call, frame) ||
        etf_list_elements(error->call.arguments, &error->table, 1) == 0)
        return false;
    error->cause = etf_lookup(etf_lookup(parts[3], "error_info"), "cause");
    return etf_is(error->table, ETF_ATOM) || etf_is(error->table, ETF_REF);
}

bool trace_reason_ets_error(EtfTerm reason, TraceEtsError *error)
{
    EtfTerm pair[2], innermost;
    return etf_tuple(reason, pair, 2) && etf_list_elements(pair[1], &innermost, 1) == 1 &&
           parse_frame(error, innermost);
}

void trace_add_ets_error(Text *text, const TraceEtsError *error, const EtfStyle *style)
{
    bool is_missing = etf_is_atom(error->cause, "id");
    etf_print_function(text, error->call.module, error->call.function, style);
    text_add_char(text, '/');
    text_add_uint(text, error->call.arity);
    text_add(text, is_missing ? " found no table " : " failed on the table ");
    etf_print(text, error->table, style);
    if (!is_missing && error->cause.start) {
        text_add(text, " with ");
        etf_print(text, error->cause, style);
    }
}

/* The numbers of #Ref<0.1.2.3>, of #Reference<0.1.2.3> and of one that names its node. */
static void add_reference_key(Text *key, const char *spelled)
{
    const char *start = spelled + strlen(spelled);
    for (int dots = 0; start > spelled && dots < REFERENCE_NUMBERS;)
        dots += *--start == '.';
    text_add(key, "#Ref<0");
    text_add(key, start);
}

void trace_add_table_key(Text *key, EtfTerm table)
{
    TEXT_ON_STACK(spelled, ETF_NAME_SIZE);
    trace_add_party(&spelled, table);
    if (etf_is(table, ETF_REF))
        add_reference_key(key, text_string(&spelled));
    else
        text_add(key, text_string(&spelled));
}

void trace_add_missing_table(Text *key, EtfTerm term)
{
    EtfReader reader = etf_reader(term);
    TraceEtsError error;
    for (EtfToken token; term.start && etf_next(&reader, &token);) {
        if (token.kind == ETF_TUPLE && parse_frame(&error, (EtfTerm){ token.start, term.end }) &&
            etf_is_atom(error.cause, "id")) {
            trace_add_table_key(key, error.table);
            return;
        }
    }
}

/* A table as Erlang or Elixir prints it. Only Elixir's aliases start with a capital. */
static void add_printed_key(Text *key, char *printed)
{
    if (*printed == '#') {
        add_reference_key(key, printed);
        return;
    }
    if (g_ascii_isupper(*printed))
        text_add(key, ETF_ALIAS_PREFIX);
    printed += *printed == ':';
    if ((*printed == '\'' || *printed == '"') && printed[1]) {
        printed[strlen(printed) - 1] = '\0';
        printed++;
    }
    text_add(key, printed);
}

/* The call is written :ets.lookup(Table, ets:lookup(Table or {ets,lookup,[Table. */
static void add_missing_in_text(Text *key, const char *text)
{
    if (!strstr(text, "does not refer to an existing ETS table") && !strstr(text, "cause => id"))
        return;
    g_autoptr(GRegex) call = g_regex_new(
        "\\bets[.:,] ?\\w+(?:\\(|, ?\\[)(:?\"[^\"]*\"|'[^']*'|[^,)\\] ]+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(call, text, 0, &match)) {
        g_autofree char *table = g_match_info_fetch(match, 1);
        add_printed_key(key, table);
    }
}

void trace_add_logged_missing_table(Text *key, const TraceLog *log)
{
    const EtfTerm terms[] = { log->arguments, log->report, log->legacy_report };
    for (size_t i = 0; i < G_N_ELEMENTS(terms) && key->length == 0; i++)
        trace_add_missing_table(key, terms[i]);
    if (key->length > 0)
        return;
    TEXT_ON_STACK(text, SEARCHED_SIZE);
    trace_add_log_text(&text, log, &(EtfStyle){ .syntax = &etf_erlang });
    add_missing_in_text(key, text_string(&text));
}
