/* Gets the last events of a VM that has ended without delivering them, out of the memory that its
 * native tracer shares with us. live/node/native/refuge.h describes that.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/node/native/refuge.h"
#include "live/stream/stream.h"

#include <sys/types.h>

typedef struct {
    int id;
    Refuge *refuge; /* NULL if the system has refused us the memory. Recording works without it */
} Rescue;

/* Makes the memory, which only we and that user can reach. It goes with the last who uses it. */
Rescue rescue_prepare(uid_t user);
void rescue_clear(Rescue *rescue);

/* The text by which the tracer finds the memory. The caller frees it. */
char *rescue_address(const Rescue *rescue);

/* Call this when the channel has ended. If the VM has too, it gives the stream its last events, and
 * ends the recording in order if the VM has halted. `has_status` says that the VM's exit status
 * will be told, so that a kill need not be.
 *
 * Returns the cause for live_stream_end, in case the recording has not ended in order. */
const char *rescue_last_events(const Rescue *rescue, LiveStream *stream, bool has_status);
