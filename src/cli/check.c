/* erltrace check: a gate for CI, which fails if a trace shows problems of the chosen kinds.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

#include "analysis/queries/open_requests.h"
#include "cli/patterns.h"
#include "report/problems/kind.h"
#include "report/tests/failure.h"

#define STATUS_PROBLEMS 1
#define MOST_LISTED 50

/* Why one problem fails the check. */
typedef struct {
    char *line;       /* about the symptom that stands for it */
    char *worse_line; /* about its first symptom of a worse kind than that, or NULL */
    size_t rank;      /* of the worst kind that these tell of */
    int64_t weight;   /* of the first line's claim */
} Failure;

typedef struct {
    Command *command;
    const EtfSyntax *syntax;
    ProblemRules rules;
    const Problems *problems;
    bool fails_on[MOST_PROBLEM_KINDS]; /* by rank */
    char *allowed_reasons;             /* with commas between them; may be NULL */
    char **allowed_roles;              /* patterns; may be NULL */
    char **allowed_labels;             /* those patterns, as they apply to labels */
    GPtrArray *allowed_terms;          /* from --allow-match */
    Table allowed_exits;               /* by frame */
    GHashTable *failures;              /* by Problem */
} Check;

static size_t rank_of(const ProblemKind *kind)
{
    size_t rank = 0;
    while (problem_kind_at(rank) != kind)
        rank++;
    return rank;
}

/* The names of the kinds that fail by default, or of the others. The caller frees the text. */
static char *list_kinds(const char *before, bool fails_by_default)
{
    GString *text = g_string_new(before);
    for (size_t rank = 0; problem_kind_at(rank); rank++) {
        if (problem_kind_at(rank)->fails_by_default == fails_by_default)
            g_string_append_printf(text, "%s%s", text->len > strlen(before) ? ", " : "",
                                   problem_kind_at(rank)->name);
    }
    return g_string_free(text, false);
}

static bool set_kinds(Check *check, const char *option, char **lists, bool fails, bool *is_named)
{
    g_autofree char *joined = lists ? g_strjoinv(",", lists) : g_strdup("");
    g_auto(GStrv) words = g_strsplit(joined, ",", -1);
    for (char **word = words; *word; word++) {
        size_t rank = 0;
        while (problem_kind_at(rank) && !g_str_equal(*word, problem_kind_at(rank)->name))
            rank++;
        if (!problem_kind_at(rank)) {
            g_autofree char *usual = list_kinds("", true), *others = list_kinds("", false);
            return command_fail(check->command, "--%s %s: choose from %s, %s", option, *word, usual,
                                others);
        }
        check->fails_on[rank] = fails;
        is_named[rank] = true;
    }
    return true;
}

/* A loss is one way to be incomplete, so it goes with that unless it is named itself. */
static bool choose_kinds(Check *check, char **forbidden, char **allowed)
{
    bool is_named[MOST_PROBLEM_KINDS] = { 0 };
    for (size_t rank = 0; problem_kind_at(rank); rank++)
        check->fails_on[rank] = problem_kind_at(rank)->fails_by_default;
    if (!set_kinds(check, "fail-on", forbidden, true, is_named) ||
        !set_kinds(check, "allow", allowed, false, is_named))
        return false;
    if (!is_named[rank_of(&loss_kind)])
        check->fails_on[rank_of(&loss_kind)] = check->fails_on[rank_of(&incomplete_kind)];
    return true;
}

static bool fits_any(char **patterns, const Role *role)
{
    for (char **pattern = patterns; role && pattern && *pattern; pattern++) {
        if (g_pattern_match_simple(*pattern, role->text) ||
            g_pattern_match_simple(*pattern, role->in_erlang) ||
            g_pattern_match_simple(*pattern, role->in_elixir))
            return true;
    }
    return false;
}

/* A crash or a deadlock that is allowed may take others with it. A restarted child's crash is its
 * own. */
