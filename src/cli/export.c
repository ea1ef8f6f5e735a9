/* erltrace export: writes a trace in the format of another tool.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

#include "cli/otlp.h"
#include "cli/perfetto.h"
#include "report/timeline/request_stacks.h"
#include "report/timeline/timeline_requests.h"

#include <string.h>

typedef struct {
    Command *command;
    Analysis *analysis;
    const char *frame;       /* from --frame, or NULL */
    const char *test;        /* from --test, or NULL */
    Consequences *selection; /* NULL for all */
    const TimelineCanvas *canvas;
    int64_t end; /* the latest time of any selected event; negative if none has a time */
} Export;

static bool is_selected(void *export, FrameNumber frame)
{
    return consequences_has(((Export *)export)->selection, frame);
}

static void see_frame(void *data, const ReportFrame *frame, const TraceFrame *raw G_GNUC_UNUSED)
{
    Export *export = data;
    const TraceTime *time = &frame->record.event.time;
    if (time->clock != CLOCK_NONE)
        export->end = MAX(export->end, time->ns);
    if (export->canvas)
        timeline_draw_frame(export->canvas, frame);
}

/* With nothing to select, one reading is enough. */
static void read_all(Export *export)
{
    Command *command = export->command;
    ReportFrame report = { .complete = false };
    if (!command_start(command, ORDER_IF_POSSIBLE, TO_ANALYSE))
        return;
    for (TraceFrame frame; command_next(command, &frame); trace_record_clear(&report.record)) {
        const TraceEvent *event = &report.record.event;
        trace_record_decode(&report.record, frame.bytes, frame.size);
        report.number = study_latest_frame(command);
        if (export->canvas) {
            report_frame_analyse(&report, export->analysis, event->time.ns);
        } else {
            trace_message_parse(&report.message, event->elements[ELEMENT_MESSAGE]);
            analysis_add(export->analysis, report.number, event->time.ns, &report.record,
                         &report.message);
        }
        see_frame(export, &report, &frame);
    }
}

/* Analyses the input so that it can be read again, and selects what --frame says. False if the
 * command has failed. */
static bool study(Export *export)
{
    Command *command = export->command;
    if (!study_analyse(command, TO_ANALYSE, export->analysis))
        return false;
    FrameNumber frame = study_frame(command, export->analysis, "frame", export->frame);
    const char *test = study_test(command, export->analysis, export->test);
    if (frame && test)
        command_fail(command, "give --frame or --test, and not both");
    if (frame && !command->error)
        export->selection = consequences_new(export->analysis, frame);
    else if (test)
        export->selection = consequences_of_tests(export->analysis, test);
    return !command->error;
}

/* False if the command has failed, in this way or another. */
static bool require_times(Export *export, bool has_times)
{
    if (!has_times)
        command_fail(export->command,
                     "the trace has no timestamps; record it with the flag timestamp");
    return !export->command->error;
}

/* Analyses the input, and draws it if there is a canvas. False if the command has failed. */
static bool read_input(Export *export)
{
    if (!export->frame && !export->test)
        read_all(export);
    else if (study(export))
        study_visit(export->command, export->analysis,
                    (StudyVisitor){ is_selected, see_frame, export });
    return require_times(export, export->end >= 0);
}

static void export_otlp(Export *export)
{
    if (study(export) &&
        require_times(export, analysis_coverage(export->analysis).clock != CLOCK_NONE))
        otlp_write(export->command, export->analysis, export->selection);
}

static void export_perfetto(Export *export)
{
    Perfetto perfetto = { .command = export->command };
    TimelineCanvas canvas = perfetto_begin(&perfetto);
    export->canvas = &canvas;
    if (read_input(export)) {
        timeline_finish(&canvas, export->analysis, export->selection, export->end);
        analysis_review(export->analysis, true);
        uint64_t left_out = timeline_draw_requests(&canvas, export->analysis, export->selection);
        if (left_out > 0)
            command_warn(
                export->command,
                "requests of a caller with too many under way have no slice: %" G_GUINT64_FORMAT,
                left_out);
    }
    export->canvas = NULL;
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

static void export_folded(Export *export)
{
    Command *command = export->command;
    if (!read_input(export))
        return;
    bool has_stacks =
        export->selection
            ? report_request_stacks(export->analysis, export->selection, write_stack, command) ||
                  report_tree_stacks(export->analysis, export->selection, write_stack, command)
            : report_stacks(analysis_calls(export->analysis), write_stack, command) ||
                  report_sampled_stacks(export->analysis, write_stack, command);
    if (!has_stacks)
        command_fail(command,
                     "%s no call with its return; record it with fprof, return_to or return_trace",
                     export->selection ? "that frame led to no request, and to"
                                       : "the trace has no sample of a busy process, and");
}

int run_export(Command *command)
{
    static const struct {
        const char *name;
        void (*write)(Export *export);
    } formats[] = { { "perfetto", export_perfetto },
                    { "folded", export_folded },
                    { "otlp", export_otlp } };

    g_autofree char *name = NULL, *frame = NULL, *test = NULL;
    const GOptionEntry options[] = {
        { "format", 0, 0, G_OPTION_ARG_STRING, &name, "perfetto, folded or otlp. It must be given",
          "FORMAT" },
        { "frame", 0, 0, G_OPTION_ARG_STRING, &frame, "Only this frame and what it led to", "N" },
        STUDY_TEST_OPTION(&test),
        { 0 },
    };
    if (!command_parse(command, options))
        return STATUS_TROUBLE;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_strcmp0(name, formats[i].name) != 0)
            continue;
        g_autoptr(Analysis) analysis = analysis_new();
        Export export = { command, analysis, frame, test, .end = -1 };
        formats[i].write(&export);
        g_clear_pointer(&export.selection, consequences_free);
        return STATUS_OK;
    }
    command_fail(command, "give --format perfetto, folded or otlp");
    return STATUS_TROUBLE;
}
