/* Shortens a line so that its texts stay, since those are what a reader has searched for:
 *
 *     SEND {route,{message,<<>>,chat,<<"en">>,{jid,… "hello there" "localhost" "bob"
 *
 * Wireshark tells a dissector nothing of the filter, so this works without knowing the search.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/record.h"
#include "report/lines/ranked_texts.h"

/* The room in which a line can go on for the sake of its texts. */
#define ABRIDGED_SIZE RANKED_TEXT_SIZE

/* `line` tells of `term`. If it is longer than `size`, it is cut there, or sooner if a phrase would
 * be out of sight, or goes on if that shows its texts. Those that it then lacks follow in the rest
 * of its room, in the order of their ranks. */
void report_abridge(Text *line, size_t size, EtfTerm term);

/* Only adds the texts, to a line that tells of the term without printing it. */
void report_add_texts(Text *line, EtfTerm term);

/* If the line lacks `sought` and the record has it, adds it with the words around it. The line's
 * end gives way so that both fit in `width` columns, which may be SIZE_MAX. This takes time linear
 * in the size of the record. */
void report_add_sought(Text *line, size_t width, const TraceRecord *record, const char *sought);
