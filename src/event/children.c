/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/children.h"

/* A child specification in its old form is {Id, Start, Restart, Shutdown, Type, Modules}. That of
 * Elixir's DynamicSupervisor lacks the id. */
#define SPECIFICATION_SIZE 6

bool trace_starts_child(EtfTerm request, EtfTerm *id)
{
    EtfTerm pair[2], specification[SPECIFICATION_SIZE];
    if (!etf_tuple(request, pair, 2))
        return false;
    if (etf_is_atom(pair[0], "restart_child")) {
        *id = pair[1];
        return true;
    }
    if (!etf_is_atom(pair[0], "start_child") && !etf_is_atom(pair[0], "start_task"))
        return false;
    /* A list is the arguments for a simple_one_for_one supervisor. */
    *id = etf_tuple(pair[1], specification, SPECIFICATION_SIZE) ? specification[0]
          : etf_is(pair[1], ETF_MAP)                            ? etf_lookup(pair[1], "id")
                                                                : (EtfTerm){ 0 };
    return true;
}

EtfTerm trace_start_failure(EtfTerm reason)
{
    static const char *const taken[] = { "already_started", NULL };
    EtfTerm pair[2], failure[3];
    bool has_failed = etf_tuple(reason, pair, 2) && etf_is_atom(pair[0], "shutdown") &&
                      etf_tuple(pair[1], failure, 3) &&
                      etf_is_atom(failure[0], "failed_to_start_child") &&
                      !etf_leads_with_one_of(failure[2], taken);
    return has_failed ? failure[2] : (EtfTerm){ 0 };
}

EtfTerm trace_started_child(EtfTerm reply)
{
    EtfTerm parts[3];
    bool is_started = etf_tuple_elements(reply, parts, 3) >= 2 && etf_is_atom(parts[0], "ok") &&
                      etf_is(parts[1], ETF_PID);
    return is_started ? parts[1] : (EtfTerm){ 0 };
}

/* A specification that gives no modules gets that of its start function, which can be any of these.
 */
static bool is_behaviour(EtfTerm module)
{
    static const char *const behaviours[] = { "gen_server",       "gen_statem", "gen_event",
                                              "supervisor",       "proc_lib",   "erlang",
                                              "Elixir.GenServer", NULL };
    return etf_leads_with_one_of(module, behaviours);
}

/* {Id, Pid, Type, Modules} */
bool trace_child_parse(TraceChild *child, EtfTerm element)
{
    EtfTerm parts[4], first_module;
    EtfToken module;
    if (!etf_tuple(element, parts, 4) || !etf_is(parts[1], ETF_PID))
        return false;
    *child = (TraceChild){ .pid = parts[1], .is_supervisor = etf_is_atom(parts[2], "supervisor") };
    if (!etf_is_atom(parts[0], "undefined"))
        child->id = parts[0];
    if (etf_list_elements(parts[3], &first_module, 1) == 1 && !is_behaviour(first_module) &&
        etf_match(first_module, ETF_ATOM, &module))
        child->module = module.atom;
    return child->is_supervisor || etf_is_atom(parts[2], "worker");
}
