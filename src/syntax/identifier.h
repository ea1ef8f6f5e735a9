/* Writes pids, ports and references as text, in each of the spellings that filters accept.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/escape.h"

#define ETF_IDENTIFIER_SIZE ETF_NAME_SIZE

typedef enum {
    ETF_WITH_NODE,  /* <app@host.499.0> */
    ETF_LOCAL,      /* <0.499.0>, as its own node prints it */
    ETF_FILE_ORDER, /* with the node, and a reference's words in file order, not Erlang's */
} EtfSpelling;

/* The token must be a pid, port or reference. One that names no node is spelled as local. */
void etf_add_identifier(Text *text, const EtfToken *identifier, EtfSpelling spelling);

/* The same without the "#Ref" or "#Port", for a syntax that has other prefixes. */
void etf_add_identifier_numbers(Text *text, const EtfToken *identifier, EtfSpelling spelling);
