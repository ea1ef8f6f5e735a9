/* Remembers a digest of each server's latest recorded state, since most messages change nothing.
 * It may forget one at any time, which only costs a repeat. Any thread may call these functions.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <erl_nif.h>
#include <stdbool.h>
#include <stdint.h>

/* A server in one stretch of the recording. What was recorded before a gap does not count. */
typedef uint64_t RepeatKey;

RepeatKey repeats_key(ERL_NIF_TERM local_pid, unsigned gaps);
uint64_t repeats_digest(RepeatKey key, const uint8_t *bytes, size_t size);

bool repeats_have_any(RepeatKey key);
bool repeats_have(RepeatKey key, uint64_t digest);
void repeats_note(RepeatKey key, uint64_t digest);
