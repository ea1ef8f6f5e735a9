/* Terms inside binaries, as term_to_binary leaves them in messages.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/envelope.h"

/* What all the compressed terms inside one record may inflate to. */
#define ETF_EMBEDDED_BUDGET ((size_t)16 << 20)

typedef enum {
    EMBEDDED_NONE,
    EMBEDDED_ENTERED,
    EMBEDDED_INFLATED
} EtfEmbedded;

/* Looks whether the token that `reader` just gave is a binary with exactly one term.
 * If so, that term is the reader's next; or, if it was compressed, it is in `envelope`. */
EtfEmbedded etf_open_embedded(EtfReader *reader, const EtfToken *token, size_t *budget,
                              EtfEnvelope *envelope);

/* Gives each token of a term and of the terms inside its binaries, until `visit` returns true. */
typedef bool EtfVisit(void *data, const EtfToken *token, const uint8_t *end);
bool etf_search(EtfTerm term, EtfVisit *visit, void *data);
