/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/syntax.h"

#include "etf/alias.h"

#define FUN_PREFIX "#Fun<"

const EtfSyntax *report_likely_syntax(const Analysis *analysis)
{
    return analysis && analysis_is_of_elixir(analysis) ? &etf_elixir : &etf_erlang;
}

static EtfAtom atom_between(const char *start, const char *end)
{
    return (EtfAtom){ (const uint8_t *)start, (uint32_t)(end - start), false };
}

/* False, with nothing added, unless the name has the form module:function/arity. A route such as
 * "GET /a/:id/2" does not. */
static bool add_function(Text *text, const char *name, const EtfStyle *style)
{
    const char *colon = name + strcspn(name, ": /"), *slash = strrchr(colon, '/');
    guint64 arity;
    if (colon == name || *colon != ':' || !slash ||
        !g_ascii_string_to_unsigned(slash + 1, 10, 0, UINT8_MAX, &arity, NULL))
        return false;
    EtfAtom module = atom_between(name, colon), function = atom_between(colon + 1, slash);
    if (!etf_print_anonymous(text, module, function, arity)) {
        etf_print_function(text, module, function, style);
        text_add(text, slash);
    }
    return true;
}

/* False, with nothing added, unless the name has the form #Fun<module.index.hash>. */
static bool add_fun(Text *text, const char *name, const EtfStyle *style)
{
    const char *module = g_str_has_prefix(name, FUN_PREFIX) ? name + strlen(FUN_PREFIX) : NULL;
    const char *hash = module ? strrchr(module, '.') : NULL;
    const char *number = hash ? g_strrstr_len(module, hash - module, ".") : NULL;
    if (!number)
        return false;
    text_add(text, "#Function<");
    text_add_bytes(text, number + 1, strcspn(number + 1, ">"));
    text_add(text, " in ");
    etf_print_atom(text, atom_between(module, number), style);
    text_add_char(text, '>');
    return true;
}

void report_add_name(Text *text, const char *name, const EtfStyle *style)
{
    if (style->syntax != &etf_elixir)
        text_add(text, name);
    else if (!add_function(text, name, style) && !add_fun(text, name, style))
        text_add(text, etf_as_alias(name));
}
