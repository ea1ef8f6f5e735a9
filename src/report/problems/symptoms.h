/* What is wrong on one frame, in the traced system or in the recording of it. Most symptoms are
 * part of a problem. The others are only worth a remark, such as an exception that may be caught.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"
#include "syntax/print.h"

/* What a user counts as a problem. */
typedef struct {
    int64_t slow_reply; /* in nanoseconds; with 0, no reply is slow */

    /* Atoms, with commas or spaces between them. An exit reason that is one of them, or starts
     * with one once its stack is left aside, is no crash. May be NULL. */
    const char *harmless_reasons;

    /* Only the events of the tests with this text in their names count. NULL for all events. */
    const char *test;
} ProblemRules;

/* Whether a list like that of the harmless reasons has this name of a reason. Either may be NULL.
 */
bool reason_is_listed(const char *name, const char *list);

typedef struct {
    const char *title;  /* such as "Abnormal exit" */
    const char *expert; /* the name of its expert item in Wireshark, or NULL if it has none */
    void (*add_details)(Text *text, const ReportFrame *frame, const EtfStyle *style);
} Symptom;

typedef struct ProblemKind ProblemKind;

#define MOST_PROBLEM_KINDS 16

/* Each kind of problem can give one, and there may be a remark on the event and one on clocks. */
#define MOST_SYMPTOMS (MOST_PROBLEM_KINDS + 2)

/* Gives those that have an expert item, and returns how many there are. */
size_t report_symptoms(const ReportFrame *frame, const ProblemRules *rules,
                       const Symptom *symptoms[MOST_SYMPTOMS]);

#define SYMPTOM_TEXT_SIZE 1600

/* Such as "Abnormal exit: cart EXIT badarith in cart:total/1". */
void report_add_symptom(Text *text, const ReportFrame *frame, const Symptom *symptom,
                        const EtfStyle *style);
