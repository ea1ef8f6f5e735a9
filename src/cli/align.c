/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/align.h"

#include "analysis/analysis.h"
#include "analysis/clocks/alignment.h"
#include "input/losses.h"
#include "input/shift.h"
#include "input/split.h"
#include "syntax/escape.h"

struct Aligner {
    GStringChunk *names;
    GArray *nodes;  /* a NodeAlignment for each node with a timed event, in order of appearance */
    GArray *shifts; /* the TraceShifts that come of those */
    bool *is_merge; /* for each source: it has events of several nodes */
    bool has_fine_clock; /* some clock counts nanoseconds; a VM's wall clock counts microseconds */
    bool is_complete;
};

void aligner_free(Aligner *aligner)
{
    g_string_chunk_free(aligner->names);
    g_array_unref(aligner->nodes);
    g_array_unref(aligner->shifts);
    g_free(aligner->is_merge);
    g_free(aligner);
}

bool aligner_is_complete(const Aligner *aligner)
{
    return aligner->is_complete;
}

/* Returns the node's name. Equal names are the same pointer. */
static const char *note_node(Aligner *aligner, EtfAtom node, const char *previous)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    etf_add_name(&text, node);
    const char *name = g_string_chunk_insert_const(aligner->names, text_string(&text));
    for (guint i = 0; i < aligner->nodes->len; i++) {
        if (name == previous || name == g_array_index(aligner->nodes, NodeAlignment, i).node)
            return name;
    }
    g_array_append_val(aligner->nodes, ((NodeAlignment){ .node = name }));
    return name;
}

/* Returns whether the source has several nodes. */
static bool analyse_source(Aligner *aligner, Command *command, TraceSource *source,
                           Analysis *analysis, uint32_t *frames)
{
    const char *previous = NULL;
    bool is_merge = false;
    for (TraceFrame frame; source->next(source, &frame, &command->error);) {
        TraceRecord record;
        TraceMessage message;
        g_autofree char *fault = trace_frame_decode(&record, &frame);
        const TraceEvent *event = &record.event;
        EtfAtom node = trace_event_node(event);
        if (!fault && node.bytes && event->time.clock != CLOCK_NONE) {
            const char *name = note_node(aligner, node, previous);
            is_merge |= previous && name != previous;
            previous = name;
            aligner->has_fine_clock |= event->time.clock == CLOCK_SINCE_START;
        }
        /* Calls and scheduling would only take memory. */
        if (fault || trace_is_message(event->kind) || event->kind == EVENT_SEQ_SEND ||
            event->kind == EVENT_SEQ_RECEIVE || event->elements[ELEMENT_NAME].start ||
            event->kind == EVENT_EXIT || trace_record_loss(&record).kind != LOSS_NONE) {
            trace_message_parse(&message,
                                fault ? (EtfTerm){ 0 } : event->elements[ELEMENT_MESSAGE]);
            analysis_add(analysis, ++*frames, event->time.ns, &record, &message);
        }
        trace_record_clear(&record);
    }
    return is_merge;
}

static void print_alignment(Command *command, const NodeAlignment *nodes, size_t index,
                            size_t main_group)
{
    const NodeAlignment *node = &nodes[index];
    const char *reference = nodes[node->reference].node, *main_node = nodes[main_group].node;
    TEXT_ON_STACK(uncertainty, 32);
    text_add_duration(&uncertainty, node->uncertainty);
    g_autofree char *shift = g_strdup_printf(
        "%c%" G_GINT64_FORMAT ".%06d s", node->shift < 0 ? '-' : '+',
        ABS(node->shift) / NS_PER_SECOND, (int)(ABS(node->shift) % NS_PER_SECOND / 1000));

    if (node->kind == ALIGNED_BOTH_WAYS)
        command_warn(command, "%s: shifted by %s to the clock of %s, give or take %s", node->node,
                     shift, reference, text_string(&uncertainty));
    else if (node->kind == ALIGNED_WITH_DRIFT)
        command_warn(command,
                     "%s: shifted by %s to the clock of %s. The clocks drift, so some times are "
                     "still off by %s or more",
                     node->node, shift, reference, text_string(&uncertainty));
    else if (node->was_pushed)
        command_warn(command,
                     "%s: not aligned with %s, as messages go in one direction only. Shifted by "
                     "%s, the least with which none arrives before it is sent",
                     node->node, main_node, shift);
    else if (node->reference != main_group)
        command_warn(command,
                     "%s: not aligned with %s, as no messages that are surely paired lead there "
                     "and back. Its clock is kept; --shift can set it",
                     node->node, main_node);
}

