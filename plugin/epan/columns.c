/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/columns.h"

#include "epan/erlterm.h"
#include "event/spelling.h"
#include "report/line.h"

static struct {
    int source, destination, from_label, to_label, subject;
} hf;

void columns_register(int protocol)
{
    /* clang-format off */
    static hf_register_info fields[] = {
        STRING_FIELD(hf.source, "erltrace.src", "Source", "The Source column"),
        STRING_FIELD(hf.destination, "erltrace.dst", "Destination", "The Destination column: the process where it is known, else erltrace.to"),
        STRING_FIELD(hf.from_label, "erltrace.from.label", "From", "The acting party as Info shows it: by name if it has one"),
        STRING_FIELD(hf.to_label, "erltrace.to.label", "To", "The other party as Info shows it"),
        STRING_FIELD(hf.subject, "erltrace.subject", "Subject", "A message's tag inside OTP's wrapping, a reply's request tag, or a function's name"),
    };
    /* clang-format on */
    proto_register_field_array(protocol, fields, G_N_ELEMENTS(fields));
}

static void set_party(packet_info *pinfo, address *address, const Party *known, EtfTerm party)
{
    const char *text = known->text;
    if (!text && party.start) {
        TEXT_ON_STACK(spelled, REPORT_PARTY_SIZE);
        trace_add_party(&spelled, party);
        text = wmem_memdup(pinfo->pool, text_string(&spelled), spelled.length + 1);
    }
    if (text)
        set_address(address, AT_STRINGZ, (int)strlen(text) + 1, text);
}

static void set_info(const EventFrame *frame)
{
    EtfStyle style = erlterm_style(trace_event_node(&frame->report.record.event));
    /* The column keeps our pointer, which spares a copy. The pool lives as long as the columns. */
    Text line = { .data = wmem_alloc(frame->pinfo->pool, REPORT_LINE_SIZE + TEXT_RESERVE),
                  .room = REPORT_LINE_SIZE };
    report_add_line(&line, &frame->report, frame->damage, &style);
    col_set_str(frame->pinfo->cinfo, COL_INFO, text_string(&line));
}

static void add_party_fields(const EventFrame *frame, proto_tree *tree, bool is_source)
{
    const TraceEvent *event = &frame->report.record.event;
    const address *address = is_source ? &frame->pinfo->src : &frame->pinfo->dst;
    int label_field = is_source ? hf.from_label : hf.to_label;
    if (address->type != AT_STRINGZ)
        return;
    proto_item_set_hidden(add_generated_string(tree, is_source ? hf.source : hf.destination,
                                               frame->tvb, address->data));
    if (is_wanted(tree, label_field)) {
        /* Filter values do not follow the syntax preference. */
        EtfStyle style = { .syntax = &etf_erlang, .local_node = trace_event_node(event) };
        TEXT_ON_STACK(label, REPORT_PARTY_SIZE);
        report_add_party(&label, &frame->report,
                         is_source ? &frame->report.found.from : &frame->report.found.to,
                         is_source ? event->from : event->to, &style);
        proto_item_set_hidden(
            add_generated_string(tree, label_field, frame->tvb, text_string(&label)));
    }
}

static void add_subject(const EventFrame *frame, proto_tree *tree)
{
    TEXT_ON_STACK(subject, REPORT_PARTY_SIZE);
    report_add_subject(&subject, &frame->report);
    if (subject.length > 0)
        proto_item_set_hidden(
            add_generated_string(tree, hf.subject, frame->tvb, text_string(&subject)));
}

void columns_add_fields(const EventFrame *frame, proto_tree *tree)
{
    if (is_wanted(tree, hf.subject))
        add_subject(frame, tree);
    add_party_fields(frame, tree, true);
    add_party_fields(frame, tree, false);
}

void columns_set(const EventFrame *frame)
{
    packet_info *pinfo = frame->pinfo;
    set_party(pinfo, &pinfo->src, &frame->report.found.from, frame->report.record.event.from);
    set_party(pinfo, &pinfo->dst, &frame->report.found.to, frame->report.record.event.to);
    col_set_str(pinfo->cinfo, COL_PROTOCOL, "ErlTrace");
    if (col_get_writable(pinfo->cinfo, COL_INFO))
        set_info(frame);
}
