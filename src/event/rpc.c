/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/rpc.h"

#include "etf/term.h"
#include "event/start.h"

#define WORK_ELEMENTS 4
#define MOST_RESULT_ELEMENTS 4

bool trace_rpc_parse_work(TraceRpc *rpc, EtfTerm work)
{
    EtfTerm parts[WORK_ELEMENTS];
    EtfToken module, function, arguments;
    if (etf_list_elements(work, parts, WORK_ELEMENTS) != WORK_ELEMENTS ||
        !etf_is(parts[0], ETF_REF) || !etf_match(parts[1], ETF_ATOM, &module) ||
        !etf_match(parts[2], ETF_ATOM, &function) || !etf_peek(parts[3], &arguments))
        return false;
    *rpc = (TraceRpc){ parts[0], { module.atom, function.atom, arguments.count, parts[3] } };
    return true;
}

bool trace_rpc_parse_spawn(TraceRpc *rpc, EtfTerm function)
{
    TraceStart start;
    *rpc = (TraceRpc){ 0 };
    if (!trace_start_parse(&start, function) || start.mfa.arity != WORK_ELEMENTS ||
        !etf_atom_is(start.mfa.module, "erpc") || !etf_atom_is(start.mfa.function, "execute_call"))
        return false;
    trace_rpc_parse_work(rpc, start.mfa.arguments);
    return true;
}

EtfTerm trace_rpc_result_reference(EtfTerm reason)
{
    static const char *const classes[] = { "return", "throw", "exit", "error", NULL };
    EtfTerm parts[MOST_RESULT_ELEMENTS];
    bool is_result = etf_tuple_elements(reason, parts, MOST_RESULT_ELEMENTS) >= 3 &&
                     etf_is(parts[0], ETF_REF) && etf_leads_with_one_of(parts[1], classes);
    return is_result ? parts[0] : (EtfTerm){ 0 };
}
