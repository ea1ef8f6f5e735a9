/* What went wrong in the traced system, or in the recording of it. Each problem is reported on one
 * frame only, though it may show on several.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"
#include "syntax/print.h"

typedef enum {
    PROBLEM_CRASH,
    PROBLEM_LINKED_CRASH,
    PROBLEM_FURTHER_CRASH, /* it follows from another in some other way */
    PROBLEM_GAVE_UP,
    PROBLEM_DEADLOCK,
    PROBLEM_LOGGED_ERROR,
    PROBLEM_EXCEPTION,
    PROBLEM_DEAD_RECIPIENT,
    PROBLEM_DROP,
    PROBLEM_LEFT_OUT,
    PROBLEM_UNREADABLE_LINE,
    PROBLEM_UNFINISHED_LINE,
    PROBLEM_NOTICE,
    PROBLEM_NO_REPLY,
    PROBLEM_SERVER_DIED,
    PROBLEM_CONNECTION_LOST,
    PROBLEM_LATE_REPLY,
    PROBLEM_SLOW_REPLY,
    PROBLEM_SKEW,
    PROBLEM_COUNT,
} Problem;

/* What a user counts as a problem. */
typedef struct {
    int64_t slow_reply; /* in nanoseconds; with 0, no reply is slow */

    /* Atoms, with commas or spaces between them. An exit reason that is one of them, or starts
     * with one once its stack is left aside, is no crash. May be NULL. */
    const char *harmless_reasons;
} ProblemRules;

/* One each of the event itself, its request, a deadlock, a log event and the clocks. */
#define MOST_PROBLEMS_IN_FRAME 5

/* Returns how many it has put in `problems`. */
size_t report_problems(const ReportFrame *frame, const ProblemRules *rules,
                       Problem problems[MOST_PROBLEMS_IN_FRAME]);

/* Whether a caller exited so soon after its call timed out that the timeout probably killed it. */
bool report_follows_timeout(const Findings *exit, const Findings *timeout);

/* Such as "Abnormal exit". */
const char *problem_title(Problem problem);

#define PROBLEM_TEXT_SIZE 400

/* Such as "Abnormal exit: cart EXIT badarith in cart:total/1". */
void report_add_problem(Text *text, const ReportFrame *frame, Problem problem,
                        const EtfStyle *style);
