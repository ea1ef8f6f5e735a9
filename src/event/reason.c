/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/reason.h"

#include "etf/term.h"

#include <glib.h>

/* A VM records this many frames of a stack, unless it is told otherwise. */
#define MOST_FRAMES 8

/* A frame's location is a list of its file, its line and perhaps more about the error. */
#define MOST_LOCATION_ENTRIES 3

bool trace_is_abnormal(EtfTerm reason)
{
    EtfTerm pair[2];
    return !etf_is_atom(reason, "normal") &&
           !etf_is_atom(etf_tuple(reason, pair, 2) ? pair[0] : reason, "shutdown");
}

static bool has_line(EtfTerm location)
{
    EtfTerm entries[MOST_LOCATION_ENTRIES];
    EtfAtom key;
    size_t count = etf_list_elements(location, entries, MOST_LOCATION_ENTRIES);
    for (size_t i = 0; i < count; i++) {
        if (etf_leading_atom(entries[i], &key) && etf_atom_is(key, "line"))
            return true;
    }
    return false;
}

bool trace_reason_split(EtfTerm reason, EtfTerm *error, TraceMfa *place)
{
    EtfTerm pair[2], frames[MOST_FRAMES], frame[4];
    if (!etf_tuple(reason, pair, 2))
        return false;
    *error = pair[0];
    size_t count = etf_list_elements(pair[1], frames, MOST_FRAMES);
    /* A built-in function has no source line, and its caller says more about the crash. */
    for (size_t i = 0; i < count && etf_tuple(frames[i], frame, 4); i++) {
        if (has_line(frame[3]))
            return trace_mfa_parse(place, frames[i]);
    }
    return count > 0 && etf_tuple(frames[0], frame, 4) && trace_mfa_parse(place, frames[0]);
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
