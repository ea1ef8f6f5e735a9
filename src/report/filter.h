/* Text from a trace, as a part of a display filter.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>

/* Adds the value as a string literal, with its quotes. */
void filter_add_string(GString *filter, const char *value);
