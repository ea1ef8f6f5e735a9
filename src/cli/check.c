/* erltrace check: a gate for CI, which fails if a trace shows problems of the chosen kinds.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

#include "analysis/queries/open_requests.h"
#include "analysis/storage/table.h"
#include "cli/patterns.h"
#include "report/guesses.h"
#include "report/party.h"
#include "report/problems.h"

#define STATUS_PROBLEMS 1
#define MOST_LISTED 50
#define NS_PER_MS 1000000

typedef enum {
    KIND_NONE, /* nothing to fail on */
    KIND_CRASH,
    KIND_UNANSWERED,
    KIND_DEADLOCK,
    KIND_GAVE_UP,
    KIND_SLOW,
    KIND_LOGGED_ERROR,
    KIND_LOSS,
    KIND_COUNT,
} Kind;

static const char *const kind_names[KIND_COUNT] = {
    NULL, "crash", "unanswered", "deadlock", "gave-up", "slow", "logged-error", "loss",
};

static const Kind kinds_of_problems[PROBLEM_COUNT] = {
    [PROBLEM_CRASH] = KIND_CRASH,
    [PROBLEM_LINKED_CRASH] = KIND_CRASH,
    [PROBLEM_FURTHER_CRASH] = KIND_CRASH,
    [PROBLEM_GAVE_UP] = KIND_GAVE_UP,
    [PROBLEM_DEADLOCK] = KIND_DEADLOCK,
    [PROBLEM_LOGGED_ERROR] = KIND_LOGGED_ERROR,
    [PROBLEM_DROP] = KIND_LOSS,
    [PROBLEM_LEFT_OUT] = KIND_LOSS,
    [PROBLEM_NO_REPLY] = KIND_UNANSWERED,
    [PROBLEM_SERVER_DIED] = KIND_UNANSWERED,
    [PROBLEM_CONNECTION_LOST] = KIND_UNANSWERED,
    [PROBLEM_LATE_REPLY] = KIND_UNANSWERED,
    [PROBLEM_SLOW_REPLY] = KIND_SLOW,
};

typedef struct {
    Command *command;
    const EtfSyntax *syntax;
    ProblemRules rules;
    bool fails_on[KIND_COUNT];
    char **allowed_roles;     /* patterns; may be NULL */
    GPtrArray *allowed_terms; /* from --allow-match */
    Table allowed_exits;      /* by frame */
    Table reported;           /* the incidents and deadlocks, by their frames */
    uint64_t problems, lines, allowed;
} Check;

static bool set_kinds(Check *check, const char *option, char **lists, bool fails)
{
    g_autofree char *joined = lists ? g_strjoinv(",", lists) : g_strdup("");
    g_auto(GStrv) words = g_strsplit(joined, ",", -1);
    for (char **word = words; *word; word++) {
        Kind kind = KIND_CRASH;
        while (kind < KIND_COUNT && !g_str_equal(*word, kind_names[kind]))
            kind++;
        if (kind == KIND_COUNT)
            return command_fail(check->command,
                                "--%s %s: choose from crash, unanswered, deadlock, gave-up, slow, "
                                "logged-error and loss",
                                option, *word);
        check->fails_on[kind] = fails;
    }
    return true;
}

/* A request's problem is its server's. */
static bool has_allowed_role(const Check *check, const ReportFrame *frame, Kind kind)
{
    bool is_of_request = kind == KIND_UNANSWERED || kind == KIND_SLOW || kind == KIND_DEADLOCK;
    const Findings *found = &frame->found;
    ProcessId server =
        found->action == ACTION_WAIT ? found->to.process : found->request.server_process;
    const Role *role =
        is_of_request ? analysis_process(frame->analysis, server).role : found->who.role;
    for (char **pattern = check->allowed_roles; role && pattern && *pattern; pattern++) {
        if (g_pattern_match_simple(*pattern, role->text) ||
            g_pattern_match_simple(*pattern, role->in_erlang) ||
            g_pattern_match_simple(*pattern, role->in_elixir))
            return true;
    }
    return false;
}

static bool is_allowed_exit(const Check *check, FrameNumber exit)
{
    return exit && table_get(&check->allowed_exits, key_of_pair(exit, 0));
}

