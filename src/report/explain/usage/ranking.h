/* What the lists of the section on CPU and memory share: they add up figures for things that are
 * alike, rank those, and tell of the first few.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/storage/table.h"
#include "report/story/writer.h"

/* A list has so many rows unless it is unabridged. */
#define MOST_RANKED 3

/* Alike processes, tables, stalls or calls. */
typedef struct {
    FrameNumber frame; /* the one that stands for them all */
    int64_t best;      /* the figure by which that frame was picked */
    int64_t members;
    int64_t amount;   /* the sum of what the list is about */
    int64_t extra;    /* a second sum, if the list needs one */
    double score;     /* they are ranked by this, and left out unless it is above 0 */
    const char *name; /* of a table, a function or a kind of stall; else NULL */
} Entrant;

/* A zeroed Ranking is empty. */
typedef struct {
    GArray *entrants; /* NULL if there is none */
    Table numbers;    /* of those, from 1, by their keys */
} Ranking;

void ranking_clear(Ranking *ranking);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ranking, ranking_clear)

static inline guint ranking_count(const Ranking *ranking)
{
    return ranking->entrants ? ranking->entrants->len : 0;
}

static inline Entrant *ranking_at(const Ranking *ranking, guint index)
{
    return &g_array_index(ranking->entrants, Entrant, index);
}

/* Finds or adds the entrant with this key. It is valid until the next call. */
Entrant *ranking_enter(Ranking *ranking, uint64_t key);

/* Makes this frame stand for the entrant, if it has none or its figure is higher. */
void entrant_offer(Entrant *entrant, FrameNumber frame, int64_t figure);

/* Sorts the entrants by their scores, and keeps the first `most`. None may be entered after it. */
void ranking_close(Ranking *ranking, guint most);

/* The filter for the frames with these tags, of the processes whose frames stand for the entrants.
 * The caller frees it. */
char *ranking_filter(const Ranking *ranking, const Writer *writer, const char *tags);

/* A key that the alike processes of one node share. */
uint64_t likeness_on_node(const Analysis *analysis, ProcessId process);

/* Adds such words as " in 40 alike on shop@host", as far as they are needed. */
void entrant_add_party(Text *words, const Writer *writer, const Entrant *entrant, bool names_node);

/* Adds a detail that quotes the entrant's frame after these words, and counts its members. */
OutlineRow *write_entrant(const Writer *writer, const Entrant *entrant, const char *kind,
                          Text *words);

/* No real sum comes near the limit at which this stops. A negative figure adds nothing. */
static inline void add_to_sum(int64_t *sum, int64_t figure)
{
    *sum += CLAMP(figure, 0, INT64_MAX / 4 - *sum);
}
