/* Statistics > Flow Graph, as a sequence diagram.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/erlterm.h"
#include "epan/views/view.h"
#include "report/party.h"
#include "report/statistics/message_count.h"
#include "report/summary.h"

#define LANE_SIZE 200
#define LABEL_SIZE_ON_ARROW 60
#define COMMENT_SIZE 200

/* Lanes are narrow, so what tells processes apart comes first. Wireshark knows a lane by its title,
 * which therefore must not change. So a role is used only once the whole file is known. */
static const char *lane(Text *title, const ReportFrame *frame, const Party *party,
                        const address *fallback)
{
    if (!party->process)
        return fallback->data;
    Party last = analysis_process(frame->analysis, party->process);
    if (last.role && frame->complete) {
        EtfStyle style = erlterm_style((EtfAtom){ 0 });
        Text role = text_part(title, LANE_SIZE / 2);
        report_add_role(&role, &last, &style);
        text_join(title, &role);
        text_add_char(title, ' ');
    }
    text_add(title, last.local);
    if (last.system != 1) {
        text_add_char(title, ' ');
        text_add(title, last.node);
    }
    return text_string(title);
}

static tap_packet_status add_arrow(void *diagram, packet_info *pinfo, epan_dissect_t *edt _U_,
                                   const void *tapped, tap_flags_t flags _U_)
{
    const ReportFrame *frame = tapped;
    TraceEvent event = frame->record.event;
    bool birth = frame->analysis ? frame->found.process.is_birth && event.kind != EVENT_OPEN
                                 : event.kind == EVENT_SPAWN;
    ViewAddresses ends = view_addresses(frame, pinfo);
    if (!(birth || report_message_count(frame).as_sent) || ends.source.type == AT_NONE ||
        ends.destination.type == AT_NONE)
        return TAP_PACKET_DONT_REDRAW;

    TEXT_ON_STACK(from_title, LANE_SIZE);
    TEXT_ON_STACK(to_title, LANE_SIZE);
    TEXT_ON_STACK(label, LABEL_SIZE_ON_ARROW);
    TEXT_ON_STACK(comment, COMMENT_SIZE);
    const char *from = lane(&from_title, frame, &frame->found.from, &ends.source);
    const char *to = lane(&to_title, frame, &frame->found.to, &ends.destination);
    EtfStyle style = erlterm_style(trace_event_node(&event));
    trace_add_summary(&comment, &event, &frame->message, &style);
    if (birth)
        text_add(&label, "spawn");
    else
        etf_print(&label,
                  event.kind == EVENT_PROBE ? event.elements[ELEMENT_DETAILS] : frame->message.body,
                  &style);
    /* Wireshark cannot draw an arrow from a lane to the same lane. */
    compat_add_arrow(diagram, pinfo, from, strcmp(from, to) == 0 ? "(itself)" : to,
                     text_string(&label), text_string(&comment));
    return TAP_PACKET_REDRAW;
}

void flow_register(int protocol)
{
    compat_register_flow("erltrace", "Erlang messages", protocol, EVENT_TAP, add_arrow);
}
