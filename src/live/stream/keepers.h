/* Follows the keepers: the processes of ssl and of the distribution. A recording of sockets leaves
 * them out whole, since their sockets carry only ciphertext and the traffic between nodes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/storage/table.h"
#include "live/stream/terms.h"

/* A zeroed one is ready for use. */
typedef struct {
    Table processes;     /* says of each living process that we know whether it is a keeper */
    uint64_t net_kernel; /* the key of the process that spawns the distribution's */
    bool has_missed_births;
} Keepers;

void keepers_clear(Keepers *keepers);

/* Takes the parts of the agent's record {keepers, Pids, NetKernel}. */
void keepers_note(Keepers *keepers, EtfTerm pids, EtfTerm net_kernel);

/* From now on a process that we have never heard of may be a keeper, and is left out as one. */
static inline void keepers_miss_births(Keepers *keepers)
{
    keepers->has_missed_births = true;
}

/* Whether the event is a keeper's. This follows their births and exits, so it must see all. */
bool keepers_have(Keepers *keepers, const TraceEvent *event);
