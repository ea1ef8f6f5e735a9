/* The lists of the section on CPU and memory, which usage.c puts together. Each adds an item with
 * its details, or nothing if there is nothing notable to tell.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/explain/survey.h"
#include "report/explain/usage/ranking.h"

/* This is enough for the words before a quoted frame. */
#define WORDS_SIZE 200

/* With `names_nodes`, each row says which node it is about. */
void write_most_reductions(const Writer *writer, bool names_nodes);
void write_most_memory(const Writer *writer, bool names_nodes);
void write_stalls(const Writer *writer, bool names_nodes);

void write_most_own_time(const Writer *writer, const Survey *survey);

/* The node's first sample, since every round has the run queue. */
static inline Reading first_round(const Subject *node)
{
    const GArray *series = node->series[GAUGE_RUN_QUEUE];
    return series ? g_array_index(series, Reading, 0) : (Reading){ 0 };
}

/* Whether a peak of memory is so far above the end that it is worth telling instead. */
static inline bool has_passed(int64_t peak, int64_t at_end)
{
    return peak > 0 && peak / 2 >= at_end;
}
