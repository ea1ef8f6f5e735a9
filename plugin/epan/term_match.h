/* Search by shape: the preference erlterm.pattern with its field erlterm.match, and the filter
 * function erlmatch.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/field.h"

#include <epan/prefs.h>

void term_match_register(int protocol, module_t *preferences);

/* Call it while the plugin is being registered, which is before the protocols are. */
void term_match_register_function(void);

/* Patterns depend on the syntax and the source folder too, so call this after any change to the
 * preferences. */
void term_match_apply_preferences(void);

/* Adds a flag for each part of the term that matches the preference. It walks the term by itself,
 * so it does not matter how much of the term's tree was built. */
void term_match_add(proto_tree *tree, const TermBytes *source, EtfTerm term);
