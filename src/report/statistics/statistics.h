/* The statistics of a trace. Each is given the frames that a user has selected, one by one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"
#include "report/statistics/tally.h"
#include "syntax/print.h"

/* `style` is for the terms in titles, with the node of the frame's process as its local one. */
typedef void Statistic(Tally *tally, const ReportFrame *frame, const EtfStyle *style);

/* Events by their tag, and messages by theirs. */
Statistic statistics_count_events;

/* Adds the two top rows of that, which are shown even if they stay empty. */
void statistics_begin_events(Tally *tally);

/* For each process: its events, names, messages, time in collections and exit reason. */
Statistic statistics_count_processes;

/* For each function: its calls, their durations, their own time and their exceptions. */
Statistic statistics_count_functions;

/* The row of the response times that the frame's request belongs to: "cart checkout". */
void statistics_add_request_title(Text *text, const RequestFindings *request,
                                  const EtfStyle *style);

/* The row for a name or a function as filters spell it, with its title in the style's syntax. */
TallyRow *statistics_named_row(Tally *tally, TallyRow *parent, const char *name, TallyRowKind kind,
                               const EtfStyle *style);

/* What a call adds to the own time of its function. NO_DURATION if that is not known. */
int64_t statistics_own_time(const CallFacts *call);
