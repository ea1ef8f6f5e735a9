/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/reason_line.h"

#include "etf/term.h"
#include "event/exits/ets_error.h"
#include "event/exits/reason.h"
#include "event/log_text.h"

#define MOST_WRAPPINGS 16

/* An Elixir exception is a map, of which its name and its message say the most. */
static bool is_exception(EtfTerm error)
{
    return etf_is(error, ETF_MAP) && etf_is_atom(etf_lookup(error, "__exception__"), "true") &&
           etf_is(etf_lookup(error, "__struct__"), ETF_ATOM);
}

static void add_exception_name(Text *text, EtfTerm exception)
{
    etf_print(text, etf_lookup(exception, "__struct__"), &(EtfStyle){ .syntax = &etf_elixir });
}

static void add_exception_message(Text *text, EtfTerm exception, const EtfStyle *style)
{
    EtfTerm message = etf_lookup(exception, "message"), key = etf_lookup(exception, "key");
    if (etf_is(message, ETF_BINARY)) {
        text_add(text, ": ");
        trace_add_chardata(text, message);
    } else if (key.start) {
        text_add(text, ": ");
        etf_print(text, key, style);
    }
}

/* Returns the reason that the call failed for. */
static EtfTerm add_failed_call(Text *text, EtfTerm reason, const char *server_name,
                               const EtfStyle *style)
{
    TraceFailedCall call;
    if (!trace_reason_failed_call(reason, &call))
        return reason;
    Text server = etf_lesser_part(text, ERROR_SIZE, style);
    text_add(&server, "call to ");
    if (server_name || !call.server.start)
        text_add(&server, server_name ? server_name : "a task");
    else
        etf_print(&server, call.server, style);
    text_join(text, &server);
    text_add(text, " failed: ");
    /* Each caller on the way has wrapped the reason once more. */
    for (int depth = 0; depth < MOST_WRAPPINGS && trace_reason_failed_call(reason, &call); depth++)
        reason = call.why;
    return reason;
}

void trace_add_error_and_place(Text *text, EtfTerm error, const TracePlace *place,
                               const EtfStyle *style)
{
    if (is_exception(error)) {
        add_exception_name(text, error);
    } else {
        Text term = etf_lesser_part(text, ERROR_SIZE, style);
        etf_print(&term, error, style);
        text_join(text, &term);
    }
    text_add(text, " in ");
    trace_add_place(text, place, style);
    if (is_exception(error)) {
        Text message = etf_lesser_part(text, ERROR_SIZE, style);
        add_exception_message(&message, error, style);
        text_join(text, &message);
    }
}

static void add_placeless(Text *text, EtfTerm reason, const EtfStyle *style)
{
    if (is_exception(reason))
        add_exception_name(text, reason);
    Text rest = text_part(text, style->is_whole ? text->room : (size_t)2 * ERROR_SIZE);
    if (is_exception(reason))
        add_exception_message(&rest, reason, style);
    else
        etf_print(&rest, reason, style);
    text_join(text, &rest);
}

void trace_add_reason(Text *text, EtfTerm reason, const EtfStyle *style)
{
    trace_add_callers_reason(text, reason, NULL, style);
}

void trace_add_callers_reason(Text *text, EtfTerm reason, const char *server_name,
                              const EtfStyle *style)
{
    reason = add_failed_call(text, reason, server_name, style);
    EtfTerm error;
    TracePlace place;
    if (!trace_reason_split(reason, &error, &place)) {
        add_placeless(text, reason, style);
        return;
    }
    trace_add_error_and_place(text, error, &place, style);
    TraceEtsError failure;
    if (trace_reason_ets_error(reason, &failure)) {
        text_add(text, ", where ");
        trace_add_ets_error(text, &failure, style);
    }
    TracePlace caller;
    if (trace_reason_caller(reason, &place, &caller)) {
        text_add(text, ", from ");
        trace_add_place(text, &caller, style);
    }
}
