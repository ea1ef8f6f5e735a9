/* What must outlast the entries that --keep lets go, for the rest to be understood: how each node
 * is traced, the notices, a pause that lasts, who each living process is, and which have hung from
 * the start. When it is full, it forgets the processes that have been quiet for longest.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/stream/entry.h"

typedef struct Roster Roster;

Roster *roster_new(size_t most_weight);
void roster_free(Roster *roster);

/* Takes over an entry, and keeps what is worth keeping of it. */
void roster_take(Roster *roster, Entry *entry);

/* Whether the entry is of a kind that changes what a roster has. */
bool roster_concerns(const Entry *entry);

size_t roster_weight(const Roster *roster);
uint64_t roster_forgotten_processes(const Roster *roster);

/* Adds its entries to the end of a queue, in order of time. They remain the roster's. */
void roster_list(const Roster *roster, GQueue *entries);

/* Adds the entries that roster_list does, and gives them up to the caller. */
void roster_move_to(Roster *roster, GQueue *entries);
