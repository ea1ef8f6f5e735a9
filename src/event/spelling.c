/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/spelling.h"

#include "etf/term.h"
#include "syntax/identifier.h"
#include "syntax/print.h"

void trace_add_party(Text *text, EtfTerm party)
{
    EtfToken token;
    bool read = etf_peek(party, &token);
    if (read && token.kind == ETF_ATOM)
        etf_add_name(text, token.atom);
    else if (read && etf_is_identifier(&token))
        etf_add_identifier(text, &token, ETF_WITH_NODE);
    else
        etf_print(text, party, &etf_plain_style);
}

void trace_add_mfa(Text *text, const TraceMfa *mfa)
{
    etf_add_name(text, mfa->module);
    text_add_char(text, ':');
    etf_add_name(text, mfa->function);
    text_add_char(text, '/');
    text_add_uint(text, mfa->arity);
}
