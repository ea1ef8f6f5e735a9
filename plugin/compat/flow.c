/* Adds arrows to Wireshark's Flow Graph. No package ships epan/sequence_analysis.h, so the leading
 * members of its structures are repeated here, and their layout is checked before it is relied on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "compat/epan.h"

#include <wsutil/report_message.h>

/* This is seq_analysis_item_t. */
typedef struct {
    uint32_t frame_number;
    address src_addr;
    uint16_t port_src;
    address dst_addr;
    uint16_t port_dst;
    char *frame_label, *time_str, *comment;
    uint16_t conv_num;
    unsigned fg_color, bg_color;
    ws_bool has_color_filter, display;
    unsigned src_node, dst_node;
} Arrow;

/* This is seq_analysis_info_t. */
typedef struct {
    const char *name;
    ws_bool any_addr;
    int nconv;
    GQueue *items;
    GHashTable *ht;
} Diagram;

WS_DLL_PUBLIC void register_seq_analysis(const char *name, const char *ui_name, int protocol,
                                         const char *tap, unsigned flags, tap_packet_cb listener);
WS_DLL_PUBLIC Arrow *sequence_analysis_create_sai_with_addresses(packet_info *pinfo,
                                                                 Diagram *diagram);
WS_DLL_PUBLIC void sequence_analysis_use_color_filter(packet_info *pinfo, Arrow *arrow);
WS_DLL_PUBLIC Diagram *sequence_analysis_info_new(void);
WS_DLL_PUBLIC void sequence_analysis_info_free(Diagram *diagram);
WS_DLL_PUBLIC int sequence_analysis_get_nodes(Diagram *diagram);

void compat_register_flow(const char *name, const char *title, int protocol, const char *tap,
                          tap_packet_cb listener)
{
    register_seq_analysis(name, title, protocol, tap, TL_REQUIRES_NOTHING, listener);
}

/* Wireshark reads an arrow's lanes from a packet's addresses, so it is shown a packet with ours. */
static Arrow *new_arrow(Diagram *diagram, const packet_info *pinfo, const char *from,
                        const char *to)
{
    packet_info between_lanes = *pinfo;
    set_address(&between_lanes.src, AT_STRINGZ, (int)strlen(from) + 1, from);
    set_address(&between_lanes.dst, AT_STRINGZ, (int)strlen(to) + 1, to);
    between_lanes.net_src = between_lanes.src;
    between_lanes.net_dst = between_lanes.dst;
    Arrow *arrow = sequence_analysis_create_sai_with_addresses(&between_lanes, diagram);
    sequence_analysis_use_color_filter(&between_lanes, arrow);
    return arrow;
}

/* Has Wireshark fill in a diagram of one arrow, and reads that back. No pointer is followed until
 * it has been found between the expected neighbours. A diagram that fails is not freed. */
static bool has_known_layout(const packet_info *pinfo)
{
    Diagram *diagram = sequence_analysis_info_new();
    if (diagram->name || diagram->any_addr || diagram->nconv || !diagram->items || !diagram->ht)
        return false;
    Arrow *arrow = new_arrow(diagram, pinfo, "from", "to");
    if (arrow->src_addr.len != sizeof "from" || arrow->dst_addr.len != sizeof "to" ||
        arrow->frame_label || !arrow->time_str || arrow->comment)
        return false;
    /* Wireshark counts the arrows that are to be displayed, and numbers their lanes from 0. */
    arrow->display = true;
    g_queue_push_tail(diagram->items, arrow);
    if (sequence_analysis_get_nodes(diagram) != 1 || arrow->src_node != 0 || arrow->dst_node != 1)
        return false;
    sequence_analysis_info_free(diagram);
    return true;
}

/* The check is made once, and so is the report of its failure. */
static bool may_draw(const packet_info *pinfo)
{
    static bool is_checked, is_known;
    if (is_checked)
        return is_known;
    is_checked = true;
    is_known = has_known_layout(pinfo);
    if (!is_known)
        report_failure("erltrace cannot draw its Flow Graph: this Wireshark's private structures "
                       "for that differ from those that the plugin knows. All else works.");
    return is_known;
}

void compat_add_arrow(void *diagram, const packet_info *pinfo, const char *from, const char *to,
                      const char *label, const char *comment)
{
    if (!may_draw(pinfo))
        return;
    Arrow *arrow = new_arrow(diagram, pinfo, from, to);
    arrow->frame_number = pinfo->num;
    arrow->frame_label = g_strdup(label);
    arrow->comment = g_strdup(comment);
    arrow->display = true;
    g_queue_push_tail(((Diagram *)diagram)->items, arrow);
}
