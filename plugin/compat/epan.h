/* One interface to epan's views, whatever the series.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"

#include <epan/packet.h>

#include <epan/follow.h>
#include <epan/stats_tree.h>
#include <epan/tap.h>

/* Returns a new filter string, or NULL if the frame has no such conversation. */
typedef char *CompatFilterBuilder(packet_info *pinfo);

#define COMPAT_CONVERSATION_FILTERS 4

/* Before 4.2 the callbacks take no data, so they must be registered all at once. */
void compat_register_conversation_filters(
    const char *const names[COMPAT_CONVERSATION_FILTERS],
    CompatFilterBuilder *const builders[COMPAT_CONVERSATION_FILTERS]);

void compat_register_follow(int protocol, const char *tap, follow_conv_filter_func of_frame,
                            follow_index_filter_func of_index, tap_packet_cb listener,
                            uint32_t (*stream_count)(void));

/* Appears under Statistics > Erlang. */
void compat_register_stats_tree(const char *tap, const char *abbreviation, const char *title,
                                stat_tree_packet_cb packet, stat_tree_init_cb init,
                                stat_tree_cleanup_cb cleanup);

void compat_register_flow(const char *name, const char *title, int protocol, const char *tap,
                          tap_packet_cb listener);

/* Adds an arrow to the diagram that a flow listener was given. */
void compat_add_arrow(void *diagram, const packet_info *pinfo, const char *from, const char *to,
                      const char *label, const char *comment);
