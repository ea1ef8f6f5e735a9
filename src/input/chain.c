/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/chain.h"

typedef struct {
    TraceSource base;
    GPtrArray *files;
    guint current;
    bool last_was_cut; /* the latest frame was one that the end of its file had cut */
    GError *failure;   /* it is given after the frame that stands for what it has cost */
} Chain;

static bool next_in_chain(TraceSource *source, TraceFrame *frame, GError **error)
{
    Chain *chain = (Chain *)source;
    while (!chain->failure && chain->current < chain->files->len) {
        TraceFile *file = chain->files->pdata[chain->current];
        uint64_t end = 0;
        if (file->kind != FILE_EMPTY) {
            if (!trace_file_open(file, error))
                return false;
            if (trace_file_next(file, frame)) {
                chain->last_was_cut = frame->kind == FRAME_TRUNCATED;
                return true;
            }
            end = trace_file_window(file)->offset;
        }
        chain->current++;
        bool has_failed = !trace_file_close(file, &chain->failure);
        /* Unpacking can break off just between two records, or find a wrong checksum at the end. No
         * frame has shown the damage then. */
        if ((has_failed || file->ends_early || file->unpack_fault) && !chain->last_was_cut) {
            *frame = (TraceFrame){ FRAME_TRUNCATED, end, .bytes = (const uint8_t *)"",
                                   .path = file->path };
            return true;
        }
    }
    if (chain->failure)
        g_propagate_error(error, g_steal_pointer(&chain->failure));
    return false;
}

static void free_chain(TraceSource *source)
{
    g_clear_error(&((Chain *)source)->failure);
    g_ptr_array_unref(((Chain *)source)->files);
    g_free(source);
}

TraceSource *trace_files_source(GPtrArray *files)
{
    Chain *chain = g_new(Chain, 1);
    *chain = (Chain){ .base = { .next = next_in_chain, .free = free_chain }, .files = files };
    chain->base.only_names = chain->base.goes_last = true;
    /* This goes backwards, so that the first file that has a node or a time decides it. */
    for (guint i = files->len; i-- > 0;) {
        const TraceFile *file = files->pdata[i];
        chain->base.path = file->path;
        chain->base.is_probe_log |= file->kind == FILE_PROBES;
        chain->base.only_names &= file->kind == FILE_EMPTY || file->has_only_losses;
        chain->base.goes_last &= file->kind == FILE_EMPTY;
        if (file->node) {
            chain->base.node = file->node;
            chain->base.creation = file->creation;
        }
        if (file->first_time.clock != CLOCK_NONE)
            chain->base.first_time = file->first_time;
    }
    return &chain->base;
}
