/* The traced process is also the acting party or the other one, so most of these fields have a
 * twin. All are added, and those that would repeat a row are hidden.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/party_fields.h"

#include "epan/erlterm.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "report/party.h"
#include "syntax/escape.h"
#include "syntax/identifier.h"

typedef struct {
    int pid, name, role;
    const char *role_title, *label_title;
} PartyFields;

static struct {
    PartyFields who, from, to;
    int pid_local, node, label, process, to_pid, role_guess, stream;
    int supervisor, initial_call, parent, spawned_in, exit_in;
} hf = {
    .who = { .role_title = "Role", .label_title = "Label" },
    .from = { .role_title = "From role", .label_title = "From label" },
    .to = { .role_title = "To role", .label_title = "To label" },
};
static FieldGroup parties_group, life_group;

void party_fields_register(int protocol)
{
    /* clang-format off */
    static hf_register_info parties[] = {
        STRING_FIELD(hf.who.pid, "erltrace.pid", "Traced process", "The process or port whose event this is"),
        STRING_FIELD(hf.pid_local, "erltrace.pid.local", "Traced process on its node", "The traced process as its own node prints it: <0.499.0>"),
        STRING_FIELD(hf.node, "erltrace.node", "Node", "The node of the traced process"),
        STRING_FIELD(hf.from.pid, "erltrace.from", "From", "The acting party; for a receive, the sender if analysis knows it"),
        STRING_FIELD(hf.to.pid, "erltrace.to", "To", "The party that is acted on, as the record has it: a pid, port, name, {Name,Node} or alias"),
        STRING_FIELD(hf.to_pid, "erltrace.to.pid", "To process", "The process that a send reached, also behind a name or alias"),
        STRING_FIELD(hf.process, "erltrace.process", "Either party", "Either party in every spelling, names included"),
        STRING_FIELD(hf.who.name, "erltrace.name", "Name", "The traced process's registered name at the time of the event"),
        STRING_FIELD(hf.from.name, "erltrace.from.name", "From name", "The acting party's registered name"),
        STRING_FIELD(hf.to.name, "erltrace.to.name", "To name", "The registered name of the party that is acted on, or the name that was sent to"),
        STRING_FIELD(hf.who.role, "erltrace.role", "Role", "What the traced process is, the same from run to run: its name, label, registry key or child id, else its code"),
        STRING_FIELD(hf.from.role, "erltrace.from.role", "From role", "The acting party's role"),
        STRING_FIELD(hf.to.role, "erltrace.to.role", "To role", "The role of the party that is acted on, such as a message's recipient"),
        STRING_FIELD(hf.label, "erltrace.label", "Label", "Either party's whole label, where its role leaves out a part such as its peer or topic"),
        STRING_FIELD(hf.role_guess, "erltrace.role.guess", "Guessed role", "Each role on this frame that is only a name whose messages reached the process"),
        NUMBER_FIELD(hf.stream, "erltrace.stream", "Stream", FT_UINT32, "The number of a message's pair of processes, for Follow"),
    };
    static hf_register_info life[] = {
        STRING_FIELD(hf.initial_call, "erltrace.initial_call", "Initial call", "What the traced process runs: its callback module's init/1, not proc_lib's"),
        STRING_FIELD(hf.supervisor, "erltrace.supervisor", "Supervisor", "The traced process's supervisor"),
        STRING_FIELD(hf.parent, "erltrace.parent", "Parent", "The process that spawned the traced one"),
        LINK_FIELD(hf.spawned_in, "erltrace.spawned_in", "Spawned in", NONE, "The traced process's birth"),
        LINK_FIELD(hf.exit_in, "erltrace.exit_in", "Exits in", NONE, "The traced process's death"),
    };
    /* clang-format on */
    parties_group = register_fields(protocol, parties, G_N_ELEMENTS(parties));
    life_group = register_fields(protocol, life, G_N_ELEMENTS(life));
}

static bool is_process(EtfTerm party)
{
    return etf_could_be(party, 1u << ETF_PID | 1u << ETF_PORT);
}

/* The other spelling of a party: <0.499.0>, or the name in {Name,Node}. */
static void spell_short(Text *text, EtfTerm party)
{
    EtfToken token;
    EtfAtom name;
    if (etf_peek(party, &token) && etf_is_identifier(&token))
        etf_add_identifier(text, &token, ETF_LOCAL);
    else if (etf_is(party, ETF_TUPLE) && etf_leading_atom(party, &name))
        etf_add_name(text, name);
}

static void add_spellings(const TermOut *out, EtfTerm party, const Party *known)
{
    if (!is_wanted(out->tree, hf.process))
        return;
    if (!known->process || !is_process(party)) {
        hide(add_spelled(out, hf.process, party, trace_add_party));
        hide(add_spelled(out, hf.process, party, spell_short));
    }
    const char *spellings[] = { known->text, known->local, known->name };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        hide(add_generated_string(out->tree, hf.process, out->source->tvb, spellings[i]));
}

/* The value is as filters spell it, and the row follows the user's syntax. */
static void add_role_row(const TermOut *out, int field, const char *title, const char *more,
                         const Role *role)
{
    if (!role || !is_wanted(out->tree, field))
        return;
    proto_item *item = proto_tree_add_string(out->tree, field, out->source->tvb, 0, 0, role->text);
    proto_item_set_generated(item);
    if (!is_shown(item))
        return;
    EtfStyle style = erlterm_style((EtfAtom){ 0 });
    TEXT_ON_STACK(row, LABEL_SIZE);
    text_add(&row, title);
    text_add(&row, more);
    report_add_role(&row, &(Party){ .role = role }, &style);
    proto_item_set_text(item, "%s", text_string(&row));
}

