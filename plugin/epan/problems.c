/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/problems.h"

#include "epan/erlterm.h"
#include "epan/row_limit.h"
#include "report/problems.h"
#include "report/statistics/tally.h"

#include <epan/tap.h>

#define NS_PER_MS 1000000

static unsigned slow_milliseconds = 100;
static const char *harmless_reasons = "";

static expert_field crash = EI_INIT, linked_crash = EI_INIT, exception = EI_INIT,
                    unanswered = EI_INIT, late = EI_INIT, slow = EI_INIT, dead_recipient = EI_INIT,
                    lost = EI_INIT, notice = EI_INIT, unreadable = EI_INIT, skew = EI_INIT,
                    further_crash = EI_INIT, gave_up = EI_INIT, deadlock = EI_INIT,
                    logged_error = EI_INIT;

/* The different texts that each kind of problem has had in the expert summary. The first pass can
 * word a problem otherwise than the later ones, so it has sets of its own. */
static wmem_map_t *texts_shown[2][PROBLEM_COUNT];

static void forget_texts(void)
{
    memset(texts_shown, 0, sizeof texts_shown);
}

void problems_register(int protocol, module_t *preferences)
{
    static ei_register_info experts[] = {
        EXPERT(crash, "erltrace.abnormal_exit", PI_RESPONSE_CODE, PI_ERROR, "Abnormal exit"),
        EXPERT(linked_crash, "erltrace.linked_exit", PI_RESPONSE_CODE, PI_WARN,
               "Died with a linked process"),
        EXPERT(further_crash, "erltrace.further_exit", PI_RESPONSE_CODE, PI_WARN,
               "Died of a failed call, or again after a restart"),
        EXPERT(gave_up, "erltrace.gave_up", PI_RESPONSE_CODE, PI_ERROR, "A supervisor gave up"),
        EXPERT(deadlock, "erltrace.deadlock", PI_SEQUENCE, PI_ERROR, "Deadlock"),
        EXPERT(logged_error, "erltrace.logged_error", PI_RESPONSE_CODE, PI_WARN,
               "An error was logged"),
        EXPERT(exception, "erltrace.exception", PI_RESPONSE_CODE, PI_WARN,
               "A traced function raised an exception"),
        EXPERT(unanswered, "erltrace.unanswered", PI_SEQUENCE, PI_WARN, "Request without a reply"),
        EXPERT(late, "erltrace.late", PI_SEQUENCE, PI_WARN, "Reply after the caller gave up"),
        EXPERT(slow, "erltrace.slow", PI_SEQUENCE, PI_NOTE, "Slow reply"),
        EXPERT(dead_recipient, "erltrace.dead_recipient", PI_SEQUENCE, PI_WARN,
               "Send to a dead process"),
        EXPERT(lost, "erltrace.lost", PI_SEQUENCE, PI_WARN, "Events were lost"),
        EXPERT(skew, "erltrace.skew", PI_SEQUENCE, PI_WARN, "The clocks of two nodes differ"),
        EXPERT(unreadable, "erltrace.unreadable", PI_UNDECODED, PI_WARN,
               "A line of a probe log that cannot be read"),
        EXPERT(notice, "erltrace.notice", PI_COMMENTS_GROUP, PI_NOTE,
               "A notice from the capture, such as why it stopped"),
    };
    expert_register_field_array(expert_register_protocol(protocol), experts, G_N_ELEMENTS(experts));
    register_cleanup_routine(forget_texts);
    prefs_register_uint_preference(
        preferences, "slow_ms", "Slow reply (ms)",
        "A reply that takes longer gets an expert item. 0 turns that off.", 10, &slow_milliseconds);
    prefs_register_string_preference(
        preferences, "harmless_reasons", "Harmless exit reasons",
        "Atoms, separated by commas. An exit whose reason is one of them, or a tuple that starts "
        "with one, gets no expert item.",
        &harmless_reasons);
}

/* The summary has a row for each different text. So while it is open, problems beyond the limit all
 * get the same text. */
static bool gets_own_row(const ReportFrame *frame, Problem problem, const char *text)
{
    wmem_map_t **shown = &texts_shown[frame->complete][problem];
    if (!have_tap_listener(find_tap_id("expert")))
        return true;
    if (!*shown)
        *shown = wmem_map_new(wmem_file_scope(), g_str_hash, g_str_equal);
    if (wmem_map_contains(*shown, text))
        return true;
    if (wmem_map_size(*shown) >= row_limit())
        return false;
    wmem_map_insert(*shown, wmem_strdup(wmem_file_scope(), text), NULL);
    return true;
}

static void add_problem(const EventFrame *frame, proto_tree *tree, Problem problem,
                        expert_field *expert)
{
    EtfStyle style = erlterm_style(trace_event_node(&frame->report.record.event));
    TEXT_ON_STACK(text, PROBLEM_TEXT_SIZE);
    report_add_problem(&text, &frame->report, problem, &style);
    if (gets_own_row(&frame->report, problem, text_string(&text)))
        proto_tree_add_expert_format(tree, frame->pinfo, expert, frame->tvb, 0, 0, "%s",
                                     text_string(&text));
    else
        proto_tree_add_expert_format(tree, frame->pinfo, expert, frame->tvb, 0, 0, "%s " TALLY_REST,
                                     problem_title(problem));
}

ProblemRules problems_rules(void)
{
    return (ProblemRules){ .slow_reply = (int64_t)slow_milliseconds * NS_PER_MS,
                           .harmless_reasons = harmless_reasons };
}

void problems_add(const EventFrame *frame, proto_tree *tree)
{
    static expert_field *const experts[PROBLEM_COUNT] = {
        [PROBLEM_CRASH] = &crash,
        [PROBLEM_LINKED_CRASH] = &linked_crash,
        [PROBLEM_FURTHER_CRASH] = &further_crash,
        [PROBLEM_GAVE_UP] = &gave_up,
        [PROBLEM_DEADLOCK] = &deadlock,
        [PROBLEM_LOGGED_ERROR] = &logged_error,
        [PROBLEM_EXCEPTION] = &exception,
        [PROBLEM_DEAD_RECIPIENT] = &dead_recipient,
        [PROBLEM_DROP] = &lost,
        [PROBLEM_LEFT_OUT] = &lost,
        [PROBLEM_UNREADABLE_LINE] = &unreadable,
        [PROBLEM_UNFINISHED_LINE] = &unreadable,
        [PROBLEM_NOTICE] = &notice,
        [PROBLEM_NO_REPLY] = &unanswered,
        [PROBLEM_SERVER_DIED] = &unanswered,
        [PROBLEM_CONNECTION_LOST] = &unanswered,
        [PROBLEM_LATE_REPLY] = &late,
        [PROBLEM_SLOW_REPLY] = &slow,
        [PROBLEM_SKEW] = &skew,
    };
    const ProblemRules rules = problems_rules();
    Problem problems[MOST_PROBLEMS_IN_FRAME];
    size_t count = report_problems(&frame->report, &rules, problems);
    for (size_t i = 0; i < count; i++) {
        add_problem(frame, tree, problems[i], experts[problems[i]]);
        /* Filters on erltrace.abnormal_exit find these too, though the incident has just one error.
         */
        if (problems[i] == PROBLEM_FURTHER_CRASH)
            proto_item_set_hidden(proto_tree_add_item(tree, crash.hf, frame->tvb, 0, 0, ENC_NA));
    }
}
