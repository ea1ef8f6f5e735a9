/* Appends terms in encodings that every release from OTP 23 on reads.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

void etf_write_u8(GByteArray *out, uint8_t byte);
void etf_write_u32(GByteArray *out, uint32_t number);

void etf_write_atom(GByteArray *out, EtfAtom atom);
