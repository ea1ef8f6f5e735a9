/* Memory that a command's VM shares with the recorder, so that its last events outlast it, however
 * it ends. It holds the outbox's ring, and a copy of the events that were fetched from that last,
 * since those may not have left the VM either.
 *
 * It is a System V segment, which needs no writable or executable folder, and no room on a disk.
 * cli/record/rescue.c makes it, and reads it once the VM has gone. The tracer finds its id and its
 * key in the variable ERLTRACE_REFUGE, as two decimal numbers with a comma between.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "ring.h"

#include <stdbool.h>

/* Of the fetched events, so many bytes are sure to be kept. As many again may be half written. */
#define REFUGE_KEPT ((size_t)9 << 20)
#define REFUGE_COPY (2 * REFUGE_KEPT)

/* The most that the ring may hold. Pages that are never touched take no memory. */
#define REFUGE_RING ((size_t)256 << 20)

#define REFUGE_SIZE (sizeof(Refuge) + 2 * sizeof(Ring) + REFUGE_COPY + REFUGE_RING)

/* Two rings follow it. A byte has the same position in both. */
typedef struct {
    uint64_t key;           /* in a sandbox, the id may be that of another segment */
    uint64_t first;         /* the position of the first byte that was meant for the recorder */
    uint32_t unnoted_drops; /* the events that were lost after the last record */
    uint8_t is_in_use;      /* the tracer has begun, and has not been unloaded */
} Refuge;

static inline Ring *refuge_copy(Refuge *refuge)
{
    return (Ring *)(refuge + 1);
}

static inline Ring *refuge_ring(Refuge *refuge)
{
    return (Ring *)(refuge_copy(refuge)->bytes + REFUGE_COPY);
}

/* Everything that is fetched from now on goes to the recorder. */
static inline void refuge_begin(Refuge *refuge)
{
    uint64_t first = refuge->first = refuge_ring(refuge)->taken;
    *refuge_copy(refuge) = (Ring){ REFUGE_COPY, first, first, first };
    refuge->is_in_use = true;
}

/* Takes the bytes that are about to be removed from the ring. They overwrite the oldest copies. */
static inline void refuge_keep_copy(Refuge *refuge, const uint8_t *records, size_t size)
{
    Ring *copy = refuge_copy(refuge);
    if (refuge->is_in_use && size <= REFUGE_KEPT)
        ring_put(copy, records, size);
    else
        copy->written += size;
}
