/* The packet list's Conversation Filter menu.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/problems.h"
#include "epan/session.h"
#include "epan/views/view.h"
#include "report/filter.h"

static char *quoted_filter(const char *field, const char *value)
{
    GString *filter = g_string_append(g_string_new(field), " == ");
    filter_add_string(filter, value);
    return g_string_free(filter, false);
}

static char *process_filter(packet_info *pinfo)
{
    Findings found = session_findings(pinfo->num);
    return found.who.text ? quoted_filter("erltrace.process", found.who.text) : NULL;
}

static char *pair_filter(packet_info *pinfo)
{
    int64_t stream = session_stream(pinfo->num);
    return stream != NO_STREAM ? g_strdup_printf("erltrace.stream == %u", (unsigned)stream) : NULL;
}

static char *request_filter(packet_info *pinfo)
{
    FrameNumber request = session_findings(pinfo->num).request.request_in;
    return request ? g_strdup_printf("erltrace.request.id == %u", request) : NULL;
}

static char *call_filter(packet_info *pinfo)
{
    Findings found = session_findings(pinfo->num);
    if (!found.call.open)
        return NULL;
    CallFacts call = calls_describe(analysis_calls(session_analysis()), found.call.open);
    g_autofree char *process = quoted_filter("erltrace.pid", found.who.text);
    return g_strdup_printf("%s && frame.number in {%u..%u}", process, call.call_in,
                           call.end_in ? call.end_in : UINT32_MAX);
}

/* For a reply or a function call, the message that is meant is the one being worked on. */
static char *consequences_filter(packet_info *pinfo)
{
    Findings found = session_findings(pinfo->num);
    if (!found.who.process)
        return NULL;
    CauseFindings cause = causes_find(analysis_causes(session_analysis(), true), pinfo->num);
    FrameNumber step = found.request.part == PART_REPLY ? NO_FRAME : cause.step;
    step = step ? step : cause.deferred_request ? cause.deferred_request : cause.above;
    return step ? g_strdup_printf("erltrace.caused_by == %u", step) : NULL;
}

static char *whole_problem_filter(packet_info *pinfo)
{
    FrameNumber known_by = problems_known_by(pinfo->num);
    return known_by ? problem_filter(known_by) : NULL;
}

void conversation_filters_register(void)
{
    static const char *const names[] = {
        "Erlang process",       "Erlang pair of processes",         "Erlang request and reply",
        "Erlang function call", "Erlang message and all it led to", "Erlang problem"
    };
    static CompatFilterBuilder *const builders[] = { process_filter,      pair_filter,
                                                     request_filter,      call_filter,
                                                     consequences_filter, whole_problem_filter };
    compat_register_conversation_filters(names, builders);
}
