/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/subject.h"

#include "etf/alias.h"
#include "etf/term.h"
#include "event/log.h"
#include "event/start.h"
#include "syntax/escape.h"

void report_add_subject(Text *text, const ReportFrame *frame)
{
    TraceMfa mfa;
    EtfAtom tag;
    if (frame->found.request.tag && !frame->found.request.kind)
        text_add(text, frame->found.request.tag);
    else if (frame->message.kind == MESSAGE_DOWN)
        text_add(text, "DOWN");
    else if (frame->message.kind == MESSAGE_EXIT)
        text_add(text, "EXIT");
    else if (etf_leading_atom(frame->message.body, &tag))
        etf_add_name(text, tag);
    else if (trace_mfa_parse(&mfa, frame->record.event.elements[ELEMENT_MFA]))
        etf_add_name(text, mfa.function);
}

void report_add_shown_subject(Text *text, const ReportFrame *frame)
{
    TraceEventKind kind = frame->record.event.kind;
    TraceStart start;
    TraceLog log;
    if (trace_log_of_event(&log, &frame->record.event, &frame->message)) {
        text_add(text, log.level ? trace_level_name(log.level) : "log");
    } else if ((kind == EVENT_SPAWN || kind == EVENT_SPAWNED) &&
               trace_start_parse(&start, frame->record.event.elements[ELEMENT_MFA])) {
        if (!start.fun.start)
            etf_add_name(text, start.mfa.function);
    } else if (frame->found.request.kind && frame->found.request.part != PART_MORE) {
        text_add(text, frame->found.request.name);
    } else if (frame->found.request.tag && g_str_has_prefix(frame->found.request.tag, "#Fun<")) {
        text_add(text, "fun");
    } else if (frame->found.request.tag && etf_has_alias(frame->found.request.tag) &&
               strchr(frame->found.request.tag, ':')) {
        text_add(text, strchr(frame->found.request.tag, ':') + 1);
    } else {
        report_add_subject(text, frame);
    }
}
