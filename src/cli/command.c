/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

#include "input/losses.h"
#include "input/merge.h"
#include "platform/platform.h"

#include <string.h>

/* The line of progress hears of the output once in so many bytes. */
#define WRITTEN_STEP (1 << 16)

bool command_fail(Command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!command->error)
        command->error = g_error_new_valist(TRACE_ERROR, 0, format, arguments);
    va_end(arguments);
    return false;
}

void command_warn(Command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* It may quote a trace, or the name of a member of an archive. */
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) message = g_string_new("erltrace: ");
    for (char **line = lines; *line; line++)
        terminal_add_line(message, (Terminal){ 0 }, TONE_PLAIN, g_strdelimit(*line, "\t\r", ' '),
                          "");
    progress_wipe(&command->progress);
    fputs(message->str, stderr);
}

static void print_notes(Command *command)
{
    GPtrArray *notes = command->run->notes;
    for (guint i = 0; i < notes->len; i++)
        command_warn(command, "%s", (const char *)notes->pdata[i]);
    g_ptr_array_set_size(notes, 0);
}

/* What has been shown so far must not wait in a buffer while the input stands still. */
static void note_read(void *data, TracePosition position)
{
    Command *command = data;
    if (command->purpose == TO_SHOW && position.size == 0 && position.is_waiting)
        output_flush(&command->output);
    progress_note_read(&command->progress, position);
}

bool command_parse(Command *command, const GOptionEntry *options)
{
    g_auto(GStrv) words = g_strdupv(command->argv), inputs = NULL;
    const GOptionEntry common[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &command->output_path, OUTPUT_HELP, "FILE" },
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &inputs, NULL, "INPUT..." },
        { 0 },
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(
        context,
        "An INPUT is a trace, a probe log or a capture, perhaps compressed; - for standard input;\n"
        "a folder, a tar or a zip file; or a .ti file, for its whole run. See erltrace(1).");
    g_option_context_add_main_entries(context, options, NULL);
    g_option_context_add_main_entries(context, common, NULL);
    if (!g_option_context_parse_strv(context, &words, &command->error))
        return false;
    if (!inputs)
        return command_fail(command, "no input; see erltrace %s --help", command->name);

    trace_files_listen(note_read, command);
    progress_start(&command->progress, command->name);
    inputs = platform_expand_wildcards(inputs);
    command->run = trace_run_open((const char *const *)inputs, &command->error);
    if (!command->run)
        return false;
    print_notes(command);
    command->sources = trace_run_sources(command->run);
    return true;
}

void command_warn_left_out(void *command, const TraceFrame *frame, const char *fault)
{
    command_warn(command, "%s: offset %" G_GUINT64_FORMAT ": %s; left out", frame->path,
                 frame->offset, fault);
}

static bool open_output(Command *command)
{
    const GPtrArray *inputs = command->run->paths;
    for (guint i = 0; i < inputs->len; i++) {
        if (output_is_file(command->output_path, inputs->pdata[i]))
            return command_fail(command, "%s: the output would overwrite this input",
                                (const char *)inputs->pdata[i]);
    }
    return output_open(&command->output, command->output_path, inputs, &command->error);
}

static bool check_trace_output(Command *command)
{
    if (command->output.is_terminal)
        return command_fail(command, "a trace is not for a terminal; give -o FILE or a pipe");
    g_autofree char *folder =
        command->output.path ? g_path_get_dirname(command->output.path) : NULL;
    if (folder && trace_run_has_folder(command->run, folder))
        command_warn(command,
                     "%s: this is in an input folder, where the next command will find it too",
                     command->output_path);
    return true;
}

static void merge_inputs(Command *command, TraceLossListener *listener)
{
    GPtrArray *sources = g_steal_pointer(&command->sources);
    for (guint i = 0; i < sources->len && command->purpose >= TO_ANALYSE; i++)
        sources->pdata[i] = trace_record_losses(sources->pdata[i], listener, command);
    if (command->purpose != TO_COUNT)
        trace_attribute_losses(sources);
    command->source = trace_merge(sources, command->is_by_time);
    command->frames = 0;
    command->ns = command->source->first_time.ns;
}

