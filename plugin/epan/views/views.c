/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/views/views.h"

#include "epan/views/view.h"
#include "event/spelling.h"
#include "report/party.h"

static int event_tap, object_tap;

static address address_of(const Party *known, EtfTerm party, wmem_allocator_t *pool)
{
    address spelled = ADDRESS_INIT_NONE;
    const char *text = known->text;
    if (!text && party.start) {
        TEXT_ON_STACK(name, REPORT_PARTY_SIZE);
        trace_add_party(&name, party);
        text = wmem_strdup(pool, text_string(&name));
    }
    if (text)
        set_address(&spelled, AT_STRINGZ, (int)strlen(text) + 1, text);
    return spelled;
}

ViewAddresses view_addresses(const ReportFrame *frame, const packet_info *pinfo)
{
    const TraceEvent *event = &frame->record.event;
    return (ViewAddresses){ address_of(&frame->found.from, event->from, pinfo->pool),
                            address_of(&frame->found.to, event->to, pinfo->pool) };
}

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
