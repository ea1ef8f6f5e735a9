/* Unwraps what term_to_binary puts around a term. An encoding starts with the version byte 131.
 * Then comes the term itself, a zlib stream of it, or the header of the "local" format and the
 * term.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"

/* The largest term that is held in memory, as a record or once inflated. */
#define ETF_SIZE_LIMIT ((size_t)256 << 20)

typedef struct {
    EtfTerm term;           /* as much of the term as there is, even after a failure */
    uint8_t *inflated;      /* owned; holds `term` if it was compressed */
    size_t compressed_size; /* if compressed: from the version byte to the zlib stream's end */
    EtfStatus status;       /* of the envelope alone: the term is not walked */
} EtfEnvelope;

/* Opens the encoding in `bytes`. A term that is not compressed borrows those bytes. A compressed
 * one that states a size over `limit` gives ETF_TOO_LARGE and only its start. Memory grows with
 * what really inflates, so a false size costs nothing. Clear the envelope whatever its status. */
void etf_envelope_open(EtfEnvelope *envelope, const uint8_t *bytes, size_t size, size_t limit);
void etf_envelope_clear(EtfEnvelope *envelope);

/* The most that the encoding can inflate to, found without inflating it. 0 if it is not
 * compressed. */
uint64_t etf_envelope_inflation(const uint8_t *bytes, size_t size);

/* How many bytes stand before the term in an encoding that is not compressed: the version byte and,
 * in the local format, a tag and a four-byte hash. `bytes` must hold at least two bytes. */
static inline size_t etf_envelope_head(const uint8_t *bytes)
{
    return bytes[1] == TAG_LOCAL_EXT ? 6 : 1;
}
