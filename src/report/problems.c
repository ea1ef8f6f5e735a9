/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/problems.h"

#include "etf/term.h"
#include "event/probe.h"
#include "event/reason.h"
#include "report/guesses.h"
#include "report/line.h"
#include "report/offsets.h"
#include "report/time_split.h"
#include "syntax/escape.h"

#define DETAIL_SIZE 220

/* A caller that does not catch its timeout exits at once. One that lives longer has caught it. */
#define LONGEST_DYING_OF_TIMEOUT_NS (NS_PER_SECOND / 10)

/* Stands for "no problem" within this file. */
#define ALL_IS_WELL PROBLEM_COUNT

/* The term may also be an Elixir exception, which is named by its module. */
static bool leads_with_listed(EtfTerm term, char **names)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    EtfAtom atom;
    if (!etf_leading_atom(etf_is(term, ETF_MAP) ? etf_lookup(term, "__struct__") : term, &atom) ||
        atom.size == 0)
        return false;
    etf_add_name(&text, atom);
    const char *name = text_string(&text);
    const char *alias = g_str_has_prefix(name, "Elixir.") ? name + strlen("Elixir.") : name;
    for (; *names; names++) {
        if (g_str_equal(*names, name) || g_str_equal(*names, alias) ||
            (**names == ':' && g_str_equal(*names + 1, name)))
            return true;
    }
    return false;
}

/* A line shows a reason without its stack, and that is how users name it. */
static bool is_listed(EtfTerm reason, const char *list)
{
    EtfTerm error;
    TracePlace place;
    if (!list || !*list)
        return false;
    g_auto(GStrv) names = g_strsplit_set(list, ", ", -1);
    return leads_with_listed(reason, names) ||
           (trace_reason_split(reason, &error, &place) && leads_with_listed(error, names));
}

static Problem problem_of_exit(const ReportFrame *frame, const ProblemRules *rules)
{
    EtfTerm reason = frame->record.event.elements[ELEMENT_REASON];
    FrameNumber root = frame->found.exit.root_in;
    if (frame->found.incident.gave_up)
        return PROBLEM_GAVE_UP;
    if (!report_frame_is_crash(frame) || is_listed(reason, rules->harmless_reasons))
        return ALL_IS_WELL;
    if (root && root != frame->number)
        return PROBLEM_LINKED_CRASH;
    return frame->found.incident.tie || frame->found.deadlock.closed_in ? PROBLEM_FURTHER_CRASH
                                                                        : PROBLEM_CRASH;
}

bool report_follows_timeout(const Findings *exit, const Findings *timeout)
{
    return timeout->who.process && exit->ns - timeout->ns < LONGEST_DYING_OF_TIMEOUT_NS;
}

static Problem problem_of_probe(const TraceEvent *event)
{
    if (trace_is_probe(event, "unreadable"))
        return PROBLEM_UNREADABLE_LINE;
    return trace_probe_detail(event, "unfinished").start ? PROBLEM_UNFINISHED_LINE : ALL_IS_WELL;
}

static Problem problem_of_event(const ReportFrame *frame, const ProblemRules *rules)
{
    switch (frame->record.event.kind) {
    case EVENT_EXIT:
        return problem_of_exit(frame, rules);
    case EVENT_EXCEPTION:
        return PROBLEM_EXCEPTION;
    case EVENT_SEND_TO_DEAD:
        return PROBLEM_DEAD_RECIPIENT;
    case EVENT_DROP:
        return PROBLEM_DROP;
    case EVENT_LOST:
        return PROBLEM_LEFT_OUT;
    case EVENT_PROBE:
        return problem_of_probe(&frame->record.event);
    case EVENT_NOTICE:
        return PROBLEM_NOTICE;
    default:
        return ALL_IS_WELL;
    }
}

/* A missing reply is reported on the request, and a late or slow one on the reply. */
static Problem problem_of_request(const RequestFindings *request, const ProblemRules *rules)
{
    if (!request->is_first_record)
        return ALL_IS_WELL;
    if (request->part == PART_REQUEST && request->outcome == OUTCOME_NO_REPLY)
        return PROBLEM_NO_REPLY;
    if (request->part == PART_REQUEST && request->outcome == OUTCOME_SERVER_DIED)
        return PROBLEM_SERVER_DIED;
    if (request->part == PART_REQUEST && request->outcome == OUTCOME_CONNECTION_LOST)
        return PROBLEM_CONNECTION_LOST;
    if (request->part == PART_REPLY && request->outcome == OUTCOME_LATE)
        return PROBLEM_LATE_REPLY;
    if (request->part == PART_REPLY && rules->slow_reply > 0 &&
        request->reply_time > rules->slow_reply)
        return PROBLEM_SLOW_REPLY;
    return ALL_IS_WELL;
}

size_t report_problems(const ReportFrame *frame, const ProblemRules *rules,
                       Problem problems[MOST_PROBLEMS_IN_FRAME])
{
    const Problem candidates[MOST_PROBLEMS_IN_FRAME] = {
        problem_of_event(frame, rules), problem_of_request(&frame->found.request, rules),
        frame->found.deadlock.next_in ? PROBLEM_DEADLOCK : ALL_IS_WELL,
        frame->found.is_logged_error ? PROBLEM_LOGGED_ERROR : ALL_IS_WELL,
        frame->found.message.skew.messages > 0 ? PROBLEM_SKEW : ALL_IS_WELL
    };
    size_t count = 0;
    for (size_t i = 0; i < MOST_PROBLEMS_IN_FRAME; i++) {
        if (candidates[i] != ALL_IS_WELL)
            problems[count++] = candidates[i];
    }
    return count;
}

