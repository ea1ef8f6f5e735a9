/* Appends terms in encodings that every release from OTP 23 on reads.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

void etf_write_u8(GByteArray *out, uint8_t byte);
void etf_write_u32(GByteArray *out, uint32_t number);

void etf_write_atom(GByteArray *out, EtfAtom atom);
void etf_write_name(GByteArray *out, const char *utf8);
void etf_write_integer(GByteArray *out, int64_t number);

void etf_write_binary(GByteArray *out, const void *bytes, size_t size);
/* A pid or a port. */
void etf_write_process(GByteArray *out, EtfKind kind, const EtfIdentifier *id);

/* The head alone: the elements follow, and for a list the tail. */
void etf_write_list(GByteArray *out, uint32_t length);
void etf_write_tuple(GByteArray *out, uint8_t arity);

/* Copies the bytes as they are; nothing if the term is absent. */
void etf_write_term(GByteArray *out, EtfTerm term);
