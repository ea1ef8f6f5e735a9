/* Statistics > Conversations and Endpoints.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/views/view.h"
#include "report/statistics/message_count.h"

#include <epan/conversation_table.h>

static const char *conversation_field(conv_item_t *item _U_, conv_filter_type_e type)
{
    static const char *const fields[CONV_FT_ANY_PORT + 1] = {
        [CONV_FT_SRC_ADDRESS] = "erltrace.src",
        [CONV_FT_DST_ADDRESS] = "erltrace.dst",
        [CONV_FT_ANY_ADDRESS] = "erltrace.process",
    };
    return fields[type] ? fields[type] : CONV_FILTER_INVALID;
}

static const char *endpoint_field(endpoint_item_t *item _U_, conv_filter_type_e type)
{
    return conversation_field(NULL, type);
}

static tap_packet_status add_conversation(void *data, packet_info *pinfo, epan_dissect_t *edt _U_,
                                          const void *frame, tap_flags_t flags)
{
    static ct_dissector_info_t fields = { conversation_field };
    conv_hash_t *table = data;
    if (!report_message_count(frame).as_sent)
        return TAP_PACKET_DONT_REDRAW;
    ViewAddresses ends = view_addresses(frame, pinfo);
    table->flags = flags;
    add_conversation_table_data(table, &ends.source, &ends.destination, 0, 0, 1,
                                (int)pinfo->fd->pkt_len, &pinfo->rel_ts, &pinfo->abs_ts, &fields,
                                CONVERSATION_NONE);
    return TAP_PACKET_REDRAW;
}

static tap_packet_status add_endpoints(void *data, packet_info *pinfo, epan_dissect_t *edt _U_,
                                       const void *frame, tap_flags_t flags)
{
    static et_dissector_info_t fields = { endpoint_field };
    MessageCount count = report_message_count(frame);
    conv_hash_t *table = data;
    ViewAddresses ends = view_addresses(frame, pinfo);
    table->flags = flags;
    if (count.as_sent)
        add_endpoint_table_data(table, &ends.source, 0, true, 1, (int)pinfo->fd->pkt_len, &fields,
                                ENDPOINT_NONE);
    if (count.as_received)
        add_endpoint_table_data(table, &ends.destination, 0, false, 1, (int)pinfo->fd->pkt_len,
                                &fields, ENDPOINT_NONE);
    return TAP_PACKET_REDRAW;
}

void conversations_register(int protocol)
{
    register_conversation_table(protocol, true, add_conversation, add_endpoints);
}
