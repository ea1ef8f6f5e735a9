/* A frame as one line for people, as the packet list's Info shows it:
 *
 *     shop → cart  CALL {add,42} [reply #12, 49 µs]
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/damage.h"
#include "report/party.h"

/* Enough for any line that is not whole. */
#define REPORT_LINE_SIZE 2000

/* A zeroed one gives the Info of a list that has the parties in columns of their own. */
typedef struct {
    bool with_parties;
    size_t width; /* the columns to fit, or 0; names give way first, and an exception overflows */

    /* What another protocol makes of the frame's bytes. It stands in place of the term. */
    const char *decoded;
    bool spells_bytes; /* nothing decodes them, so their text stands in place of the term */

    /* NULL, or a list that ends in NULL. The line shows each of these texts that the record has,
     * and where it must fit a width, at least the first. */
    char *const *sought;
    const char *changed; /* if not NULL, a state's line tells only the changes under this path */
} LineForm;

/* Warnings come before what happened, since the end of the line may be off the screen. `style`
 * should have the node of the frame's process as its local one. */
void report_add_line(Text *text, const ReportFrame *frame, Damage damage, const EtfStyle *style,
                     LineForm form);

/* The parties, such as "shop → cart", and what happened, with no indent and no remarks in brackets.
 */
void report_add_plain_line(Text *text, const ReportFrame *frame, const EtfStyle *style);

/* What happened, without the parties. It may fill the text. */
void report_add_summary(Text *text, const ReportFrame *frame, const EtfStyle *style);

/* The same, cut to what a row has room for, unless the style is whole. An exception and its place
 * are never cut. */
void report_add_short_summary(Text *text, const ReportFrame *frame, const EtfStyle *style);
