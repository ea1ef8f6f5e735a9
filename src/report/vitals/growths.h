/* Puts growth into words, for a problem and for a remark alike.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/story/writer.h"

/* What grows, and how fast: "The mailbox of cart grew from 12 to 412 in 10 s, by 40 a second".
 */
void report_add_growth(Text *text, const Analysis *analysis, const Growth *growth,
                       const EtfStyle *style);

/* Adds an item with those words, its figures, and a detail that quotes its frame. */
void write_growth(const Writer *writer, const Growth *growth);
