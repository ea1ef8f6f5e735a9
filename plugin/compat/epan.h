/* Registers conversation filters, Follow, statistics and flow graphs with Wireshark's dissection
 * library, epan. The interface is the same for every release series of Wireshark.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"

#include <epan/packet.h>

#include <epan/follow.h>
#include <epan/stats_tree.h>
#include <epan/tap.h>

/* Returns a display filter for the frame's conversation, which the caller frees with g_free, or
 * NULL if the frame has no such conversation. */
typedef char *CompatFilterBuilder(packet_info *pinfo);

#define COMPAT_CONVERSATION_FILTERS 6

/* Adds the entries of the Conversation Filter menu. Before 4.2 Wireshark passes its callbacks no
 * user data, so each entry needs functions of its own, and their number is fixed. */
void compat_register_conversation_filters(
    const char *const names[COMPAT_CONVERSATION_FILTERS],
    CompatFilterBuilder *const builders[COMPAT_CONVERSATION_FILTERS]);

/* Adds an entry to the Follow menu. `of_frame` and `of_index` build the filter for a stream, from a
 * frame of it or from its number. `stream_count` is used only from 4.2 on. */
void compat_register_follow(int protocol, const char *tap, follow_conv_filter_func of_frame,
                            follow_index_filter_func of_index, tap_packet_cb listener,
                            uint32_t (*stream_count)(void));

typedef struct {
    const char *abbreviation; /* its name for tshark -z */
    const char *title;
    stat_tree_packet_cb packet;
    stat_tree_init_cb init;
    stat_tree_cleanup_cb cleanup;
    bool is_sorted_by_title; /* if not, by count */
} CompatStatsTree;

/* Adds a statistics tree under Statistics > Erlang. */
void compat_register_stats_tree(const char *tap, const CompatStatsTree *tree);

/* Adds the one option `-z name...` that is no statistics tree. `start` is given its whole text, and
 * says whether that was right. Before 4.6, tshark goes on either way. */
void compat_register_tshark_option(const char *name, bool (*start)(const char *option));

/* Adds a type of Flow Graph. Its listener gets the diagram as its tap data. */
void compat_register_flow(const char *name, const char *title, int protocol, const char *tap,
                          tap_packet_cb listener);

/* Adds an arrow between the lanes named `from` and `to`, in the diagram that a flow listener was
 * given. All strings are copied. A Wireshark that lays out its diagrams in an unknown way gets no
 * arrows, and the user is told so. */
void compat_add_arrow(void *diagram, const packet_info *pinfo, const char *from, const char *to,
                      const char *label, const char *comment);
