/* Gives the texts in a term as a reader would see them on a terminal: in UTF-8, whether they were
 * that or Latin-1, without colours, and with the pieces of an iolist joined. The time is linear in
 * the size of the term, however its lists nest.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

typedef struct EtfTexts EtfTexts;

/* Returns true to end the search. `text` is valid UTF-8, and lasts until the call returns. */
typedef bool EtfTextVisit(void *data, const char *text);

EtfTexts *etf_texts_new(EtfTextVisit *visit, void *data);
void etf_texts_free(EtfTexts *texts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EtfTexts, etf_texts_free)

/* Call this before each term. `arguments` may be the start of a list in it that is known to hold
 * separate values, or NULL. Those of stack frames and of Elixir's {M, F, Args} are found here. */
void etf_texts_begin(EtfTexts *texts, const uint8_t *arguments);

/* Show it the term's tuples, lists and binaries in order, as etf_search gives them. It visits the
 * text that starts at the token, if any, and returns what the visit did. So an iolist is visited as
 * a whole and then string by string. In data that is only partly text, U+FFFD stands for the rest.
 */
bool etf_texts_read(EtfTexts *texts, const EtfToken *token, const uint8_t *end);
