/* The erlterm dissector, which shows a term in Erlang's external format. The erltrace dissector
 * calls it for each record, and it also works by itself, through Decode As or a media type.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/field.h"
#include "event/record.h"
#include "syntax/print.h"

void erlterm_register(void);

/* Registers the preferences behind erlterm_style. erlterm_register calls this. */
void erlterm_register_style(int protocol);
void erlterm_handoff(void);

/* Makes the term and its outermost row start out open in the GUI. */
void erlterm_expand(void);

/* The style for labels and columns, from the user's preferences. If `local_node` is set, its
 * identifiers are printed as <0.499.0>. The style is valid until the preferences change. */
EtfStyle erlterm_style(EtfAtom local_node);

/* The style in which a pattern is read. It never follows the trace, since a filter must mean the
 * same for every file and frame. */
EtfStyle erlterm_pattern_style(void);

/* Returns the buffer that holds a decoded record's term. `bytes` is the content of `tvb`, from
 * which the record was decoded. If the term was inflated, Wireshark takes over that memory and the
 * record no longer needs clearing. Wireshark's exceptions are longjmps, so call this before
 * anything that can throw one. */
TermBytes erlterm_adopt(tvbuff_t *tvb, const uint8_t *bytes, packet_info *pinfo,
                        TraceRecord *record);

/* Adds the tree of a record's term, and an expert item if it is malformed. Its version byte is at
 * `offset` in `tvb`, and `source` is what erlterm_adopt returned. With `needs_layer`, the
 * protocol counts among the frame's layers even if there is no tree. */
void erlterm_dissect_record(tvbuff_t *tvb, int offset, packet_info *pinfo, proto_tree *tree,
                            const TraceRecord *record, const TermBytes *source, bool needs_layer);
