/* The bytes of iodata, as erlang:iolist_to_binary/1 gives them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

/* Appends the bytes, which are never more than the term's own. For a term that is no iodata, it
 * returns false and leaves `bytes` as it was. */
bool etf_add_iodata(GByteArray *bytes, EtfTerm term);
