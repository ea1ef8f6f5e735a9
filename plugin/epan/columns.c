/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/columns.h"

#include "epan/damage.h"
#include "epan/erlterm.h"
#include "trace/summary.h"

#define PARTY_SIZE 250
#define SUMMARY_SIZE 160
#define INFO_SIZE 1000

static void set_party(packet_info *pinfo, address *address, EtfTerm party)
{
    if (!party.start)
        return;
    TEXT_ON_STACK(text, PARTY_SIZE);
    trace_add_party(&text, party);
    set_address(address, AT_STRINGZ, (int)text.length + 1,
                wmem_memdup(pinfo->pool, text_string(&text), text.length + 1));
}

static void add_party(Text *info, EtfTerm party, const EtfStyle *style)
{
    Text part = text_part(info, PARTY_SIZE);
    etf_print(&part, party, style);
    text_join(info, &part);
}

static void set_info(const EventFrame *frame)
{
    const TraceEvent *event = &frame->record.event;
    EtfStyle style = erlterm_style(trace_event_node(event));
    TEXT_ON_STACK(info, INFO_SIZE);
    if (event->from.start)
        add_party(&info, event->from, &style);
    if (event->to.start) {
        text_add(&info, event->from.start ? " → " : "→ ");
        add_party(&info, event->to, &style);
    }
    if (info.length > 0)
        text_add(&info, "  ");
    if (event->term.start || event->kind == EVENT_DROP) {
        Text summary = text_part(&info, SUMMARY_SIZE);
        trace_add_summary(&summary, event, &frame->message, &style);
        text_join(&info, &summary);
    }
    const char *damage = damage_summary(frame);
    if (damage) {
        text_add(&info, info.length > 0 ? " [" : "[");
        text_add(&info, damage);
        text_add_char(&info, ']');
    }
    col_add_str(frame->pinfo->cinfo, COL_INFO, text_string(&info));
}

void columns_set(const EventFrame *frame)
{
    packet_info *pinfo = frame->pinfo;
    set_party(pinfo, &pinfo->src, frame->record.event.from);
    set_party(pinfo, &pinfo->dst, frame->record.event.to);
    col_set_str(pinfo->cinfo, COL_PROTOCOL, "ErlTrace");
    if (col_get_writable(pinfo->cinfo, COL_INFO))
        set_info(frame);
}
