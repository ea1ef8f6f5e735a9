/* Knows who has which registered name. Names come from register and unregister, from the
 * arguments with which a behaviour is started, and from lists such as ttb's and our snapshot.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/basics.h"

typedef struct NameTracker NameTracker;

NameTracker *names_new(const Basics *basics);
void names_free(NameTracker *tracker);

/* Returns the naming to show the event under: the events that begin and end a name both have it. */
NamingId names_track(NameTracker *tracker, const Event *event);

/* The process that a send to this name would reach now. NO_NAMING if the trace does not say. */
NamingId names_owner(const NameTracker *tracker, SystemId system, EtfAtom name);
