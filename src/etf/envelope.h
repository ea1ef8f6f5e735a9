/* What term_to_binary puts around a term: the version byte, then compression or the local format.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"

/* The largest term that is held in memory, as a record or once inflated. */
#define ETF_SIZE_LIMIT ((size_t)256 << 20)

typedef struct {
    EtfTerm term;           /* as much as there is, also after a failure */
    uint8_t *inflated;      /* owned; holds `term` if it was compressed */
    size_t compressed_size; /* bytes of the encoding up to the end of the zlib stream */
    EtfStatus status;       /* of the envelope alone: the term is not walked */
} EtfEnvelope;

/* Inflates at most `limit` bytes, and allocates for what comes out, not for the stated size. */
void etf_envelope_open(EtfEnvelope *envelope, const uint8_t *bytes, size_t size, size_t limit);
void etf_envelope_clear(EtfEnvelope *envelope);

/* The bytes before the term in an encoding that is not compressed. Needs two bytes. */
static inline size_t etf_envelope_head(const uint8_t *bytes)
{
    return bytes[1] == TAG_LOCAL_EXT ? 6 : 1;
}
