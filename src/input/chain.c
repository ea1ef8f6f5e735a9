/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/chain.h"

#include "probes/probe_log.h"

typedef struct {
    TraceSource base;
    GPtrArray *files;
    guint current;
    TraceSource *probes; /* while the current file is a probe log */
} Chain;

static bool next_in_file(Chain *chain, TraceFile *file, TraceFrame *frame)
{
    if (file->kind != FILE_PROBES)
        return trace_framer_next(&file->framer, frame);
    if (!chain->probes)
        chain->probes = trace_probe_source(&file->framer.window);
    if (chain->probes->next(chain->probes, frame, NULL))
        return true;
    g_clear_pointer(&chain->probes, trace_source_free);
    return false;
}

static bool next_in_chain(TraceSource *source, TraceFrame *frame, GError **error)
{
    Chain *chain = (Chain *)source;
    GError *failure = NULL;
    while (chain->current < chain->files->len && !failure) {
        TraceFile *file = chain->files->pdata[chain->current];
        frame->path = file->path;
        if (file->kind != FILE_EMPTY && trace_file_open(file, &failure) &&
            next_in_file(chain, file, frame))
            return true;
        chain->current++;
        /* Broken compression may fall between two records, so an empty frame reports it. */
        uint64_t end = file->framer.window.offset;
        if (!failure && trace_file_close(file, &failure)) {
            *frame = (TraceFrame){ .kind = FRAME_TRUNCATED,
                                   .offset = end,
                                   .bytes = (const uint8_t *)"",
                                   .path = file->path };
            return true;
        }
    }
    if (failure)
        g_propagate_error(error, failure);
    return false;
}

static void free_chain(TraceSource *source)
{
    g_clear_pointer(&((Chain *)source)->probes, trace_source_free);
    g_ptr_array_unref(((Chain *)source)->files);
    g_free(source);
}

TraceSource *trace_files_source(GPtrArray *files)
{
    Chain *chain = g_new(Chain, 1);
    *chain = (Chain){ .base = { .next = next_in_chain, .free = free_chain }, .files = files };
    /* This goes backwards, so that the first file that has a node or a time decides it. */
    for (guint i = files->len; i-- > 0;) {
        const TraceFile *file = files->pdata[i];
        chain->base.path = file->path;
        chain->base.is_probe_log |= file->kind == FILE_PROBES;
        if (file->node) {
            chain->base.node = file->node;
            chain->base.creation = file->creation;
        }
        if (file->first_time.clock != CLOCK_NONE)
            chain->base.first_time = file->first_time;
    }
    return &chain->base;
}
