/* Looks through proc_lib, gen and apply to the code that a new process really runs.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "etf/term.h"
#include "event/reason.h"
#include "event/spelling.h"
#include "syntax/print.h"

#define MOST_ARGUMENTS 7
#define MOST_WRAPPERS 4

typedef struct {
    Analysis *analysis;
    Id process;
    TraceMfa mfa;
    EtfTerm fun; /* set if a fun runs, and not `mfa` */
} Start;

/* Each unwrapper is given the wrapper's arguments. It is true if `mfa` is now the next layer. */

static bool unwrap_fun(Start *start, const EtfTerm *arguments)
{
    start->fun = arguments[0];
    return false;
}

static bool unwrap_apply(Start *start, const EtfTerm *arguments)
{
    EtfToken module, function, list;
    if (!etf_match(arguments[0], ETF_ATOM, &module) ||
        !etf_match(arguments[1], ETF_ATOM, &function) || !etf_peek(arguments[2], &list))
        return false;
    start->mfa = (TraceMfa){ module.atom, function.atom, list.count, arguments[2] };
    return true;
}

static bool unwrap_tuple(Start *start, const EtfTerm *arguments)
{
    TraceMfa inner;
    bool parsed = trace_mfa_parse(&inner, arguments[start->mfa.arity - 1]);
    if (parsed)
        start->mfa = inner;
    return parsed;
}

/* init_p(Parent, Ancestors, ...) has the parent's registered name, if there is one. */
static bool unwrap_proc_lib(Start *start, const EtfTerm *arguments)
{
    Id parent = process_at(start->analysis, start->process)->parent;
    if (etf_is(arguments[0], ETF_ATOM))
        names_suggest(start->analysis, process_id_of(start->analysis, parent), arguments[0]);
    return (start->mfa.arity == 3 ? unwrap_fun : unwrap_apply)(start, arguments + 2);
}

/* init_it(Behaviour, Starter, Parent, [Name,] Module, Argument, Options) */
static bool unwrap_gen(Start *start, const EtfTerm *arguments)
{
    const EtfTerm *callback = arguments + start->mfa.arity - 3;
    EtfTerm parts[3];
    EtfToken module;
    if (start->mfa.arity == 7) {
        bool local = etf_tuple(arguments[3], parts, 2) && etf_is_atom(parts[0], "local");
        names_suggest(start->analysis, start->process, local ? parts[1] : arguments[3]);
    }
    EtfTerm name = callback[0];
    if (etf_is_atom(name, "supervisor") && etf_tuple(callback[1], parts, 3))
        name = parts[1];
    else if (etf_is_atom(arguments[0], "gen_event"))
        name = arguments[0];
    if (etf_match(name, ETF_ATOM, &module))
        start->mfa = (TraceMfa){ module.atom, ETF_ATOM_OF("init"), 1, { 0 } };
    if (etf_is_atom(name, "gen_event"))
        start->mfa = (TraceMfa){ ETF_ATOM_OF("gen_event"), ETF_ATOM_OF("init_it"), 6, { 0 } };
    return false;
}

static bool unwrap(Start *start)
{
    static const struct {
        const char *module, *function;
        uint32_t arity;
        bool (*unwrap)(Start *start, const EtfTerm *arguments);
    } wrappers[] = {
        { "erlang", "apply", 2, unwrap_fun },
        { "erlang", "apply", 3, unwrap_apply },
        { "proc_lib", "init_p", 3, unwrap_proc_lib },
        { "proc_lib", "init_p", 5, unwrap_proc_lib },
        { "gen", "init_it", 6, unwrap_gen },
        { "gen", "init_it", 7, unwrap_gen },
        { "erts_internal", "spawn_init", 1, unwrap_tuple },
        { "erts_internal", "dist_spawn_init", 1, unwrap_tuple },
        { "Elixir.Task.Supervised", "noreply", 3, unwrap_tuple },
        { "Elixir.Task.Supervised", "noreply", 4, unwrap_tuple },
    };
    const TraceMfa *mfa = &start->mfa;
    EtfTerm arguments[MOST_ARGUMENTS];
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        if (mfa->arity == wrappers[i].arity && etf_atom_is(mfa->module, wrappers[i].module) &&
            etf_atom_is(mfa->function, wrappers[i].function))
            return etf_list_elements(mfa->arguments, arguments, MOST_ARGUMENTS) == mfa->arity &&
                   wrappers[i].unwrap(start, arguments);
    }
    return false;
}

void initial_call_learn(Analysis *analysis, Id process, EtfTerm mfa)
{
    Start start = { .analysis = analysis, .process = process };
    EtfToken fun;
    if (!trace_mfa_parse(&start.mfa, mfa))
        return;
    for (int layers = 0; layers < MOST_WRAPPERS && unwrap(&start); layers++)
        continue;

    TEXT_ON_STACK(text, KEPT_TEXT_SIZE);
    if (etf_match(start.fun, ETF_EXPORT, &fun))
        start.mfa = (TraceMfa){ fun.fun.module, fun.fun.name, (uint32_t)fun.fun.arity, { 0 } };
    if (etf_is(start.fun, ETF_FUN))
        etf_print(&text, start.fun, &etf_plain_style);
    else
        trace_add_mfa(&text, &start.mfa);
    process_at(analysis, process)->initial_call = intern(analysis, &text);
}
