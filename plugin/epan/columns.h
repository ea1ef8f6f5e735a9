/* The packet list's Source, Destination and Info.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

#include <epan/prefs.h>

void columns_register(int protocol, module_t *preferences);
void columns_set(const EventFrame *frame);

/* A party's address as filters spell it, which is not what the columns show. */
address columns_address(wmem_allocator_t *pool, const Party *known, EtfTerm party);

/* `decoded` is the line of a protocol that has read the frame's bytes, or NULL. */
void columns_set_info(const EventFrame *frame, const char *decoded);

/* The parties as hidden fields, for custom columns and for filters made from an address. */
void columns_add_fields(const EventFrame *frame, proto_tree *tree);