static bool is_allowed_crash(const Check *check, const Findings *found)
{
    const IncidentFindings *incident = &found->incident;
    return reason_is_listed(incident->reason, check->allowed_reasons) ||
           (found->deadlock.closed_in && !check->fails_on[rank_of(&deadlock_kind)]) ||
           (!tie_is_own_crash(incident->tie) &&
            table_get(&check->allowed_exits, key_of_pair(incident->follows_in, 0)));
}

/* A role has _ for a pid or a peer, where a label has the value itself. */
static GStrv label_patterns_of(GStrv roles)
{
    g_autoptr(GRegex) blank = g_regex_new("(?<=[{[, ])_(?=[]},])", G_REGEX_RAW, 0, NULL);
    GStrv patterns = g_strdupv(roles);
    for (char **pattern = patterns; pattern && *pattern; pattern++) {
        g_autofree char *role = *pattern;
        *pattern = g_regex_replace_literal(blank, role, -1, 0, "*", 0, NULL);
    }
    return patterns;
}

static bool is_allowed_process(const Check *check, const Analysis *analysis, ProcessId process)
{
    Party party = analysis_process(analysis, process);
    return fits_any(check->allowed_roles, party.role) ||
           fits_any(check->allowed_labels, party.label);
}

static bool is_allowed(const Check *check, const ReportFrame *frame, size_t rank,
                       const Claim *claim)
{
    return !check->fails_on[rank] || is_allowed_process(check, frame->analysis, claim->blamed) ||
           patterns_any_occurs(check->allowed_terms, frame->record.envelope.term) ||
           (problem_kind_at(rank) == &crash_kind && is_allowed_crash(check, &frame->found));
}

static char *line_about(const Check *check, const ReportFrame *frame, size_t rank,
                        const Symptom *symptom)
{
    g_auto(SharedFrame) shared = { 0 };
    frame = report_frame_for_sharing(frame, &shared);
    const Findings *found = &frame->found;
    EtfStyle style = { .syntax = check->syntax,
                       .local_node = trace_event_node(&frame->record.event) };
    TEXT_ON_STACK(text, SYMPTOM_TEXT_SIZE + REPORT_PARTY_SIZE);
    report_add_symptom(&text, frame, symptom, &style);
    if (problem_kind_at(rank) == &unanswered_kind && found->request.part) {
        const Party *caller = found->request.part == PART_REPLY ? &found->to : &found->from;
        if (found->request.part == PART_REPLY) {
            text_add(&text, ", to #");
            text_add_uint(&text, found->request.request_in);
        }
        if (caller->process) {
            text_add(&text, ", asked by ");
            report_add_process(&text, caller, found->who.node, &style);
        }
    }
    const char *test = problem_kind_at(rank) == &failed_test_kind ? NULL : report_frame_test(frame);
    return g_strdup_printf("#%u %s%s%s", frame->number, text_string(&text), test ? ", in " : "",
                           test ? test : "");
}

static void free_failure(void *data)
{
    Failure *failure = data;
    g_free(failure->line);
    g_free(failure->worse_line);
    g_free(failure);
}

/* A problem's line is about the frame by which it is known, unless that frame is allowed or another
 * has a claim of more weight. */
static void note_failure(Check *check, const ReportFrame *frame, size_t rank, const Claim *claim)
{
    const Problem *problem = problems_of_frame(check->problems, frame->number);
    Failure *failure = g_hash_table_lookup(check->failures, problem);
    bool is_first = !failure;
    if (is_first) {
        failure = g_new0(Failure, 1);
        g_hash_table_insert(check->failures, (void *)problem, failure);
    }
    bool is_heading = frame->number == problem->frame && problem_kind_at(rank) == problem->kind;
    if (is_first || is_heading || (claim->weight > failure->weight && rank == failure->rank)) {
        g_free(failure->line);
        failure->line = line_about(check, frame, rank, claim->symptom);
        failure->weight = claim->weight;
        failure->rank = rank;
    } else if (rank < failure->rank) {
        g_free(failure->worse_line);
        failure->worse_line = line_about(check, frame, rank, claim->symptom);
        failure->rank = rank;
    }
}

