/* The dissector of Erlang's external term format.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/field.h"
#include "event/record.h"
#include "syntax/print.h"

void erlterm_register(void);
void erlterm_register_style(int protocol);
void erlterm_handoff(void);

/* Makes the term and its outermost row start out open in the GUI. */
void erlterm_expand(void);

/* How labels and columns print terms. Identifiers of `local_node` are shortened, if it is set. */
EtfStyle erlterm_style(EtfAtom local_node);

/* Gives the buffer that holds a decoded record's term. Wireshark takes over what was inflated,
 * so call this before anything that can throw. */
TermBytes erlterm_adopt(tvbuff_t *tvb, const uint8_t *bytes, packet_info *pinfo,
                        TraceRecord *record);

/* Adds the tree and the faults of a record's term, whose encoding starts at `offset` in `tvb`. */
void erlterm_dissect_record(tvbuff_t *tvb, int offset, packet_info *pinfo, proto_tree *tree,
                            const TraceRecord *record, const TermBytes *source);
