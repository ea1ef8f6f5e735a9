/* For reader.c alone.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"

/* Reads the next token, or notes in the reader what is wrong with it. */
ETF_NOT_INLINE bool etf_next_checked(EtfReader *reader, EtfToken *token);
