/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/views/views.h"

#include "epan/columns.h"
#include "epan/views/view.h"

static int event_tap, object_tap;

ViewAddresses view_addresses(const ReportFrame *frame, const packet_info *pinfo)
{
    const TraceEvent *event = &frame->record.event;
    return (ViewAddresses){ columns_address(pinfo->pool, &frame->found.from, event->from),
                            columns_address(pinfo->pool, &frame->found.to, event->to) };
}

void views_register(int protocol)
{
    event_tap = register_tap(EVENT_TAP);
    object_tap = objects_register(protocol);
    conversations_register(protocol);
    conversation_filters_register();
    explain_register();
    first_event_register();
    term_source_register();
    flow_register(protocol);
    follow_register(protocol);
    response_times_register(protocol);
    statistics_register();
}

void views_tap(const EventFrame *frame)
{
    flow_thin_out_all_flows(&frame->report, frame->pinfo);
    const int taps[] = { event_tap, object_tap };
    for (size_t i = 0; i < G_N_ELEMENTS(taps); i++) {
        if (!have_tap_listener(taps[i]))
            continue;
        /* Listeners run after the dissector has returned, so they get a copy. */
        packet_info *pinfo = frame->pinfo;
        tap_queue_packet(taps[i], pinfo,
                         wmem_memdup(pinfo->pool, &frame->report, sizeof frame->report));
    }
}
