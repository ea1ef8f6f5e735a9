/* Elixir's name for a module, such as Shop.Cart, is an alias of the atom 'Elixir.Shop.Cart'.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <string.h>

#define ETF_ALIAS_PREFIX "Elixir."
#define ETF_ALIAS_PREFIX_SIZE ((uint32_t)sizeof ETF_ALIAS_PREFIX - 1)

static inline bool etf_is_elixir_module(EtfAtom atom)
{
    return atom.size >= ETF_ALIAS_PREFIX_SIZE &&
           memcmp(atom.bytes, ETF_ALIAS_PREFIX, ETF_ALIAS_PREFIX_SIZE) == 0;
}

/* The atom without the prefix, if it has that and something after it. */
static inline EtfAtom etf_atom_as_alias(EtfAtom atom)
{
    bool has_alias = atom.size > ETF_ALIAS_PREFIX_SIZE && etf_is_elixir_module(atom);
    uint32_t hidden = has_alias ? ETF_ALIAS_PREFIX_SIZE : 0;
    return (EtfAtom){ atom.bytes + hidden, atom.size - hidden, atom.latin1 };
}

static inline bool etf_has_alias(const char *name)
{
    return strncmp(name, ETF_ALIAS_PREFIX, ETF_ALIAS_PREFIX_SIZE) == 0;
}

/* The name without the prefix, if it has that. */
static inline const char *etf_as_alias(const char *name)
{
    return name + (etf_has_alias(name) ? ETF_ALIAS_PREFIX_SIZE : 0);
}
