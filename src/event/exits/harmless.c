/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/exits/harmless.h"

#include "etf/term.h"
#include "event/exits/reason.h"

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

/* {Ref, Time, Result, Place, Options}, with which Common Test ends each case. The processes that a
 * case has linked to itself end with it. Common Test reports a failed case itself. */
static bool is_test_case_result(EtfTerm reason)
{
    EtfTerm parts[5];
    return etf_tuple(reason, parts, 5) && etf_is(parts[0], ETF_REF) &&
           (etf_is(parts[1], ETF_INTEGER) || etf_is(parts[1], ETF_FLOAT)) &&
           (etf_is(parts[4], ETF_NIL) || etf_is(parts[4], ETF_LIST));
}

/* A row fits if all that it has fits. */
static const struct {
    const char *atom;   /* the reason is this, or starts with it */
    const char *module; /* the process was spawned to run a function or a fun of this module */
    bool (*has_shape)(EtfTerm reason);
    bool needs_unknown_code; /* the trace does not say what the process runs */
} harmless[] = {
    { .has_shape = is_rpc_result },
    { .has_shape = is_multi_call_result },

    /* A peer has disconnected, or a connection to it has been set up in time. */
    { .atom = "connection_closed" },
    { .atom = "tcp_closed" },
    { .atom = "cancel_setup_timer" },

    /* The processes of a connection between nodes end with the reason why it did. */
    { .module = "inet_tcp_dist" },
    { .module = "inet6_tcp_dist" },
    { .module = "inet_tls_dist" },
    { .module = "inet_epmd_dist" },
    { .module = "dist_util" },
    { .atom = "disconnect", .needs_unknown_code = true },
    { .atom = "disconnected", .needs_unknown_code = true },
    { .atom = "net_tick_timeout" },
    { .atom = "send_net_tick_failed" },
    { .atom = "get_status_failed", .needs_unknown_code = true },

    /* A file that cannot be opened. The caller gets the reason as {error, Reason}. */
    { .module = "file_io_server" },

    /* Workers that load or compile code. The loader's results differ between releases. */
    { .module = "code" },
    { .module = "compile" },
    { .module = "erl_compile" },
    { .atom = "ok", .module = "code_server" },
    { .atom = "ok", .module = "elixir_erl_compiler" },

    /* Before OTP 26, the kernel runs the on_load functions of a boot script late in its start. */
    { .atom = "on_load_done" },
    { .atom = "ok", .module = "init" },

    /* The application controller is stopping, and so ends the boot script's process, of which only
       erlang:apply/2 is known. */
    { .atom = "terminating", .module = "erlang" },

    /* The shell's reader ends with its input. */
    { .atom = "eof", .module = "shell" },

    /* Test runners and their helpers. A timetrap is killed when its case ends in time. */
    { .has_shape = is_test_case_result },
    { .atom = "killed", .module = "test_server_sup" },
    { .module = "ct_run" },
    { .module = "cover" },

    /* This is how mnesia:create_schema/1 ends its helper. */
    { .atom = "stopped", .module = "mnesia_bup" },
};

/* An initial call is written module:function/1, or #Fun<module.1.2>. */
static bool runs_module(const char *initial_call, const char *module)
{
    static const char fun[] = "#Fun<";
    if (!initial_call)
        return false;
    bool is_fun = g_str_has_prefix(initial_call, fun);
    const char *name = initial_call + (is_fun ? strlen(fun) : 0);
    return g_str_has_prefix(name, module) && name[strlen(module)] == (is_fun ? '.' : ':');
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
            (!harmless[i].module || runs_module(initial_call, harmless[i].module)) &&
            (!harmless[i].needs_unknown_code || !initial_call) &&
            (!harmless[i].has_shape || harmless[i].has_shape(reason)))
            return true;
    }
    return false;
}
