/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/harmless.h"

#include "etf/term.h"
#include "event/reason.h"

#include <glib.h>

/* {Ref, return, Value}. An rpc that raised an exception has another class in the middle. */
static bool is_rpc_result(EtfTerm reason)
{
    EtfTerm parts[3];
    return etf_tuple(reason, parts, 3) && etf_is(parts[0], ETF_REF) &&
           etf_is_atom(parts[1], "return");
}

/* {Middleman, Ref, {Replies, BadNodes}} */
static bool is_multi_call_result(EtfTerm reason)
{
    EtfTerm parts[3], lists[2];
    return etf_tuple(reason, parts, 3) && etf_is(parts[0], ETF_PID) && etf_is(parts[1], ETF_REF) &&
           etf_tuple(parts[2], lists, 2);
}

/* A row fits if all that it has fits. */
static const struct {
    const char *atom;   /* the reason is this, or starts with it */
    const char *module; /* the process was spawned to run a fun of this module */
    bool (*has_shape)(EtfTerm reason);
} harmless[] = {
    { .has_shape = is_rpc_result },
    { .has_shape = is_multi_call_result },

    /* A peer has disconnected, or a connection to it has been set up in time. */
    { .atom = "connection_closed" },
    { .atom = "tcp_closed" },
    { .atom = "cancel_setup_timer" },

    /* A file that cannot be opened. The caller gets the reason as {error, Reason}. */
    { .module = "file_io_server" },

    /* Workers that load or compile code. The loader's results differ between releases. */
    { .module = "code" },
    { .atom = "ok", .module = "code_server" },
    { .atom = "ok", .module = "compile" },
    { .atom = "ok", .module = "elixir_erl_compiler" },
};

/* Such a fun is written #Fun<module.1.2>. */
static bool is_fun_of(const char *initial_call, const char *module)
{
    const char *inside = initial_call ? strchr(initial_call, '<') : NULL;
    return inside && g_str_has_prefix(inside + 1, module) && inside[1 + strlen(module)] == '.';
}

bool trace_exit_is_harmless(EtfTerm reason, const char *initial_call)
{
    EtfTerm error;
    TracePlace place;
    EtfAtom atom;
    if (!trace_is_abnormal(reason))
        return true;
    /* error(tcp_closed) is a crash like any other, and shows that by its stack. */
    if (trace_reason_split(reason, &error, &place))
        return false;
    if (!etf_leading_atom(reason, &atom))
        atom = (EtfAtom)ETF_ATOM_OF("");
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++) {
        if ((!harmless[i].atom || etf_atom_is(atom, harmless[i].atom)) &&
            (!harmless[i].module || is_fun_of(initial_call, harmless[i].module)) &&
            (!harmless[i].has_shape || harmless[i].has_shape(reason)))
            return true;
    }
    return false;
}
