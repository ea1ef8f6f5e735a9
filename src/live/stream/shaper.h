/* Turns what one node's agent sends into the records of a trace. A record goes this way:
 *
 *     funs → keepers left out → wait for addresses → hooks and sockets → our own work left out
 *          → questions → secrets hidden → entry
 *
 * Beside the records of docs/evidence.md, the agent sends three that are for the shaper alone:
 * {level, Level, Time}, {keepers, Pids, NetKernel} and {addresses, Core, Protocol, Facts}.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/job.h"
#include "live/stream/entry.h"

typedef struct Shaper Shaper;

Shaper *shaper_new(const LiveJob *job, uint32_t node);
void shaper_free(Shaper *shaper);

/* From now on this is added to each time. */
void shaper_set_shift(Shaper *shaper, int64_t shift_ns);

/* From now on the node's cookie is hidden wherever it stands, unless secrets are kept. */
void shaper_add_cookie(Shaper *shaper, EtfAtom cookie);

/* Takes one whole record. */
void shaper_push(Shaper *shaper, const uint8_t *record, size_t size, int64_t now_us);

/* Lets go the records that have their answer, or have waited too long for it. With INT64_MAX for
 * the time, that is all of them. */
void shaper_advance(Shaper *shaper, int64_t now_us);

/* The next finished entry, which the caller takes over; or NULL. */
Entry *shaper_pop(Shaper *shaper);

/* As questions_take. */
GByteArray *shaper_take_question(Shaper *shaper, int64_t now_us, bool is_last);
