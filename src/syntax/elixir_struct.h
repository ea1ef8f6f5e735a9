/* Prints Elixir's structs as inspect/1 does. A struct's module decides that, and is not in the
 * trace, so only those of Elixir's own library get a form or an order of their own.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/language.h"

/* `map` has just been read. The caller has checked that it is sound and of limited size, that all
 * its keys are atoms, and that `name` is its __struct__. */
void elixir_print_struct(EtfPrinter *printer, const EtfToken *map, EtfAtom name, EtfFrame *frame);
