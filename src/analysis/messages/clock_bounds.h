/* Bounds the offsets of clocks from the messages in inboxes, and puts each send on its receiver's
 * clock.
 *
 * A message that holds a reference, and was sent once and received once, is proof. Messages without
 * one can only be counted: if as many were received as were sent, the Nth receive needs N sends
 * before it. A steady heartbeat fits any number of beats off, so counts are believed only if they
 * agree in both directions and the traffic could not be moved onto itself.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/inbox.h"

/* A zeroed ClockBounds is empty. */
typedef struct {
    Clocks proved;
    Clocks counted;
    Clocks counted_singles; /* only from the contents that were sent once */
    Table landmarks;        /* by pair of nodes: see landmark_of, in microseconds */
} ClockBounds;

void clock_bounds_clear(ClockBounds *bounds);

/* Takes an inbox that is arranged by its letters' own stamps. */
void clock_bounds_add(ClockBounds *bounds, const Inbox *inbox);

/* After the last inbox: adds the counts that can be believed to what is proved. */
void clock_bounds_conclude(ClockBounds *bounds);

/* Sets `earliest`, `likely` and `latest` of the letters that are from other nodes. */
void clock_bounds_apply(const ClockBounds *bounds, Inbox *inbox);
