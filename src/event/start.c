/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/start.h"

#include "etf/term.h"
#include "event/spelling.h"
#include "syntax/print.h"

#define MOST_ARGUMENTS 7
#define MOST_WRAPPERS 4

/* An unwrapper is given the arguments of its wrapper. It returns true if it has put the next
 * layer in `start->mfa`, which may be a wrapper in its turn. */
typedef bool Unwrapper(TraceStart *start, const EtfTerm *arguments);

static bool unwrap_fun(TraceStart *start, const EtfTerm *arguments)
{
    start->fun = arguments[0];
    return false;
}

static bool unwrap_apply(TraceStart *start, const EtfTerm *arguments)
{
    EtfToken module, function, list;
    if (!etf_match(arguments[0], ETF_ATOM, &module) ||
        !etf_match(arguments[1], ETF_ATOM, &function) || !etf_peek(arguments[2], &list))
        return false;
    start->mfa = (TraceMfa){ module.atom, function.atom, list.count, arguments[2] };
    return true;
}

/* The last argument is {Module, Function, Arguments}. */
static bool unwrap_tuple(TraceStart *start, const EtfTerm *arguments)
{
    TraceMfa inner;
    bool parsed = trace_mfa_parse(&inner, arguments[start->mfa.arity - 1]);
    if (parsed)
        start->mfa = inner;
    return parsed;
}

/* In init_p(Parent, Ancestors, ...), Parent is a name if the parent is registered. */
static bool unwrap_proc_lib(TraceStart *start, const EtfTerm *arguments)
{
    if (etf_is(arguments[0], ETF_ATOM) && !start->parent_name.start)
        start->parent_name = arguments[0];
    return (start->mfa.arity == 3 ? unwrap_fun : unwrap_apply)(start, arguments + 2);
}

/* OTP's, RabbitMQ's and Elixir's. */
static bool is_supervisor_behaviour(EtfAtom module)
{
    return etf_atom_is(module, "supervisor") || etf_atom_is(module, "supervisor2") ||
           etf_atom_is(module, "Elixir.DynamicSupervisor");
}

/* init_it(Behaviour, Starter, Parent, [Name,] Module, Argument, Options) */
static bool unwrap_gen(TraceStart *start, const EtfTerm *arguments)
{
    EtfTerm behaviour = arguments[0], module = arguments[start->mfa.arity - 3];
    EtfTerm argument = arguments[start->mfa.arity - 2], parts[3];
    EtfToken token;
    start->is_behaviour = true;
    if (start->mfa.arity == 7) {
        bool local = etf_tuple(arguments[3], parts, 2) && etf_is_atom(parts[0], "local");
        start->name = local ? parts[1] : arguments[3];
    }
    /* A supervisor is a gen_server whose argument is {Name, CallbackModule, Argument}. */
    bool has_module = etf_match(module, ETF_ATOM, &token);
    start->is_supervisor = has_module && is_supervisor_behaviour(token.atom);
    if (etf_is_atom(module, "supervisor") && etf_tuple(argument, parts, 3)) {
        module = parts[1];
        argument = parts[2];
    }

    /* An event manager has no callback module of its own. */
    if (etf_is_atom(behaviour, "gen_event") || etf_is_atom(module, "gen_event"))
        start->mfa = (TraceMfa){ ETF_ATOM_OF("gen_event"), ETF_ATOM_OF("init_it"), 6, { 0 } };
    else if (etf_match(module, ETF_ATOM, &token))
        start->mfa = (TraceMfa){ token.atom, ETF_ATOM_OF("init"), 1, { 0 } };
    if (start->mfa.arity == 1)
        start->init_argument = argument;
    return false;
}

static bool unwrap(TraceStart *start)
{
    static const struct {
        const char *module, *function;
        uint32_t arity;
        Unwrapper *unwrap;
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
    start->is_task |= etf_atom_is(mfa->module, "Elixir.Task.Supervised");
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        if (mfa->arity == wrappers[i].arity && etf_atom_is(mfa->module, wrappers[i].module) &&
            etf_atom_is(mfa->function, wrappers[i].function))
            return etf_list_elements(mfa->arguments, arguments, MOST_ARGUMENTS) == mfa->arity &&
                   wrappers[i].unwrap(start, arguments);
    }
    return false;
}

TraceStart trace_start_of(const TraceMfa *function)
{
    TraceStart start = { .mfa = *function };
    for (int layers = 0; layers < MOST_WRAPPERS && unwrap(&start); layers++)
        continue;
    return start;
}

bool trace_start_parse(TraceStart *start, EtfTerm function)
{
    TraceMfa mfa;
    bool parsed = trace_mfa_parse(&mfa, function);
    *start = parsed ? trace_start_of(&mfa) : (TraceStart){ 0 };
    return parsed;
}

bool trace_start_parse_initial_call(TraceStart *start, EtfTerm initial_call)
{
    if (!trace_start_parse(start, initial_call))
        return false;
    /* A supervisor has {supervisor, CallbackModule, 1}. */
    start->is_supervisor = is_supervisor_behaviour(start->mfa.module);
    if (start->is_supervisor && !etf_atom_is(start->mfa.function, "init"))
        start->mfa = (TraceMfa){ start->mfa.function, ETF_ATOM_OF("init"), 1, { 0 } };
    return true;
}

bool trace_start_parse_running(TraceStart *start, EtfTerm function)
{
    bool parsed = trace_start_parse(start, function);
    start->is_supervisor = parsed && is_supervisor_behaviour(start->mfa.module);
    return parsed;
}

bool trace_start_is_hidden(const TraceStart *start)
{
    return !start->fun.start && etf_atom_is(start->mfa.module, "proc_lib");
}

void trace_add_initial_call(Text *text, const TraceStart *start)
{
    EtfToken fun;
    if (etf_match(start->fun, ETF_EXPORT, &fun))
        trace_add_mfa(text,
                      &(TraceMfa){ fun.fun.module, fun.fun.name, (uint32_t)fun.fun.arity, { 0 } });
    else if (etf_is(start->fun, ETF_FUN))
        etf_print(text, start->fun, &etf_plain_style);
    else
        trace_add_mfa(text, &start->mfa);
}
