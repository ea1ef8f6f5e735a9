/* A temporary file without a name, for input that must be read more than once or out of order but
 * can be had only once: the members of an archive, and pipes. Only its owner can read it, and it
 * vanishes however the program ends.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/window.h"

#include <glib.h>

typedef struct TraceSpool TraceSpool;

/* A stretch of bytes in a spool. */
typedef struct {
    TraceSpool *spool;
    uint64_t start, end;
} TraceSpooled;

/* The file is made when it is first needed. */
TraceSpool *trace_spool_new(void);
void trace_spool_free(TraceSpool *spool);

/* Appends all that is left of a stream. */
bool trace_spool_add(TraceSpool *spool, TraceRead *read, void *stream, TraceSpooled *added,
                     GError **error);

/* Gives back the space of the stretch that was added last. */
void trace_spool_withdraw(const TraceSpooled *last);

/* Reads from the start of a stretch, and moves that start on. Returns as read(2) does. */
gssize trace_spool_read(TraceSpooled *stretch, uint8_t *into, size_t most);
