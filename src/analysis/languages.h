/* Tells whether a trace is of a program in Elixir. A process counts as Elixir's once a record of it
 * names a module of Elixir's: as its code, its name, a function that it calls, or a struct in a
 * message. So this needs neither a snapshot nor a spawn.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"

typedef struct LanguageTracker LanguageTracker;

LanguageTracker *languages_new(const Basics *basics);
void languages_free(LanguageTracker *tracker);

/* `term` is the whole of the event's record. */
void languages_track(LanguageTracker *tracker, const Event *event, EtfTerm term);

/* The verdict on the events so far. It takes constant time. */
bool languages_is_elixir(const LanguageTracker *tracker);
