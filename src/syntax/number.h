/* Writes floats and big integers as literals that read back to the same value.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"
#include "syntax/text.h"

void etf_add_float(Text *text, double real);

/* Writes an integer of up to 1 KiB in decimal. A larger one is written in hexadecimal after
 * `hex_prefix`, because converting to decimal takes quadratic time. */
void etf_add_bignum(Text *text, const EtfToken *bignum, const char *hex_prefix);
