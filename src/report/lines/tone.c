/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/tone.h"

#include "report/lines/noise.h"

/* TONE_COUNT for a symptom that is only a remark. */
static Tone tone_of_symptom(const Symptom *symptom)
{
    static const char *const experts[TONE_COUNT][8] = {
        [TONE_CRASH] = { "abnormal_exit", "linked_exit", "further_exit", "gave_up", "deadlock",
                         "node_down", "failed_command", "test.failed" },
        [TONE_LOSS] = { "incomplete", "lost" },
        [TONE_UNANSWERED] = { "stuck", "dead_recipient" },
        [TONE_ERROR] = { "exception", "logged_error", "growth", "alarm", "request.failed" },
        [TONE_SLOW] = { "slow", "late" },
    };
    const char *name = symptom->expert + strlen("erltrace.");
    for (Tone tone = TONE_CRASH; tone < TONE_COUNT; tone++) {
        for (size_t i = 0; i < G_N_ELEMENTS(experts[tone]); i++) {
            if (g_strcmp0(experts[tone][i], name) == 0)
                return tone;
        }
    }
    return TONE_COUNT;
}

static Tone tone_without_symptoms(const ReportFrame *frame, Damage damage,
                                  const ProblemRules *rules)
{
    const RequestFindings *request = &frame->found.request;
    TraceEventKind kind = frame->record.event.kind;
    if (damage != DAMAGE_NONE)
        return TONE_LOSS;
    if (request->outcome == OUTCOME_NO_REPLY || request->outcome == OUTCOME_SERVER_DIED)
        return TONE_UNANSWERED;
    if (request->outcome == OUTCOME_LATE)
        return TONE_SLOW;
    if (report_noise(frame, rules))
        return TONE_NOISE;
    if (request->part)
        return TONE_REQUEST;
    return kind == EVENT_SPAWN || kind == EVENT_SPAWNED || kind == EVENT_EXIT ? TONE_LIFE
                                                                              : TONE_COUNT;
}

Tone report_tone(const ReportFrame *frame, Damage damage, const ProblemRules *rules)
{
    const Symptom *symptoms[MOST_SYMPTOMS];
    Tone tone = tone_without_symptoms(frame, damage, rules);
    for (size_t i = report_symptoms(frame, rules, symptoms); i-- > 0;) {
        Tone other = tone_of_symptom(symptoms[i]);
        tone = MIN(tone, other);
    }
    return tone == TONE_COUNT ? TONE_PLAIN : tone;
}
