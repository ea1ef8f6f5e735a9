/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/exits/reason.h"

#include "etf/term.h"
#include "event/exits/libraries.h"
#include "syntax/escape.h"

#include <glib.h>

/* A VM records eight frames of a stack, and ExUnit and Phoenix ask it for this many. */
#define MOST_FRAMES 20

bool trace_is_abnormal(EtfTerm reason)
{
    EtfTerm pair[2];
    return !etf_is_atom(reason, "normal") &&
           !etf_is_atom(etf_tuple(reason, pair, 2) ? pair[0] : reason, "shutdown");
}

bool trace_stack_place(EtfTerm stack, TracePlace *place)
{
    EtfTerm frames[MOST_FRAMES], parts[4];
    TracePlace frame;
    size_t count = etf_list_elements(stack, frames, MOST_FRAMES);
    int best = 0;
    for (size_t i = 0;
         i < count && etf_tuple(frames[i], parts, 4) && trace_place_parse(&frame, frames[i]); i++) {
        /* A built-in function has no source line, and its caller says more. */
        int merit = !frame.line.start ? 1 : trace_is_library_code(&frame) ? 2 : 3;
        if (merit > best)
            *place = frame;
        best = MAX(best, merit);
    }
    return best > 0;
}

bool trace_reason_split(EtfTerm reason, EtfTerm *error, TracePlace *place)
{
    EtfTerm pair[2];
    if (!etf_tuple(reason, pair, 2) || !trace_stack_place(pair[1], place))
        return false;
    *error = pair[0];
    return true;
}

bool trace_reason_caller(EtfTerm reason, const TracePlace *place, TracePlace *caller)
{
    EtfTerm pair[2], frames[MOST_FRAMES];
    size_t count = etf_tuple(reason, pair, 2) ? etf_list_elements(pair[1], frames, MOST_FRAMES) : 0;
    for (size_t i = 0; i < count && trace_place_parse(caller, frames[i]); i++) {
        if (caller->line.start && !trace_is_library_code(caller) &&
            trace_may_be_other_project(place, caller))
            return true;
    }
    return false;
}

void trace_add_reason_name(Text *text, EtfTerm reason)
{
    TracePlace place;
    EtfAtom name;
    trace_reason_split(reason, &reason, &place);
    if (etf_leading_atom(etf_is(reason, ETF_MAP) ? etf_lookup(reason, "__struct__") : reason,
                         &name))
        etf_add_name(text, name);
}

bool trace_reason_failed_call(EtfTerm reason, TraceFailedCall *call)
{
    static const char *const modules[] = { "gen_server",  "gen_server2",
                                           "gen_statem",  "gen_fsm",
                                           "sys",         "Elixir.GenServer",
                                           "Elixir.Task", "Elixir.Task.Supervised",
                                           NULL };
    EtfTerm pair[2], function[3], first = { 0 };
    if (!etf_tuple(reason, pair, 2) || !etf_tuple(pair[1], function, 3) ||
        !etf_leads_with_one_of(function[0], modules))
        return false;
    etf_list_elements(function[2], &first, 1);
    /* Task.await is given one task, and Task.await_many a list of them. */
    bool has_tasks = etf_is(first, ETF_MAP) ||
                     (etf_is(first, ETF_LIST) && etf_is_atom(function[0], "Elixir.Task"));
    *call = (TraceFailedCall){ pair[0], has_tasks ? etf_lookup(first, "pid") : first };
    return true;
}

TraceHandling trace_reason_handling(EtfTerm reason)
{
    /* A callback that ends in a tail call leaves the stack, but gen_server's frame below it stays.
     * try_dispatch serves all but calls up to OTP 25. */
    static const struct {
        const char *function;
        TraceHandling handling;
    } callbacks[] = {
        { "handle_call", HANDLING_CALL },      { "try_handle_call", HANDLING_CALL },
        { "handle_cast", HANDLING_OTHER },     { "try_handle_cast", HANDLING_OTHER },
        { "handle_info", HANDLING_OTHER },     { "try_handle_info", HANDLING_OTHER },
        { "handle_continue", HANDLING_OTHER }, { "try_handle_continue", HANDLING_OTHER },
        { "try_dispatch", HANDLING_OTHER },
    };
    EtfTerm pair[2], frames[MOST_FRAMES];
    TraceMfa mfa;
    size_t count = etf_tuple(reason, pair, 2) ? etf_list_elements(pair[1], frames, MOST_FRAMES) : 0;
    /* One callback may call another, so the outermost decides. */
    while (count-- > 0) {
        if (!trace_mfa_parse(&mfa, frames[count]))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(callbacks); i++) {
            if (etf_atom_is(mfa.function, callbacks[i].function))
                return callbacks[i].handling;
        }
    }
    return HANDLING_UNKNOWN;
}
