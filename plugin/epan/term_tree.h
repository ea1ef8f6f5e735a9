/* Builds the tree of one term: a row for each term in it, within Wireshark's limits.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/field.h"
#include "event/event.h"
#include "syntax/print.h"

void term_tree_register(int protocol);

/* Makes the outermost row start out open. */
void term_tree_expand(void);

/* Adds the rows of `term`, whose bytes are in `source`. If `event` is not NULL, it is the parsed
 * form of this term, and the rows of its elements are labelled with their roles. */
void term_tree_add(proto_tree *tree, packet_info *pinfo, const TermBytes *source,
                   const TraceEvent *event, EtfTerm term, const EtfStyle *style);
