/* Makes a process's short name fit a column, and keeps what tells it from the others.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/text.h"

/* In "Shop.Cart ann<0.97.0>", these are the three parts. Any of them may be empty. */
typedef struct {
    const char *kind, *detail, *pid;
    bool is_unique;      /* no other process has this kind and detail */
    bool has_unique_end; /* no other has this kind and a detail with the same last word or port */
} NameParts;

/* The kind loses its function and its namespace first. Then the pid or the detail goes, whichever
 * tells less, and at last the kind is cut. */
void report_add_fitted_name(Text *text, NameParts parts, size_t width);