bool command_start(Command *command, Order order, Purpose purpose)
{
    g_autoptr(GError) clash = NULL;
    if (!open_output(command) || (purpose == TO_REWRITE && !check_trace_output(command)))
        return false;
    if (order == ORDER_IF_POSSIBLE && !trace_clocks_agree(command->sources, false, &clash))
        command_warn(command, "%s. The inputs are taken one after another", clash->message);
    command->is_by_time = order != ORDER_ANY && !clash;
    command->purpose = purpose;
    command->terminal = terminal_of(command->output.stream);
    merge_inputs(command, command_warn_left_out);
    return true;
}

static void ignore_left_out(void *command G_GNUC_UNUSED, const TraceFrame *frame G_GNUC_UNUSED,
                            const char *fault G_GNUC_UNUSED)
{
}

void command_rewind(Command *command)
{
    g_clear_pointer(&command->source, trace_source_free);
    command->sources = trace_run_sources(command->run);
    merge_inputs(command, ignore_left_out);
    progress_note_second_reading(&command->progress);
}

/* Only the first reading counts, since a second may stop before the end. */
static void note_reading(Command *command)
{
    if (!command->is_noted)
        trace_run_note_reading(command->run);
    command->is_noted = true;
}

bool command_next(Command *command, TraceFrame *frame)
{
    if (command->error || command->output.failure ||
        !command->source->next(command->source, frame, &command->error)) {
        note_reading(command);
        return false;
    }
    command->frames++;
    return true;
}

char *command_decode(Command *command, TraceRecord *record, const TraceFrame *frame)
{
    char *fault = trace_frame_decode(record, frame);
    if (record->event.time.clock != CLOCK_NONE)
        command->ns = record->event.time.ns;
    return fault;
}

void command_write(Command *command, const void *bytes, size_t size)
{
    Output *output = &command->output;
    /* Lines that go into a pipe may reach the terminal at any time, by way of less or grep. */
    if (output->is_terminal)
        progress_wipe(&command->progress);
    else if (output->written == 0 && command->purpose == TO_SHOW && !output->is_file)
        progress_end(&command->progress);
    if (output->written % WRITTEN_STEP + size >= WRITTEN_STEP)
        progress_note_written(&command->progress, output->written + size);
    output_write(output, bytes, size);
}

void command_print(Command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    command_write(command, text, strlen(text));
}

void command_print_line(Command *command, Tone tone, const char *lead, const char *prose)
{
    g_autoptr(GString) line = g_string_new(NULL);
    terminal_add_line(line, command->terminal, tone, lead, prose);
    command_write(command, line->str, line->len);
}

void command_print_json(Command *command, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) json = g_string_new("\"");
    for (const char *at = valid; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(json, '\\');
        if ((unsigned char)*at < ' ')
            g_string_append_printf(json, "\\u%04x", (unsigned)*at);
        else
            g_string_append_c(json, *at);
    }
    g_string_append_c(json, '"');
    command_write(command, json->str, json->len);
}

int command_finish(Command *command, int status)
{
    progress_end(&command->progress);
    trace_files_listen(NULL, NULL);
    if (command->source) {
        note_reading(command);
        print_notes(command);
    }
    output_close(&command->output, !command->error, command->error ? NULL : &command->error);
    /* The value in a mistake such as --cookie=SECRET is not for a log. */
    if (g_error_matches(command->error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
        command->error->message[strcspn(command->error->message, "=")] = '\0';
    if (command->error) {
        command_warn(command, "%s", command->error->message);
        status = STATUS_TROUBLE;
    }
    g_clear_error(&command->error);
    g_clear_pointer(&command->source, trace_source_free);
    g_clear_pointer(&command->sources, g_ptr_array_unref);
    g_clear_pointer(&command->run, trace_run_free);
    g_free(command->output_path);
    return status;
}
