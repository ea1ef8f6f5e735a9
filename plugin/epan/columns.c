/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/columns.h"

#include "compat/gui.h"
#include "epan/erlterm.h"
#include "epan/problems.h"
#include "event/spelling.h"
#include "report/lines/line.h"
#include "report/lines/noise.h"
#include "report/lines/subject.h"

#include <epan/tap.h>

static struct {
    int source, destination, from_label, to_label, from_shown, to_shown, subject, subject_shown,
        milliseconds, noise;
} hf;
static FieldGroup group;

static ws_bool parties_in_info = true;

void columns_register(int protocol, module_t *preferences)
{
    /* clang-format off */
    static hf_register_info fields[] = {
        STRING_FIELD(hf.source, "erltrace.src", "Source", "The acting party: its pid with its node, as in Conversations"),
        STRING_FIELD(hf.destination, "erltrace.dst", "Destination", "The other party: the process where it is known, else erltrace.to"),
        STRING_FIELD(hf.from_label, "erltrace.from.label", "From label", "The acting party by its name if it has one, else by its pid"),
        STRING_FIELD(hf.to_label, "erltrace.to.label", "To label", "The other party by its name if it has one, else by its pid"),
        STRING_FIELD(hf.from_shown, "erltrace.from.shown", "From", "The acting party in a few words, for a column. It follows the syntax, and its wording may improve"),
        STRING_FIELD(hf.to_shown, "erltrace.to.shown", "To", "The other party in a few words, for a column. It follows the syntax, and its wording may improve"),
        STRING_FIELD(hf.subject, "erltrace.subject", "Subject", "A message's tag inside OTP's wrapping, a reply's request tag, or a function's name"),
        STRING_FIELD(hf.subject_shown, "erltrace.subject.shown", "Subject", "The subject for a column, where a spawn has what it will run and a log event its level. Like Info, it may improve"),
        FIELD(hf.milliseconds, "erltrace.milliseconds", "Milliseconds", FT_DOUBLE, "A request's reply time or else erltrace.duration, rounded to a microsecond, for a column"),
        STRING_FIELD(hf.noise, "erltrace.noise", "Noise", "Why a reader can skip the frame: repeat, timeout, link, listing, sample, scheduling, gc, logger, io, code or socket"),
    };
    /* clang-format on */
    group = register_fields(protocol, fields, G_N_ELEMENTS(fields));
    prefs_register_bool_preference(
        preferences, "parties_in_info", "Start Info with the parties",
        "Unless the list has a Source column. Turn this off if they have columns of another kind.",
        &parties_in_info);
}

static address address_of(const char *text)
{
    address result = ADDRESS_INIT_NONE;
    if (text)
        set_address(&result, AT_STRINGZ, (int)strlen(text) + 1, text);
    return result;
}

address columns_address(wmem_allocator_t *pool, const Party *known, EtfTerm party)
{
    if (known->text || !party.start)
        return address_of(known->text);
    TEXT_ON_STACK(spelled, REPORT_PARTY_SIZE);
    trace_add_party(&spelled, party);
    return address_of(wmem_memdup(pool, text_string(&spelled), spelled.length + 1));
}

/* Source and Destination show whatever address the frame has, so that is a name for people. */
static address shown_address(const EventFrame *frame, const Party *known, EtfTerm party)
{
    wmem_allocator_t *pool = frame->pinfo->pool;
    if (!frame->pinfo->cinfo || (!known->text && !party.start))
        return columns_address(pool, known, party);
    EtfStyle style = erlterm_style(trace_event_node(&frame->report.record.event));
    TEXT_ON_STACK(name, REPORT_PARTY_SIZE);
    report_add_brief_party(&name, &frame->report, known, party, &style);
    return address_of(wmem_memdup(pool, text_string(&name), name.length + 1));
}

/* Expert Information shows nothing of a frame but its Info, which it takes while it rereads the
 * file. */
static bool is_for_expert_dialog(void)
{
    static int tap;
    if (!tap)
        tap = find_tap_id("expert");
    const capture_file *file = have_tap_listener(tap) ? compat_open_file() : NULL;
    return file && file->read_lock;
}

static bool has_parties_in_info(packet_info *pinfo)
{
    return (parties_in_info && !col_get_text(pinfo->cinfo, COL_DEF_SRC)) || is_for_expert_dialog();
}

