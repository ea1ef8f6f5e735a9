/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/arguments.h"

#include "etf/alias.h"
#include "etf/term.h"

/* How far into its container a list is looked at, in elements and in bytes. The furthest in common
 * use are those of proc_lib:init_p/5 and of an rpc. */
#define MOST_ELEMENTS_BEFORE 6
#define MOST_BYTES_BEFORE 4096

/* Hardly any function takes more integers than this, while {log, info, "a sentence"} is common. */
#define MOST_LIKELY_ARITY 8

/* These often stand before a string, as in {error, enoent, "a"} and {put_chars, unicode, "a"}. */
static const char *const not_modules[] = { "ok",    "error", "EXIT",      "true",
                                           "false", "nil",   "undefined", NULL };
static const char *const not_functions[] = { "unicode", "latin1",    "true", "false",
                                             "nil",     "undefined", NULL };

static bool is_name(EtfTerm term, const char *const *exceptions)
{
    return etf_is(term, ETF_ATOM) && !etf_leads_with_one_of(term, exceptions);
}

static bool is_elixir_module(EtfTerm term)
{
    EtfToken name;
    return etf_match(term, ETF_ATOM, &name) && etf_is_elixir_module(name.atom);
}

bool etf_is_location(EtfTerm term)
{
    static const char *const keys[] = { "file", "error_info", NULL };
    EtfToken list;
    return etf_match(term, ETF_LIST, &list) &&
           etf_leads_with_one_of((EtfTerm){ list.end, term.end }, keys);
}

bool etf_is_arguments(const uint8_t *first, const EtfToken *list, const uint8_t *end)
{
    if (list->start - first > MOST_BYTES_BEFORE)
        return false;
    EtfTerm module = { 0 }, function = { 0 };
    const uint8_t *at = first;
    for (int before = 0; at < list->start; before++) {
        if (before == MOST_ELEMENTS_BEFORE)
            return false;
        EtfReader reader = etf_reader((EtfTerm){ at, list->start });
        module = function;
        function = etf_skip_term(&reader);
        at = function.end;
    }
    EtfToken fun;
    if (!etf_peek(function, &fun))
        return false;
    if (fun.kind == ETF_FUN || fun.kind == ETF_EXPORT)
        return fun.fun.arity == list->count;
    return is_name(function, not_functions) && is_name(module, not_modules) &&
           !is_elixir_module(function) &&
           (list->count <= MOST_LIKELY_ARITY || is_elixir_module(module) ||
            (list->kind == ETF_BYTE_LIST && etf_is_location((EtfTerm){ list->end, end })));
}