static void solve(Aligner *aligner, Command *command, const Clocks *clocks, GArray *user_shifts)
{
    NodeAlignment *nodes = (NodeAlignment *)(void *)aligner->nodes->data;
    size_t count = aligner->nodes->len, main_group = 0;
    for (size_t i = count; i-- > 0;) {
        for (guint k = 0; k < user_shifts->len; k++)
            nodes[i].is_fixed |=
                g_str_equal(nodes[i].node, g_array_index(user_shifts, TraceShift, k).node);
        main_group = nodes[i].is_fixed ? i : main_group;
    }
    alignment_solve(clocks, nodes, count);
    if (count < 2)
        command_warn(command, "--align: the input has times of no more than one node");

    aligner->is_complete = count > 1;
    for (size_t i = 0; i < count; i++) {
        /* A stamp would lose the rest, and a message could then arrive just before it is sent. */
        if (!aligner->has_fine_clock)
            nodes[i].shift -= (nodes[i].shift % 1000 + 1000) % 1000;
        print_alignment(command, nodes, i, main_group);
        aligner->is_complete &= nodes[i].reference == main_group;
        TraceShift shift = { .node = (char *)nodes[i].node, .ns = nodes[i].shift };
        if (shift.ns != 0)
            g_array_append_val(aligner->shifts, shift);
    }
}

Aligner *aligner_measure(Command *command, GArray *user_shifts)
{
    if (!trace_run_make_rereadable(command->run, &command->error))
        return NULL;
    g_autoptr(GPtrArray) sources = trace_run_sources(command->run);
    g_autoptr(Analysis) analysis = analysis_new();
    Aligner *aligner = g_new(Aligner, 1);
    *aligner =
        (Aligner){ g_string_chunk_new(1 << 10), g_array_new(false, false, sizeof(NodeAlignment)),
                   g_array_new(false, false, sizeof(TraceShift)),
                   .is_merge = g_new0(bool, sources->len) };

    /* The review compares no times until it knows the clocks, so one input can follow another. */
    uint32_t frames = 0;
    for (guint i = 0; i < sources->len && !command->error; i++) {
        if (((const TraceSource *)sources->pdata[i])->is_probe_log)
            continue;
        if (user_shifts->len > 0)
            sources->pdata[i] = trace_shift(sources->pdata[i], user_shifts);
        aligner->is_merge[i] =
            analyse_source(aligner, command, sources->pdata[i], analysis, &frames);
    }
    if (command->error) {
        aligner_free(aligner);
        return NULL;
    }
    analysis_review(analysis, true);
    solve(aligner, command, analysis_clocks(analysis), user_shifts);
    return aligner;
}

bool aligner_apply(Aligner *aligner, Command *command)
{
    if (aligner->shifts->len == 0)
        return true;
    gsize count;
    g_autofree gpointer *sources = g_ptr_array_steal(command->sources, &count);
    for (gsize i = 0; i < count; i++) {
        TraceSource *shifted = trace_shift(sources[i], aligner->shifts);
        if (!aligner->is_merge[i] || command->error) {
            g_ptr_array_add(command->sources, shifted);
            continue;
        }
        g_autoptr(TraceSource) sound = trace_record_losses(shifted, command_warn_left_out, command);
        trace_split(sound, command->sources, &command->error);
    }
    return !command->error;
}
