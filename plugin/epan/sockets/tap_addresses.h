/* Lets the listeners of some taps see other addresses than the packet list does.
 *
 * A frame has one source and one destination. The columns read them when the dissectors are done,
 * and so do the listeners, in the order in which their taps were queued. A socket's frame needs the
 * processes there for the columns, but the socket's ends for Follow and the statistics of TCP. So a
 * tap of our own is queued before theirs and after, and its listener changes the addresses.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/epan.h"

typedef struct {
    address source, destination;
} Addresses;

void tap_addresses_register(void);

Addresses addresses_of(const packet_info *pinfo);
void addresses_put(packet_info *pinfo, const Addresses *addresses);

/* Returns the addresses that the taps queued after this call will see. They are the frame's present
 * ones, and may be changed until its dissection ends. */
Addresses *tap_addresses_queue(packet_info *pinfo);