static bool is_in_problem(void *data, FrameNumber frame)
{
    return problems_of_frame(((const Check *)data)->problems, frame) != NULL;
}

static void judge(void *data, const ReportFrame *frame, const TraceFrame *raw G_GNUC_UNUSED)
{
    Check *check = data;
    Claim claims[MOST_PROBLEM_KINDS];
    problem_claims(&(Suspect){ frame->analysis, &check->rules, true, frame->number, &frame->found },
                   claims);
    bool is_fine = true;
    for (size_t rank = 0; problem_kind_at(rank); rank++) {
        const Claim *claim = &claims[rank];
        if (!claim->symptom || claim->is_consequence || is_allowed(check, frame, rank, claim))
            continue;
        note_failure(check, frame, rank, claim);
        is_fine = false;
    }
    if (is_fine && frame->found.incident.is_crash)
        table_set(&check->allowed_exits, key_of_pair(frame->number, 0), true);
}

static void print_failures(const Check *check, const Coverage *coverage)
{
    guint count = g_hash_table_size(check->failures), listed = 0;
    for (size_t i = 0; i < problems_count(check->problems) && listed < MOST_LISTED; i++) {
        const Failure *failure =
            g_hash_table_lookup(check->failures, problems_at(check->problems, i));
        if (!failure)
            continue;
        command_print_line(check->command, TONE_CRASH, "", failure->line);
        if (failure->worse_line)
            command_print_line(check->command, TONE_CRASH, "  ", failure->worse_line);
        listed++;
    }
    if (listed < count)
        command_print(check->command, "… and %u more\n", count - listed);
    command_print(check->command, "Failed: %u problem%s%s. erltrace explain tells why.\n", count,
                  count > 1 ? "s" : "",
                  coverage->ending == ENDED_BY_CUT ? ", in a cut from a larger trace" : "");
}

/* Names the kinds of problem that the trace has, and that fail only on request. */
static void print_other_kinds(const Check *check)
{
    g_autoptr(GString) names = g_string_new(NULL);
    const ProblemKind *named = NULL;
    for (size_t i = 0; i < problems_count(check->problems); i++) {
        const ProblemKind *kind = problem_kind_at(problems_at(check->problems, i)->rank);
        if (kind != named && !kind->fails_by_default && !check->fails_on[rank_of(kind)])
            g_string_append_printf(names, "%s%s", names->len ? "," : "", kind->name);
        named = kind;
    }
    if (names->len)
        command_print(check->command, "It would fail with --fail-on %s.\n", names->str);
}

/* A bare "Passed." is only for a trace that would have shown a crash. */
static void print_pass(const Check *check, const Coverage *coverage)
{
    guint allowed = (guint)check->allowed_exits.used;
    uint64_t expected = problems_expected(check->problems).crashes;
    command_print(check->command, "Passed");
    if (allowed > 0)
        command_print(check->command, ", with %u crash%s allowed", allowed,
                      allowed > 1 ? "es" : "");
    if (expected > 0)
        command_print(check->command, ", with %" G_GUINT64_FORMAT " crash%s that tests expected",
                      expected, expected > 1 ? "es" : "");
    if (coverage->hides_exits)
        command_print(check->command, ", but exits were not recorded");
    else if (coverage->ending == ENDED_BY_CUT)
        command_print(check->command, ", but this was cut from a larger trace");
    else if (!coverage->is_whole)
        command_print(check->command, ", but the trace is incomplete");
    command_print(check->command, ".\n");
    print_other_kinds(check);
}

