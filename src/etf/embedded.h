/* Opens the terms that a program has put inside binaries with term_to_binary, so that the pids and
 * references in them can be shown and found too.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/envelope.h"

/* How many bytes all the compressed terms inside one record may inflate to, together. */
#define ETF_EMBEDDED_BUDGET ((size_t)16 << 20)

typedef enum {
    EMBEDDED_NONE,    /* the token holds no term, and the reader is unchanged */
    EMBEDDED_ENTERED, /* the inner term is the next one that the reader gives */
    EMBEDDED_INFLATED /* the inner term was compressed, and is now in `envelope` */
} EtfEmbedded;

/* Checks whether the token that `reader` has just given is a binary that holds exactly one sound
 * term, and opens that term. Whatever is inflated is deducted from `budget`. After
 * EMBEDDED_INFLATED the caller must clear `envelope`; otherwise there is nothing to free. */
EtfEmbedded etf_open_embedded(EtfReader *reader, const EtfToken *token, size_t *budget,
                              EtfEnvelope *envelope);

/* Returns true to end the search. `end` is the end of the buffer that holds the token. */
typedef bool EtfVisit(void *data, const EtfToken *token, const uint8_t *end);

/* Calls `visit` for each token of a term and of the terms inside its binaries, and returns whether
 * any call returned true. If the term is cut short inside a binary or string, the part that is
 * there is visited too. */
bool etf_search(EtfTerm term, EtfVisit *visit, void *data);

/* The most that is inflated to open the terms in this one's binaries, by the sizes that they state.
 * Those inside a compressed one count only with `looks_inside`, which has to inflate that. */
uint64_t etf_embedded_inflation(EtfTerm term, bool looks_inside);
