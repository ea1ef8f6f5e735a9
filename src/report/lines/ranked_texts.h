/* The different texts in a term, ranked by how much they are likely to tell a reader.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/text.h"

/* A text is cut here. */
#define RANKED_TEXT_SIZE 400

typedef enum {
    RANK_PHRASE, /* several words, a script without spaces, or JSON */
    RANK_BODY,   /* a long text without spaces */
    RANK_WORD,
    RANK_ID, /* it has a digit */
    RANK_COUNT,
} Rank;

/* Each rank has its texts in quotes, with a NUL after each. Those that do not fit are left out. */
typedef struct {
    Text ranks[RANK_COUNT];
    char buffers[RANK_COUNT][2 * RANKED_TEXT_SIZE + TEXT_RESERVE];
} RankedTexts;

/* Takes binaries, strings, iolists, and what is printable in other data. It reads the first 16 KiB
 * of the term and inflates nothing. */
void ranked_texts_gather(RankedTexts *texts, EtfTerm term);

/* The text of a rank that follows `text`, or its first if that is NULL. NULL after the last. */
static inline const char *ranked_texts_next(const RankedTexts *texts, Rank rank, const char *text)
{
    const char *first = texts->buffers[rank];
    text = text ? strchr(text, '\0') + 1 : first;
    return text < first + texts->ranks[rank].length ? text : NULL;
}
