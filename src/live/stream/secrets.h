/* Keeps TLS keys and the distribution's own traffic out of a recording of sockets.
 *
 * The processes of ssl and of the distribution are called keepers. They are left out whole, since
 * session keys and the cookie pass only between those. A private key also passes through whoever
 * listens or accepts, so it is cut out of any record.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/storage/table.h"
#include "live/stream/terms.h"

/* A zeroed one is ready for use. */
typedef struct {
    Table processes;     /* says of each living process that we know whether it is a keeper */
    uint64_t net_kernel; /* the key of the process that spawns the distribution's */
    bool has_missed_births;
} Secrets;

void secrets_clear(Secrets *secrets);

/* Takes the parts of the agent's record {keepers, Pids, NetKernel}. */
void secrets_note_keepers(Secrets *secrets, EtfTerm pids, EtfTerm net_kernel);

/* From now on a process that we have never heard of may be a keeper, and is left out as one. */
static inline void secrets_miss_births(Secrets *secrets)
{
    secrets->has_missed_births = true;
}

/* This follows their births and exits too, so it must see every event. */
bool secrets_is_of_keeper(Secrets *secrets, const TraceEvent *event);

/* Appends a term without its private keys. False if it has none, and nothing is appended. */
bool secrets_remove_keys(GByteArray *out, EtfTerm term);
