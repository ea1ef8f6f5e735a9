/* erltrace merge
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

#include "trace/merge.h"
#include "trace/shift.h"

#include <string.h>

static bool parse_shifts(Command *command, char **texts, GArray *shifts)
{
    for (; texts && *texts; texts++) {
        char *sign = strrchr(*texts, '=');
        TraceShift shift = { .node = *texts };
        if (!sign || !trace_parse_seconds(sign + 1, &shift.ns))
            return command_fail(command, "--shift %s: expected NODE=SECONDS, such as b@host=-0.25",
                                *texts);
        *sign = '\0';
        g_array_append_val(shifts, shift);
    }
    return true;
}

int run_merge(Command *command)
{
    g_auto(GStrv) shift_texts = NULL;
    g_autoptr(GArray) shifts = g_array_new(false, false, sizeof(TraceShift));
    const GOptionEntry options[] = {
        { "shift", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &shift_texts,
          "Add SECONDS to the times of NODE; may be repeated", "NODE=SECONDS" },
        { 0 },
    };
    if (!command_parse(command, options) || !parse_shifts(command, shift_texts, shifts))
        return STATUS_TROUBLE;
    for (guint i = 0; i < command->sources->len && shifts->len > 0; i++)
        command->sources->pdata[i] = trace_shift(command->sources->pdata[i], shifts);
    if (!trace_clocks_agree(command->sources, shifts->len > 0, &command->error) ||
        !command_start(command, ORDER_BY_TIME, true))
        return STATUS_TROUBLE;

    TraceRecord record;
    for (TraceFrame frame; command_next(command, &frame); trace_record_clear(&record)) {
        if (command_decode(command, &frame, &record))
            command_write(command, frame.bytes, frame.size);
    }
    for (guint i = 0; i < shifts->len && !command->output.failure; i++) {
        if (!g_array_index(shifts, TraceShift, i).used)
            command_fail(command, "--shift: no input has a timed event of the node %s",
                         g_array_index(shifts, TraceShift, i).node);
    }
    return STATUS_OK;
}
