/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/columns.h"

#include "epan/damage.h"
#include "epan/erlterm.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "report/summary.h"
#include "syntax/escape.h"

#define PARTY_SIZE 250
#define SUMMARY_SIZE 160
#define INFO_SIZE 1000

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
        TEXT_ON_STACK(spelled, PARTY_SIZE);
        trace_add_party(&spelled, party);
        text = wmem_memdup(pinfo->pool, text_string(&spelled), spelled.length + 1);
    }
    if (text)
        set_address(address, AT_STRINGZ, (int)strlen(text) + 1, text);
}

/* As the traced node's shell would name it. */
static void add_party(Text *info, const EventFrame *frame, const Party *known, EtfTerm party,
                      const EtfStyle *style)
{
    Text part = text_part(info, PARTY_SIZE);
    EtfAtom addressed;
    bool local = known->node == frame->findings.who.node;
    if (known->name && !local) {
        text_add_char(&part, '{');
        text_add(&part, known->name);
        text_add_char(&part, ',');
        text_add(&part, known->node);
        text_add_char(&part, '}');
    } else if (known->name) {
        bool alias = style->syntax == &etf_elixir && g_str_has_prefix(known->name, "Elixir.");
        text_add(&part, known->name + (alias ? strlen("Elixir.") : 0));
    } else if (known->text && !etf_leading_atom(party, &addressed)) {
        text_add(&part, local ? known->local : known->text);
    } else {
        etf_print(&part, party, style);
    }
    text_join(info, &part);
}

/* The remarks in brackets at the end of the line. */
typedef struct {
    Text *info;
    bool open;
} Notes;

static void note(Notes *notes, const char *text)
{
    text_add(notes->info, notes->open ? "; " : notes->info->length > 0 ? " [" : "[");
    text_add(notes->info, text);
    notes->open = true;
}

static void note_link(Notes *notes, const char *text, uint32_t frame, int64_t duration)
{
    if (!frame)
        return;
    note(notes, text);
    text_add(notes->info, " #");
    text_add_uint(notes->info, frame);
    if (duration != NO_DURATION) {
        text_add(notes->info, ", ");
        text_add_duration(notes->info, duration);
    }
}

static void add_notes(Text *info, const EventFrame *frame)
{
    static const char *const outcomes[OUTCOME_UNKNOWN + 1] = {
        [OUTCOME_LATE] = "late",
        [OUTCOME_SERVER_DIED] = "server died",
        [OUTCOME_NO_REPLY] = "no reply",
    };
    const Findings *found = &frame->findings;
    const char *damage = damage_summary(frame);
    Notes notes = { info, false };
    note_link(&notes, "reply", found->reply_in, found->reply_time);
    note_link(&notes, "call", found->request_in, found->reply_time);
    note_link(&notes, "ends call", found->failed_request, NO_DURATION);
    if (outcomes[found->outcome])
        note(&notes, found->never_received && found->is_reply ? "late, never received"
                                                              : outcomes[found->outcome]);
    if (!notes.open)
        note_link(&notes, "sent", found->sent_in, found->delivery_time);
    if (!notes.open)
        note_link(&notes, "received", found->received_in, NO_DURATION);
    note_link(&notes, "returns", found->return_in, found->duration);
    note_link(&notes, "call", found->call_in, found->duration);
    note_link(&notes, "since", found->start_in, found->duration);
    note_link(&notes, "content", found->content_in, NO_DURATION);
    if (found->mailbox_time != NO_DURATION) {
        note(&notes, "in the mailbox for ");
        text_add_duration(info, found->mailbox_time);
    }
    note_link(&notes, "during call", found->exit_during, NO_DURATION);
    if (found->exit_root != frame->pinfo->num)
        note_link(&notes, "linked to exit", found->exit_root, NO_DURATION);
    if (found->linked_exits) {
        note(&notes, "");
        text_add_uint(info, found->linked_exits);
        text_add(info, " linked died");
    }
    if (found->timeout)
        note(&notes, "after expired");
    if (frame->record.event.kind == EVENT_SEND_TO_DEAD)
        note(&notes, "to a dead process");
    if (found->guesses & ~(1u << GUESS_STILL_OPEN))
        note(&notes, "guess");
    if (damage)
        note(&notes, damage);
    if (notes.open)
        text_add_char(info, ']');
}

static void set_info(const EventFrame *frame)
{
    const TraceEvent *event = &frame->record.event;
    const Findings *found = &frame->findings;
    EtfStyle style = erlterm_style(trace_event_node(event));
    /* Like the column's own buffer it holds one frame's line, but needs no slow copy. */
    static char line[INFO_SIZE + TEXT_RESERVE];
    Text info = { .data = line, .room = INFO_SIZE };
    if (event->from.start || found->from.process)
        add_party(&info, frame, &found->from, event->from, &style);
    if (event->to.start) {
        text_add(&info, info.length > 0 ? " → " : "→ ");
        add_party(&info, frame, &found->to, event->to, &style);
    }
    if (info.length > 0)
        text_add(&info, "  ");
    if (event->term.start || event->kind == EVENT_DROP) {
        Text summary = text_part(&info, SUMMARY_SIZE);
        trace_add_summary(&summary, event, &frame->message, &style);
        text_join(&info, &summary);
    }
    add_notes(&info, frame);
    col_set_str(frame->pinfo->cinfo, COL_INFO, text_string(&info));
}

static void add_party_fields(const EventFrame *frame, proto_tree *tree, bool is_source)
{
    const TraceEvent *event = &frame->record.event;
    const address *address = is_source ? &frame->pinfo->src : &frame->pinfo->dst;
    int label_field = is_source ? hf.from_label : hf.to_label;
    if (address->type != AT_STRINGZ)
        return;
    proto_item_set_hidden(add_generated_string(tree, is_source ? hf.source : hf.destination,
                                               frame->tvb, address->data));
    if (is_wanted(tree, label_field)) {
        /* Filter values do not follow the syntax preference. */
        EtfStyle style = { .syntax = &etf_erlang, .local_node = trace_event_node(event) };
        TEXT_ON_STACK(label, PARTY_SIZE);
        add_party(&label, frame, is_source ? &frame->findings.from : &frame->findings.to,
                  is_source ? event->from : event->to, &style);
        proto_item_set_hidden(
            add_generated_string(tree, label_field, frame->tvb, text_string(&label)));
    }
}

static void add_subject(const EventFrame *frame, proto_tree *tree)
{
    TEXT_ON_STACK(subject, PARTY_SIZE);
    TraceMfa mfa;
    EtfAtom tag;
    if (frame->findings.request_tag)
        text_add(&subject, frame->findings.request_tag);
    else if (frame->message.kind == MESSAGE_DOWN || frame->message.kind == MESSAGE_EXIT)
        text_add(&subject, frame->message.kind == MESSAGE_DOWN ? "DOWN" : "EXIT");
    else if (etf_leading_atom(frame->message.body, &tag))
        etf_add_name(&subject, tag);
    else if (trace_mfa_parse(&mfa, frame->record.event.roles[ROLE_MFA]))
        etf_add_name(&subject, mfa.function);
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
    set_party(pinfo, &pinfo->src, &frame->findings.from, frame->record.event.from);
    set_party(pinfo, &pinfo->dst, &frame->findings.to, frame->record.event.to);
    col_set_str(pinfo->cinfo, COL_PROTOCOL, "ErlTrace");
    if (col_get_writable(pinfo->cinfo, COL_INFO))
        set_info(frame);
}
