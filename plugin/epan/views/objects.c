/* File > Export Objects: each binary in the trace. We make up the file names, since text from
 * a trace must never become one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/views/view.h"
#include "etf/reader.h"
#include "report/statistics/message_count.h"
#include "syntax/escape.h"

#include <epan/export_object.h>

static tap_packet_status add_binaries(void *data, packet_info *pinfo, epan_dissect_t *edt _U_,
                                      const void *tapped, tap_flags_t flags _U_)
{
    const export_object_list_t *list = data;
    const ReportFrame *frame = tapped;
    if (report_message_count(frame).repeats_content)
        return TAP_PACKET_DONT_REDRAW;
    ViewAddresses ends = view_addresses(frame, pinfo);
    const address *owner = ends.source.type != AT_NONE ? &ends.source : &ends.destination;
    EtfReader reader = etf_reader(frame->record.event.term);
    unsigned count = 0;
    for (EtfToken token; etf_next(&reader, &token);) {
        if (token.kind != ETF_BINARY || token.count == 0)
            continue;
        bool is_text = etf_text_kind(&token, reader.end, SIZE_MAX) != ETF_NOT_TEXT;
        export_object_entry_t *entry = g_new0(export_object_entry_t, 1);
        entry->pkt_num = pinfo->num;
        entry->hostname = g_strdup(owner->type == AT_STRINGZ ? owner->data : "");
        entry->content_type = g_strdup(is_text ? "text/plain" : "application/octet-stream");
        entry->filename =
            g_strdup_printf("frame%u-%u.%s", pinfo->num, ++count, is_text ? "txt" : "bin");
        entry->payload_len = token.count;
        entry->payload_data = g_memdup2(token.data.bytes, token.count);
        list->add_entry(list->gui_data, entry);
    }
    return count > 0 ? TAP_PACKET_REDRAW : TAP_PACKET_DONT_REDRAW;
}

int objects_register(int protocol)
{
    return register_export_object(protocol, add_binaries, NULL);
}
