/* Statistics > Flow Graph, as a sequence diagram.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/erlterm.h"
#include "epan/problems.h"
#include "epan/views/view.h"
#include "report/lines/line.h"
#include "report/lines/noise.h"
#include "report/states/changes.h"
#include "report/statistics/message_count.h"
#include "report/syntax.h"
#include "report/timeline/request_names.h"

#define LANE_SIZE (2 * REPORT_PARTY_SIZE)
#define LANE_NAME_WIDTH 28
#define LABEL_SIZE_ON_ARROW 60
#define COMMENT_SIZE 200

/* Wireshark cannot draw an arrow from a lane to the same lane, so these have lanes of their own. */
#define OWN_LANE "(itself)"
#define STATE_LANE "(state)"

/* Wireshark knows a lane by its title, which therefore must not change and must have the pid. So a
 * name is used only once the whole file is known. */
static const char *lane(Text *title, const ReportFrame *frame, const Party *party,
                        const address *fallback, const EtfStyle *style)
{
    if (fallback->type == AT_NONE)
        return "(sockets)";
    if (!party->process) {
        report_add_name(title, fallback->data, style);
        return text_string(title);
    }
    Party last = analysis_process(frame->analysis, party->process);
    if (frame->complete) {
        Party without_pid = last;
        without_pid.local = "";
        report_add_fitted_process(title, &without_pid, last.node, style, LANE_NAME_WIDTH);
        text_add(title, title->length > 0 ? " " : "");
    }
    text_add(title, last.local);
    if (last.system != 1) {
        text_add_char(title, ' ');
        text_add(title, last.node);
    }
    return text_string(title);
}

static bool is_birth(const ReportFrame *frame)
{
    TraceEventKind kind = frame->record.event.kind;
    return frame->analysis ? frame->found.process.is_birth && kind != EVENT_OPEN
                           : kind == EVENT_SPAWN;
}

/* Where the bytes are a known request or reply, one frame stands for each. */
static bool has_socket_data(const ReportFrame *frame)
{
    return frame->found.socket_part == SOCKET_PART_DATA && frame->found.request.part != PART_MORE;
}

static bool is_transition(const ReportFrame *frame)
{
    VersionId id = report_frame_version(frame);
    return id && states_version(analysis_states(frame->analysis), id)->left_name;
}

/* One frame stands for each spawn, each message, each piece of a socket's data and each transition
 * of a gen_statem. */
static bool has_arrow(const ReportFrame *frame)
{
    ProblemRules rules = problems_rules();
    return (is_birth(frame) || report_message_count(frame).as_sent || has_socket_data(frame) ||
            is_transition(frame)) &&
           !report_noise(frame, &rules);
}

/* One reference would fill a label. */
static bool is_reference(const EtfToken *leaf)
{
    return leaf->kind == ETF_REF;
}

/* An arrow has room for a few words, so a message goes without its verb and OTP's wrapping. */
static void add_label(Text *label, const ReportFrame *frame, const EtfStyle *style)
{
    const TraceEvent *event = &frame->record.event;
    EtfTerm content =
        event->kind == EVENT_PROBE ? event->elements[ELEMENT_DETAILS] : frame->message.body;
    const RequestFindings *request = &frame->found.request;
    if (is_birth(frame)) {
        text_add(label, "spawn");
    } else if (is_transition(frame)) {
        report_add_transition(label,
                              &(ChangeReport){ analysis_states(frame->analysis),
                                               report_frame_version(frame), .style = style });
    } else if (request->kind && request->part == PART_REQUEST) {
        text_add(label, request->name);
    } else if (request->kind && request->part == PART_REPLY) {
        text_add(label, "reply");
        report_add_fate(label, &frame->found);
        text_add(label, " to ");
        text_add(label, request->name);
    } else if (content.start) {
        etf_print(label, content, style);
    } else {
        report_add_summary(label, frame, style);
    }
}

static tap_packet_status add_arrow(void *diagram, packet_info *pinfo, epan_dissect_t *edt _U_,
                                   const void *tapped, tap_flags_t flags _U_)
{
    const ReportFrame *frame = tapped;
    ViewAddresses ends = view_addresses(frame, pinfo);
    bool has_ends = ends.source.type != AT_NONE && ends.destination.type != AT_NONE;
    if (!(has_ends || has_socket_data(frame) || is_transition(frame)) || !has_arrow(frame))
        return TAP_PACKET_DONT_REDRAW;

    TEXT_ON_STACK(from_title, LANE_SIZE);
    TEXT_ON_STACK(to_title, LANE_SIZE);
    TEXT_ON_STACK(label, LABEL_SIZE_ON_ARROW);
    TEXT_ON_STACK(comment, COMMENT_SIZE);
    EtfStyle style = erlterm_style(trace_event_node(&frame->record.event));
    style.is_hidden = is_reference;
    const char *from = lane(&from_title, frame, &frame->found.from, &ends.source, &style);
    const char *to = is_transition(frame)
                         ? STATE_LANE
                         : lane(&to_title, frame, &frame->found.to, &ends.destination, &style);
    add_label(&label, frame, &style);
    report_add_line(&comment, frame, DAMAGE_NONE, &style, (LineForm){ 0 });
    compat_add_arrow(diagram, pinfo, from, strcmp(from, to) == 0 ? OWN_LANE : to,
                     text_string(&label), text_string(&comment));
    return TAP_PACKET_REDRAW;
}

/* The Flow Graph opens with the type "All Flows", which listens to the tap "frame" and draws every
 * frame that has two addresses. That would be three arrows for a message. So the other frames give
 * up their destination as an address, and keep it as the text of its columns. A transition gains
 * one. */
void flow_thin_out_all_flows(const ReportFrame *frame, packet_info *pinfo)
{
    static const int columns[] = { COL_DEF_DST, COL_RES_DST, COL_UNRES_DST };
    static int frame_tap;
    if (!frame_tap)
        frame_tap = find_tap_id("frame");
    if (!have_tap_listener(frame_tap))
        return;
    if (is_transition(frame))
        set_address(&pinfo->dst, AT_STRINGZ, sizeof STATE_LANE, STATE_LANE);
    if (pinfo->dst.type != AT_STRINGZ || has_arrow(frame))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        col_add_str(pinfo->cinfo, columns[i], pinfo->dst.data);
    clear_address(&pinfo->dst);
}

void flow_register(int protocol)
{
    compat_register_flow("erltrace", "Erlang messages", protocol, EVENT_TAP, add_arrow);
}
