/* Runs the dissector plugin inside libwireshark, as tshark would, but on packets in memory.
 * It knows the plugin only by its entry point. Every failure ends the program.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "support.h"

#include <epan/dfilter/dfilter.h>
#include <epan/epan_dissect.h>
#include <ws_version.h>

#define HOST_SINCE(major, minor)                                                                   \
    (WIRESHARK_VERSION_MAJOR * 100 + WIRESHARK_VERSION_MINOR >= (major)*100 + (minor))

/* Starts Wireshark with its default preferences and no plugin but ours. Call it once. */
void host_start(void);

/* Takes what tshark's -o takes, such as "erlterm.syntax:elixir". */
void host_set_preference(const char *setting);

dfilter_t *host_compile_filter(const char *text);

/* Wireshark allows one open capture at a time. The encapsulation is a WTAP_ENCAP_ value. */
typedef struct Capture Capture;
Capture *capture_open(int encapsulation);
void capture_close(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_close)

/* Copies the bytes. A length on the wire that is greater than their size marks a cut packet. */
void capture_add(Capture *capture, const GByteArray *bytes, uint32_t length_on_wire, int64_t ns);

/* What a pass over the packets asks of the dissectors. */
typedef struct {
    bool visible_tree;
    bool columns;
    bool taps;
    dfilter_t *filter; /* without a visible tree, only the fields that it names are built */
    void (*inspect)(epan_dissect_t *packet, void *data); /* called after each packet, if set */
    void *data;
} Pass;

/* Dissects every packet in order. Wireshark counts a packet as visited from the second call on. */
void capture_dissect(Capture *capture, const Pass *pass);
