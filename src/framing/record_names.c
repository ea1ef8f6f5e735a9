/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "framing/record_names.h"

#include "etf/term.h"

#include <glib.h>

bool trace_is_record_name(EtfAtom atom)
{
    static const char *const names[] = {
        /* Written by a VM, by dbg or by percept. */
        "trace_ts", "trace", "seq_trace", "profile", "profile_start", "profile_stop", "drop",
        /* Written by erltrace. */
        "probe", "notice", "name", "lost", "lost_on", "lost_until", "recording", "stopped",
        "process", "mailbox", "waiting", "stack", "alarm", "paused", "resumed", "vitals", "usage",
        "table", "busy", "still", "lock", "stall"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (etf_atom_is(atom, names[i]))
            return true;
    }
    return false;
}