static int give_verdict(Check *check, Analysis *analysis)
{
    g_autoptr(Problems) problems = problems_find(analysis, &check->rules);
    g_autoptr(GHashTable) failures = g_hash_table_new_full(NULL, NULL, NULL, free_failure);
    Coverage coverage = analysis_coverage(analysis);
    check->problems = problems;
    check->failures = failures;
    bool is_judged =
        problems_count(problems) == 0 ||
        study_visit(check->command, analysis, (StudyVisitor){ is_in_problem, judge, check });
    if (is_judged && g_hash_table_size(failures) > 0)
        print_failures(check, &coverage);
    else if (is_judged)
        print_pass(check, &coverage);
    table_clear(&check->allowed_exits);
    return g_hash_table_size(failures) > 0 ? STATUS_PROBLEMS : STATUS_OK;
}

int run_check(Command *command)
{
    g_auto(GStrv) allowed = NULL, forbidden = NULL, reasons = NULL, roles = NULL, shapes = NULL;
    g_autofree char *syntax = NULL, *folder = NULL, *test = NULL;
    g_autofree char *allow_help = list_kinds("Do not fail on these: ", true);
    g_autofree char *fail_on_help = list_kinds("Also fail on these: ", false);
    int slow_ms = -1;
    const GOptionEntry options[] = {
        { "allow", 0, 0, G_OPTION_ARG_STRING_ARRAY, &allowed, allow_help, "KINDS" },
        { "allow-reason", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &reasons,
          "Allow exits whose reason is this atom, or starts with it", "ATOM" },
        { "allow-role", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &roles,
          "Allow the problems of this role; * and ? are wildcards", "ROLE" },
        { "allow-match", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &shapes,
          "Allow a problem whose frame has a term of this shape", "PATTERN" },
        PATTERNS_RECORDS_OPTION(&folder),
        { "fail-on", 0, 0, G_OPTION_ARG_STRING_ARRAY, &forbidden, fail_on_help, "KINDS" },
        { "slow-ms", 0, 0, G_OPTION_ARG_INT, &slow_ms,
          "Fail on a reply that takes longer. With --fail-on slow, the default is " G_STRINGIFY(
              USUAL_SLOW_MS),
          "MS" },
        STUDY_TEST_OPTION(&test),
        STUDY_SYNTAX_OPTION(&syntax),
        { 0 },
    };
    Check check = { .command = command };
    g_autoptr(Analysis) analysis = analysis_new();
    if (!command_parse(command, options) || !choose_kinds(&check, forbidden, allowed))
        return STATUS_TROUBLE;
    EtfRecords *records = patterns_load_records(command, folder);
    g_autoptr(GPtrArray) patterns = patterns_parse(command, "allow-match", shapes, syntax, records);
    g_clear_pointer(&records, etf_records_free);
    check.allowed_terms = patterns;
    if (slow_ms == 0 || slow_ms < -1)
        command_fail(command, "--slow-ms %d: give a positive number of milliseconds", slow_ms);
    if (command->error || !study_analyse(command, TO_ANALYSE, analysis) ||
        !study_has_events(command, analysis))
        return STATUS_TROUBLE;

    g_autofree char *joined_reasons = reasons ? g_strjoinv(",", reasons) : NULL;
    check.fails_on[rank_of(&slow_kind)] |= slow_ms > 0;
    if (check.fails_on[rank_of(&slow_kind)])
        check.rules.slow_reply = (int64_t)(slow_ms > 0 ? slow_ms : USUAL_SLOW_MS) * NS_PER_MS;
    check.allowed_reasons = joined_reasons;
    check.allowed_roles = roles;
    g_auto(GStrv) labels = label_patterns_of(roles);
    check.allowed_labels = labels;
    check.rules.test = study_test(command, analysis, test);
    check.syntax = study_syntax(command, analysis, syntax);
    return command->error ? STATUS_TROUBLE : give_verdict(&check, analysis);
}
