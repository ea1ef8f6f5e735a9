/* Appends terms in the external format to a byte array, in encodings that every release from OTP 23
 * on reads. The caller writes the version byte.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

/* These two append raw bytes, not terms. The number is written big-endian. */
void etf_write_u8(GByteArray *out, uint8_t byte);
void etf_write_u32(GByteArray *out, uint32_t number);

/* These two append an atom. The caller must see that its length and encoding are valid. */
void etf_write_atom(GByteArray *out, EtfAtom atom);
void etf_write_name(GByteArray *out, const char *utf8);
void etf_write_integer(GByteArray *out, int64_t number);

void etf_write_binary(GByteArray *out, const void *bytes, size_t size);

/* `kind` is ETF_PID or ETF_PORT. Only the low 32 bits of the number are written. */
void etf_write_process(GByteArray *out, EtfKind kind, const EtfIdentifier *id);

/* These two append only the head, and the caller appends the elements. A list also needs its tail,
 * usually TAG_NIL_EXT. An empty list is that tail alone, so it gets no head. */
void etf_write_list(GByteArray *out, uint32_t length);
void etf_write_tuple(GByteArray *out, uint8_t arity);

/* Copies the whole span as it is, or nothing if the term is absent. */
void etf_write_term(GByteArray *out, EtfTerm term);
