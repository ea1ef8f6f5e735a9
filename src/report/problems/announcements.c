/* An alarm is one problem, and so is a lost node, however often each comes and goes and however
 * many processes are told of it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/problems/kind.h"

static void add_subject(Text *text, const ReportFrame *frame, const EtfStyle *style G_GNUC_UNUSED)
{
    text_add(text, ": ");
    text_add(text, frame->found.announcement.subject);
}

static const Symptom alarm_set = { "Alarm", "erltrace.alarm", add_subject };
static const Symptom node_lost = { "A node was lost", "erltrace.node_down", add_subject };

static Claim claim(const Suspect *suspect, TraceAnnouncementKind kind, const Symptom *symptom)
{
    const Announcement *announcement = &suspect->found->announcement;
    if (announcement->kind != kind)
        return (Claim){ 0 };
    if (announcement->first_in != suspect->number)
        return (Claim){ .part_of = announcement->first_in };
    return (Claim){ symptom, .blamed = suspect->found->who.process, .key = suspect->number };
}

static Claim claim_alarm(const Suspect *suspect)
{
    return claim(suspect, ANNOUNCES_ALARM, &alarm_set);
}

static Claim claim_lost_node(const Suspect *suspect)
{
    return claim(suspect, ANNOUNCES_NODE_DOWN, &node_lost);
}

static void tell_alarm(const Writer *writer, const Problems *problems G_GNUC_UNUSED,
                       const Problem *problem)
{
    Findings found = writer_find(writer, problem->frame);
    bool is_older = found.action == ACTION_SHOW_ALARM;
    outline_add(writer->outline, DEPTH_ITEM, "alarm", problem->frame,
                "The alarm %s was set%s, and %s", found.announcement.subject,
                is_older ? " before the recording" : "",
                found.announcement.ended_in ? "cleared again" : "is not seen to clear");
    writer_quote(writer, DEPTH_DETAIL, "alarm", is_older ? "found" : "set", problem->frame, 1,
                 false);
    writer_quote(writer, DEPTH_DETAIL, "cleared", "cleared", found.announcement.ended_in, 1, false);
}

static void tell_lost_node(const Writer *writer, const Problems *problems, const Problem *problem)
{
    Announcement loss = writer_find(writer, problem->frame).announcement;
    FrameNumber first_request = NO_FRAME;
    uint64_t requests = 0;
    for (FrameNumber at = problem->first_member; at; at = problems_next_member(problems, at)) {
        if (!writer_find(writer, at).announcement.kind && requests++ == 0)
            first_request = at;
    }
    outline_add(writer->outline, DEPTH_ITEM, "node_down", problem->frame, "The node %s was lost%s",
                loss.subject, loss.ended_in ? ", and came back" : "");
    writer_quote(writer, DEPTH_DETAIL, "node_down", "lost", problem->frame, 1, false);
    writer_quote(writer, DEPTH_DETAIL, "unanswered", "left unanswered", first_request, requests,
                 false);
    writer_quote(writer, DEPTH_DETAIL, "node_up", "came back", loss.ended_in, 1, false);
}

const ProblemKind alarm_kind = { "alarm", .fails_by_default = false, claim_alarm, tell_alarm };
const ProblemKind node_down_kind = { "node-down", .fails_by_default = false, claim_lost_node,
                                     tell_lost_node };
