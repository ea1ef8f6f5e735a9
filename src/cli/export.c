/* erltrace export
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/export.h"

#include <string.h>

typedef struct {
    const char *name;
    void (*add_event)(Export *export, const TraceEvent *event, const TraceMessage *message);
    void (*finish)(Export *export);
} Format;

static const Format formats[] = { { "perfetto", perfetto_add_event, perfetto_finish },
                                  { "folded", NULL, folded_finish } };

static void analyse(Export *export, const Format *format)
{
    Command *command = export->command;
    TraceRecord record;
    TraceMessage message;
    for (TraceFrame frame; command_next(command, &frame); trace_record_clear(&record)) {
        const TraceEvent *event = &record.event;
        if (!command_decode(command, &frame, &record)) {
            analysis_add_gap(export->analysis);
            continue;
        }
        trace_message_parse(&message, event->roles[ROLE_MESSAGE]);
        analysis_add(export->analysis, (uint32_t)command->frames, event->time.ns, &record,
                     &message);
        if (event->time.clock == CLOCK_NONE)
            continue;
        export->last_ns = MAX(export->last_ns, event->time.ns);
        if (format->add_event)
            format->add_event(export, event, &message);
    }
}

int run_export(Command *command)
{
    g_autofree char *name = NULL;
    const GOptionEntry options[] = {
        { "format", 0, 0, G_OPTION_ARG_STRING, &name, "perfetto or folded", "FORMAT" }, { 0 }
    };
    const Format *format = NULL;
    if (!command_parse(command, options))
        return STATUS_TROUBLE;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        format = g_strcmp0(name, formats[i].name) == 0 ? &formats[i] : format;
    if (!format)
        command_fail(command, "give --format perfetto or --format folded");
    if (!format || !command_start(command, ORDER_IF_POSSIBLE, false))
        return STATUS_TROUBLE;

    Export export = { command, analysis_new(), 0, -1 };
    analyse(&export, format);
    if (export.last_ns < 0)
        command_fail(command, "the trace has no timestamps; record it with the flag timestamp");
    if (!command->error)
        format->finish(&export);
    analysis_free(export.analysis);
    return STATUS_OK;
}
