/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"

static uint64_t vm_of_identifier(void *analysis, const EtfIdentifier *id)
{
    Id node = nodes_find(analysis, id);
    return node_at(analysis, node)->vm;
}

static GArray *new_array(guint element_size)
{
    return g_array_set_size(g_array_new(false, true, element_size), 1);
}

Analysis *analysis_new(void)
{
    Analysis *analysis = g_new(Analysis, 1);
    *analysis = (Analysis){
        .events = new_array(sizeof(Event)),
        .event_of_frame = new_array(sizeof(Id)),
        .nodes = new_array(sizeof(Node)),
        .namings = new_array(sizeof(Naming)),
        .processes = new_array(sizeof(Process)),
        .requests = new_array(sizeof(Request)),
        .calls = new_array(sizeof(Call)),
        .functions = new_array(sizeof(Function)),
        .links = new_array(sizeof(Link)),
        .strings = g_string_chunk_new(1 << 16),
        .hasher = { .node = vm_of_identifier, .data = analysis },
    };
    return analysis;
}

void analysis_free(Analysis *analysis)
{
    GArray *arrays[] = { analysis->events,  analysis->event_of_frame, analysis->nodes,
                         analysis->namings, analysis->processes,      analysis->requests,
                         analysis->calls,   analysis->functions,      analysis->links };
    Table *tables[] = { &analysis->node_of_key,     &analysis->process_of_key,
                        &analysis->process_of_name, &analysis->request_of_key,
                        &analysis->function_of_key, &analysis->queues[0],
                        &analysis->queues[1],       &analysis->streams,
                        &analysis->open_calls,      &analysis->live_links };
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        table_clear(tables[i]);
    g_string_chunk_free(analysis->strings);
    g_free(analysis);
}

void analysis_add_gap(Analysis *analysis)
{
    /* It counts once an event follows: a file that is cut short has merely ended. */
    analysis->gap_pending = true;
}

static Id add_event(Analysis *analysis, uint32_t frame)
{
    if (frame >= analysis->event_of_frame->len)
        g_array_set_size(analysis->event_of_frame, frame + 1);
    Id *id = &g_array_index(analysis->event_of_frame, Id, frame);
    event_at(analysis, *id)->frame = 0;
    *id = add_zeroed(analysis->events);
    event_at(analysis, *id)->frame = frame;
    return *id;
}

#define MOST_TRACKERS 4

static void (*const trackers[EVENT_KIND_COUNT][MOST_TRACKERS])(Step *) = {
    [EVENT_SEND] = { requests_recognise, messages_track, requests_track },
    [EVENT_SEND_TO_DEAD] = { requests_recognise, messages_track, requests_track },
    [EVENT_RECEIVE] = { requests_recognise, messages_track, requests_track, exits_track_signal },
    [EVENT_CALL] = { calls_track_call },
    [EVENT_RETURN] = { calls_track_return },
    [EVENT_EXCEPTION] = { calls_track_return },
    [EVENT_RETURN_TO] = { calls_track_return_to },
    [EVENT_SPAWN] = { processes_track_birth },
    [EVENT_SPAWNED] = { processes_track_birth },
    [EVENT_OPEN] = { processes_track_birth },
    [EVENT_EXIT] = { calls_track_exit, requests_track_exit, exits_track },
    [EVENT_CLOSED] = { exits_track },
    [EVENT_REGISTER] = { names_track },
    [EVENT_UNREGISTER] = { names_track },
    [EVENT_NAME] = { names_track },
    [EVENT_LINK] = { exits_track_link },
    [EVENT_UNLINK] = { exits_track_link },
    [EVENT_IN] = { calls_account, slices_track },
    [EVENT_OUT] = { calls_account, slices_track },
    [EVENT_GC_START] = { calls_account, slices_track },
    [EVENT_GC_END] = { calls_account, slices_track },
    [EVENT_PROBE] = { probes_track },
    [EVENT_SEQ_SEND] = { messages_track_sequence },
    [EVENT_SEQ_RECEIVE] = { messages_track_sequence },
};

void analysis_add(Analysis *analysis, uint32_t frame, int64_t ns, const TraceRecord *record,
                  const TraceMessage *message)
{
    const TraceEvent *parsed = &record->event;
    Id id = add_event(analysis, frame);
    if (analysis->gap_pending || record->damaged || parsed->kind == EVENT_DROP)
        analysis->last_gap = id;
    analysis->gap_pending = !trace_record_is_sound(record);
    if (analysis->gap_pending)
        return;

    Step step = { analysis, parsed, message, id, 0, event_at(analysis, id) };
    step.event->ns = MAX(ns, 0);
    step.event->kind = (uint8_t)parsed->kind;
    step.event->clock = (uint8_t)parsed->time.clock;
    if (!processes_identify(&step))
        return;
    calls_note_enclosing(&step);
    for (size_t i = 0; i < MOST_TRACKERS && trackers[parsed->kind][i]; i++)
        trackers[parsed->kind][i](&step);
}
