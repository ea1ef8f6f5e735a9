/* erltrace merge: writes all inputs as one trace in order of time, after joining probe logs to
 * their traces and applying --shift and --align.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

#include "cli/align.h"
#include "input/merge.h"
#include "input/shift.h"
#include "probes/join.h"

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
        for (guint i = 0; i < shifts->len; i++) {
            if (g_str_equal(g_array_index(shifts, TraceShift, i).node, shift.node))
                return command_fail(command, "--shift: the node %s is given twice", shift.node);
        }
        g_array_append_val(shifts, shift);
    }
    return true;
}

/* Joins the sources with these two indexes. That reads them to their ends, so it uses new ones and
 * leaves the command's own sources unread. */
static TraceJoin *try_join(Command *command, guint trace, guint probes)
{
    g_autoptr(GPtrArray) sources = trace_run_sources(command->run);
    return trace_join_new(sources->pdata[trace], sources->pdata[probes], &command->error);
}

/* Replaces the probe log at `index` with its joined form. A probe log does not name its node, so
 * every trace is tried, and the one that joins the most probes is taken. */
static void join_probe_log(Command *command, guint index)
{
    TraceSource **sources = (TraceSource **)command->sources->pdata, *partner = NULL;
    TraceJoin *best = NULL;
    for (guint i = 0; i < command->sources->len && !command->error; i++) {
        TraceJoin *join =
            sources[i]->is_probe_log || sources[i]->only_names ? NULL : try_join(command, i, index);
        if (join && (!best || trace_join_count(join) > trace_join_count(best))) {
            TraceJoin *worse = best;
            best = join;
            join = worse;
            partner = sources[i];
        }
        g_clear_pointer(&join, trace_join_free);
    }
    if (!best)
        return;
    if (trace_join_count(best) == 0)
        command_warn(command, "%s: no probe could be joined to a send in %s; its own clock is kept",
                     sources[index]->path, partner->path);
    sources[index] = trace_join_source(best, sources[index]);
    if (trace_join_count(best) > 0) {
        sources[index]->node = partner->node;
        sources[index]->creation = partner->creation;
    }
}

static bool join_probe_logs(Command *command)
{
    for (guint i = 0; i < command->sources->len && command->sources->len > 1 && !command->error;
         i++) {
        if (!((const TraceSource *)command->sources->pdata[i])->is_probe_log)
            continue;
        /* The join reads each input twice. */
        if (trace_run_make_rereadable(command->run, &command->error))
            join_probe_log(command, i);
    }
    return !command->error;
}

int run_merge(Command *command)
{
    g_auto(GStrv) shift_texts = NULL;
    gboolean align = false;
    g_autoptr(Aligner) aligner = NULL;
    g_autoptr(GArray) shifts = g_array_new(false, false, sizeof(TraceShift));
    const GOptionEntry options[] = {
        { "shift", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &shift_texts,
          "Add SECONDS to the times of NODE; may be repeated", "NODE=SECONDS" },
        { "align", 0, 0, G_OPTION_ARG_NONE, &align,
          "Correct the nodes' clocks from the messages between them", NULL },
        { 0 },
    };
    if (!command_parse(command, options) || !parse_shifts(command, shift_texts, shifts))
        return STATUS_TROUBLE;
    if (align && !(aligner = aligner_measure(command, shifts)))
        return STATUS_TROUBLE;
    if (!join_probe_logs(command))
        return STATUS_TROUBLE;
    for (guint i = 0; i < command->sources->len && shifts->len > 0; i++)
        command->sources->pdata[i] = trace_shift(command->sources->pdata[i], shifts);
    if (aligner && !aligner_apply(aligner, command))
        return STATUS_TROUBLE;
    bool is_aligned = shifts->len > 0 || (aligner && aligner_is_complete(aligner));
    if (!trace_clocks_agree(command->sources, is_aligned, &command->error) ||
        !command_start(command, ORDER_BY_TIME, TO_REWRITE))
        return STATUS_TROUBLE;

    for (TraceFrame frame; command_next(command, &frame);)
        command_write(command, frame.bytes, frame.size);
    for (guint i = 0; i < shifts->len && !command->output.failure; i++) {
        if (!g_array_index(shifts, TraceShift, i).used)
            command_fail(command, "--shift: no input has a timed event of the node %s",
                         g_array_index(shifts, TraceShift, i).node);
    }
    return STATUS_OK;
}
