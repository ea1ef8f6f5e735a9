/* Compares two values as Erlang does, for literals, repeated variables and guards.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/pattern/nodes.h"
#include "syntax/pattern/values.h"

/* Erlang's =:=, for a `scalar` that is a number, atom, binary or []. */
bool compare_scalar_is(const EtfToken *scalar, const EtfToken *other);

/* Erlang's =:=. */
bool compare_is_same(const ValueIndex *index, const Value *a, const Value *b);

/* Erlang's order, in which 1 and 1.0 are the same. Of two different terms of one type, only
 * numbers, atoms and binaries have an order here. */
TermOrder compare_order(const ValueIndex *index, const Value *a, const Value *b);
