/* Trace Event JSON: a track for each process, slices for calls and collections, arrows for
 * messages. SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/export.h"

#include "report/summary.h"

#define TITLE_SIZE 120

static void print_micros(Command *command, const char *key, int64_t ns)
{
    command_print(command, ",\"%s\":%" G_GINT64_FORMAT ".%03d", key, ns / 1000, (int)(ns % 1000));
}

/* Leaves the item open. The format's process is a node, and its thread a process. */
static void begin_item(Export *export, const char *phase, const char *category, const char *name,
                       const Party *track, int64_t ns)
{
    Command *command = export->command;
    command_print(command, "%s\n{\"ph\":\"%s\",\"cat\":\"%s\",\"pid\":%u,\"tid\":%u,\"name\":",
                  export->items++ ? "," : "{\"traceEvents\":[", phase, category, track->system,
                  track->process);
    command_print_json(command, name);
    print_micros(command, "ts", ns);
}

static void add_slice(Export *export, const char *category, const char *name, const Findings *at,
                      int64_t start, int64_t duration)
{
    begin_item(export, "X", category, name, &at->who, start);
    print_micros(export->command, "dur", duration);
    command_print(export->command, "}");
}

static void add_arrow(Export *export, uint32_t sent_in, uint32_t received_in)
{
    Findings send, receive;
    analysis_find(export->analysis, sent_in, true, &send);
    analysis_find(export->analysis, received_in, true, &receive);
    if (!send.timed || !receive.timed)
        return;
    begin_item(export, "s", "message", "message", &send.who, send.ns);
    command_print(export->command, ",\"id\":%u}", received_in);
    begin_item(export, "f", "message", "message", &receive.who, receive.ns);
    command_print(export->command, ",\"id\":%u,\"bp\":\"e\"}", received_in);
}

void perfetto_add_event(Export *export, const TraceEvent *event, const TraceMessage *message)
{
    uint32_t frame = (uint32_t) export->command->frames;
    Findings found;
    if (!analysis_find(export->analysis, frame, false, &found))
        return;
    if (event->kind == EVENT_GC_END && found.duration != NO_DURATION)
        add_slice(export, "gc", "garbage collection", &found, found.ns - found.duration,
                  found.duration);
    if (!event->roles[ROLE_MESSAGE].start && event->kind != EVENT_SPAWN &&
        event->kind != EVENT_EXIT && event->kind != EVENT_EXCEPTION && event->kind != EVENT_PROBE)
        return;
    TEXT_ON_STACK(title, TITLE_SIZE);
    trace_add_summary(&title, event, message,
                      &(EtfStyle){ .syntax = &etf_erlang, .local_node = trace_event_node(event) });
    /* An arrow needs a slice to start from, though one without length will do. */
    add_slice(export, event->roles[ROLE_MESSAGE].start ? "message" : "event", text_string(&title),
              &found, found.ns, 0);
    if (found.sent_in || found.received_in)
        add_arrow(export, found.sent_in ? found.sent_in : frame,
                  found.sent_in ? frame : found.received_in);
}

static void add_call(Export *export, const CallFindings *call)
{
    Findings start, end;
    analysis_find(export->analysis, call->frame, true, &start);
    analysis_find(export->analysis, call->end_frame, true, &end);
    int64_t duration = call->duration;
    /* A call that was still open lasts to its process's end or to the trace's. Of others, only the
     * start is known. */
    if (duration == NO_DURATION)
        duration = call->certain && !call->lost
                       ? MAX((end.timed ? end.ns : export->last_ns) - start.ns, 0)
                       : 0;
    if (start.timed)
        add_slice(export, "call", call->function, &start, start.ns, duration);
}

static void add_title(Export *export, const char *kind, const Party *track, const char *title)
{
    begin_item(export, "M", "__metadata", kind, track, 0);
    command_print(export->command, ",\"args\":{\"name\":");
    command_print_json(export->command, title);
    command_print(export->command, "}}");
}

void perfetto_finish(Export *export)
{
    g_autoptr(GHashTable) titled = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= analysis_call_count(export->analysis); id++) {
        CallFindings call = analysis_call(export->analysis, id);
        add_call(export, &call);
    }
    for (uint32_t id = 1; id <= analysis_process_count(export->analysis); id++) {
        const char *initial_call;
        Party process = analysis_process(export->analysis, id, &initial_call);
        g_autofree char *title =
            g_strjoin(" ", process.text, process.name ? process.name : initial_call, NULL);
        if (g_hash_table_add(titled, GUINT_TO_POINTER(process.system)))
            add_title(export, "process_name", &process, process.node);
        add_title(export, "thread_name", &process, title);
    }
    command_print(export->command, "%s\n]}\n", export->items ? "" : "{\"traceEvents\":[");
}
