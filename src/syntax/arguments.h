/* Tells a list of arguments from a string. To Erlang both are lists of integers, so [200] in
 * {jobs, nap, [200]} could be "È", and only its place shows that it is not.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

/* Whether the list follows a module and a function, or a fun of that many arguments, among the
 * elements of a tuple or list. `first` is the first of those elements, and `end` is the end of the
 * input. The time that this takes has a fixed bound. */
bool etf_is_arguments(const uint8_t *first, const EtfToken *list, const uint8_t *end);

/* Whether the term is the location in a stack frame, such as [{file, "a.erl"}, {line, 1}]. */
bool etf_is_location(EtfTerm term);
