/* Follow: what two processes said to each other, a line for each message.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/erlterm.h"
#include "epan/session.h"
#include "epan/views/view.h"
#include "report/statistics/message_count.h"

static char *filter_of_index(unsigned stream, unsigned sub_stream _U_)
{
    return g_strdup_printf("erltrace.stream == %u", stream);
}

static char *filter_of_frame(epan_dissect_t *edt _U_, packet_info *pinfo, unsigned *stream,
                             unsigned *sub_stream _U_)
{
    int64_t number = session_stream(pinfo->num);
    return number == NO_STREAM ? NULL : filter_of_index(*stream = (unsigned)number, 0);
}

static uint32_t stream_count(void)
{
    return session_analysis() ? streams_count(analysis_streams(session_analysis())) : 0;
}

/* Wireshark's own listener tells the directions apart by port, and we have none. */
static tap_packet_status add_message(void *data, packet_info *pinfo, epan_dissect_t *edt _U_,
                                     const void *tapped, tap_flags_t flags _U_)
{
    follow_info_t *follow = data;
    const ReportFrame *frame = tapped;
    if (!report_message_count(frame).in_stream)
        return TAP_PACKET_DONT_REDRAW;
    ViewAddresses ends = view_addresses(frame, pinfo);
    if (follow->client_ip.type == AT_NONE) {
        copy_address(&follow->client_ip, &ends.source);
        copy_address(&follow->server_ip, &ends.destination);
    }
    TEXT_ON_STACK(line, FIELD_TEXT_SIZE);
    EtfStyle style = erlterm_style((EtfAtom){ 0 });
    etf_print(
        &line,
        frame->record.event
            .elements[frame->record.event.kind == EVENT_PROBE ? ELEMENT_DETAILS : ELEMENT_MESSAGE],
        &style);

    follow_record_t *record = g_new0(follow_record_t, 1);
    record->data =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)line.data, (guint)line.length);
    g_byte_array_append(record->data, (const uint8_t *)"\n", 1);
    record->packet_num = pinfo->num;
    record->abs_ts = pinfo->abs_ts;
    record->is_server = !addresses_equal(&follow->client_ip, &ends.source);
    follow->bytes_written[record->is_server] += record->data->len;
    follow->payload = g_list_prepend(follow->payload, record);
    return TAP_PACKET_DONT_REDRAW;
}

void follow_register(int protocol)
{
    compat_register_follow(protocol, EVENT_TAP, filter_of_frame, filter_of_index, add_message,
                           stream_count);
}
