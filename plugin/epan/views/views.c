/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/views/views.h"

#include "epan/views/view.h"

static int event_tap, object_tap;

void views_register(int protocol)
{
    event_tap = register_tap(EVENT_TAP);
    object_tap = objects_register(protocol);
    conversations_register(protocol);
    conversation_filters_register();
    explain_register();
    term_source_register();
    flow_register(protocol);
    follow_register(protocol);
    response_times_register(protocol);
    statistics_register();
}

void views_tap(const EventFrame *frame, bool may_change_addresses)
{
    const int taps[] = { event_tap, object_tap };
    for (size_t i = 0; i < G_N_ELEMENTS(taps); i++) {
        if (!have_tap_listener(taps[i]))
            continue;
        /* Listeners run after the dissector has returned, so they get copies. */
        packet_info *pinfo = frame->pinfo;
        if (may_change_addresses)
            pinfo = wmem_memdup(pinfo->pool, pinfo, sizeof *pinfo);
        tap_queue_packet(taps[i], pinfo,
                         wmem_memdup(pinfo->pool, &frame->report, sizeof frame->report));
    }
}
