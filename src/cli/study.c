/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

bool study_input(Command *command, Analysis *analysis, StudyVisit *visit, void *data)
{
    if (!trace_run_make_rereadable(command->run, &command->error) ||
        !command_start(command, ORDER_IF_POSSIBLE, TO_ANALYSE))
        return false;
    ReportFrame report = { .complete = true };
    for (TraceFrame frame; command_next(command, &frame); trace_record_clear(&report.record)) {
        const TraceEvent *event = &report.record.event;
        trace_record_decode(&report.record, frame.bytes, frame.size);
        trace_message_parse(&report.message, event->roles[ROLE_MESSAGE]);
        analysis_add(analysis, (uint32_t)command->frames, event->time.ns, &report.record,
                     &report.message);
    }
    analysis_review(analysis, true);

    /* A file that is still being written may have grown meanwhile. */
    uint64_t analysed = command->frames;
    command_rewind(command);
    for (TraceFrame frame; command->frames < analysed && command_next(command, &frame);
         trace_record_clear(&report.record)) {
        trace_record_decode(&report.record, frame.bytes, frame.size);
        report.number = (uint32_t)command->frames;
        report_frame_analyse(&report, analysis, 0);
        visit(data, &report);
    }
    return !command->error;
}

const EtfSyntax *study_syntax(Command *command, const char *name)
{
    if (!name || g_str_equal(name, "erlang"))
        return &etf_erlang;
    if (g_str_equal(name, "elixir"))
        return &etf_elixir;
    command_fail(command, "--syntax %s: give erlang or elixir", name);
    return NULL;
}
