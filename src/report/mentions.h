/* Lists what a record mentions, in each spelling that a user might paste from a shell or a log.
 * This is the field erltrace.mentions, and erltrace grep --mentions.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"

/* Returns true to end the search. `spelling` is valid UTF-8, and lasts until the call returns. The
 * same one may come many times. It must not throw one of Wireshark's exceptions. */
typedef bool MentionVisit(void *data, const char *spelling);

/* The record's identifiers, atoms, structs, functions and texts, also those of terms inside its
 * binaries. Returns whether a visit returned true. */
bool mentions_of_record(const TraceRecord *record, MentionVisit *visit, void *data);

/* The pids, names and roles of the frame's parties, which the record need not have. */
bool mentions_of_parties(const Findings *found, MentionVisit *visit, void *data);

/* The start of the arguments of the event's function, for etf_texts_begin. NULL if it has none. */
const uint8_t *mentions_arguments(const TraceEvent *event);
