/* For reader.c alone.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"

/* The same as etf_read_token, without its shortcut. */
ETF_NOT_INLINE EtfOutcome etf_read_checked(const uint8_t *at, const uint8_t *end, EtfToken *token);
