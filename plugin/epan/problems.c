/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/problems.h"

#include "epan/erlterm.h"
#include "report/problems.h"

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

void problems_add(const EventFrame *frame, proto_tree *tree)
{
    static expert_field *const experts[PROBLEM_COUNT] = {
        [PROBLEM_CRASH] = &crash,
        [PROBLEM_LINKED_CRASH] = &linked_crash,
        [PROBLEM_EXCEPTION] = &exception,
        [PROBLEM_DEAD_RECIPIENT] = &dead_recipient,
        [PROBLEM_DROP] = &lost,
        [PROBLEM_UNREADABLE_LINE] = &unreadable,
        [PROBLEM_UNFINISHED_LINE] = &unreadable,
        [PROBLEM_NOTICE] = &notice,
        [PROBLEM_NO_REPLY] = &unanswered,
        [PROBLEM_SERVER_DIED] = &unanswered,
        [PROBLEM_LATE_REPLY] = &late,
        [PROBLEM_SLOW_REPLY] = &slow,
    };
    const ProblemRules rules = { .slow_reply = (int64_t)slow_milliseconds * NS_PER_MS };
    Problem problems[MOST_PROBLEMS_IN_FRAME];
    size_t count = report_problems(&frame->report, &rules, problems);
    for (size_t i = 0; i < count; i++) {
        EtfStyle style = erlterm_style(trace_event_node(&frame->report.record.event));
        TEXT_ON_STACK(text, PROBLEM_TEXT_SIZE);
        report_add_problem(&text, &frame->report, problems[i], &style);
        proto_tree_add_expert_format(tree, frame->pinfo, experts[problems[i]], frame->tvb, 0, 0,
                                     "%s", text_string(&text));
    }
}
