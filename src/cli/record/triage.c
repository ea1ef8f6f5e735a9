/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/triage.h"

#include "cli/study.h"
#include "report/problems/kind.h"

/* So much of a recording shows its language, and takes no time that a user would notice. */
#define TELLING_SIZE ((size_t)16 << 20)

static void analyse(Analysis *analysis, const uint8_t *at, const uint8_t *end)
{
    FrameNumber frame = 0;
    while (end - at >= TRACE_HEADER_SIZE && trace_stated_size(at) <= (size_t)(end - at) &&
           frame < NO_FRAME_HIGHEST) {
        size_t size = (size_t)trace_stated_size(at);
        study_add_frame(analysis, ++frame, at, size);
        at += size;
    }
    analysis_review(analysis, true);
}

Triage triage_file(const RecordFile *file)
{
    g_autoptr(GBytes) content = record_file_read(file);
    if (!content)
        return (Triage){ GRAVITY_NONE, false };
    size_t size;
    const uint8_t *records = g_bytes_get_data(content, &size);
    g_autoptr(Analysis) analysis = analysis_new();
    analyse(analysis, records, records + size);

    const ProblemRules rules = { 0 };
    g_autoptr(Problems) problems = problems_find(analysis, &rules);
    Triage triage = { GRAVITY_NONE, true };
    for (size_t i = 0; i < problems_count(problems); i++) {
        const ProblemKind *kind = problem_kind_at(problems_at(problems, i)->rank);
        Gravity gravity = kind->fails_by_default ? GRAVITY_FAILURE : GRAVITY_ON_REQUEST;
        if (kind == &incomplete_kind || kind == &loss_kind)
            triage.is_whole = false;
        else
            triage.gravity = MAX(triage.gravity, gravity);
    }
    return triage;
}

bool triage_is_of_elixir(const RecordFile *file)
{
    g_autoptr(GBytes) content = record_file_read(file);
    if (!content)
        return false;
    size_t size;
    const uint8_t *records = g_bytes_get_data(content, &size);
    g_autoptr(Analysis) analysis = analysis_new();
    analyse(analysis, records, records + MIN(size, TELLING_SIZE));
    return analysis_is_of_elixir(analysis);
}