/* A crash or a deadlock that is allowed may take others with it. A restarted child's crash is its
 * own. */
static bool is_allowed(const Check *check, const ReportFrame *frame, Kind kind)
{
    const IncidentFindings *incident = &frame->found.incident;
    bool is_of_deadlock =
        frame->found.deadlock.closed_in && (kind == KIND_CRASH || kind == KIND_UNANSWERED);
    return !check->fails_on[kind] || (is_of_deadlock && !check->fails_on[KIND_DEADLOCK]) ||
           has_allowed_role(check, frame, kind) ||
           patterns_any_occurs(check->allowed_terms, frame->record.envelope.term) ||
           (kind == KIND_CRASH && incident->tie != TIE_RESTART &&
            is_allowed_exit(check, incident->follows_in));
}

static FrameNumber whole_of(const Findings *found)
{
    return found->deadlock.closed_in ? found->deadlock.closed_in : found->incident.first_in;
}

/* True the first time that it is asked about an incident or a deadlock, and always about neither.
 */
static bool is_first_time(Check *check, FrameNumber whole, Kind kind)
{
    return !whole || !table_set(&check->reported, key_of_pair(whole, kind), true);
}

/* One incident is one problem, and so is one deadlock with all that it holds up. */
static bool is_part_of_another(Check *check, const ReportFrame *frame, Kind kind)
{
    const Findings *found = &frame->found;
    Findings death;
    analysis_find(frame->analysis, found->request.server_exit_in, true, &death);
    if (kind == KIND_UNANSWERED)
        return death.incident.first_in || found->deadlock.closed_in;
    return !is_first_time(check, whole_of(found), kind == KIND_DEADLOCK ? KIND_CRASH : kind);
}

static void report(Check *check, const ReportFrame *frame, Problem problem)
{
    const Findings *found = &frame->found;
    check->problems += is_first_time(check, whole_of(found), KIND_NONE);
    if (check->lines++ >= MOST_LISTED)
        return;
    EtfStyle style = { .syntax = check->syntax,
                       .local_node = trace_event_node(&frame->record.event) };
    TEXT_ON_STACK(text, PROBLEM_TEXT_SIZE + REPORT_PARTY_SIZE);
    report_add_problem(&text, frame, problem, &style);
    if (problem == PROBLEM_LATE_REPLY) {
        text_add(&text, ", to #");
        text_add_uint(&text, found->request.request_in);
    }
    const Party *caller = found->request.part == PART_REQUEST ? &found->from : &found->to;
    if (kinds_of_problems[problem] == KIND_UNANSWERED && caller->process) {
        text_add(&text, ", asked by ");
        report_add_process(&text, caller, found->who.node, &style);
    }
    command_print(check->command, "#%u %s\n", frame->number, text_string(&text));
}

/* A reply that has not come by the end is slow too, however long it would have taken. */
static void judge_open_request(Check *check, const ReportFrame *frame)
{
    int64_t wait = open_request_wait(frame->analysis, frame->number, &frame->found);
    if (wait <= check->rules.slow_reply || report_outcome_is_guess(frame->found.guesses) ||
        is_allowed(check, frame, KIND_SLOW))
        return;
    check->problems++;
    if (check->lines++ >= MOST_LISTED)
        return;
    TEXT_ON_STACK(text, PROBLEM_TEXT_SIZE);
    text_add_duration(&text, wait);
    text_add(&text, ": ");
    report_add_request(&text, frame->analysis, &frame->found,
                       &(EtfStyle){ .syntax = check->syntax });
    command_print(check->command, "#%u No reply yet when the trace ends, after %s\n", frame->number,
                  text_string(&text));
}

static void judge(void *data, const ReportFrame *frame, const TraceFrame *raw G_GNUC_UNUSED)
{
    Check *check = data;
    Problem problems[MOST_PROBLEMS_IN_FRAME];
    size_t count = report_problems(frame, &check->rules, problems);
    bool is_fine = true;
    for (size_t i = 0; i < count; i++) {
        Kind kind = kinds_of_problems[problems[i]];
        if (kind == KIND_NONE || is_allowed(check, frame, kind))
            continue;
        is_fine = false;
        if (!is_part_of_another(check, frame, kind))
            report(check, frame, problems[i]);
    }
    judge_open_request(check, frame);
    if (is_fine && frame->found.incident.is_crash) {
        table_set(&check->allowed_exits, key_of_pair(frame->number, 0), true);
        check->allowed++;
    }
}

