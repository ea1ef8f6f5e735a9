/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/reason.h"

#include "etf/term.h"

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

bool trace_reason_passes_through(EtfTerm reason, const char *function)
{
    EtfTerm pair[2], frames[MOST_FRAMES];
    TraceMfa mfa;
    size_t count = etf_tuple(reason, pair, 2) ? etf_list_elements(pair[1], frames, MOST_FRAMES) : 0;
    for (size_t i = 0; i < count; i++) {
        if (trace_mfa_parse(&mfa, frames[i]) && etf_atom_is(mfa.function, function))
            return true;
    }
    return false;
}
