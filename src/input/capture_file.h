/* Reads our frames out of a pcap or pcapng file, such as a saved live capture. Wireshark's own
 * reader is not used, since the command must work where Wireshark is not installed.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"
#include "framing/window.h"

/* Looks at the first four bytes, and consumes nothing. */
bool trace_starts_capture(TraceWindow *window);

/* Whether such a capture is a pcap file of a link type other than ours, as tcpdump writes. */
bool trace_starts_network_capture(TraceWindow *window);

/* Borrows the window. Packets that are not ours are passed over, and counted in `other_packets`. */
TraceSource *trace_capture_source(TraceWindow *window, uint64_t *other_packets);
