/* erltrace export: writes a trace in the format of another tool.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

#include "cli/perfetto.h"
#include "report/stacks.h"

#include <string.h>

/* Analyses all input, and draws it if there is a canvas. Returns the latest time of any event. */
static int64_t analyse(Command *command, Analysis *analysis, const TimelineCanvas *canvas)
{
    int64_t end = -1;
    ReportFrame report = { .complete = false };
    for (TraceFrame frame; command_next(command, &frame); trace_record_clear(&report.record)) {
        const TraceEvent *event = &report.record.event;
        trace_record_decode(&report.record, frame.bytes, frame.size);
        report.number = (uint32_t)command->frames;
        if (event->time.clock != CLOCK_NONE)
            end = MAX(end, event->time.ns);
        if (canvas) {
            report_frame_analyse(&report, analysis, event->time.ns);
            timeline_draw_frame(canvas, &report);
        } else {
            trace_message_parse(&report.message, event->roles[ROLE_MESSAGE]);
            analysis_add(analysis, report.number, event->time.ns, &report.record, &report.message);
        }
    }
    if (end < 0)
        command_fail(command, "the trace has no timestamps; record it with the flag timestamp");
    return end;
}

static void export_perfetto(Command *command, Analysis *analysis)
{
    Perfetto perfetto = { .command = command };
    TimelineCanvas canvas = perfetto_begin(&perfetto);
    int64_t end = analyse(command, analysis, &canvas);
    if (!command->error)
        timeline_finish(&canvas, analysis, end);
    perfetto_end(&perfetto);
}

/* Writes a line such as "m:f/1;m:g/2 57", with the time in microseconds. */
static void write_stack(void *command, const char *const *functions, size_t depth, int64_t own_time)
{
    int64_t micros = (own_time + 500) / 1000;
    if (micros == 0)
        return;
    g_autoptr(GString) line = g_string_sized_new(1024);
    for (size_t i = 0; i < depth; i++) {
        size_t start = line->len;
        g_string_append(line, functions[i]);
        /* The format has no way to quote its separator. */
        for (char *at = line->str + start; (at = strchr(at, ';'));)
            *at = ',';
        g_string_append_c(line, i + 1 < depth ? ';' : ' ');
    }
    g_string_append_printf(line, "%" G_GINT64_FORMAT "\n", micros);
    command_write(command, line->str, line->len);
}

static void export_folded(Command *command, Analysis *analysis)
{
    analyse(command, analysis, NULL);
    if (!command->error && !report_stacks(analysis_calls(analysis), write_stack, command))
        command_fail(command, "the trace has no call with its return; record it with "
                              "fprof, return_to or return_trace");
}

int run_export(Command *command)
{
    static const struct {
        const char *name;
        void (*export)(Command *command, Analysis *analysis);
    } formats[] = { { "perfetto", export_perfetto }, { "folded", export_folded } };

    g_autofree char *name = NULL;
    const GOptionEntry options[] = {
        { "format", 0, 0, G_OPTION_ARG_STRING, &name, "perfetto or folded", "FORMAT" }, { 0 }
    };
    if (!command_parse(command, options))
        return STATUS_TROUBLE;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_strcmp0(name, formats[i].name) != 0)
            continue;
        g_autoptr(Analysis) analysis = analysis_new();
        if (command_start(command, ORDER_IF_POSSIBLE, TO_ANALYSE))
            formats[i].export(command, analysis);
        return STATUS_OK;
    }
    command_fail(command, "give --format perfetto or --format folded");
    return STATUS_TROUBLE;
}