void columns_set_info(const EventFrame *frame, const char *decoded)
{
    EtfStyle style = erlterm_style(trace_event_node(&frame->report.record.event));
    /* The column keeps our pointer, which spares a copy. The pool lives as long as the columns. */
    Text line = { .data = wmem_alloc(frame->pinfo->pool, REPORT_LINE_SIZE + TEXT_RESERVE),
                  .room = REPORT_LINE_SIZE };
    LineForm form = { .with_parties = has_parties_in_info(frame->pinfo), .decoded = decoded };
    report_add_line(&line, &frame->report, frame->damage, &style, form);
    col_set_str(frame->pinfo->cinfo, COL_INFO, text_string(&line));
}

static void add_hidden(const EventFrame *frame, proto_tree *tree, int field, const char *value)
{
    proto_item_set_hidden(add_generated_string(tree, field, frame->tvb, value));
}

static void add_party_fields(const EventFrame *frame, proto_tree *tree, bool is_source)
{
    const ReportFrame *report = &frame->report;
    const Party *known = is_source ? &report->found.from : &report->found.to;
    EtfTerm party = is_source ? report->record.event.from : report->record.event.to;
    int label_field = is_source ? hf.from_label : hf.to_label;
    int shown_field = is_source ? hf.from_shown : hf.to_shown;
    if (!known->text && !party.start)
        return;
    add_hidden(frame, tree, is_source ? hf.source : hf.destination,
               columns_address(frame->pinfo->pool, known, party).data);
    if (is_wanted(tree, label_field)) {
        TEXT_ON_STACK(label, REPORT_PARTY_SIZE);
        report_add_party_label(&label, report, known, party);
        add_hidden(frame, tree, label_field, text_string(&label));
    }
    if (is_wanted(tree, shown_field)) {
        EtfStyle style = erlterm_style(trace_event_node(&report->record.event));
        TEXT_ON_STACK(shown, REPORT_PARTY_SIZE);
        report_add_party(&shown, report, known, party, &style, REPORT_COLUMN_PARTY_WIDTH);
        add_hidden(frame, tree, shown_field, text_string(&shown));
    }
}

static void add_subject(const EventFrame *frame, proto_tree *tree, int field,
                        void (*spell)(Text *, const ReportFrame *))
{
    if (!is_wanted(tree, field))
        return;
    TEXT_ON_STACK(subject, REPORT_PARTY_SIZE);
    spell(&subject, &frame->report);
    if (subject.length > 0)
        add_hidden(frame, tree, field, text_string(&subject));
}

/* One unit for all rows lets Wireshark sort the column, and a reader compare them at a glance. */
static void add_milliseconds(const EventFrame *frame, proto_tree *tree)
{
    const RequestFindings *request = &frame->report.found.request;
    int64_t ns =
        request->part == PART_REQUEST ? request->reply_time : report_frame_duration(&frame->report);
    if (ns < 0)
        return;
    int64_t micros = ns / 1000 + (ns % 1000 >= 500);
    proto_item_set_hidden(
        proto_tree_add_double(tree, hf.milliseconds, frame->tvb, 0, 0, (double)micros / 1000));
}

void columns_add_fields(const EventFrame *frame, proto_tree *tree)
{
    if (!is_group_wanted(tree, group))
        return;
    add_subject(frame, tree, hf.subject, report_add_subject);
    add_subject(frame, tree, hf.subject_shown, report_add_shown_subject);
    if (is_wanted(tree, hf.milliseconds))
        add_milliseconds(frame, tree);
    if (is_wanted(tree, hf.noise) && frame->damage == DAMAGE_NONE) {
        ProblemRules rules = problems_rules();
        add_generated_string(tree, hf.noise, frame->tvb, report_noise(&frame->report, &rules));
    }
    add_party_fields(frame, tree, true);
    add_party_fields(frame, tree, false);
}

void columns_set(const EventFrame *frame)
{
    packet_info *pinfo = frame->pinfo;
    const ReportFrame *report = &frame->report;
    pinfo->src = shown_address(frame, &report->found.from, report->record.event.from);
    pinfo->dst = shown_address(frame, &report->found.to, report->record.event.to);
    col_set_str(pinfo->cinfo, COL_PROTOCOL, "Erlang");
    if (col_get_writable(pinfo->cinfo, COL_INFO))
        columns_set_info(frame, NULL);
}
