/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

#include "report/syntax.h"

FrameNumber study_latest_frame(const Command *command)
{
    const GPtrArray *files = command->run->files;
    uint64_t others = files->len == 1 ? ((const TraceFile *)files->pdata[0])->other_packets : 0;
    return (uint32_t)MIN(command->frames + others, NO_FRAME_HIGHEST);
}

/* Clears the record. */
static void add_record(Analysis *analysis, FrameNumber frame, int64_t ns, TraceRecord *record)
{
    TraceMessage message;
    trace_message_parse(&message, record->event.elements[ELEMENT_MESSAGE]);
    analysis_add(analysis, frame, ns, record, &message);
    trace_record_clear(record);
}

void study_add_frame(Analysis *analysis, FrameNumber frame, const uint8_t *bytes, size_t size)
{
    TraceRecord record;
    trace_record_decode(&record, bytes, size);
    add_record(analysis, frame, record.event.time.ns, &record);
}

bool study_analyse(Command *command, Purpose purpose, Analysis *analysis)
{
    if (!trace_run_make_rereadable(command->run, &command->error) ||
        !command_start(command, ORDER_IF_POSSIBLE, purpose))
        return false;
    for (TraceFrame frame; command_next(command, &frame);) {
        TraceRecord record;
        g_free(command_decode(command, &record, &frame));
        add_record(analysis, study_latest_frame(command), command->ns, &record);
    }
    analysis_review(analysis, true);
    return !command->error;
}

static bool visit_frames(Command *command, Analysis *analysis, StudyVisitor visitor, bool complete,
                         uint64_t most)
{
    ReportFrame report = { .complete = complete };
    for (TraceFrame frame; command->frames < most && command_next(command, &frame);) {
        report.number = study_latest_frame(command);
        if (visitor.wants && !visitor.wants(visitor.data, report.number))
            continue;
        g_free(command_decode(command, &report.record, &frame));
        report_frame_analyse(&report, analysis, command->ns);
        visitor.visit(visitor.data, &report, &frame);
        trace_record_clear(&report.record);
    }
    return !command->error;
}

bool study_visit(Command *command, Analysis *analysis, StudyVisitor visitor)
{
    /* A file that is still being written may have grown meanwhile. */
    uint64_t analysed = command->frames;
    command_rewind(command);
    return visit_frames(command, analysis, visitor, true, analysed);
}

bool study_follow(Command *command, Analysis *analysis, StudyVisitor visitor)
{
    return visit_frames(command, analysis, visitor, false, UINT64_MAX);
}

bool study_has_events(Command *command, const Analysis *analysis)
{
    for (FrameNumber frame = 1; frame <= analysis_last_frame(analysis); frame++) {
        Findings found;
        if (analysis_find(analysis, frame, true, &found) && !trace_action_is_listing(found.action))
            return !command->error;
    }
    return command_fail(command, "the trace has no event of any process");
}

const EtfSyntax *study_syntax(Command *command, const Analysis *analysis, const char *name)
{
    if (!name)
        return report_likely_syntax(analysis);
    if (!g_str_equal(name, "erlang") && !g_str_equal(name, "elixir"))
        command_fail(command, "--syntax %s: give erlang or elixir", name);
    return g_str_equal(name, "elixir") ? &etf_elixir : &etf_erlang;
}

const char *study_test(Command *command, const Analysis *analysis, const char *name)
{
    const TestTracker *tests = analysis_tests(analysis);
    bool is_found = !name;
    for (TestId id = 1; !is_found && id <= tests_count(tests); id++)
        is_found = tests_is_named(tests, id, name);
    if (!is_found && tests_count(tests) == 0)
        command_fail(command, "--test %s: the trace shows no test of ExUnit, EUnit or Common Test",
                     name);
    else if (!is_found)
        command_fail(command, "--test %s: no test has that in its name; the last is \"%s\"", name,
                     tests_at(tests, tests_count(tests))->name);
    return name;
}

FrameNumber study_frame(Command *command, const Analysis *analysis, const char *option,
                        const char *number)
{
    guint64 frame = NO_FRAME;
    if (!number)
        return NO_FRAME;
    if (!g_ascii_string_to_unsigned(number + (*number == '#'), 10, 1,
                                    MAX(analysis_last_frame(analysis), 1), &frame, NULL))
        command_fail(command, "--%s %s: the trace's frames go from 1 to %u", option, number,
                     analysis_last_frame(analysis));
    else if (!analysis_is_about_process(analysis, (uint32_t)frame))
        command_fail(command, "--%s %s: that frame is no event of a process", option, number);
    return (uint32_t)frame;
}
