/* Writes those of Elixir's structs that have a literal, such as ~D[2026-01-31] and 1..3.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/print.h"

/* Adds the literal for a struct. Returns false, with nothing added, if the struct has an entry or a
 * value that the literal could not give back. */
typedef bool ElixirLiteral(Text *text, EtfTerm map, const EtfStyle *style);

ElixirLiteral elixir_add_date, elixir_add_time, elixir_add_naive_datetime, elixir_add_datetime,
    elixir_add_range, elixir_add_regex;
