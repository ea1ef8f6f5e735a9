/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/problems.h"

#include "epan/erlterm.h"
#include "event/reason.h"
#include "report/summary.h"

#define DETAIL_SIZE 150
#define NS_PER_MS 1000000

static unsigned slow_milliseconds = 100;

static expert_field crash = EI_INIT, linked_crash = EI_INIT, exception = EI_INIT,
                    unanswered = EI_INIT, late = EI_INIT, slow = EI_INIT, dead_recipient = EI_INIT,
                    lost = EI_INIT, notice = EI_INIT, unreadable = EI_INIT;

void problems_register(int protocol, module_t *preferences)
{
    static ei_register_info experts[] = {
        EXPERT(crash, "erltrace.abnormal_exit", PI_RESPONSE_CODE, PI_ERROR, "Abnormal exit"),
        EXPERT(linked_crash, "erltrace.linked_exit", PI_RESPONSE_CODE, PI_WARN,
               "Died with a linked process"),
        EXPERT(exception, "erltrace.exception", PI_RESPONSE_CODE, PI_WARN,
               "A traced function raised an exception"),
        EXPERT(unanswered, "erltrace.unanswered", PI_SEQUENCE, PI_WARN, "Request without a reply"),
        EXPERT(late, "erltrace.late", PI_SEQUENCE, PI_WARN, "Reply after the caller gave up"),
        EXPERT(slow, "erltrace.slow", PI_SEQUENCE, PI_NOTE, "Slow reply"),
        EXPERT(dead_recipient, "erltrace.dead_recipient", PI_SEQUENCE, PI_WARN,
               "Send to a dead process"),
        EXPERT(lost, "erltrace.lost", PI_SEQUENCE, PI_WARN, "Events were lost"),
        EXPERT(unreadable, "erltrace.unreadable", PI_UNDECODED, PI_WARN,
               "A line of a probe log that cannot be read"),
        EXPERT(notice, "erltrace.notice", PI_COMMENTS_GROUP, PI_NOTE,
               "A notice from the capture, such as why it stopped"),
    };
    expert_register_field_array(expert_register_protocol(protocol), experts, G_N_ELEMENTS(experts));
    prefs_register_uint_preference(
        preferences, "slow_ms", "Slow reply (ms)",
        "A reply that takes longer gets an expert item. 0 turns that off.", 10, &slow_milliseconds);
}

/* Gives "Summary: who: what the packet list says". */
static void report(const EventFrame *frame, proto_tree *tree, expert_field *expert,
                   const char *summary, const char *who)
{
    const TraceEvent *event = &frame->record.event;
    EtfStyle style = erlterm_style(trace_event_node(event));
    TEXT_ON_STACK(detail, DETAIL_SIZE);
    if (who) {
        text_add(&detail, who);
        text_add_char(&detail, ' ');
    }
    trace_add_summary(&detail, event, &frame->message, &style);
    proto_tree_add_expert_format(tree, frame->pinfo, expert, frame->tvb, 0, 0, "%s: %s", summary,
                                 text_string(&detail));
}

static void report_request(const EventFrame *frame, proto_tree *tree)
{
    const Findings *found = &frame->findings;
    if (found->is_request && found->outcome == OUTCOME_NO_REPLY)
        report(frame, tree, &unanswered, "No reply before the caller gave up", found->server);
    if (found->is_request && found->outcome == OUTCOME_SERVER_DIED)
        report(frame, tree, &unanswered, "No reply, as the server died", found->server);
    if (found->is_reply && found->outcome == OUTCOME_LATE) {
        report(frame, tree, &late, "Late reply, after the caller gave up", found->server);
    } else if (found->is_reply && slow_milliseconds > 0 &&
               found->reply_time > (int64_t)slow_milliseconds * NS_PER_MS) {
        TEXT_ON_STACK(summary, DETAIL_SIZE);
        text_add(&summary, "Slow reply, after ");
        text_add_duration(&summary, found->reply_time);
        report(frame, tree, &slow, text_string(&summary), found->server);
    }
}

void problems_add(const EventFrame *frame, proto_tree *tree)
{
    const TraceEvent *event = &frame->record.event;
    const Findings *found = &frame->findings;
    const char *who = found->who.name ? found->who.name : found->who.local;
    if (event->kind == EVENT_EXIT && trace_is_abnormal(event->roles[ROLE_REASON])) {
        bool linked = found->exit_root && found->exit_root != frame->pinfo->num;
        report(frame, tree, linked ? &linked_crash : &crash,
               linked ? "Abnormal exit through a link" : "Abnormal exit", who);
    } else if (event->kind == EVENT_EXCEPTION) {
        report(frame, tree, &exception, "Exception", who);
    } else if (event->kind == EVENT_SEND_TO_DEAD) {
        report(frame, tree, &dead_recipient, "Send to a dead process", who);
    } else if (event->kind == EVENT_DROP) {
        report(frame, tree, &lost, "The reader did not keep up", NULL);
    } else if (trace_is_probe(event, "unreadable")) {
        report(frame, tree, &unreadable, "A line that cannot be read", NULL);
    } else if (event->kind == EVENT_PROBE && trace_probe_detail(event, "unfinished").start) {
        report(frame, tree, &unreadable, "The line has no end, so its last value may be cut", NULL);
    } else if (event->kind == EVENT_NOTICE) {
        report(frame, tree, &notice, "From the capture", NULL);
    }
    if (found->is_first)
        report_request(frame, tree);
}
