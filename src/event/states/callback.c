/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/states/callback.h"

#include "event/event.h"

#define MOST_ARGUMENTS 4
#define LARGEST_RESULT 4

/* clang-format off */
/* The callbacks of gen_server, and those that Phoenix adds for a LiveView or a channel. Each has
 * what it handles as its first argument, and the state as its last. */
static const struct {
    EtfAtom function;
    uint32_t arity;
    TracePromptKind kind;
} server_callbacks[] = {
    { ETF_ATOM_OF("handle_call"),     3, PROMPT_CALL },
    { ETF_ATOM_OF("handle_cast"),     2, PROMPT_CAST },
    { ETF_ATOM_OF("handle_info"),     2, PROMPT_INFO },
    { ETF_ATOM_OF("handle_continue"), 2, PROMPT_OWN },
    { ETF_ATOM_OF("handle_event"),    3, PROMPT_PHOENIX },
    { ETF_ATOM_OF("handle_params"),   3, PROMPT_PHOENIX },
    { ETF_ATOM_OF("handle_async"),    3, PROMPT_PHOENIX },
    { ETF_ATOM_OF("handle_in"),       3, PROMPT_PHOENIX },
    { ETF_ATOM_OF("handle_out"),      3, PROMPT_PHOENIX },
};

/* The results that the behaviours accept. A size of 0 stands for the bare atom, and the last three
 * columns are the indices of the parts, with 0 for one that the result does not have. */
static const struct {
    const char *tag;
    bool is_of_machine;
    uint8_t size, name, state, actions;
} results[] = {
    { "reply",                 false, 3, 0, 2, 0 },
    { "reply",                 false, 4, 0, 2, 0 },
    { "noreply",               false, 2, 0, 1, 0 },
    { "noreply",               false, 3, 0, 1, 0 },
    { "stop",                  false, 3, 0, 2, 0 },
    { "stop",                  false, 4, 0, 3, 0 },
    { "next_state",            true,  3, 1, 2, 0 },
    { "next_state",            true,  4, 1, 2, 3 },
    { "keep_state",            true,  2, 0, 1, 0 },
    { "keep_state",            true,  3, 0, 1, 2 },
    { "keep_state_and_data",   true,  0, 0, 0, 0 },
    { "keep_state_and_data",   true,  2, 0, 0, 1 },
    { "repeat_state",          true,  2, 0, 1, 0 },
    { "repeat_state",          true,  3, 0, 1, 2 },
    { "repeat_state_and_data", true,  0, 0, 0, 0 },
    { "repeat_state_and_data", true,  2, 0, 0, 1 },
    { "stop",                  true,  0, 0, 0, 0 },
    { "stop",                  true,  2, 0, 0, 0 },
    { "stop",                  true,  3, 0, 2, 0 },
    { "stop_and_reply",        true,  3, 0, 0, 0 },
    { "stop_and_reply",        true,  4, 0, 3, 0 },
};
/* clang-format on */

/* A state function has the name of its state, and handle_event/4 is given that. */
static bool parse_machine_callback(TraceCallback *callback, const TraceMfa *mfa, EtfTerm function)
{
    EtfTerm arguments[MOST_ARGUMENTS], parts[3];
    EtfToken list;
    bool is_given_name = mfa->arity == 4 && etf_atom_is(mfa->function, "handle_event");
    if ((mfa->arity != 3 && !is_given_name) || !etf_match(mfa->arguments, ETF_LIST, &list) ||
        !trace_prompt_of_event(&callback->prompt, (EtfTerm){ list.end, function.end },
                               (EtfTerm){ 0 }) ||
        etf_list_elements(mfa->arguments, arguments, mfa->arity) != mfa->arity ||
        !etf_tuple(function, parts, 3))
        return false;
    callback->prompt.content = arguments[1];
    callback->name = is_given_name ? arguments[2] : parts[1];
    callback->state = arguments[mfa->arity - 1];
    return true;
}

static bool parse_server_callback(TraceCallback *callback, const TraceMfa *mfa,
                                  TracePromptKind kind)
{
    EtfTerm arguments[MOST_ARGUMENTS];
    if (etf_list_elements(mfa->arguments, arguments, mfa->arity) != mfa->arity)
        return false;
    callback->state = arguments[mfa->arity - 1];
    callback->prompt = (TracePrompt){ kind, .content = arguments[0] };
    if (kind == PROMPT_CALL)
        callback->prompt.caller = arguments[1];
    if (kind != PROMPT_PHOENIX)
        return true;
    callback->subject = etf_lookup(etf_lookup(callback->state, "assigns"), "myself");
    return etf_is(callback->state, ETF_MAP) && etf_lookup(callback->state, "assigns").start;
}

bool trace_callback_parse(TraceCallback *callback, EtfTerm function)
{
    TraceMfa mfa;
    if (!trace_mfa_parse(&mfa, function) || !mfa.arguments.start || mfa.arity < 2 ||
        mfa.arity > MOST_ARGUMENTS)
        return false;
    *callback = (TraceCallback){ .module = mfa.module };
    bool is_handler = mfa.function.size > 0 && mfa.function.bytes[0] == 'h';
    for (size_t i = 0; is_handler && i < G_N_ELEMENTS(server_callbacks); i++) {
        if (mfa.arity == server_callbacks[i].arity &&
            etf_atom_is_ascii(mfa.function, server_callbacks[i].function) &&
            parse_server_callback(callback, &mfa, server_callbacks[i].kind))
            return true;
    }
    return parse_machine_callback(callback, &mfa, function);
}

bool trace_outcome_parse(TraceOutcome *outcome, EtfTerm result, bool is_of_machine)
{
    EtfTerm parts[LARGEST_RESULT];
    EtfAtom tag;
    size_t size = etf_tuple_elements(result, parts, LARGEST_RESULT);
    if (!etf_leading_atom(result, &tag) || (size == 0 && !etf_is(result, ETF_ATOM)))
        return false;
    parts[0] = (EtfTerm){ 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        if (results[i].is_of_machine == is_of_machine && results[i].size == size &&
            etf_atom_is(tag, results[i].tag)) {
            *outcome = (TraceOutcome){ parts[results[i].state], parts[results[i].name],
                                       parts[results[i].actions] };
            return true;
        }
    }
    return false;
}

TraceActions trace_actions(const TraceOutcome *outcome)
{
    return (TraceActions){ outcome->actions, etf_elements(outcome->actions), false };
}

bool trace_next_inserted(TraceActions *actions, TracePrompt *inserted)
{
    EtfTerm action = actions->single, parts[3];
    actions->single = (EtfTerm){ 0 };
    do {
        if (etf_leads_with_one_of(action, (const char *[]){ "postpone", NULL }))
            actions->postpones = !etf_tuple(action, parts, 2) || etf_is_atom(parts[1], "true");
        if (etf_tuple(action, parts, 3) && etf_is_atom(parts[0], "next_event") &&
            trace_prompt_of_event(inserted, parts[1], parts[2]))
            return true;
    } while (etf_next_element(&actions->rest, &action));
    return false;
}