/* `party` is what the record has of it. With `has_rows`, this is where the tree tells of it. */
static void add_role_and_name(const TermOut *out, const PartyFields *fields, EtfTerm party,
                              const Party *known, bool has_rows)
{
    tvbuff_t *tvb = out->source->tvb;
    bool role_is_name = known->role && known->name && g_str_equal(known->role->text, known->name);
    if (has_rows) {
        add_role_row(out, fields->role, fields->role_title, role_is_name ? " and name: " : ": ",
                     known->role);
        add_role_row(out, hf.label, fields->label_title, ": ", known->label);
    } else if (known->role) {
        hide(add_generated_string(out->tree, fields->role, tvb, known->role->text));
    }
    hide_if(!has_rows || role_is_name || etf_could_be(party, 1u << ETF_ATOM | 1u << ETF_TUPLE),
            add_generated_name(out->tree, fields->name, tvb, known->name));
}

static void add_party(const TermOut *out, const PartyFields *fields, EtfTerm party,
                      const Party *known, const ReportFrame *frame)
{
    const EtfTerm *elements = frame->record.event.elements;
    bool is_other = known->process ? known->process != frame->found.who.process
                                   : party.start != elements[ELEMENT_WHO].start;
    bool is_in_term = party.start && !elements[ELEMENT_SENDER].start;
    hide_if(!is_other || is_in_term,
            party.start
                ? add_spelled(out, fields->pid, party, trace_add_party)
                : add_generated_string(out->tree, fields->pid, out->source->tvb, known->text));
    add_spellings(out, party, known);
    add_role_and_name(out, fields, party, known, is_other);
}

/* A send to a name has that name, even if the analysis does not know whose it is. */
static void add_addressee(const TermOut *out, const ReportFrame *frame)
{
    const TraceEvent *event = &frame->record.event;
    const Party *to = &frame->found.to;
    EtfAtom name;
    if (!to->name && is_wanted(out->tree, hf.to.name) && frame->analysis &&
        etf_leading_atom(event->to, &name)) {
        TEXT_ON_STACK(text, FIELD_TEXT_SIZE);
        etf_add_name(&text, name);
        hide(add_generated_string(out->tree, hf.to.name, out->source->tvb, text_string(&text)));
    }
    if (trace_is_send(event->kind) || event->kind == EVENT_SEQ_SEND)
        hide_if(is_process(event->to) || to->process == frame->found.who.process,
                add_generated_string(out->tree, hf.to_pid, out->source->tvb, to->text));
}

/* The row of such a role ends in a question mark. */
static void add_guessed_roles(const EventFrame *frame, proto_tree *tree)
{
    const Role *from = frame->report.found.from.role, *to = frame->report.found.to.role;
    if (from && from->is_guess)
        hide(add_generated_string(tree, hf.role_guess, frame->tvb, from->text));
    if (to && to->is_guess && to != from)
        hide(add_generated_string(tree, hf.role_guess, frame->tvb, to->text));
}

void party_fields_add(const EventFrame *frame, proto_tree *tree)
{
    const TraceEvent *event = &frame->report.record.event;
    const Findings *found = &frame->report.found;
    const TermOut out = { tree, &frame->source };
    EtfTerm who = event->elements[ELEMENT_WHO];
    if (!is_group_wanted(tree, parties_group))
        return;
    hide(add_spelled(&out, hf.who.pid, who, trace_add_party));
    hide(add_spelled(&out, hf.pid_local, who, spell_short));
    hide(add_atom_field(&out, hf.node, trace_event_node(event)));
    add_role_and_name(&out, &hf.who, who, &found->who, true);
    add_party(&out, &hf.from, event->from, &found->from, &frame->report);
    add_addressee(&out, &frame->report);
    add_party(&out, &hf.to, event->to, &found->to, &frame->report);
    add_guessed_roles(frame, tree);
    int64_t stream = is_wanted(tree, hf.stream) ? report_frame_stream(&frame->report) : NO_STREAM;
    if (stream != NO_STREAM) {
        proto_item *item = proto_tree_add_uint(tree, hf.stream, frame->tvb, 0, 0, (uint32_t)stream);
        proto_item_set_generated(item);
        hide(item);
    }
}

void party_fields_add_life(const EventFrame *frame, proto_tree *tree)
{
    const ReportFrame *report = &frame->report;
    const ProcessFindings *life = &report->found.process;
    const FieldOut out = { tree, frame->tvb };
    const char *supervisor = NULL;
    if (!is_group_wanted(tree, life_group))
        return;
    if (report->found.who.process && is_wanted(tree, hf.supervisor)) {
        ProcessId id =
            roles_supervisor(analysis_roles(report->analysis), report->found.who.process);
        supervisor = analysis_process(report->analysis, id).text;
    }
    bool is_both = supervisor && g_strcmp0(supervisor, life->parent) == 0;
    const Role *role = report->found.who.role;
    hide_if(role && g_strcmp0(role->text, report->found.initial_call) == 0,
            add_generated_name(tree, hf.initial_call, frame->tvb, report->found.initial_call));
    proto_item *item = add_generated_string(tree, hf.supervisor, frame->tvb, supervisor);
    if (is_both && is_shown(item))
        proto_item_append_text(item, ", also its parent");
    hide_if(is_both || report->record.event.elements[ELEMENT_PARENT].start,
            add_generated_string(tree, hf.parent, frame->tvb, life->parent));
    hide_if(life->spawned_in == report->number,
            add_generated_number(&out, hf.spawned_in, life->spawned_in));
    hide_if(life->exit_in == report->number, add_generated_number(&out, hf.exit_in, life->exit_in));
}