static void print_verdict(const Check *check)
{
    if (check->lines > MOST_LISTED)
        command_print(check->command, "… and %" G_GUINT64_FORMAT " more\n",
                      check->lines - MOST_LISTED);
    if (check->problems > 0)
        command_print(check->command,
                      "Failed: %" G_GUINT64_FORMAT " problem%s. erltrace explain tells why.\n",
                      check->problems, check->problems > 1 ? "s" : "");
    else if (check->allowed > 0)
        command_print(check->command, "Passed, with %" G_GUINT64_FORMAT " crash%s allowed.\n",
                      check->allowed, check->allowed > 1 ? "es" : "");
    else
        command_print(check->command, "Passed.\n");
}

int run_check(Command *command)
{
    g_auto(GStrv) allowed = NULL, forbidden = NULL, reasons = NULL, roles = NULL, shapes = NULL;
    g_autofree char *syntax = NULL, *records = NULL;
    int slow_ms = -1;
    const GOptionEntry options[] = {
        { "allow", 0, 0, G_OPTION_ARG_STRING_ARRAY, &allowed,
          "Do not fail on these: crash, unanswered, deadlock, gave-up", "KINDS" },
        { "allow-reason", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reasons,
          "Allow exits whose reason is this atom, or starts with it", "ATOM" },
        { "allow-role", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &roles,
          "Allow the problems of this role; * and ? are wildcards", "ROLE" },
        { "allow-match", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &shapes,
          "Allow a problem whose frame has a term of this shape", "PATTERN" },
        { "records", 0, 0, G_OPTION_ARG_FILENAME, &records,
          "The source folder that defines a pattern's records", "FOLDER" },
        { "fail-on", 0, 0, G_OPTION_ARG_STRING_ARRAY, &forbidden,
          "Also fail on these: slow, logged-error, loss", "KINDS" },
        { "slow-ms", 0, 0, G_OPTION_ARG_INT, &slow_ms,
          "Fail on a reply that takes longer; with --fail-on slow alone, 100", "MS" },
        { "syntax", 0, 0, G_OPTION_ARG_STRING, &syntax,
          "erlang or elixir; by default, the trace decides", "SYNTAX" },
        { 0 },
    };
    Check check = { command, .fails_on = { [KIND_CRASH] = true,
                                           [KIND_UNANSWERED] = true,
                                           [KIND_DEADLOCK] = true,
                                           [KIND_GAVE_UP] = true } };
    g_autoptr(Analysis) analysis = analysis_new();
    if (!command_parse(command, options) || !set_kinds(&check, "fail-on", forbidden, true) ||
        !set_kinds(&check, "allow", allowed, false))
        return STATUS_TROUBLE;
    g_autoptr(GPtrArray) patterns = patterns_parse(command, "allow-match", shapes, syntax, records);
    check.allowed_terms = patterns;
    if (slow_ms == 0 || slow_ms < -1)
        command_fail(command, "--slow-ms %d: give a positive number of milliseconds", slow_ms);
    if (command->error || !study_analyse(command, TO_ANALYSE, analysis) ||
        !study_has_events(command, analysis))
        return STATUS_TROUBLE;

    g_autofree char *harmless = reasons ? g_strjoinv(",", reasons) : NULL;
    check.fails_on[KIND_SLOW] |= slow_ms > 0;
    check.rules = (ProblemRules){ (int64_t)(slow_ms > 0 ? slow_ms : 100) * NS_PER_MS, harmless };
    check.allowed_roles = roles;
    check.syntax = study_syntax(command, analysis, syntax);
    if (!command->error && study_visit(command, analysis, (StudyVisitor){ NULL, judge, &check }))
        print_verdict(&check);
    table_clear(&check.allowed_exits);
    table_clear(&check.reported);
    return check.problems > 0 ? STATUS_PROBLEMS : STATUS_OK;
}
