/* Floats and big integers as literals that read back to the same value.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"
#include "syntax/text.h"

void etf_add_float(Text *text, double real);

/* Decimal up to 1 KiB. Larger ones follow `hex_prefix`, as decimal takes quadratic time. */
void etf_add_bignum(Text *text, const EtfToken *bignum, const char *hex_prefix);