typedef enum {
    ABOUT_RECORDING,
    ABOUT_PROCESS,
    ABOUT_SERVER
} Topic;

static const struct {
    const char *title;
    Topic topic;
} wordings[PROBLEM_COUNT] = {
    [PROBLEM_CRASH] = { "Abnormal exit", ABOUT_PROCESS },
    [PROBLEM_LINKED_CRASH] = { "Abnormal exit through a link", ABOUT_PROCESS },
    [PROBLEM_FURTHER_CRASH] = { "Abnormal exit", ABOUT_PROCESS },
    [PROBLEM_GAVE_UP] = { "A supervisor gave up", ABOUT_PROCESS },
    [PROBLEM_DEADLOCK] = { "Deadlock", ABOUT_SERVER },
    [PROBLEM_LOGGED_ERROR] = { "Logged error", ABOUT_PROCESS },
    [PROBLEM_EXCEPTION] = { "Exception", ABOUT_PROCESS },
    [PROBLEM_DEAD_RECIPIENT] = { "Send to a dead process", ABOUT_PROCESS },
    [PROBLEM_DROP] = { "The reader did not keep up", ABOUT_RECORDING },
    [PROBLEM_LEFT_OUT] = { "The file that this was made from is incomplete", ABOUT_RECORDING },
    [PROBLEM_UNREADABLE_LINE] = { "A line that cannot be read", ABOUT_RECORDING },
    [PROBLEM_UNFINISHED_LINE] = { "The line has no end, so its last value may be cut",
                                  ABOUT_RECORDING },
    [PROBLEM_NOTICE] = { "From the capture", ABOUT_RECORDING },
    [PROBLEM_NO_REPLY] = { "No reply before the caller gave up", ABOUT_SERVER },
    [PROBLEM_SERVER_DIED] = { "No reply, as the server died", ABOUT_SERVER },
    [PROBLEM_CONNECTION_LOST] = { "No reply, as the connection was lost", ABOUT_SERVER },
    [PROBLEM_LATE_REPLY] = { "Late reply, after the caller gave up", ABOUT_SERVER },
    [PROBLEM_SLOW_REPLY] = { "Slow reply", ABOUT_SERVER },
    [PROBLEM_SKEW] = { "Clocks differ", ABOUT_RECORDING },
};

const char *problem_title(Problem problem)
{
    return wordings[problem].title;
}

static void add_party_of_topic(Text *text, const ReportFrame *frame, Topic topic,
                               const EtfStyle *style)
{
    const Findings *found = &frame->found;
    if (topic == ABOUT_PROCESS && found->who.process) {
        report_add_process(text, &found->who, found->who.node, style);
    } else if (topic == ABOUT_SERVER) {
        report_add_server(text, frame->analysis, found, style);
    }
    if (text->length > 0)
        text_add_char(text, ' ');
}

/* Where the problem began, if that is another frame. */
static void add_root(Text *text, const ReportFrame *frame, Problem problem)
{
    const Findings *found = &frame->found;
    bool is_exit = problem == PROBLEM_FURTHER_CRASH || problem == PROBLEM_GAVE_UP;
    if (found->deadlock.closed_in && (is_exit || problem == PROBLEM_DEADLOCK)) {
        text_add(text, is_exit ? " from the deadlock of #" : ", closed by #");
        text_add_uint(text, found->deadlock.closed_in);
    } else if (is_exit && found->incident.first_in != frame->number) {
        text_add(text, " after the crash in #");
        text_add_uint(text, found->incident.first_in);
    }
}

static bool is_guess(const Findings *found, Problem problem)
{
    if (problem == PROBLEM_GAVE_UP)
        return found->incident.guesses != 0;
    if (problem == PROBLEM_DEADLOCK)
        return found->deadlock.guesses != 0;
    return wordings[problem].topic == ABOUT_SERVER && report_outcome_is_guess(found->guesses);
}

/* The reply itself says less than its request and where the time went. */
static void add_slow_request(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    const RequestFindings *request = &frame->found.request;
    text_add(text, ", after ");
    text_add_duration(text, request->reply_time);
    text_add(text, ": ");
    Text detail = text_part(text, DETAIL_SIZE);
    report_add_request(&detail, frame->analysis, &frame->found, style);
    text_join(text, &detail);
    text_add(text, " #");
    text_add_uint(text, request->request_in);

    TEXT_ON_STACK(part, DETAIL_SIZE);
    report_add_largest_part(&part, frame);
    if (part.length > 0) {
        text_add(text, ", ");
        text_add(text, text_string(&part));
    }
}

void report_add_problem(Text *text, const ReportFrame *frame, Problem problem,
                        const EtfStyle *style)
{
    text_add(text, wordings[problem].title);
    if (problem == PROBLEM_SLOW_REPLY) {
        add_slow_request(text, frame, style);
        return;
    }
    add_root(text, frame, problem);
    if (is_guess(&frame->found, problem))
        text_add(text, " (guess)");
    text_add(text, ": ");
    if (problem == PROBLEM_SKEW) {
        report_add_offset(text, &frame->found.message.skew);
        text_add(text, ". erltrace merge --align corrects that");
        return;
    }

    Text detail = text_part(text, DETAIL_SIZE);
    add_party_of_topic(&detail, frame, wordings[problem].topic, style);
    report_add_summary(&detail, frame, style);
    text_join(text, &detail);
}
